// The page is complete without scripts. These steps add to it what the browser can do.

function followMenus(explorer, updateTable) {
  const { attributes } = explorer.data.nodes;
  const follow = (id, act) => byId(id)?.addEventListener("change", ({ target }) => act(target));
  const recolour = () => {
    if (explorer.list?.note) explorer.open(null); // it was a key of the legend that is going
    explorer.paint();
    explorer.show();
  };
  follow("isolate", ({ value }) => explorer.openKey(value));
  follow("arrange", () => explorer.arrange());
  for (const menu of ["layer", "wave", "sign"]) follow(menu, () => explorer.chooseTies());
  follow("colour", ({ value }) => {
    explorer.attribute = attributes[value] ?? null;
    byId("reading-of").parentElement.hidden = !explorer.attribute?.numbers;
    byId("reading-of").value = explorer.attribute?.isQuantity ? "quantities" : "categories";
    recolour();
  });
  follow("reading-of", ({ value }) => {
    explorer.attribute.isQuantity = value === "quantities";
    recolour();
    updateTable();
  });
}

// A sentence that ends its names with "and 7 more" leads to the whole list, which is known by its length.
// One that lists levels leads to the slider.
function linkShortLists({ lists }) {
  for (const sentence of document.querySelectorAll("#findings p, #doubts li")) {
    const [, before, more, after] = sentence.textContent.match(/^(.* )(and [\d,]+ more)(.*)$/s) ?? [];
    const counts = before?.match(/[\d,]+(?= nodes)/g) ?? [];
    const fitting = lists.filter(({ nodes }) => counts.includes(figure(nodes.length)));
    const list = fitting.find(({ key }) => before.includes(key)) ?? fitting.at(-1);
    const toList = list && withData(element("button", { type: "button" }, more), { nodes: list.key });
    const toSlider = byId("cut") && before?.includes("level") && element("a", { href: "#network" }, more);
    if (toList || toSlider) sentence.replaceChildren(before, toList || toSlider, after);
  }
}

async function explore() {
  if (!byId("canvas")?.getContext?.("2d")) return; // the static picture stays
  const data = await embedded("network-data");
  if (!data.nodes.names) await readMemberships(data, byId("download"));
  document.body.classList.add("live");
  const explorer = new Explorer(data);
  const updateTable = followTable(explorer);

  followPointers(explorer.viewer, (mark) => explorer.pick(mark));
  followKeys(explorer.viewer, (mark) => explorer.pick(mark));
  followSearch(explorer);
  followMenus(explorer, updateTable);
  if (data.levels) followLevels(explorer, updateTable);
  linkShortLists(explorer.found);
  for (const button of document.querySelectorAll("button[data-nodes]")) button.disabled = false;
  document.body.addEventListener("click", ({ target }) => {
    const { group, nodes } = target.closest("button[data-group], button[data-nodes]")?.dataset ?? {};
    if (!(group ?? nodes)) return;
    if (nodes) byId("recut")?.click(); // the head of the page describes the reported level
    explorer.openKey(group ?? nodes);
    byId("details").focus({ preventScroll: true });
    bringIntoView();
  });
}

document.querySelectorAll("table").forEach((table) => showTable(table.parentElement, makeSortable(table)));
document.querySelectorAll(".scroller").forEach(signalScrolling);
document.querySelectorAll("a[download$='.gz']").forEach(inflateOnDownload);
explore();
