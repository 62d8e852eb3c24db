// The page shows what report/panel.py and report/items.py worked out. Names and model text go in as text only.
const byId = (id) => document.getElementById(id);

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Options are [value, label] pairs. The first is chosen if `value` is not among them.
function fill(select, options, value) {
  select.replaceChildren(...options.map(([own, label]) => Object.assign(element("option", label), { value: own })));
  select.selectedIndex = Math.max(0, options.findIndex(([own]) => own === value));
}

const unpacked = new Map();

function unpack(id) {
  if (!unpacked.has(id)) {
    const bytes = Uint8Array.from(atob(byId(id).textContent), (character) => character.charCodeAt(0));
    unpacked.set(id, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(id);
}

// The view is kept in the address's query, which leaves its fragment to the links between sections.
const view = new URLSearchParams(location.search);

function keep(values) {
  for (const [name, value] of Object.entries(values)) value === null || value === "" ? view.delete(name) : view.set(name, value);
  history.replaceState(null, "", `?${view}${location.hash}`);
}

const shortNumber = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });
