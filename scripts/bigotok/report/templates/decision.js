// Shows what report/panel.py and report/disagreements.py worked out. Names and model text go in as text only.
"use strict";

const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"];
const SYMBOLS = { frontier: "circle", dominated: "circle-open", "extended-dominated": "diamond" };
const GREY = "#5b6570";
const MAX_IN_LEGEND = 14;
const byId = (id) => document.getElementById(id);
// Plotly reads a subset of HTML in its labels.
const inert = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function fill(select, labels, chosen) {
  select.replaceChildren(...labels.map((label) => element("option", label)));
  select.selectedIndex = Math.max(0, chosen);
}

async function readPanels() {
  const bytes = Uint8Array.from(atob(byId("panels").textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function costAxis(view, title, values) {
  const money = view.unit === "US$";
  const positive = values.filter((value) => value > 0);
  const spread = Math.max(...positive) / Math.min(...positive);
  const log = positive.length === values.length && spread > 5;
  const ticks = log ? { type: "log", dtick: spread > 200 ? 1 : "D2", minorloglabels: "complete" } : {};
  return { ...ticks, title: { text: `${title} (${view.unit})` }, tickformat: money ? "~g" : ",~f", zeroline: false };
}

function plot(id, traces, layout) {
  const shared = {
    margin: { t: 10, r: 10, b: 55, l: 50 },
    font: { family: "system-ui, sans-serif", size: 12 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    hovermode: "closest",
    dragmode: false,
  };
  return Plotly.react(id, traces, { ...shared, ...layout }, { responsive: true, displayModeBar: false });
}

const colourOf = (panel, name) => COLOURS[panel.names.indexOf(name) % COLOURS.length];

function pointTrace(panel, point, chosen) {
  const color = colourOf(panel, point.strategy);
  const bar = { array: [point.high - point.accuracy], arrayminus: [point.accuracy - point.low] };
  return {
    x: [point.cost],
    y: [point.accuracy],
    name: inert(point.strategy),
    showlegend: panel.names.length <= MAX_IN_LEGEND || point.status === "frontier",
    mode: "markers",
    marker: { color, symbol: SYMBOLS[point.status], size: chosen ? 17 : 10, line: { width: 2, color } },
    error_y: { ...bar, visible: point.low !== null, color, thickness: 1, width: 2 },
    hovertext: [[`<b>${inert(point.strategy)}</b>`, ...point.lines.map(inert)].join("<br>")],
    hoverinfo: "text",
  };
}

function drawFrontier(panel, view, advice) {
  const hull = view.points.filter((point) => point.status === "frontier");
  const costs = view.points.map((point) => point.cost);
  const line = (x, y, name, dash) => ({ x, y, name, mode: "lines", hoverinfo: "skip", line: { color: GREY, width: 1.2, dash } });
  const traces = [{ ...line(hull.map((p) => p.cost), hull.map((p) => p.accuracy), "frontier"), showlegend: false }];
  if (panel.chance) {
    traces.push(line([Math.min(...costs) / 1.2, Math.max(...costs) * 1.2], [panel.chance, panel.chance], "guessing", "dash"));
  }
  for (const pool of view.pools.slice(-1)) {
    const hovertext = pool.p.map((p, i) => `A vote of ${p} of ${inert(pool.name)}'s chains: ${pool.accuracy[i].toFixed(1)}%`);
    // Where a strategy that was run has the same cost, the pointer belongs to it.
    const x = pool.cost.map((cost) => (costs.some((other) => Math.abs(other / cost - 1) < 0.03) ? null : cost));
    const dots = { mode: "markers", marker: { size: 4, color: GREY }, hovertext, hoverinfo: "text", showlegend: false };
    traces.push({ ...dots, x, y: pool.accuracy });
    traces.push(line(pool.cost, pool.accuracy, "votes of fewer chains", "dot"));
  }
  traces.push(...view.points.map((point) => pointTrace(panel, point, point.strategy === advice.strategy)));
  const limit = { x0: advice.budget, x1: advice.budget, y0: 0, y1: 1, yref: "paper" };
  return plot("frontier-chart", traces, {
    xaxis: costAxis(view, "Cost of an item", costs),
    yaxis: { title: { text: "Accuracy (%)" }, zeroline: false },
    shapes: advice.budget === null ? [] : [{ type: "line", ...limit, line: { color: "#d55e00", width: 2 } }],
  });
}

function drawBest(panel, view) {
  byId("best-figure").hidden = !view.worths.length;
  const traces = Object.entries(view.best).map(([name, y]) => ({
    x: view.worths,
    y,
    name: inert(name),
    mode: "lines",
    showlegend: true,
    line: { color: colourOf(panel, name) },
    hovertemplate: "%{y:.0%} at a worth of %{x}",
  }));
  return plot("best-chart", traces, {
    xaxis: costAxis(view, "Worth of a point", view.worths),
    yaxis: { title: { text: "Probability of being best" }, tickformat: ".0%", range: [-0.03, 1.03] },
  });
}

function showAdvice(advice) {
  byId("budget-label").textContent = advice.label;
  byId("budget").ariaValueText = advice.label;
  byId("advice").classList.toggle("decided", advice.decided);
  byId("headline").textContent = advice.headline;
  byId("reasons").replaceChildren(...advice.reasons.map((reason) => element("li", reason)));
  byId("goal").textContent = advice.goal;
}

function verdict(correct) {
  return correct === 1 ? "right" : correct ? `${Math.round(100 * correct)}% right` : "wrong";
}

function side(name, result) {
  const box = element("div", "", result.correct === 1 ? "side right" : "side");
  const answer = result.answer === null ? "No answer was extracted." : `Extracted: ${result.answer}`;
  box.append(element("h3", `${name}: ${verdict(result.correct)}`), element("p", answer));
  result.calls.forEach((call, index) => {
    const number = result.count > 1 ? ` ${index + 1} of ${result.count}` : "";
    const end = { length: ", cut off at the cap", loop: ", stopped as a loop" }[call.end] ?? "";
    if (call.prompt) box.append(folded("Prompt", call.prompt, index === 0, true));
    if (call.reply !== null) box.append(folded(`Reply${number}${end}`, call.reply, index === 0, false));
  });
  return box;
}

function folded(title, text, open, atEnd) {
  const details = Object.assign(document.createElement("details"), { open });
  const body = element("pre", text, "text");
  details.append(element("summary", title), body);
  // The question is at the end of a prompt, after the exemplars.
  if (atEnd) details.addEventListener("toggle", () => (body.scrollTop = body.scrollHeight));
  return details;
}

function showDisagreements(found) {
  byId("disagreements").hidden = !found;
  if (!found) return;
  const [left, right, item] = ["left", "right", "item"].map(byId);
  fill(left, found.names, 0);
  fill(right, found.names, found.names.length - 1);
  left.onchange = right.onchange = () => {
    const pair = [left.selectedIndex, right.selectedIndex];
    const [a, b] = pair;
    const items = found.items.filter((entry) => entry.results[a].correct !== entry.results[b].correct);
    const winner = (entry) => found.names[entry.results[a].correct > entry.results[b].correct ? a : b];
    fill(item, items.map((entry) => `${entry.id}: ${winner(entry)} wins`), 0);
    const all = found.wins[a][b] + found.wins[b][a];
    const rest = items.length < all ? ` This page holds ${items.length} of the ${all}; all are in the calls folder beside it.` : "";
    byId("tally").textContent =
      `Items won by ${found.names[a]}: ${found.wins[a][b]}. By ${found.names[b]}: ${found.wins[b][a]}.${rest}`;
    item.onchange = () => {
      const entry = items[item.selectedIndex];
      const sides = entry ? pair.map((index) => side(found.names[index], entry.results[index])) : [];
      const gold = entry?.gold == null ? [] : [element("p", `The right answer: ${entry.gold}`, "gold")];
      byId("sides").replaceChildren(...gold, ...sides);
    };
    item.onchange();
  };
  left.onchange();
}

async function main() {
  const panels = await readPanels();
  const [comparison, rule, budget] = ["comparison", "rule", "budget"].map(byId);
  const panel = () => panels[comparison.selectedIndex];
  const view = () => panel().views[rule.selectedIndex];
  budget.oninput = () => {
    const advice = view().budgets[budget.value];
    showAdvice(advice);
    return drawFrontier(panel(), view(), advice);
  };
  rule.onchange = () => {
    budget.max = view().budgets.length - 1;
    budget.value = budget.max;
    return Promise.all([drawBest(panel(), view()), budget.oninput()]);
  };
  comparison.onchange = () => {
    const titles = panel().views.map((each) => each.title);
    fill(rule, titles, titles.indexOf(rule.value));
    byId("changes").textContent = panel().changes ?? "";
    showDisagreements(panel().disagreements);
    return rule.onchange();
  };
  await comparison.onchange();
  document.body.dataset.ready = "true";
}

main();
