// Shows the controls and the verdict, and redraws the page when a choice changes.
function showControls(panel, goal) {
  const { kind, scale } = goal;
  fill(byId("rule"), goal.rules.map((name) => [name, panel.views[name].title]), goal.rule);
  byId("rule").closest("label").hidden = goal.rules.length < 2;
  byId("goal").value = kind;
  for (const label of document.querySelectorAll(".valued")) label.hidden = kind === "accuracy";
  for (const label of document.querySelectorAll(".with-baseline")) label.hidden = kind !== "margin";
  if (kind === "accuracy") return;

  byId("value-label").textContent = `${GOALS[kind].label} (${goal.unit})`;
  setUnlessTyped(byId("value"), goal.text);
  byId("value").setAttribute("aria-invalid", !isAllowed(kind, goal.value));
  const slider = byId("slider");
  slider.max = scale.verdicts.length - 1;
  slider.value = scale.verdicts.findLastIndex((each) => each.value <= goal.value * (1 + 1e-9));
  slider.setAttribute("aria-valuetext", `${goal.text} ${goal.unit}`);
  if (kind !== "margin") return;

  const baselines = panel.cells.filter((name) => name in goal.view.baselines);
  fill(byId("baseline"), [["best", "the best cell"], ...baselines.map((name) => [name, name])], goal.baseline);
  byId("cascades").checked = goal.cascades;
  byId("cascades").closest("label").hidden = !goal.hasCascades;
  const volume = byId("per-month");
  setUnlessTyped(volume, goal.perMonth);
  volume.disabled = panel.is_hosted;
  volume.closest("label").hidden = panel.is_hosted && !goal.perMonth;
}

// Setting a field that is being typed in would drop a final decimal point.
function setUnlessTyped(field, text) {
  if (field.value !== text) field.value = text;
}

// A cost of many items, rounded as the command rounds it: to three significant digits, or in whole units or cents.
function totalText(cost, { total_unit: unit, scale }) {
  const value = unit === "US$" ? cost : cost * scale;
  const inCents = unit === "US$" && value >= 0.1 && value < 100;
  const decimals = value > 1e-12 ? Math.max(0, 2 - Math.floor(Math.log10(value))) : 0;
  const least = inCents ? 2 : 0;
  const text = value.toLocaleString("en", { minimumFractionDigits: least, maximumFractionDigits: Math.max(least, decimals) });
  return unit === "US$" ? `$${text}` : `${text} ${unit}`;
}

function describeMonth(goal, { baseline_cost: baselineCost, candidate, decided }) {
  const items = Number(goal.perMonth);
  if (baselineCost === undefined || !(items > 0 && items < Infinity)) return "";
  const total = (cost) => totalText(items * cost, goal.view);
  const volume = `a month, at ${items.toLocaleString("en")} items.`;
  if (decided) return `That saves ${total(candidate.saved)} of ${total(baselineCost)} ${volume}`;
  const atStake = candidate ? ` ${candidate.name} would save ${total(candidate.saved)} of that, but is not shown to be as good.` : "";
  return `That costs ${total(baselineCost)} ${volume}${atStake}`;
}

function describeLimits(panel, goal) {
  const sentences = [];
  if (chosen("rule") && chosen("rule") !== goal.rule) sentences.push(`The page does not hold that cost rule here, so costs are ${goal.view.title}.`);
  if (panel.max_latency !== null) sentences.push(`As in the study's goal, 95% of items must be answered in ${panel.max_latency} s.`);
  if (panel.is_hosted && goal.kind === "margin") {
    sentences.push("The chart and the ranking have a hosted model's cost at full load. For another volume, give the command --per-month.");
  }
  return sentences.join(" ");
}

function showVerdict(panel, goal, verdict) {
  byId("subject").textContent = panel.title;
  byId("advice").classList.toggle("decided", verdict.decided);
  byId("advice").dataset.pick = verdict.strategy ?? "";
  byId("headline").textContent = verdict.headline;
  byId("month").textContent = describeMonth(goal, verdict);
  byId("reasons").replaceChildren(...verdict.reasons.map((reason) => element("li", reason)));
  byId("cautions").replaceChildren(...verdict.further_cautions.map((caution) => element("li", caution)));
  byId("listings").replaceChildren(...verdict.listings.map(([headings, rows]) => listing(headings, rows)));
  byId("used").textContent = `${describeLimits(panel, goal)} ${describeStep(goal, verdict)}`.trim();
  byId("command").textContent = commandFor(panel, goal, verdict);
  byId("command").closest("details").hidden = !byId("command").textContent;
}

// A long table shows the rows of the panel's model and benchmark, until the reader asks for all.
function showRowsOf(panel) {
  for (const box of document.querySelectorAll(".all-rows")) {
    const groups = [...box.closest("details").querySelectorAll("tbody")];
    const ofBenchmark = groups.filter((group) => group.dataset.benchmark === panel.benchmark);
    const ofModel = ofBenchmark.filter((group) => group.dataset.model === panel.model);
    const shown = [ofModel, ofBenchmark, groups].find((some) => some.length);
    const rowsIn = (some) => some.reduce((count, group) => count + group.rows.length, 0);
    box.nextElementSibling.textContent = `Show all ${rowsIn(groups)} rows, and not only the ${rowsIn(shown)} of the chosen model and benchmark`;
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
  // Only the widest comparison opens on a study's baseline, so that goal is carried over to the others.
  const carried = () => (goal.kind === "margin" && !IS_RACE ? { goal: "margin", margin: goal.text, per_month: goal.perMonth } : {});
  on("comparison", (select) => ({ on: select.value, left: null, right: null, confusion: null, ...carried() }), showComparison);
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
