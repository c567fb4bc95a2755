// The other levels of a hierarchy, and the slider that takes the network, table, download and command to one.

// A cut of a dendrogram, numbered by size as `cut(k)` numbers it. A cluster is known by one node, which
// outlasts each join with a smaller cluster, so colours hold still as the slider moves.
function cutOfDendrogram({ kept, absorbed, colours }, k) {
  const owner = upTo(colours.length);
  for (let join = owner.length - k - 1; join >= 0; join--) owner[absorbed[join]] = owner[kept[join]];
  const sizes = tally(owner);
  const clusters = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a));
  const groupOf = new Map(clusters.map((cluster, group) => [cluster, group]));
  const labels = owner.map((cluster) => groupOf.get(cluster));
  return Grouping.ofLabels(labels, { colours: clusters.map((cluster) => colours[cluster]) });
}

function levelOf({ joins, stored, pieceOf, lackProbabilities }, k) {
  if (joins) return cutOfDendrogram(joins, k);
  if (!pieceOf) return new Grouping(stored[k]);
  const labels = pieceOf.map((piece) => stored[k].groupOfPiece[piece]);
  return Grouping.ofLabels(labels, { ...stored[k], lackProbabilities });
}

function followLevels(explorer, updateTable) {
  const { found, data } = explorer;
  const { counts, modularity, code } = data.levels;
  const [slider, box, commands] = [byId("cut"), byId("cut-k"), [...document.querySelectorAll("#reproduce code")]];
  const reportedCommands = commands.map((command) => command.textContent);
  const offer = followDownload(byId("download"), data.nodes.csvColumns);

  function showControls(k) {
    const place = counts.indexOf(k);
    const text = counted(k, NOUN, PLURAL) + (modularity ? `, modularity ${modularity[place].toFixed(4)}` : "");
    slider.value = Number(slider.min) + place;
    slider.setAttribute("aria-valuetext", text);
    box.value = k;
    byId("cut-figures").textContent = text;
    byId("recut").disabled = k === found.k;
    for (const notice of document.querySelectorAll(".other-level")) notice.hidden = k === found.k;
    for (const figure of document.querySelectorAll(".level-count")) figure.textContent = counted(k, NOUN, PLURAL);
  }

  function cut(k) {
    showControls(k);
    if (k === explorer.grouping.k) return;
    const level = k === found.k ? null : levelOf(data.levels, k);
    explorer.regroup(level ?? found);
    updateTable();
    offer(level);
    const texts = level ? [`${code[0]}.cut(${k})`, `${code[1]} --cut ${k}`] : reportedCommands;
    commands.forEach((command, place) => (command.textContent = texts[place]));
  }

  const nearest = (k) => counts.reduce((best, count) => (Math.abs(count - k) < Math.abs(best - k) ? count : best));
  slider.oninput = () => cut(counts[slider.value - slider.min]);
  box.oninput = () => counts.includes(Number(box.value)) && cut(Number(box.value));
  box.onchange = () => cut(box.value === "" ? explorer.grouping.k : nearest(Number(box.value)));
  byId("recut").onclick = () => cut(found.k);
  showControls(found.k);
}
