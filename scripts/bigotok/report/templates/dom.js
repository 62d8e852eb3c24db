// Helpers for the page's other scripts. Names and model text go into the page as text only, never as markup.
const byId = (id) => document.getElementById(id);
const shortNumber = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// Gives a select these [value, label] options. The first is chosen if `chosen` is not among them.
function fill(select, options, chosen) {
  select.replaceChildren(...options.map(([value, label]) => Object.assign(element("option", label), { value })));
  select.selectedIndex = Math.max(0, options.findIndex(([value]) => value === chosen));
}

// A table in a box that scrolls. The first cell of each row is its name.
function listing(headings, rows) {
  const table = element("table");
  const isNumeric = headings.map((_, column) => column > 0 && rows.every((row) => /^([-+$\d]|over |under |$)/.test(row[column])));
  const classOf = (column) => (isNumeric[column] ? "number" : "prose");
  table.createTHead().insertRow().append(...headings.map((heading, column) => element("th", heading, classOf(column))));
  const body = table.createTBody();
  for (const row of rows) {
    const cells = row.map((text, column) => element(column ? "td" : "th", text, classOf(column)));
    cells.forEach((cell, column) => (cell.dataset.heading = headings[column])); // for a phone, which has no row of headings
    body.insertRow().append(...cells);
  }
  const box = Object.assign(element("div", "", "scroll"), { tabIndex: 0 });
  box.append(table);
  return box;
}

const unpacked = new Map();

// The data that report/parts.py put into the element with this id.
function unpack(id) {
  if (!unpacked.has(id)) {
    const text = atob(byId(id).textContent);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    unpacked.set(id, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(id);
}

// The reader's choices are mirrored in the address's query. Its fragment is left to the links between sections.
let choices = new URLSearchParams(location.search);
const chosen = (name) => choices.get(name);

function keep(values) {
  for (const [name, value] of Object.entries(values)) {
    if (value === null) choices.delete(name);
    else choices.set(name, value);
  }
  history.replaceState(null, "", `?${choices}${location.hash}`);
}
