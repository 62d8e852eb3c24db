// The browser that sets two cells' replies side by side, from what report/items.py collected.
const ENDINGS = { length: ", cut off at the cap", loop: ", stopped as a loop", refused: ", refused by the server" };
const OUTCOMES = {
  all: () => true,
  wrong: (left) => left.correct !== null && left.correct < 1,
  right: (left) => left.correct === 1,
  unparsed: (left) => left.answer === null,
  cut: (left) => left.cut,
  differs: (left, right) => left.correct !== right?.correct,
};
const MAX_CONFUSIONS = 12;

function outcomeOf({ correct }) {
  if (correct === null) return "no score";
  if (correct === 1) return "right";
  return correct ? `${Math.round(100 * correct)}% of the credit` : "wrong";
}

const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const promptOf = (call, texts) => call.prompt.map((index) => texts[index]).join("\n\n");
const textBox = (text, className = "") => Object.assign(element("pre", text, `text ${className}`), { tabIndex: 0 });

// Gives each item its `ownText`: its question, without the lines that all of its subtask have, such as a list of labels.
function findOwnTexts({ items, texts }) {
  const bySubtask = new Map();
  for (const item of items) {
    const firstCall = item.results.find(Boolean).calls[0];
    const lines = (item.question ?? (firstCall ? promptOf(firstCall, texts) : "")).split("\n");
    if (!bySubtask.has(item.subtask)) bySubtask.set(item.subtask, []);
    bySubtask.get(item.subtask).push({ item, lines });
  }
  for (const members of bySubtask.values()) {
    const isShared = (line) => members.length > 1 && members.every(({ lines }) => lines.includes(line));
    const shared = new Set(members[0].lines.filter(isShared));
    for (const { item, lines } of members) item.ownText = lines.filter((line) => !shared.has(line)).join(" ");
  }
}

function folded(title, text, open) {
  const details = Object.assign(element("details"), { open });
  details.append(element("summary", title), textBox(text));
  return details;
}

// One cell's result on one item.
function side(name, result, texts) {
  const box = element("div", "", result?.correct === 1 ? "side right" : "side");
  box.append(element("h3", `${name}: ${result ? outcomeOf(result) : "not run on this item"}`));
  if (!result) return box;
  box.append(element("p", result.answer === null ? "No answer was extracted." : `Extracted: ${result.answer}`));
  if (result.tally.length) {
    const votes = result.tally.map(([answer, count]) => `${count} for ${answer ?? "no answer"}`);
    box.append(element("p", `Votes: ${votes.join("; ")}`, "tally"));
  }
  if (result.judgement) box.append(folded("The judge's reasons", result.judgement, true));
  result.calls.forEach((call, index) => {
    if (call.prompt.length) {
      const prompt = box.appendChild(folded("Prompt", promptOf(call, texts), false));
      prompt.ontoggle = () => (prompt.lastChild.scrollTop = prompt.lastChild.scrollHeight); // the question comes last
    }
    const number = result.count > 1 ? ` ${index + 1} of ${result.count}` : "";
    const answer = "answer" in call ? `: ${clipped(call.answer ?? "no answer", 80)}` : "";
    if (call.reply !== null) box.append(folded(`Reply${number}${ENDINGS[call.end] ?? ""}${answer}`, call.reply, index === 0));
  });
  const unshown = result.count - result.calls.length;
  if (unshown) box.append(element("p", `The other ${unshown} calls are in the calls folder.`, "note"));
  return box;
}

// The commonest pairs of a gold and a wrong answer, with their counts in each of the cells at these places.
function showConfusions(browser, places, names) {
  const counts = new Map();
  places.forEach((place, column) => {
    for (const [gold, answer, count] of browser.confusions[place] ?? []) {
      const pair = `${gold} → ${answer ?? "no answer"}`;
      if (!counts.has(pair)) counts.set(pair, places.map(() => 0));
      counts.get(pair)[column] = count;
    }
  });
  const commonest = [...counts].sort(([, one], [, other]) => Math.max(...other) - Math.max(...one)).slice(0, MAX_CONFUSIONS);
  byId("confusions").hidden = !commonest.length;
  const headings = [`${browser.is_agreement ? "Reference" : "Gold"} → answer`, ...places.map((place) => names[place])];
  byId("confusion-table").replaceChildren(listing(headings, commonest.map(([pair, numbers]) => [pair, ...numbers.map(String)])));
}

