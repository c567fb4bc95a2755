// The CSV. A large network's ids and memberships are most of the file, so they are stored only there.

const storedTable = (link) => {
  const [source, isPacked] = [link.getAttribute("href").split(",")[1], link.download.endsWith(".gz")];
  return () => decoded(source, isPacked);
};

// Its rows after the header, with each cell as it is written.
function csvRows(text, width) {
  const cells = Array.from(text.matchAll(/("[^"]*(?:""[^"]*)*"|[^,\n]*)[,\n]/g), ([, cell]) => cell);
  return upTo(cells.length / width).map((row) => cells.slice(row * width, (row + 1) * width));
}

function cellText(cell) {
  const text = cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell;
  return /^'+[=+\-@\t\r]/.test(text) ? text.slice(1) : text; // without the guard against formulas
}

// The CSV has a row for each membership, in the nodes' order, and one for a node in none.
async function readMemberships({ nodes, found }, link) {
  const rows = csvRows(await storedTable(link)().text(), nodes.csvColumns);
  const groupNamed = new Map(found.names.map((name, group) => [name, group]));
  const shares = Object.assign(found.shares, { group: [], value: [], isMember: [] });
  let at = 1;
  nodes.names = shares.counts.map((count) => {
    const own = rows.slice(at, (at += Math.max(count, 1)));
    for (const [, name, value] of count ? own.sort((a, b) => b[2] - a[2]) : []) {
      shares.group.push(groupNamed.get(cellText(name)));
      shares.value.push(Number(value));
      shares.isMember.push(1);
    }
    return cellText(own[0][0]);
  });
}

function save(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Without scripts, the link to a large table gives it gzipped. With them it gives the CSV itself.
function inflateOnDownload(link) {
  const [table, name] = [storedTable(link), link.download.replace(/\.gz$/, "")];
  link.onclick = async (event) => {
    event.preventDefault();
    save(await table().blob(), name);
  };
}

// A hierarchy's CSV has a row for each node, so another level changes only the community and the membership.
function csvOfLevel(rows, level) {
  const line = ([id, , , ...rest], node) => {
    const [{ group, value } = { group: -1, value: 0 }] = level.membershipsOf(node);
    const membership = Number.isInteger(value) ? value.toFixed(1) : value;
    return [id, group, level.lackProbabilities && group >= 0 ? "" : membership, ...rest];
  };
  return [rows[0], ...rows.slice(1).map(line)].map((cells) => `${cells.join(",")}\n`).join("");
}

// Gives a function that points the link at a level, or with null back at the reported one.
function followDownload(link, width) {
  const { href, download, onclick, textContent } = link;
  const table = storedTable(link);
  return (level) => {
    if (!level) return Object.assign(link, { href, download, onclick, textContent });
    const name = download.replace(/\.csv(\.gz)?$/, `-k${level.k}.csv`);
    link.href = "#network";
    link.download = name;
    link.textContent = `${textContent} (${counted(level.k, NOUN, PLURAL)})`;
    link.onclick = async (event) => {
      event.preventDefault();
      save(csvOfLevel(csvRows(await table().text(), width), level), name);
    };
  };
}
