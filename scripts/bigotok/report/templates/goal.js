// Finds the verdict for the reader's choices among those that report/scales.py worked out, and the command that gives it.
const GOALS = {
  accuracy: {},
  budget: { label: "Budget", noun: "budget", isCost: true, refusal: "Give a budget of 0 or more." },
  worth: { label: "Worth of a point", noun: "worth", isCost: true, refusal: "Give a worth of 0 or more." },
  target: { label: "Target", noun: "target", unit: "%", refusal: "Give the target as a percentage above 1 and up to 100, such as 80." },
  margin: { label: "Margin", noun: "margin", unit: "points", refusal: "Give a margin from 0 to under 100 points, such as 2." },
};
const DEFAULT_MARGIN = 2;
const STUDY_GOAL = JSON.parse(byId("recommendation").dataset.studyGoal);
const IS_RACE = "race" in byId("recommendation").dataset;

function isAllowed(kind, value) {
  if (kind === "target") return value > 1 && value <= 100;
  return value >= 0 && value < (kind === "margin" ? 100 : Infinity);
}

// The goal that the address states, or else the one with which the panel opens. A choice that the panel does not hold gives way.
function readGoal(panel) {
  const stated = (name) => chosen(name) ?? panel.opening[name];
  const kind = stated("goal") in GOALS ? stated("goal") : "accuracy";
  const rules = Object.keys(panel.views).filter((name) => kind !== "margin" || "best" in panel.views[name].baselines);
  const rule = rules.includes(stated("rule")) ? stated("rule") : panel.opening.rule;
  const view = panel.views[rule];
  const baseline = stated("baseline") in view.baselines ? stated("baseline") : "best";
  const { isCost, unit } = GOALS[kind];
  const goal = {
    rules,
    rule,
    view,
    kind,
    key: isCost ? kind + view.suffix : kind, // the name of its value in the address
    unit: isCost ? view.unit : unit,
    shownPerValue: isCost ? view.scale : 1,
    baseline,
    hasCascades: Boolean(view.baselines[baseline]?.cascades),
    perMonth: String((panel.is_hosted ? panel.opening.per_month : stated("per_month")) ?? ""), // whole machines were counted for one volume
  };
  goal.cascades = goal.hasCascades && stated("cascades") === "true";
  goal.scale = kind === "margin" ? view.baselines[baseline][goal.cascades ? "cascades" : "cells"] : view.goals[kind];
  goal.text = String(stated(goal.key) ?? usualValue(goal));
  goal.value = goal.text === "" ? NaN : Number((Number(goal.text) / goal.shownPerValue).toPrecision(15));
  return goal;
}

function shownValue(goal, value) {
  return Number((value * goal.shownPerValue).toPrecision(12));
}

function usualValue(goal) {
  if (goal.kind === "margin") return DEFAULT_MARGIN;
  const { verdicts } = goal.scale;
  return shownValue(goal, verdicts[verdicts.length >> 1].value).toPrecision(2) * 1;
}

function refusal(headline) {
  return { headline, strategy: null, decided: false, reasons: [], further_cautions: [], listings: [], isRefusal: true };
}

const stepAt = ({ scale, value }) => scale.steps.findLastIndex(([start]) => start <= value);

function verdictFor(goal) {
  const { scale, kind, value } = goal;
  if (kind === "accuracy") return scale.raced ?? scale.verdicts[0];
  if (!isAllowed(kind, value)) return refusal(GOALS[kind].refusal);
  const whole = [scale.raced, ...scale.verdicts].find((verdict) => verdict?.value === value);
  if (whole) return whole;
  const [, place, headline] = scale.steps[stepAt(goal)];
  return { ...scale.lasting[place], headline: headline ?? scale.lasting[place].headline, isApproximate: Boolean(headline) };
}

// Says over which values the pick stays the same.
function describeStep(goal, verdict) {
  const { kind, scale } = goal;
  if (kind === "accuracy" || !verdict.strategy || verdict.is_blocked || verdict === scale.raced) return "";
  const here = stepAt(goal);
  const differs = ([, place]) => scale.lasting[place].strategy !== verdict.strategy;
  const before = scale.steps.slice(0, here).findLastIndex(differs);
  const from = before < 0 ? undefined : scale.steps[before + 1][0];
  const to = scale.steps.slice(here + 1).find(differs)?.[0];

  const { noun } = GOALS[kind];
  const amount = (value) => shortNumber(value * goal.shownPerValue);
  const unit = goal.unit === "%" ? "%" : ` ${goal.unit}`;
  const sentences = [];
  if (from !== undefined && to !== undefined) sentences.push(`The pick is the same for a ${noun} from about ${amount(from)} to ${amount(to)}${unit}.`);
  else if (from !== undefined) sentences.push(`The pick is the same for any ${noun} above about ${amount(from)}${unit}.`);
  else if (to !== undefined) sentences.push(`The pick is the same for any ${noun} below about ${amount(to)}${unit}.`);
  if (verdict.rivals?.length > 1) sentences.unshift(`The rivals are ${verdict.rivals.join(", ")}.`);
  if (verdict.isApproximate) sentences.push("How sure it is may be up to 3 points too low.");
  return sentences.join(" ");
}

const shellWord = (text) => (/^[\w./:+@,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// The command that gives this verdict in the results' folder; "" if there is none.
function commandFor(panel, goal, verdict) {
  if (verdict.isRefusal || (IS_RACE && verdict !== goal.scale.raced)) return "";
  const options = { model: panel.is_one_model ? panel.model : null, benchmark: panel.benchmark, rule: goal.rule, max_latency: panel.max_latency };
  if (goal.kind !== "accuracy") options[goal.kind] = goal.value;
  if (goal.kind === "margin") {
    Object.assign(options, { as_good_as: goal.baseline, cascades: goal.cascades || null, per_month: goal.perMonth > 0 ? Number(goal.perMonth) : null });
  }
  // Options add to the study's goal unless they state another kind, and cannot take anything away from it.
  const kindKey = goal.kind === "margin" ? "as_good_as" : goal.kind;
  const addsToStudysGoal = goal.kind === "accuracy" || kindKey in STUDY_GOAL;
  if (!IS_RACE && addsToStudysGoal && Object.keys(STUDY_GOAL).some((name) => (options[name] ?? null) === null)) return "";
  const words = Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replaceAll("_", "-")}`;
    if (value === null) return [];
    return value === true ? [flag] : [flag, shellWord(String(value))];
  });
  return ["bigotok recommend .", ...words].join(" ");
}

// The place of a verdict's strategy among the panel's; -1 for none, and for a cascade.
function placeOf(panel, name) {
  return panel.names.includes(name) ? panel.names.indexOf(name) : panel.cells.indexOf(name);
}
