// The legend. Each key opens the list of the nodes that it stands for.

const FIRST_KEYS = 30;

function keyRow(colour, title, note, onclick) {
  const parts = [swatch(colour), element("span", { className: "name", title }, title), element("small", {}, note)];
  return element("button", { type: "button", className: "key", onclick }, ...parts);
}

function listKey(explorer, colour, list) {
  const toggle = () => {
    explorer.open(list.key === explorer.list?.key ? null : list);
    bringIntoView();
  };
  return withData(keyRow(colour, list.title, figure(list.nodes.length), toggle), { list: list.key });
}

function groupKeys(explorer) {
  const { grouping, data } = explorer;
  const key = (group) => listKey(explorer, grouping.colours[group], explorer.community(group));
  const outsiders = grouping.lists.filter((list) => list.key === "none");
  return [
    element("h3", {}, capitalised(PLURAL)),
    paged(upTo(grouping.k), key, FIRST_KEYS),
    ...outsiders.map((list) => listKey(explorer, data.rules.noGroup, list)),
  ];
}

function attributeKeys(explorer) {
  const { name } = explorer.attribute;
  const { keys, entries } = legendOf(explorer.attribute);
  const holders = entries.map(() => []);
  keys.forEach((key, node) => holders[key].push(node));
  const key = ([title, colour], at) => listKey(explorer, colour, { key: `${name}: ${at}`, title, nodes: holders[at], note: name });
  return [element("h3", {}, name), paged(entries, key, FIRST_KEYS)];
}
