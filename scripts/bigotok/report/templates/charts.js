// The chart of accuracy against cost, and that of which strategy is the best value.
const LINE_STYLES = [[BLUE, ""], [ORANGE, "7 3"], ["#007a5a", "2 3"], ["#9c3f77", "9 3 2 3"], [INK, ""], [GREY, "7 3"]];
const MAX_MARKS_ALL_LABELLED = 8;
const MIN_PERCENT_DRAWN = 10;
const tapped = new Set(); // the names of the marks that the reader asked to label

function pointsOf(panel, goal, verdict) {
  const { costs, scale, statuses } = goal.view;
  const pick = placeOf(panel, verdict.strategy);
  const points = panel.names.map((name, place) => {
    const [accuracy, low, high] = panel.accuracy[place];
    return {
      name,
      accuracy,
      cost: costs[place] * scale,
      low: low ?? accuracy,
      high: high ?? accuracy,
      isPick: place === pick,
      isBaseline: goal.kind === "margin" && place === goal.scale.baseline,
      isOnFrontier: statuses[place] === "frontier",
    };
  });
  if (verdict.cascade) {
    const { cost, accuracy } = verdict.cascade;
    points.push({ name: "the cascade", cost: cost * scale, accuracy, low: accuracy, high: accuracy, isPick: true });
  }
  return points;
}

// Draws the lines behind the marks, and returns a sentence on each.
function drawGuides(chart, panel, goal, points) {
  const { kind, value, view } = goal;
  const notes = [];
  if (panel.chance) {
    const place = chart.level(panel.chance, GREY) ? "the grey dashes" : "off this chart";
    notes.push(`Guessing scores ${panel.chance.toFixed(1)}%, ${place}.`);
  }
  for (const curve of view.curves) chart.line(curve.map(([cost, accuracy]) => [cost * view.scale, accuracy]), GREY, "1 4");
  if (view.curves.length) notes.push("Dotted lines are votes of fewer chains.");

  const baseline = points.find((point) => point.isBaseline);
  if (kind === "budget" && chart.upright(value * view.scale, ORANGE)) notes.push("The orange dashes are the budget.");
  if (kind === "target" && chart.level(value, ORANGE)) notes.push("The orange dashes are the target.");
  if (baseline && chart.level(baseline.accuracy - value, ORANGE)) notes.push("The orange dashes are the baseline less the margin.");

  const frontier = points.filter((point) => point.isOnFrontier).sort((one, other) => one.cost - other.cost);
  chart.line(frontier.map((point) => [point.cost, point.accuracy]), BLUE);
  return notes;
}

function drawFrontier(panel, goal, verdict) {
  const points = pointsOf(panel, goal, verdict);
  const low = Math.min(...points.map((point) => point.low));
  const high = Math.max(...points.map((point) => point.high));
  const padding = Math.max(1, (high - low) * 0.08);
  const chart = axes("frontier-chart", {
    description: `${panel.accuracy_title} against cost for ${panel.title}. The ranking has the same numbers.`,
    xs: points.map((point) => point.cost),
    bottom: low - padding,
    top: high + padding,
    xTitle: `Cost (${goal.view.unit})`,
    yTitle: panel.accuracy_title,
    height: 400,
  });
  const { svg, x, y } = chart;
  byId("frontier-notes").textContent = drawGuides(chart, panel, goal, points).join(" ");
  for (const point of points) shape(svg, "path", { d: `M${x(point.cost)} ${y(point.low)}V${y(point.high)}`, stroke: "#ccd3d9" });

  const hasFewMarks = points.length <= MAX_MARKS_ALL_LABELLED;
  byId("label-all").closest("label").hidden = hasFewMarks;
  byId("label-all").checked = chosen("labels") === "all";
  const marks = points.map((point) => {
    const isSolid = point.isPick || point.isOnFrontier;
    let colour = point.isOnFrontier ? BLUE : GREY;
    if (point.isPick) colour = ORANGE;
    const at = { cx: x(point.cost), cy: y(point.accuracy) };
    const circle = shape(svg, "circle", { ...at, r: point.isPick ? 6.5 : 4.5, fill: isSolid ? colour : "#fff", stroke: colour, "stroke-width": 1.5 });
    shape(circle, "title", {}, `${point.name}: ${point.accuracy.toFixed(1)}% for ${shortNumber(point.cost)} ${goal.view.unit}`);
    circle.onclick = () => {
      if (!tapped.delete(point.name)) tapped.add(point.name);
      drawFrontier(panel, goal, verdict);
    };
    const isLabelled = isSolid || point.isBaseline || hasFewMarks || byId("label-all").checked || tapped.has(point.name);
    const priority = 2 * point.isPick + Number(Boolean(isSolid));
    return { x: at.cx, y: at.cy, name: isLabelled ? point.name : "", colour: point.isPick ? ORANGE : INK, isBold: point.isPick, priority };
  });
  byId("frontier-key").textContent = label(chart, marks.sort((one, other) => other.priority - one.priority));
}

function drawBest(panel, goal) {
  const { goals, scale, unit } = goal.view;
  const verdicts = goals.worth.verdicts.filter((verdict) => verdict.shares);
  const worths = verdicts.map((verdict) => verdict.value * scale);
  const lines = panel.names.map((name, place) => ({ name, percents: verdicts.map((verdict) => 100 * verdict.shares[place]) }));
  const drawn = lines.filter((line) => Math.max(...line.percents) >= MIN_PERCENT_DRAWN);
  byId("best-figure").hidden = goal.kind !== "worth" || !drawn.length || lines.length < 2;
  if (byId("best-figure").hidden) return;

  const chart = axes("best-chart", {
    description: "The probability that each strategy is the best value",
    xs: worths,
    bottom: -3,
    top: 108,
    xTitle: `Worth of a point (${unit})`,
    yTitle: "Chance of being best (%)",
    height: 340,
  });
  chart.upright(goal.value * scale, ORANGE);
  const marks = drawn.map(({ name, percents }, index) => {
    const [colour, dash] = LINE_STYLES[index % LINE_STYLES.length];
    chart.line(worths.map((worth, place) => [worth, percents[place]]), colour, dash, 2);
    const peak = percents.indexOf(Math.max(...percents));
    const mark = { x: chart.x(worths[peak]), y: chart.y(percents[peak]), name, colour };
    shape(chart.svg, "circle", { cx: mark.x, cy: mark.y, r: 3, fill: colour });
    return mark;
  });
  byId("best-key").textContent = label(chart, marks);
  const leavesOut = drawn.length < lines.length;
  byId("best-notes").textContent = leavesOut ? `Those that never reach ${MIN_PERCENT_DRAWN}% are not drawn.` : "";
}
