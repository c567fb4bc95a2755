// Helpers for the page. A user's text enters it only as text nodes.

const [FIRST_ITEMS, MORE_ITEMS] = [12, 200];

const byId = (id) => document.getElementById(id);
const figure = (number) => number.toLocaleString("en");
const counted = (count, noun, plural = `${noun}s`) => `${figure(count)} ${count === 1 ? noun : plural}`;
const capitalised = (text) => text.replace(/^./, (letter) => letter.toUpperCase());
const { noun: NOUN, plural: PLURAL } = document.body.dataset; // community, group or role
const upTo = (count) => Array.from({ length: count }, (_, place) => place);
const brief = (number) => String(Number(number.toPrecision(6)));

// In whole points, but never rounded up to all or down to none.
function percent(share) {
  const points = Math.round(100 * share);
  return points === 0 && share > 0 ? "<1%" : points === 100 && share < 1 ? ">99%" : `${points}%`;
}

function summed(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
}

// How often each value occurs, in the order first met.
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withData(made, values) {
  Object.assign(made.dataset, values);
  return made;
}

function swatch(colour) {
  const dot = element("span", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

function shortened(text, most) {
  const letters = [...text];
  return letters.length <= most ? text : `${letters.slice(0, most - 1).join("")}…`;
}

function decoded(base64, isPacked) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  const stream = new Blob([bytes]).stream();
  return new Response(isPacked ? stream.pipeThrough(new DecompressionStream("gzip")) : stream);
}

// Large data is stored as a string: its JSON, gzipped, in base 64.
async function embedded(id) {
  const value = JSON.parse(byId(id).textContent);
  return typeof value === "string" ? decoded(value, true).json() : value;
}

// A list that shows its first items, and the rest on request.
function paged(items, row, first = FIRST_ITEMS) {
  const more = element("button", { type: "button", className: "more" });
  const list = element("div", {}, more);
  let shown = 0;

  function add(count) {
    const rows = items.slice(shown, shown + count).map((item, at) => row(item, shown + at));
    shown += rows.length;
    more.before(...rows);
    labelMore(more, shown, items.length);
    return rows;
  }

  more.onclick = () => add(MORE_ITEMS)[0].focus({ preventScroll: true });
  add(firstPage(items.length, first));
  return list;
}

// A button for the sake of a few more would take as much room as they do.
const firstPage = (count, first) => (count <= first + first / 3 ? count : first);

function labelMore(button, shown, count) {
  button.hidden = shown >= count;
  button.textContent = count - shown > MORE_ITEMS ? `Show ${MORE_ITEMS} more of ${figure(count)}` : `Show all ${figure(count)}`;
}
