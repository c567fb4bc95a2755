// The state of the interactive network: its grouping, colouring and ties, the list that is open, and the node
// that is chosen. A list is a community or any other set of nodes. A mark is a node or, in a large network, a group.

const MOST_CHOICES = 500;
const MOST_GROUPS_LIT = 12;

class Explorer {
  constructor(data) {
    this.data = data;
    this.isLarge = !data.marks;
    this.found = new Grouping(data.found);
    this.pooled = Ties.stored(data.ties); // null if there are too many to hold
    this.unmerged = Ties.stored(data.parts?.ties) ?? this.pooled;
    this.chosen = null; // the ties that the menus leave, unless they leave all
    this.attribute = this.list = null;
    this.node = -1;
    this.hint = [...byId("details").childNodes];
    this.viewer = new Viewer(byId("canvas"), data.rules.mostLines);
    this.regroup(this.found);
  }

  get ties() {
    return this.chosen ?? this.unmerged;
  }

  regroup(grouping) {
    const isFirst = !this.grouping;
    Object.assign(this, { grouping, list: null });
    const choices = upTo(Math.min(grouping.k, MOST_CHOICES)).map((group) => this.community(group));
    byId("isolate").replaceChildren(new Option("All", -1), ...[...grouping.lists, ...choices].map(listOption));
    if (isFirst || this.isLarge || byId("arrange").value) this.arrange();
    this.paint();
    this.show();
  }

  arrange() {
    const { grouping, data, viewer } = this;
    if (this.isLarge) {
      const labels = grouping.marks.groups.map((group) => grouping.names[group]);
      viewer.place({ ...grouping.marks, labels, areGroups: true }, Ties.stored(grouping.lines));
    } else {
      const marks = arranged(data, grouping, byId("arrange").value);
      viewer.place({ ...marks, labels: data.nodes.names, isSquare: data.nodes.sideOf }, this.ties);
    }
  }

  chooseTies() {
    this.chosen = chosenTies(this.data, this.unmerged);
    if (!this.isLarge) this.viewer.lines = this.ties;
    this.show();
  }

  community(group) {
    return { key: group, group, title: this.grouping.title(group), nodes: this.grouping.members[group] };
  }

  // The mark that stands for a node, or -1.
  markOf(node) {
    return this.isLarge ? this.grouping.marks.groups.indexOf(this.grouping.groupsOf(node)[0]) : node;
  }

  tiedTo(group) {
    const { grouping, pooled, chosen, data } = this;
    return pooled ? tiesOfGroup(grouping, group, chosen ?? pooled) : storedTiesOfGroup(grouping, group, data.rules.tiesKept);
  }

  slicesOf(mark) {
    const { grouping, attribute, data } = this;
    if (this.isLarge) return [[grouping.colours[grouping.marks.groups[mark]], 1]];
    if (attribute) return [[legendOf(attribute).entries[legendOf(attribute).keys[mark]][1], 1]];
    const shares = grouping.sharesOf(mark);
    if (!shares.some(({ isMember }) => isMember)) return [[data.rules.noGroup, 1]];
    const slices = shares.filter(({ isMember }) => isMember || grouping.sharesSumToOne);
    return slices.map(({ group, value, interval }) => [grouping.colours[group], value || 0.001, interval?.[0] < data.rules.asGoodAsZero]);
  }

  paint() {
    this.viewer.slices = upTo(this.viewer.count).map((mark) => this.slicesOf(mark));
    this.viewer.redraw();
    byId("legend").replaceChildren(...(this.attribute ? attributeKeys(this) : groupKeys(this)));
  }

  // A node's own ties, or lines from a group to those that it has most ties with.
  linesAt(mark) {
    if (!this.isLarge) return this.ties.only(this.ties.at(mark));
    const { groups } = this.grouping.marks;
    const strongest = this.tiedTo(groups[mark]).slice(0, MOST_GROUPS_LIT).filter(({ group }) => groups.includes(group));
    const targets = strongest.map(({ group }) => groups.indexOf(group));
    const weights = strongest.map(({ count, negative }) => (2 * negative > count ? -count : count));
    return new Ties({ sources: targets.map(() => mark), targets, weights });
  }

  // Makes the picture, the menu, the legend and the panel show the list and the node.
  show() {
    const { list, node, viewer, grouping } = this;
    const mark = node >= 0 ? this.markOf(node) : this.isLarge ? grouping.marks.groups.indexOf(list?.group) : -1;
    viewer.kept = list && !this.isLarge ? new Set(list.nodes) : null;
    viewer.select(mark, mark < 0 ? null : this.linesAt(mark));

    const menu = byId("isolate");
    menu.querySelector(".passing")?.remove();
    menu.value = list?.key ?? -1;
    if (menu.selectedIndex < 0) menu.add(Object.assign(listOption(list), { selected: true, className: "passing" }));
    for (const key of byId("legend").querySelectorAll("button.key")) {
      key.setAttribute("aria-pressed", key.dataset.list === String(list?.key));
    }
    byId("details").replaceChildren(...(node >= 0 ? nodeFacts(this, node) : list ? listFacts(this, list) : this.hint));
    byId("details").parentElement.scrollTop = 0;
  }

  open(list) {
    Object.assign(this, { list, node: -1 });
    this.show();
    const { viewer } = this;
    viewer.fit(!list ? [] : !this.isLarge ? list.nodes : viewer.near ? [viewer.selected, ...viewer.near] : []);
  }

  // By a community's position or the name of another list. Any other key shows all.
  openKey(key) {
    this.open(Number(key) >= 0 ? this.community(Number(key)) : (this.grouping.lists.find((list) => list.key === key) ?? null));
  }

  pick(mark) {
    if (this.isLarge) [this.list, this.node] = [mark < 0 ? null : this.community(this.grouping.marks.groups[mark]), -1];
    else this.node = mark;
    this.show();
  }

  goTo(node) {
    if (this.list && !this.list.nodes.includes(node)) this.open(null);
    this.node = node;
    this.show();
    if (this.viewer.selected >= 0) this.viewer.reveal(this.viewer.selected);
  }
}

const listOption = ({ key, title, nodes }) => new Option(`${shortened(title, 30)} (${figure(nodes.length)})`, key);
const legendOf = (attribute) => (attribute.isQuantity ? attribute.ranges : attribute.categories);
