// What stands beside the network: the facts about a node, a community or another list of nodes.

const note = (text) => element("p", { className: "note" }, text);
const isWeighted = ({ unmerged }) => !unmerged.isEven;
const amount = (weight) => weight.toLocaleString("en", { maximumSignificantDigits: Number.isInteger(weight) ? 16 : 6 });
const heading = (text) => element("h4", {}, text);

// On a narrow screen the panel lies under the picture, and both must be seen after a choice.
function bringIntoView() {
  const stage = document.querySelector(".stage");
  stage.scrollIntoView({ block: stage.offsetWidth > byId("canvas").offsetWidth ? "nearest" : "start" });
}

function entry(colour, title, remark, act) {
  const onclick = () => {
    act();
    byId("details").focus({ preventScroll: true });
    bringIntoView();
  };
  const parts = [swatch(colour), element("span", { className: "who" }, title), element("small", {}, remark)];
  return element("button", { type: "button", className: "entry", onclick }, ...parts);
}

function nodeEntry(explorer, node, remark) {
  const { grouping, data } = explorer;
  const colour = grouping.colours[grouping.groupsOf(node)[0]] ?? data.rules.noGroup;
  return entry(colour, data.nodes.names[node], remark, () => explorer.goTo(node));
}

// Empty where the method gives no figure.
function howSure({ meaning }, { value, interval, isMember, isDoubted }) {
  if (!meaning) return "";
  const range = interval ? ` (${interval.map(percent).join(" to ")})` : "";
  return `${percent(value)}${range}${isDoubted ? ", in doubt" : isMember ? "" : ", not a member"}`;
}

function meaningOf({ meaning, lackProbabilities }) {
  if (lackProbabilities) return [note("This level's probabilities are not in the report. Its command gives them.")];
  return meaning ? [note(meaning)] : [];
}

// A node's neighbours by way of these ties, the strongest first, each with its weight, relations and waves.
function neighbourList(explorer, node, title, own) {
  const { ties, data } = explorer;
  const neighbours = new Map();
  for (const tie of own) {
    const other = ties.otherEnd(tie, node);
    if (!neighbours.has(other)) neighbours.set(other, { other, weight: 0, parts: [] });
    neighbours.get(other).weight += ties.weight(tie);
    neighbours.get(other).parts.push(ties.part?.[tie]);
  }
  const { degrees } = data.nodes;
  const ranked = [...neighbours.values()].sort(
    (a, b) => Math.abs(b.weight) - Math.abs(a.weight) || degrees[b.other] - degrees[a.other] || a.other - b.other,
  );
  const remark = ({ weight, parts }) => [isWeighted(explorer) && amount(weight), data.parts && partNames(data.parts, parts)];
  const row = (neighbour) => nodeEntry(explorer, neighbour.other, remark(neighbour).filter(Boolean).join(" · "));
  return ranked.length ? [section("ties", `${title} (${figure(ranked.length)})`, paged(ranked, row))] : [];
}

function partNames({ layers, waves, layerOf, waveOf }, parts) {
  const inLayer = (layer) => {
    const times = waves.length ? parts.filter((part) => layerOf[part] === layer).map((part) => waves[waveOf[part]]) : [];
    return [layers[layer], times.length && `wave${times.length > 1 ? "s" : ""} ${times.join(", ")}`].filter(Boolean).join(" in ");
  };
  return [...new Set(parts.map((part) => layerOf[part]))].map(inLayer).join("; ");
}

const section = (kind, title, ...children) => element("div", { className: kind }, heading(title), ...children);

function tieLists(explorer, node) {
  const { ties, data } = explorer;
  if (!ties) return [note("The network has too many ties for this file to list them.")];
  const ways = ties.directed ? [["outgoing ", ties.sources], ["incoming ", ties.targets]] : [["", null]];
  const signs = data.isSigned ? [["positive ", false], ["negative ", true]] : [["", false]];
  const lists = signs.flatMap(([kind, isNegative]) =>
    ways.flatMap(([way, ends]) => {
      const own = ties.at(node).filter((tie) => ties.weight(tie) < 0 === isNegative && (!ends || ends[tie] === node));
      return neighbourList(explorer, node, capitalised(`${way}${kind}ties`), own);
    }),
  );
  return [...lists, ...(lists.length && isWeighted(explorer) ? [note("The figures are weights, the strongest first.")] : [])];
}

