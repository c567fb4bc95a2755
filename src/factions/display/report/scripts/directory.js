// A large network's ids and memberships are most of the file, so they are stored once: as the CSV.

function csvCells(text) {
  const cell = /(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))[,\n]/g;
  const withoutFormulaGuard = (value) => (/^'+[=+\-@\t\r]/.test(value) ? value.slice(1) : value);
  return Array.from(text.matchAll(cell), ([, quoted, plain]) => withoutFormulaGuard(plain ?? quoted.replaceAll('""', '"')));
}

// After its header the CSV has a row for each membership, in the nodes' order, and one for a node in none.
async function addDirectory(data, link) {
  const cells = csvCells(await tableOf(link).text());
  const groupNamed = new Map(data.groups.names.map((name, group) => [name, group]));
  const { nodes, shares } = data;
  Object.assign(shares, { group: [], thousandths: [], isMember: [] });
  const width = nodes.csvColumns;
  let at = width;
  nodes.names = shares.counts.map((count) => {
    const rows = upTo(count).map((row) => [groupNamed.get(cells[at + width * row + 1]), Number(cells[at + width * row + 2])]);
    for (const [group, value] of rows.sort((a, b) => b[1] - a[1])) {
      shares.group.push(group);
      shares.thousandths.push(1000 * value);
      shares.isMember.push(1);
    }
    const name = cells[at];
    at += width * Math.max(count, 1);
    return name;
  });
}
