// A list of ties, and those at each node. Without weights, each counts 1.

class Ties {
  constructor({ sources, targets, weights, part, directed }, heaviest = null) {
    Object.assign(this, { sources, targets, weights, part, directed, count: sources.length });
    this.heaviest = heaviest ?? weights?.reduce((most, weight) => Math.max(most, Math.abs(weight)), 0);
    this.isEven = !weights || (heaviest === null && weights.every((weight) => Math.abs(weight) === this.heaviest));
  }

  // The ends are stored as steps from one to the next.
  static stored(ties) {
    return ties && new Ties({ ...ties, sources: summed(ties.sources), targets: summed(ties.targets) });
  }

  weight(tie) {
    return this.weights?.[tie] ?? 1;
  }

  width(tie) {
    return this.isEven ? 1 : 0.5 + 3 * Math.sqrt(Math.abs(this.weight(tie)) / this.heaviest);
  }

  otherEnd(tie, node) {
    return this.sources[tie] === node ? this.targets[tie] : this.sources[tie];
  }

  at(node) {
    if (!this.byNode) {
      this.byNode = [];
      for (const ends of [this.sources, this.targets]) ends.forEach((end, tie) => (this.byNode[end] ??= []).push(tie));
    }
    return this.byNode[node] ?? [];
  }

  // These ties alone, as wide as they were.
  only(ties) {
    const [sources, targets, weights, part] = [this.sources, this.targets, this.weights, this.part].map(
      (column) => column && ties.map((tie) => column[tie]),
    );
    return new Ties({ sources, targets, weights, part, directed: this.directed }, this.isEven ? null : this.heaviest);
  }
}

// The ties that the menus of relation, wave and sign leave, or null if they leave all.
function chosenTies({ parts }, all) {
  const [layer, wave, sign] = ["layer", "wave", "sign"].map((menu) => byId(menu)?.value ?? "");
  if (!(layer || wave || sign)) return null;
  const isChosen = (tie) =>
    (!layer || parts.layerOf[all.part[tie]] === Number(layer)) &&
    (!wave || parts.waveOf[all.part[tie]] === Number(wave)) &&
    (!sign || all.weight(tie) < 0 === (sign === "negative"));
  return all.only(upTo(all.count).filter(isChosen));
}

// The other communities that a community's members are tied to, the most tied first.
function tiesOfGroup(grouping, group, ties) {
  const [members, found] = [new Set(grouping.members[group]), new Map()];
  for (const member of members) {
    for (const tie of ties.at(member)) {
      const other = ties.otherEnd(tie, member);
      for (const theirs of members.has(other) ? [] : grouping.groupsOf(other)) {
        if (!found.has(theirs)) found.set(theirs, { group: theirs, count: 0, sent: 0, negative: 0, weight: 0 });
        const sums = found.get(theirs);
        sums.count++;
        sums.sent += ties.sources[tie] === member;
        sums.negative += ties.weight(tie) < 0;
        sums.weight += ties.weight(tie);
      }
    }
  }
  return [...found.values()].sort((a, b) => b.count - a.count || a.group - b.group);
}

// The same, where the page holds only each community's strongest ties.
function storedTiesOfGroup(grouping, group, most) {
  const between = Ties.stored(grouping.between);
  return between
    .at(group)
    .map((tie) => ({ group: between.otherEnd(tie, group), count: between.weight(tie) }))
    .sort((a, b) => b.count - a.count || a.group - b.group)
    .slice(0, most);
}
