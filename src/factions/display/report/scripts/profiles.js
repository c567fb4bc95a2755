// The table of communities for another level, or another reading of an attribute. It follows display/profiles.py.

// A community's members, the most central first, and the share of their positive ties that stay inside.
function profileOf({ grouping, pooled, data }, group) {
  const members = new Set(grouping.members[group]);
  let [inside, all] = [0, 0];
  const scored = [...members].map((node) => {
    const { value } = grouping.shareIn(node, group);
    let own = 0;
    for (const tie of pooled?.at(node) ?? []) {
      const isInside = members.has(pooled.otherEnd(tie, node));
      own += isInside;
      if (pooled.weight(tie) >= 0) [inside, all] = [inside + isInside, all + 1];
    }
    return { node, first: own * value, second: data.nodes.degrees[node] * value };
  });
  scored.sort((a, b) => b.first - a.first || b.second - a.second);
  return { ranked: scored.map(({ node }) => node), inside: inside / all };
}

function median(numbers) {
  const sorted = Float64Array.from(numbers).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const knownCodes = ({ codes }, nodes) => nodes.map((node) => codes[node]).filter((code) => code >= 0);

// Gives a function from a community's members to the values that much of it has, and far less of the network.
function commonValues(attribute, { leastShare, leastExcess }) {
  const overall = tally(attribute.codes);
  return (members) =>
    [...tally(knownCodes(attribute, members))]
      .sort(([a], [b]) => a - b)
      .flatMap(([code, count]) => {
        const share = count / members.length;
        const excess = share - overall.get(code) / attribute.codes.length;
        const text = `${shortened(attribute.values[code], 40)} (${percent(share)})`;
        return count > 1 && share >= leastShare && excess >= leastExcess ? [{ excess, text }] : [];
      });
}

// The same for its median, if its members rank well above or below the middle.
function unusualMedian(attribute, { leastExcess }) {
  const numbersOf = (nodes) => knownCodes(attribute, nodes).map((code) => attribute.numbers[code]);
  const all = numbersOf(upTo(attribute.codes.length)).sort((a, b) => a - b);
  let below = 0;
  const rank = new Map([...tally(all)].map(([number, count]) => [number, ((below += count) - count / 2) / all.length]));
  const overall = brief(median(all));
  return (members) => {
    const own = numbersOf(members);
    const excess = Math.abs(own.reduce((sum, number) => sum + rank.get(number), 0) / own.length - 0.5);
    const text = `median ${brief(median(own))} (all: ${overall})`;
    return own.length > 1 && excess >= leastExcess ? [{ excess, text }] : [];
  };
}

function traitFinder({ nodes, rules }) {
  const finders = nodes.attributes
    .filter(({ isSide }) => !isSide)
    .map((attribute) => [attribute.name, (attribute.isQuantity ? unusualMedian : commonValues)(attribute, rules)]);
  return (members) =>
    finders
      .flatMap(([name, find]) => find(members).map((trait) => ({ ...trait, name })))
      .sort((a, b) => b.excess - a.excess)
      .slice(0, rules.mostTraits)
      .map(({ name, text }) => `${shortened(name, 40)}: ${text}`)
      .join("; ");
}

function communityColumns(explorer, groups) {
  const { grouping, data } = explorer;
  const { nodes, rules } = data;
  const profiles = groups.map((group) => profileOf(explorer, group));
  const members = groups.map((group) => grouping.members[group]);
  const traits = members.map(traitFinder(data));
  const doubted = groups.map((group, at) => members[at].filter((node) => grouping.shareIn(node, group).isDoubted).length);

  const number = (value, text = figure(value)) => withData(element("td", { className: "number" }, text), { value });
  const long = (...children) => element("td", { className: "long" }, ...children);
  const name = (group) =>
    element("td", {}, swatch(grouping.colours[group]), withData(element("button", {}, grouping.names[group]), { group }));
  const member = (node) => element("span", { className: "member" }, shortened(nodes.names[node], 40));
  const columns = {
    [capitalised(NOUN)]: groups.map(name),
    Size: members.map(({ length }) => number(length)),
    Side: data.sidesApart && members.map(([node]) => element("td", {}, nodes.sideNames[nodes.sideOf[node]])),
    "Ties inside": !data.sidesApart && profiles.map(({ inside }) => number(inside, inside >= 0 ? percent(inside) : "")),
    "In doubt": doubted.some(Boolean) && doubted.map((count) => number(count)),
    "Top members": profiles.map(({ ranked }) => long(...ranked.slice(0, rules.topMembers).flatMap((node) => [member(node), " "]))),
    "Typical attributes": traits.some(Boolean) && traits.map((text) => long(text)),
  };
  return Object.entries(columns).filter(([, cells]) => cells);
}

// Gives a function that makes the page's table describe what the explorer shows.
function followTable(explorer) {
  const reported = document.querySelector("table.communities");
  if (!reported) return () => {};
  const [scroller, { attributes }] = [reported.parentElement, explorer.data.nodes];
  const notes = [".left-out", ".doubt-rule"].map((note) => scroller.closest("section").querySelector(note));
  const reading = () => attributes.map(({ isQuantity }) => isQuantity).join();
  const [reportedReading, reportedNotes] = [reading(), notes.map((note) => note.textContent)];

  return () => {
    const { grouping, found } = explorer;
    let [table, texts] = [reported, reportedNotes];
    if (grouping !== found || reading() !== reportedReading) {
      const groups = grouping.marks?.groups ?? upTo(grouping.k);
      const columns = communityColumns(explorer, groups);
      table = makeSortable(tableOfColumns(columns, "communities"));
      texts = [
        groups.length < grouping.k ? `Only ${figure(groups.length)} of the ${figure(grouping.k)} rows are listed.` : "",
        columns.some(([title]) => title === "In doubt") ? `A node is in doubt if ${grouping.doubtRule}.` : "",
      ];
    }
    notes.forEach((note, place) => (note.textContent = texts[place]));
    showTable(scroller, table);
  };
}
