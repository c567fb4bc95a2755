// Tables that sort by any column, and show a long list a part at a time.

const FIRST_ROWS = 15;
const moreButtons = new WeakMap(); // by table

function makeSortable(table) {
  const body = table.tBodies[0];
  const headers = [...table.tHead.rows[0].cells];
  const original = [...body.rows];
  const more = element("button", { type: "button", className: "more" });
  let rows = original;
  let shown = firstPage(rows.length, FIRST_ROWS);

  function show() {
    body.replaceChildren(...rows.slice(0, shown));
    labelMore(more, shown, rows.length);
  }

  function sortBy(header) {
    const isNumber = header.classList.contains("number");
    const before = header.getAttribute("aria-sort");
    const rising = before ? before === "descending" : !isNumber;
    const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const keyed = original.map((row) => {
      const cell = row.cells[header.cellIndex];
      return { row, key: isNumber ? parseFloat(cell.dataset.value) : cell.textContent };
    });
    const isBlank = ({ key }) => key === "" || Number.isNaN(key);
    keyed.sort((a, b) => isBlank(a) - isBlank(b) || (rising ? 1 : -1) * compare(a.key, b.key) || 0);
    rows = keyed.map(({ row }) => row);
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", rising ? "ascending" : "descending");
    show();
  }

  for (const header of original.length > 1 ? headers : []) {
    header.append(element("button", { type: "button", onclick: () => sortBy(header) }, ...header.childNodes));
  }
  more.onclick = () => {
    shown += MORE_ITEMS;
    show();
  };
  table.addEventListener("beforeprint", () => body.replaceChildren(...rows));
  table.addEventListener("afterprint", show);
  moreButtons.set(table, more);
  show();
  return table;
}

for (const moment of ["beforeprint", "afterprint"]) {
  addEventListener(moment, () => document.querySelectorAll("table").forEach((table) => table.dispatchEvent(new Event(moment))));
}

// Puts a sortable table, with its button for more rows, in the place of the one that was there.
function showTable(scroller, table) {
  moreButtons.get(scroller.firstElementChild).remove();
  scroller.replaceChildren(table);
  scroller.after(moreButtons.get(table));
}

// `columns` has pairs of a title and its cells.
function tableOfColumns(columns, className) {
  const headers = columns.map(([title, [cell]]) => element("th", { scope: "col", className: cell.className }, title));
  const rows = columns[0][1].map((_, row) => element("tr", {}, ...columns.map(([, cells]) => cells[row])));
  return element("table", { className }, element("thead", {}, element("tr", {}, ...headers)), element("tbody", {}, ...rows));
}

// A phone shows no scroll bar, so a table or figure that is wider than the page says so in words.
function signalScrolling(scroller) {
  const signal = element("p", { className: "note sideways" }, "Scroll sideways for more →");
  const check = () => (signal.hidden = scroller.scrollWidth <= scroller.clientWidth + 1);
  scroller.before(signal);
  new ResizeObserver(() => requestAnimationFrame(check)).observe(scroller);
  check();
}
