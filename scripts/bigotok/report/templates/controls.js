// Shows the controls and the verdict, and redraws the page when a choice changes.
function showControls(panel, goal) {
  const { kind, scale } = goal;
  fill(byId("rule"), Object.entries(panel.views).map(([name, view]) => [name, view.title]), goal.rule);
  byId("goal").value = kind;
  for (const label of document.querySelectorAll(".valued")) label.hidden = kind === "accuracy";
  for (const label of document.querySelectorAll(".with-baseline")) label.hidden = kind !== "margin";
  if (kind === "accuracy") return;

  byId("value-label").textContent = `${GOALS[kind].label} (${goal.unit})`;
  setUnlessTyped(byId("value"), goal.text);
  byId("value").setAttribute("aria-invalid", !isAllowed(kind, goal.value));
  const slider = byId("slider");
  slider.disabled = !scale;
  slider.max = scale ? scale.verdicts.length - 1 : 0;
  slider.value = scale?.verdicts.findLastIndex((each) => each.value <= goal.value * (1 + 1e-9)) ?? 0;
  slider.setAttribute("aria-valuetext", `${goal.text} ${goal.unit}`);

  fill(byId("baseline"), [["best", "the best cell"], ...panel.cells.map((name) => [name, name])], goal.baseline);
  byId("cascades").checked = goal.cascades;
  setUnlessTyped(byId("per-month"), goal.perMonth);
}

// Setting a field that is being typed in would drop a final decimal point.
function setUnlessTyped(field, text) {
  if (field.value !== text) field.value = text;
}

function monthlySaving(goal, verdict) {
  const items = Number(goal.perMonth);
  if (!(verdict.saved && items > 0) || verdict.reasons.some((reason) => reason.includes(" a month"))) return [];
  const { total_unit: unit, scale } = goal.view;
  const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
  const saving = unit === "US$" ? `$${number(items * verdict.saved)}` : `${number(items * verdict.saved * scale)} ${unit}`;
  return [`That saves about ${saving} a month, at ${items.toLocaleString("en")} items.`];
}

function showVerdict(panel, goal, verdict) {
  byId("subject").textContent = panel.title;
  byId("advice").classList.toggle("decided", verdict.decided);
  byId("advice").dataset.pick = verdict.strategy ?? "";
  byId("headline").textContent = verdict.headline;
  const reasons = [...monthlySaving(goal, verdict), ...verdict.reasons];
  byId("reasons").replaceChildren(...reasons.map((reason) => element("li", reason)));
  byId("cautions").replaceChildren(...verdict.further_cautions.map((caution) => element("li", caution)));
  byId("listings").replaceChildren(...verdict.listings.map(([headings, rows]) => listing(headings, rows)));
  const lacksRule = chosen("rule") && chosen("rule") !== goal.rule;
  const ruleNote = lacksRule ? `The cost rule that was chosen is not known here, so costs are ${goal.view.title}.` : "";
  byId("used").textContent = `${ruleNote} ${describeStep(goal, verdict)}`.trim();
}

// A long table shows the rows of the panel's model and benchmark, until the reader asks for all.
function showRowsOf(panel) {
  for (const box of document.querySelectorAll(".all-rows")) {
    const groups = [...box.closest("details").querySelectorAll("tbody")];
    const ofBenchmark = groups.filter((group) => group.dataset.benchmark === panel.benchmark);
    const ofModel = ofBenchmark.filter((group) => group.dataset.model === panel.model);
    const shown = [ofModel, ofBenchmark, groups].find((some) => some.length);
    box.onchange = () => groups.forEach((group) => (group.hidden = !box.checked && !shown.includes(group)));
    box.onchange();
  }
}

async function main() {
  const comparison = byId("comparison");
  const firstComparison = comparison.selectedIndex;
  let panel;
  let goal;

  function show() {
    goal = readGoal(panel);
    const verdict = verdictFor(goal);
    showControls(panel, goal);
    showVerdict(panel, goal, verdict);
    showRanking(panel, goal, verdict);
    drawFrontier(panel, goal, verdict);
    drawBest(panel, goal);
    return showItems(panel, goal, verdict);
  }

  async function showComparison() {
    const index = [...comparison.options].findIndex((option) => option.value === chosen("on"));
    comparison.selectedIndex = index < 0 ? firstComparison : index;
    panel = await unpack(`panel-${comparison.selectedIndex}`);
    showRowsOf(panel);
    await show();
  }

  const on = (id, choose, redraw = show) => {
    byId(id).oninput = ({ target }) => {
      keep(choose(target));
      redraw();
    };
  };
  on("comparison", (select) => ({ on: select.value, left: null, right: null }), showComparison);
  on("rule", (select) => ({ rule: select.value }));
  on("goal", (select) => ({ goal: select.value }));
  on("value", (field) => ({ [goal.key]: field.value }));
  on("slider", (slider) => ({ [goal.key]: shownValue(goal, goal.scale.verdicts[slider.value].value) }));
  on("baseline", (select) => ({ baseline: select.value }));
  on("cascades", (box) => ({ cascades: box.checked }));
  on("per-month", (field) => ({ per_month: field.value }));
  on("label-all", (box) => ({ labels: box.checked ? "all" : null }));

  addEventListener("popstate", () => {
    choices = new URLSearchParams(location.search);
    showComparison();
  });
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) show();
    width = innerWidth;
  });
  await showComparison();
  document.body.dataset.ready = "true";
}

main();
