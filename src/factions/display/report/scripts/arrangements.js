// Places for the nodes other than those that their ties give. Each keeps a community's members together.

const GAP = 1.5; // between communities, where neighbours are 1 apart

// From 0 to 1: where each of these nodes lies when they stand in a line by community.
function placesInLine(grouping, nodes, isRing) {
  const own = (node) => grouping.groupsOf(node)[0] ?? grouping.k;
  const line = nodes.map((node) => [node, own(node)]).sort((a, b) => a[1] - b[1]);
  const places = summed(line.map(([, group], at) => (at ? 1 + GAP * (group !== line[at - 1][1]) : 0)));
  const length = places.at(-1) + (isRing ? 1 + GAP : 0) || 1;
  return line.map(([node], at) => [node, places[at] / length]);
}

function arranged({ marks, nodes }, grouping, arrangement) {
  if (!arrangement) return marks;
  const [all, x, y] = [upTo(marks.x.length), [], []];
  if (arrangement === "ring") {
    for (const [node, turn] of placesInLine(grouping, all, true)) {
      [x[node], y[node]] = [Math.sin(2 * Math.PI * turn), -Math.cos(2 * Math.PI * turn)].map((axis) => (1 + axis) / 2);
    }
    return { ...marks, x, y, isOutline: true, unit: Math.min(marks.unit, 1 / all.length) };
  }
  const sides = [0, 1].map((side) => all.filter((node) => nodes.sideOf[node] === side));
  sides.forEach((own, side) => {
    for (const [node, place] of placesInLine(grouping, own, false)) [x[node], y[node]] = [0.55 * side, place];
  });
  return { ...marks, x, y, isOutline: true, unit: Math.min(marks.unit, 0.35 / Math.max(...sides.map(({ length }) => length))) };
}
