// The browser that sets two cells' replies side by side, from what report/items.py collected.
const ENDINGS = { length: ", cut off at the cap", loop: ", stopped as a loop", refused: ", refused by the server" };
// Each tests one repeat of the first cell, beside the other cell's in the same repeat.
const OUTCOMES = {
  all: () => true,
  wrong: (left) => left.correct !== null && left.correct < 1,
  right: (left) => left.correct === 1,
  unparsed: (left) => left.answer === null,
  cut: (left) => left.cut,
  differs: (left, right) => Boolean(right) && left.correct !== right.correct,
};
const MAX_CONFUSIONS = 8;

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
    const firstCall = item.results.find(Boolean).repeats[0].calls[0];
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
  details.ontoggle = () => (details.lastChild.scrollTop = details.lastChild.scrollHeight); // the question or the answer comes last
  return details;
}

// A strategy that draws no samples has one repeat, which stands for all.
const repeatOf = (result, place) => result?.repeats[place] ?? result?.repeats[0];

// One cell's result in one repeat of an item.
function side(name, allRepeats, place, texts) {
  const result = repeatOf(allRepeats, place);
  const box = element("div", "", result?.correct === 1 ? "side right" : "side");
  box.append(element("h3", `${name}: ${result ? outcomeOf(result) : "not run on this item"}`));
  if (!result) return box;
  const { repeats } = allRepeats;
  if (repeats.length > 1) {
    const right = repeats.filter(OUTCOMES.right).length;
    box.append(element("p", `This is repeat ${repeats.indexOf(result) + 1} of ${repeats.length}. It was right in ${right}.`, "repeat"));
  }
  box.append(element("p", result.answer === null ? "No answer was extracted." : `Extracted: ${result.answer}`));
  if (result.tally.length) {
    const votes = result.tally.map(([answer, count]) => `${count} for ${answer ?? "no answer"}`);
    box.append(element("p", `Votes: ${votes.join("; ")}`, "tally"));
  }
  if (result.judgement) box.append(folded("The judge's reasons", result.judgement, true));
  result.calls.forEach((call, index) => {
    const asked = index || call.prompt.length ? call : repeats[0].calls[0];
    if (asked.prompt.length) box.append(folded("Prompt", promptOf(asked, texts), false));
    const number = result.count > 1 ? ` ${index + 1} of ${result.count}` : "";
    const answer = "answer" in call ? `: ${clipped(call.answer ?? "no answer", 80)}` : "";
    if (call.reply !== null) box.append(folded(`Reply${number}${ENDINGS[call.end] ?? ""}${answer}`, call.reply, index === 0));
  });
  const unshown = result.count - result.calls.length;
  if (unshown) box.append(element("p", `The other ${unshown} calls are in the calls folder.`, "note"));
  return box;
}

// The commonest pairs of a gold and a wrong answer, with their counts in each of the cells at these places.
function showConfusions(browser, places, names, onChoose) {
  const counts = new Map();
  places.forEach((place, column) => {
    for (const [pair, count] of browser.confusions[place]) {
      if (!counts.has(pair)) counts.set(pair, places.map(() => 0));
      counts.get(pair)[column] = count;
    }
  });
  const commonest = [...counts].sort(([, one], [, other]) => Math.max(...other) - Math.max(...one)).slice(0, MAX_CONFUSIONS);
  byId("confusions").hidden = !commonest.length;
  const headings = [`${browser.is_agreement ? "Reference" : "Gold"} → answer`, ...places.map((place) => names[place])];
  const box = listing(headings, commonest.map(([pair, numbers]) => [pair, ...numbers.map(String)]));
  for (const row of box.querySelectorAll("tbody tr")) {
    const [pair, numbers] = commonest[row.sectionRowIndex];
    const leadToItems = (cell, column) => {
      const button = element("button", cell.textContent, "link");
      button.onclick = () => onChoose(pair, column);
      cell.replaceChildren(button);
    };
    leadToItems(row.cells[0], numbers.findIndex(Boolean));
    numbers.forEach((count, column) => count && leadToItems(row.cells[column + 1], column));
  }
  byId("confusion-table").replaceChildren(box);
}

// The cells with which the browser starts: the runner-up, and then the pick, or the baseline if the pick is a cascade.
function startingCells(panel, goal, verdict) {
  const cellOf = (name) => (panel.is_one_model && goal.kind !== "margin" ? `${panel.model}/${name}` : name);
  const pick = placeOf(panel, verdict.strategy);
  const byRank = ranked(panel, goal, pick).map((place) => panel.cells[place]);
  const winner = verdict.cascade ? panel.cells[goal.scale.baseline] : byRank[0];
  const losers = [verdict.runner_up && cellOf(verdict.runner_up), ...byRank].filter((cell) => cell !== winner);
  return { losers, winner };
}