// The two cells with which the browser starts: the pick, and its baseline or its nearest rival.
function startingCells(panel, goal, verdict) {
  const pick = placeOf(panel, verdict.strategy);
  const baseline = goal.kind === "margin" ? goal.scale?.baseline : undefined;
  const places = [pick, baseline, ...verdict.remaining.map((name) => placeOf(panel, name)), ...ranked(panel, goal, pick)];
  return [...new Set(places)].filter((place) => place >= 0).map((place) => panel.cells[place]);
}

function matchingItems(browser, places) {
  const words = byId("search").value.toLowerCase();
  const subtask = byId("subtask").value;
  const hasOutcome = OUTCOMES[byId("outcome").value];
  const searchedText = (item, results) => {
    const replies = byId("in-replies").checked ? results.flatMap((result) => result?.calls ?? []).map((call) => call.reply) : [];
    return [item.id, item.ownText, ...replies].join("\n").toLowerCase();
  };
  return browser.items.filter((item) => {
    const results = places.map((place) => item.results[place]);
    if (!results[0] || !hasOutcome(...results) || (subtask && item.subtask !== subtask)) return false;
    return !words || searchedText(item, results).includes(words);
  });
}

function showItem(browser, item, places, names) {
  const parts = [];
  if (item?.question) parts.push(textBox(item.question, "question"));
  if (item?.gold) parts.push(element("p", `${browser.is_agreement ? "The reference" : "The right answer"}: ${item.gold}`, "gold"));
  if (item) parts.push(...[...new Set(places)].map((place) => side(names[place], item.results[place], browser.texts)));
  byId("sides").replaceChildren(...parts);
}

function listItems(browser, items, place) {
  const describe = (item) => {
    const result = item.results[place];
    const gold = item.gold ? `gold ${clipped(item.gold, 24)}, ` : "";
    return `${outcomeOf(result)}: ${gold}answer ${clipped(result.answer ?? "none", 24)} · ${clipped(item.ownText || item.id, 90)}`;
  };
  fill(byId("item"), items.map((item) => [item.id, describe(item)]), chosen("item"));
  const sentences = [`${items.length} of ${browser.items.length} items match.`];
  if (browser.items.length < browser.total) {
    sentences.push(
      `This page holds a sample of the ${browser.total.toLocaleString("en")} items, with the unparsed and cut-off ones first.`,
      "For all of them, use bigotok.load(FOLDER).calls in Python.",
    );
  }
  byId("matches").textContent = sentences.join(" ");
}

async function showItems(panel, goal, verdict) {
  const source = [...document.querySelectorAll("script[data-benchmark]")].find((script) => script.dataset.benchmark === panel.benchmark);
  if (!source) return;
  const browser = await unpack(source.id);
  if (browser.items[0].ownText === undefined) findOwnTexts(browser);

  const cells = browser.cells.map((cell) => cell.join("/"));
  const hasOneModel = browser.cells.every(([model]) => model === browser.cells[0][0]);
  const names = hasOneModel ? browser.cells.map(([, strategy]) => strategy) : cells;
  const options = cells.map((cell, place) => [cell, names[place]]);
  const starting = startingCells(panel, goal, verdict);
  fill(byId("left"), options, chosen("left") ?? starting[0]);
  fill(byId("right"), options, chosen("right") ?? [...starting, ...cells].find((cell) => cell !== byId("left").value));
  const subtasks = [...new Set(browser.items.map((item) => item.subtask))];
  fill(byId("subtask"), [["", "Any"], ...subtasks.map((name) => [name, name])], chosen("subtask"));
  byId("subtask-label").hidden = subtasks.length < 2;
  byId("outcome").value = chosen("outcome") in OUTCOMES ? chosen("outcome") : "all";
  setUnlessTyped(byId("search"), chosen("search") ?? "");
  byId("in-replies").checked = chosen("in-replies") === "true";

  const places = [byId("left").selectedIndex, byId("right").selectedIndex];
  const items = matchingItems(browser, places);
  showConfusions(browser, [...new Set(places)], names);
  listItems(browser, items, places[0]);
  const list = byId("item");
  showItem(browser, items[list.selectedIndex], places, names);

  for (const id of ["left", "right", "outcome", "subtask", "search", "in-replies"]) {
    byId(id).oninput = ({ target }) => {
      keep({ [id]: target.type === "checkbox" ? target.checked : target.value });
      showItems(panel, goal, verdict);
    };
  }
  list.onchange = () => {
    keep({ item: list.value });
    showItem(browser, items[list.selectedIndex], places, names);
  };
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).onclick = () => {
      list.selectedIndex = (list.selectedIndex + step + items.length) % items.length;
      list.onchange();
    };
  }
}
