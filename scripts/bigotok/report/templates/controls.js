const LABELS = { budget: "Budget", target: "Target", worth: "Worth of a point" };

// Of the verdicts that were worked out, the nearest that asks for no more budget and no less accuracy than was typed.
function nearest(verdicts, kind, wanted) {
  if (kind === "budget") return verdicts.findLast((each) => each.value <= wanted * (1 + 1e-9)) ?? verdicts[0];
  if (kind === "target") return verdicts.find((each) => each.value >= wanted) ?? verdicts.at(-1);
  const distance = (each) => Math.abs(Math.log(each.value / Math.max(wanted, 1e-18)));
  return verdicts.reduce((best, each) => (distance(each) < distance(best) ? each : best));
}

function showAdvice(panel, verdict) {
  byId("subject").textContent = panel.title;
  byId("advice").classList.toggle("decided", verdict.decided);
  byId("headline").textContent = verdict.headline;
  byId("goal-text").textContent = verdict.goal;
  byId("reasons").replaceChildren(...verdict.reasons.map((reason) => element("li", reason)));
}

function showRows(panel) {
  for (const box of document.querySelectorAll(".all-rows")) {
    const groups = [...box.closest("details").querySelectorAll("tbody")];
    const here = groups.filter((group) => group.dataset.benchmark === panel.benchmark);
    const own = here.filter((group) => group.dataset.model === panel.model), shown = own.length ? own : here.length ? here : groups;
    box.onchange = () => groups.forEach((group) => (group.hidden = !box.checked && !shown.includes(group)));
    box.onchange();
  }
}

async function main() {
  const [comparison, ruleChooser, goal, value, slider] = ["comparison", "rule", "goal", "value", "slider"].map(byId);
  let panel, rule, notice = "";
  const scale = () => (goal.value === "target" ? 1 : rule.scale);
  const typed = () => (view.has(goal.value) && Number(view.get(goal.value)) >= 0 ? Number(view.get(goal.value)) : null);

  function show() {
    const kind = goal.value, verdicts = rule.goals[kind], unit = kind === "target" ? "% right" : rule.unit;
    const verdict = typed() === null ? verdicts[verdicts.length >> 1] : nearest(verdicts, kind, typed() / scale());
    const used = Number((verdict.value * scale()).toPrecision(6));
    for (const label of document.querySelectorAll(".valued")) label.hidden = kind === "accuracy";
    if (kind !== "accuracy") {
      if (typed() === null) keep({ [kind]: used });
      if (value.valueAsNumber !== typed()) value.value = typed();
      byId("value-label").textContent = `${LABELS[kind]} (${unit})`;
      Object.assign(slider, { max: verdicts.length - 1 }).value = verdicts.indexOf(verdict);
      slider.setAttribute("aria-label", `${LABELS[kind]}: slide it`);
      slider.setAttribute("aria-valuetext", `${shortNumber(used)} ${unit}`);
    }
    const snapped = kind !== "accuracy" && used !== typed() ? `The value used is ${shortNumber(used)} ${unit}, the nearest that this page holds. bigotok recommend takes any.` : "";
    byId("used").textContent = `${notice} ${snapped}`.trim();
    byId("finding").textContent = rule.finding;
    showAdvice(panel, verdict);
    showRanking(panel, rule, verdict);
    drawBest(panel, rule, kind, verdict);
    drawFrontier(panel, rule, kind, verdict);
  }

  // An amount stays as it is under another rule, unless that changes tokens to money or back.
  function chooseRule() {
    const [before, after] = [rule, (rule = panel.views[ruleChooser.value])], total = (each) => each.costs.reduce((a, b) => a + b) * each.scale;
    const amounts = ["budget", "worth"].filter((kind) => view.has(kind));
    if (before && before.scale !== after.scale && amounts.length) {
      if (goal.value in LABELS && goal.value !== "target") notice += ` ${view.get(goal.value)} ${before.unit} was converted at these strategies' mean price.`;
      for (const kind of amounts) keep({ [kind]: Number(((view.get(kind) * total(after)) / (total(before) || 1)).toPrecision(3)) });
    }
    keep({ rule: ruleChooser.value });
    show();
  }

  async function chooseComparison() {
    const index = comparison.selectedIndex;
    panel = await unpack(`panel-${index}`);
    const known = !view.has("rule") || view.get("rule") in panel.views;
    fill(ruleChooser, Object.entries(panel.views).map(([name, each]) => [name, each.title]), view.get("rule"));
    notice = known ? "" : "The cost rule that was chosen is not known here, so it has changed.";
    byId("changes").textContent = panel.changes ?? "";
    chooseRule();
    showRows(panel);
    showItems(panel, await unpack(`items-${index}`));
  }

  const change = (values, then = show) => {
    notice = "";
    keep(values);
    return then();
  };
  comparison.onchange = () => change({ on: comparison.value }, chooseComparison);
  ruleChooser.onchange = () => change({}, chooseRule);
  goal.onchange = () => change({ goal: goal.value });
  value.oninput = () => value.value !== "" && change({ [goal.value]: value.value });
  slider.oninput = () => change({ [goal.value]: Number((rule.goals[goal.value][slider.value].value * scale()).toPrecision(6)) });
  comparison.selectedIndex = Math.max(0, [...comparison.options].findIndex((option) => option.value === view.get("on")));
  goal.value = view.get("goal") in LABELS ? view.get("goal") : "accuracy";
  await chooseComparison();
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && show());
  document.body.dataset.ready = "true";
}

main();
