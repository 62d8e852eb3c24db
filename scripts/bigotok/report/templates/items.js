const ENDINGS = { length: ", cut off at the cap", loop: ", stopped as a loop", refused: ", refused by the server" };
const OUTCOMES = {
  all: () => true,
  wrong: (own) => own.correct !== null && own.correct < 1,
  right: (own) => own.correct === 1,
  unparsed: (own) => own.answer === null,
  cut: (own) => own.cut,
  differs: (own, other) => own.correct !== other?.correct,
};

function outcome({ correct }) {
  return correct === null ? "no score" : correct === 1 ? "right" : correct ? `${Math.round(100 * correct)}% right` : "wrong";
}

function folded(title, text, open, atEnd) {
  const details = Object.assign(element("details"), { open });
  const body = Object.assign(element("pre", text, "text"), { tabIndex: 0 });
  details.append(element("summary", title), body);
  // The question is at the end of a prompt, after the exemplars.
  if (atEnd) details.addEventListener("toggle", () => (body.scrollTop = body.scrollHeight));
  return details;
}

const promptOf = (call, texts) => call.prompt.map((index) => texts[index]).join("\n\n");

function side(name, result, texts) {
  const box = element("div", "", result?.correct === 1 ? "side right" : "side");
  box.append(element("h3", `${name}: ${result ? outcome(result) : "not run on this item"}`));
  if (!result) return box;
  box.append(element("p", result.answer === null ? "No answer was extracted." : `Extracted: ${result.answer}`));
  if (result.tally.length) {
    box.append(element("p", `Votes: ${result.tally.map(([answer, count]) => `${count} for ${answer ?? "no answer"}`).join("; ")}`, "tally"));
  }
  if (result.judgement) box.append(folded("The judge's reasons", result.judgement, true, false));
  result.calls.forEach((call, index) => {
    const number = result.count > 1 ? ` ${index + 1} of ${result.count}` : "";
    const answer = "answer" in call ? `: ${call.answer?.slice(0, 80) ?? "no answer"}` : "";
    if (call.prompt.length) box.append(folded("Prompt", promptOf(call, texts), false, true));
    if (call.reply !== null) box.append(folded(`Reply${number}${ENDINGS[call.end] ?? ""}${answer}`, call.reply, index === 0, false));
  });
  if (result.calls.length < result.count) box.append(element("p", `The other ${result.count - result.calls.length} calls are in the calls folder.`, "note"));
  return box;
}

function showItems(panel, found) {
  byId("items").hidden = !found;
  if (!found) return;
  const filters = ["left", "right", "outcome", "subtask", "search"].map(byId), [left, right, wanted, subtask, search] = filters;
  const chooser = byId("item"), pairs = (values) => values.map((value) => [value, value]);
  const subtasks = [...new Set(found.items.map((item) => item.subtask))];
  fill(left, pairs(panel.names), view.get("left") ?? panel.verdict.strategy);
  fill(right, pairs(panel.names), view.get("right") ?? panel.names.find((name) => name !== left.value));
  fill(subtask, [["", "Any"], ...pairs(subtasks)], view.get("subtask"));
  byId("subtask-label").hidden = subtasks.length < 2;
  wanted.value = view.get("outcome") in OUTCOMES ? view.get("outcome") : "all";
  search.value = view.get("search") ?? "";
  let items = [];
  const sides = (item) => [left, right].map((select) => item.results[select.selectedIndex]);
  const show = () => {
    const item = items[chooser.selectedIndex];
    const question = item?.question ? [Object.assign(element("pre", item.question, "text question"), { tabIndex: 0 })] : [];
    const gold = item?.gold ? [element("p", `The right answer: ${item.gold}`, "gold")] : [];
    const boxes = item ? sides(item).map((result, place) => side([left, right][place].value, result, found.texts)) : [];
    byId("sides").replaceChildren(...question, ...gold, ...boxes.slice(0, left.value === right.value ? 1 : 2));
  };
  const list = () => {
    const words = search.value.toLowerCase();
    const text = (item) => {
      const calls = sides(item).flatMap((own) => own?.calls ?? []);
      return [item.id, item.question ?? promptOf(calls[0], found.texts), item.gold, ...calls.map((call) => call.reply)].join("\n");
    };
    items = found.items.filter(
      (item) => sides(item)[0] && OUTCOMES[wanted.value](...sides(item)) && ["", item.subtask].includes(subtask.value) &&
        (!words || text(item).toLowerCase().includes(words)),
    );
    fill(chooser, items.map((item) => [item.id, `${item.id}, ${outcome(sides(item)[0])}: ${(item.question ?? "").slice(0, 60)}`]), view.get("item"));
    const sample = found.items.length < found.total
      ? ` This page holds a sample of the ${found.total.toLocaleString("en")} items. For all of them, use bigotok.load(FOLDER).calls in Python.`
      : "";
    byId("matches").textContent = `${items.length} of ${found.items.length} items match.${sample}`;
    show();
  };
  for (const filter of filters) {
    filter.oninput = () => {
      keep({ [filter.id]: filter.value });
      list();
    };
  }
  chooser.onchange = () => {
    keep({ item: chooser.value });
    show();
  };
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).onclick = () => {
      chooser.selectedIndex = (chooser.selectedIndex + step + items.length) % items.length;
      chooser.onchange();
    };
  }
  list();
}