// Text as it is searched: in lower case, with one form of each letter and quotation mark.
const searchable = (text) => text.normalize("NFKC").toLowerCase().replace(/[‘’ʼ]/g, "'").replace(/[“”]/g, '"');

// The items that pass the filters, each with the first repeat in which it does.
function matchingItems(browser, places) {
  const words = searchable(byId("search").value).split(/\s+/).filter(Boolean);
  const subtask = byId("subtask").value;
  const hasOutcome = OUTCOMES[byId("outcome").value];
  const inReplies = byId("in-replies").checked;
  const confusion = chosen("confusion");
  const matches = (item, left, right) => {
    if (!hasOutcome(left, right) || (confusion && left.confusion !== confusion)) return false;
    const replies = inReplies ? [...left.calls, ...(right?.calls ?? [])].map((call) => call.reply) : [];
    const text = words.length ? searchable([item.ownText || item.id, item.gold, ...replies].join("\n")) : "";
    return words.every((word) => text.includes(word));
  };
  return browser.items.flatMap((item) => {
    const [left, right] = places.map((place) => item.results[place]);
    if (!left || (subtask && item.subtask !== subtask)) return [];
    const repeats = [...Array(Math.max(left.repeats.length, right?.repeats.length ?? 0)).keys()];
    const repeat = repeats.find((place) => matches(item, repeatOf(left, place), repeatOf(right, place)));
    return repeat === undefined ? [] : [{ ...item, repeat }];
  });
}

function showItem(browser, item, places, names) {
  const parts = [];
  if (item?.question) parts.push(textBox(item.question, "question"));
  if (item?.gold) parts.push(element("p", `${browser.is_agreement ? "The reference" : "The right answer"}: ${item.gold}`, "gold"));
  if (item) parts.push(...[...new Set(places)].map((place) => side(names[place], item.results[place], item.repeat, browser.texts)));
  byId("sides").replaceChildren(...parts);
}

function listItems(browser, items, place) {
  const describe = (item) => {
    const result = repeatOf(item.results[place], item.repeat);
    const gold = item.gold ? `gold ${clipped(item.gold, 24)}, ` : "";
    return `${outcomeOf(result)}: ${gold}answer ${clipped(result.answer ?? "none", 24)} · ${clipped(item.ownText || item.id, 90)}`;
  };
  fill(byId("item"), items.map((item) => [item.id, describe(item)]), chosen("item"));
  const run = browser.items.filter((item) => item.results[place]).length;
  byId("any-confusion").hidden = !chosen("confusion");
  const sentences = [`${items.length} of ${run} items match.`];
  if (chosen("confusion")) sentences.push(`Only those with ${chosen("confusion")} are listed.`);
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
  const options = cells.map((cell, place) => [cell, place < browser.finalists ? names[place] : `${names[place]} (dropped)`]);
  const { losers, winner } = startingCells(panel, goal, verdict);
  const others = (taken, preferred) => [...preferred, ...cells].find((cell) => cells.includes(cell) && cell !== taken);
  fill(byId("left"), options, chosen("left") ?? others(winner, losers));
  fill(byId("right"), options, chosen("right") ?? others(byId("left").value, [winner, ...losers]));
  const subtasks = [...new Set(browser.items.map((item) => item.subtask))];
  fill(byId("subtask"), [["", "Any"], ...subtasks.map((name) => [name, name])], chosen("subtask"));
  byId("subtask-label").hidden = subtasks.length < 2;
  byId("outcome").value = chosen("outcome") in OUTCOMES ? chosen("outcome") : "all";
  setUnlessTyped(byId("search"), chosen("search") ?? "");
  byId("in-replies").checked = chosen("in-replies") === "true";

  const places = [byId("left").selectedIndex, byId("right").selectedIndex];
  const items = matchingItems(browser, places);
  showConfusions(browser, [...new Set(places)], names, async (confusion, column) => {
    const [left, right] = [cells[places[column]], cells[places[1 - column]]];
    keep({ confusion, left, right, outcome: null, subtask: null, search: null });
    await showItems(panel, goal, verdict);
    byId("item").focus();
  });
  byId("any-confusion").onclick = () => {
    keep({ confusion: null });
    showItems(panel, goal, verdict);
    byId("item").focus();
  };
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
