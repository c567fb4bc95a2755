// A search box with suggestions. Ids come first, exact before partial; then nodes whose attributes match.
// The last suggestion opens the list of all the matches.

const MOST_SUGGESTIONS = 8;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function matcher({ names, attributes }) {
  const ids = names.map(folded);
  const values = attributes.map((attribute) => attribute.values.map(folded));
  return (query) => {
    const wanted = folded(query);
    const found = new Map(); // from node to why it matches
    const collect = (test, reason = () => "") => {
      for (let node = 0; node < ids.length; node++) {
        if (!found.has(node) && test(node)) found.set(node, reason(node));
      }
    };
    collect((node) => names[node] === query);
    collect((node) => ids[node] === wanted);
    collect((node) => ids[node].startsWith(wanted));
    collect((node) => ids[node].includes(wanted));
    attributes.forEach(({ name, codes, values: texts }, place) =>
      collect(
        (node) => values[place][codes[node]]?.includes(wanted),
        (node) => `${name}: ${texts[codes[node]]}`,
      ),
    );
    return found;
  };
}

function suggestionsFor(explorer, query, reasons) {
  const nodes = [...reasons.keys()];
  const suggestions = nodes
    .slice(0, MOST_SUGGESTIONS)
    .map((node) => [explorer.data.nodes.names[node], reasons.get(node), () => explorer.goTo(node)]);
  const openAll = () => explorer.open({ key: "matches", title: `Matches for “${query}”`, nodes, reasons });
  return nodes.length > 1 ? [...suggestions, [`Show all ${figure(nodes.length)} matches`, "", openAll]] : suggestions;
}

function followSearch(explorer) {
  const [box, list] = [byId("search"), byId("matches")];
  let find = null; // built on first use: a large network's ids take a moment to fold
  let [matches, active] = [[], 0];

  function close() {
    list.hidden = true;
    box.setAttribute("aria-expanded", "false");
    box.removeAttribute("aria-activedescendant");
  }

  function take([, , act]) {
    close();
    if (matchMedia("(pointer: coarse)").matches) box.blur(); // or the keyboard would cover what was found
    act();
    bringIntoView();
  }

  function open() {
    const options = matches.map(([title, reason], place) => {
      const option = element("li", { id: `match-${place}` }, title, element("small", {}, reason));
      option.setAttribute("role", "option");
      option.setAttribute("aria-selected", place === active);
      option.onclick = () => take(matches[place]);
      return option;
    });
    list.replaceChildren(...(options.length ? options : [element("li", {}, "No node matches.")]));
    list.hidden = false;
    box.setAttribute("aria-expanded", "true");
    if (options.length) box.setAttribute("aria-activedescendant", `match-${active}`);
  }

  box.addEventListener("input", () => {
    const query = box.value.trim();
    [matches, active] = [query ? suggestionsFor(explorer, query, (find ??= matcher(explorer.data.nodes))(query)) : [], 0];
    (query ? open : close)();
  });
  box.addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (event.isComposing || !matches.length) return;
    if (event.key === "Enter") take(matches[active]);
    if (!move) return;
    event.preventDefault();
    active = (active + move + matches.length) % matches.length;
    open();
  });
  box.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or the box would blur before the click
}
