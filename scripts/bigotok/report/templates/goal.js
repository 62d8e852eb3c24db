// Finds the verdict for the reader's choices among those that report/scales.py worked out.
const GOALS = {
  accuracy: {},
  budget: { label: "Budget", noun: "budget", isCost: true, refusal: "Give a budget of 0 or more." },
  worth: { label: "Worth of a point", noun: "worth", isCost: true, refusal: "Give a worth of 0 or more." },
  target: { label: "Target", noun: "target", unit: "%", refusal: "Give the target as a percentage above 1 and up to 100, such as 80." },
  margin: { label: "Margin", noun: "margin", unit: "points", refusal: "Give a margin from 0 to under 100 points, such as 2." },
};
const DEFAULT_MARGIN = 2;

function isAllowed(kind, value) {
  if (kind === "target") return value > 1 && value <= 100;
  return value >= 0 && value < (kind === "margin" ? 100 : Infinity);
}

// The goal that the address states, or else the one with which the panel opens.
function readGoal(panel) {
  const stated = (name) => chosen(name) ?? panel.opening[name];
  const rule = stated("rule") in panel.views ? stated("rule") : panel.opening.rule;
  const view = panel.views[rule];
  const kind = stated("goal") in GOALS ? stated("goal") : "accuracy";
  const { isCost, unit } = GOALS[kind];
  const goal = {
    rule,
    view,
    kind,
    key: isCost ? kind + view.suffix : kind, // the name of its value in the address
    unit: isCost ? view.unit : unit,
    shownPerValue: isCost ? view.scale : 1,
    baseline: [...panel.cells, "best"].includes(stated("baseline")) ? stated("baseline") : "best",
    cascades: stated("cascades") === "true",
    perMonth: String(stated("per_month") ?? ""),
  };
  goal.scale = kind === "margin" ? view.baselines[goal.baseline]?.[goal.cascades ? "cascades" : "cells"] : view.goals[kind];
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
  return { headline, strategy: null, decided: false, reasons: [], further_cautions: [], listings: [], remaining: [], isRefusal: true };
}

function verdictFor(goal) {
  const { scale, kind, value } = goal;
  if (!isAllowed(kind, value)) return refusal(GOALS[kind].refusal);
  if (!scale) {
    const flags = `--as-good-as ${goal.baseline} --margin ${goal.text} --rule ${goal.rule}${goal.cascades ? " --cascades" : ""}`;
    return {
      ...refusal(`This page does not hold that answer. Run: bigotok recommend ${flags}`),
      reasons: ["It holds this goal across models where they have prices, under the first cost rule. It has cascades for the highest-scoring baselines, if their answers are known."],
    };
  }
  if (scale.raced && (kind === "accuracy" || scale.raced.value === value)) return scale.raced;
  if (kind === "accuracy") return scale.verdicts[0];
  const step = scale.edges.filter((edge) => edge <= value).length;
  const distance = (verdict) => Math.abs(verdict.value - value);
  return scale.verdicts.filter((verdict) => verdict.step === step).reduce((one, other) => (distance(other) < distance(one) ? other : one));
}

// Says over which values the pick holds, and for which value the verdict's probabilities were worked out.
function describeStep(goal, verdict) {
  if (goal.kind === "accuracy" || verdict.step === undefined) return "";
  const { noun } = GOALS[goal.kind];
  const amount = (value) => shortNumber(value * goal.shownPerValue);
  const unit = goal.unit === "%" ? "%" : ` ${goal.unit}`;
  const [from, to] = [goal.scale.edges[verdict.step - 1], goal.scale.edges[verdict.step]];
  const sentences = [];
  if (from !== undefined && to !== undefined) sentences.push(`The answer holds for a ${noun} from about ${amount(from)} to ${amount(to)}${unit}.`);
  else if (from !== undefined) sentences.push(`The answer holds for any ${noun} above about ${amount(from)}${unit}.`);
  else if (to !== undefined) sentences.push(`The answer holds for any ${noun} below about ${amount(to)}${unit}.`);
  if (verdict.value !== goal.value) sentences.push(`How sure it is was worked out at ${shownValue(goal, verdict.value)}${unit}.`);
  return sentences.join(" ");
}

// The place of a verdict's strategy among the panel's; -1 for none, and for a cascade.
function placeOf(panel, name) {
  return panel.names.includes(name) ? panel.names.indexOf(name) : panel.cells.indexOf(name);
}