const filterNote = ({ chosen }) => (chosen ? [note("Only the ties that the menus above leave are listed.")] : []);

const pooledKinds = ({ layers, waves }) => [layers.length && "relations", waves.length && "waves"].filter(Boolean).join(" and ");

function nodeFacts(explorer, node) {
  const { grouping, data, list } = explorer;
  const rows = grouping.sharesOf(node).map((share) => {
    const { group } = share;
    return keyRow(grouping.colours[group], grouping.title(group), howSure(grouping, share), () => explorer.openKey(group));
  });
  const meaning = rows.length ? meaningOf(grouping) : [];
  if (!grouping.groupsOf(node).length) rows.unshift(keyRow(data.rules.noGroup, `In no ${NOUN}`, "", () => explorer.openKey("none")));
  const attributes = data.nodes.attributes
    .filter(({ codes }) => codes[node] >= 0)
    .flatMap(({ name, values, codes }) => [element("dt", {}, name), element("dd", {}, values[codes[node]])]);
  const back = () => element("button", { type: "button", className: "back", onclick: () => explorer.open(list) }, `← ${list.title}`);
  return [
    ...(list ? [back()] : []),
    element("h3", {}, data.nodes.names[node]),
    note(counted(data.nodes.degrees[node], "tie") + (data.parts ? `, with the ${pooledKinds(data.parts)} pooled` : "")),
    section("memberships", "Membership", ...rows, ...meaning),
    ...(attributes.length ? [heading("Attributes"), element("dl", {}, ...attributes)] : []),
    ...tieLists(explorer, node),
    ...filterNote(explorer),
  ];
}

function tiedGroups(explorer, own) {
  const { grouping, pooled, data } = explorer;
  const remark = ({ count, sent, negative, weight }) => [
    counted(count, "tie"),
    pooled?.directed && `${figure(sent)} out, ${figure(count - sent)} in`,
    negative && `${figure(negative)} negative`,
    pooled && !pooled.isEven && `weight ${amount(weight)}`,
  ];
  const row = ({ group, ...sums }) =>
    entry(grouping.colours[group], grouping.title(group), remark(sums).filter(Boolean).join(" · "), () => explorer.openKey(group));
  const tied = explorer.tiedTo(own);
  const isCutShort = !pooled && tied.length === data.rules.tiesKept;
  return section(
    "tied",
    "Most tied to",
    tied.length ? paged(tied, row, 5) : note(`No other ${NOUN}.`),
    ...(isCutShort ? [note(`This file holds only the first ${tied.length}.`)] : []),
    ...filterNote(explorer),
  );
}

function listFacts(explorer, list) {
  const { grouping } = explorer;
  const { group, title, nodes, key } = list;
  const head = [element("h3", {}, list.note ? `${list.note}: ${title}` : title), note(counted(nodes.length, "node"))];
  if (group !== undefined) {
    const row = (node) => nodeEntry(explorer, node, howSure(grouping, grouping.shareIn(node, group)));
    const members = paged(profileOf(explorer, group).ranked, row);
    return [...head, tiedGroups(explorer, group), section("members", "Members, the most central first", members, ...meaningOf(grouping))];
  }
  const membership = (share) => [grouping.title(share.group), howSure(grouping, share)].filter(Boolean).join(": ");
  const remark = (node) => [list.reasons?.get(node), ...grouping.membershipsOf(node).map(membership)];
  const row = (node) => nodeEntry(explorer, node, remark(node).filter(Boolean).join(" · "));
  const rule = key === "doubt" ? [note(`A node is in doubt if ${grouping.doubtRule}.`)] : [];
  return [...head, ...rule, element("div", { className: "members" }, paged(nodes, row), ...(key === "none" ? [] : meaningOf(grouping)))];
}
