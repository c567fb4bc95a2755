// A grouping has names and colours for its groups, and gives each node's shares, its own community first.

class Grouping {
  constructor(parts) {
    Object.assign(this, parts);
    this.k = this.colours.length;
    this.names ??= upTo(this.k).map(String);
    this.ends = summed(this.shares.counts);
    this.members = this.names.map(() => []);
    this.ends.forEach((_, node) => this.groupsOf(node).forEach((group) => this.members[group].push(node)));
  }

  // `labels` has each node's group, or -1.
  static ofLabels(labels, parts) {
    const group = labels.filter((label) => label >= 0);
    const ones = group.map(() => 1);
    const counts = labels.map((label) => Number(label >= 0));
    return new Grouping({ ...parts, shares: { counts, group, value: ones, isMember: ones } });
  }

  sharesOf(node) {
    const { counts, group, value, isMember, isDoubted, low, high } = this.shares;
    const shares = [];
    for (let at = this.ends[node] - counts[node]; at < this.ends[node]; at++) {
      const sureness = { isDoubted: isDoubted?.[at] > 0, interval: low && [low[at], high[at]] };
      shares.push({ group: group[at], value: value[at], isMember: isMember[at] > 0, ...sureness });
    }
    return shares;
  }

  membershipsOf(node) {
    return this.sharesOf(node).filter(({ isMember }) => isMember);
  }

  groupsOf(node) {
    return this.membershipsOf(node).map(({ group }) => group);
  }

  shareIn(node, group) {
    return this.sharesOf(node).find((share) => share.group === group);
  }

  title(group) {
    const name = this.names[group];
    return /^\d+$/.test(name) ? `${capitalised(NOUN)} ${name}` : name;
  }

  // Those of the lists that cut across communities which have anyone in them.
  get lists() {
    if (this.foundLists) return this.foundLists;
    const lists = [
      { key: "several", title: `In several ${PLURAL}`, holds: (own) => own.length > 1 },
      { key: "none", title: `In no ${NOUN}`, holds: (own) => !own.length },
      { key: "doubt", title: "In doubt", holds: (own) => own.some(({ isDoubted }) => isDoubted) },
    ].map((list) => ({ ...list, nodes: [] }));
    this.ends.forEach((_, node) => {
      const own = this.membershipsOf(node);
      for (const { holds, nodes } of lists) if (holds(own)) nodes.push(node);
    });
    return (this.foundLists = lists.filter(({ nodes }) => nodes.length));
  }
}
