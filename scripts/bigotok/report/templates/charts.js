const INK = "#1c2126", GREY = "#5b6570", PICK = "#b84a00", LINE = "#0072b2", GRID = "#e6e9ec";
const LINE_STYLES = [[LINE, ""], [PICK, "7 3"], ["#007a5a", "2 3"], ["#9c3f77", "9 3 2 3"], [INK, ""], [GREY, "7 3"]];
const FONT = 12, MIN_SHARE_DRAWN = 0.1;

function shape(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

function ticks(low, high, log, most) {
  const powers = [];
  for (let power = Math.floor(Math.log10(log ? low : (high - low) / 50)); power <= Math.log10(high) + 1; power++) powers.push(10 ** power);
  const within = (values) => values.filter((value) => value >= low && value <= high);
  const multiples = (step) => Array.from({ length: Math.ceil((high - low) / step) + 2 }, (_, n) => (Math.floor(low / step) + n) * step);
  const choices = log
    ? [[1, 2, 5], [1, 3], [1]].map((steps) => within(powers.flatMap((power) => steps.map((step) => step * power))))
    : powers.flatMap((power) => [1, 2, 5].map((step) => within(multiples(step * power))));
  return choices.find((choice) => choice.length <= most) ?? choices.at(-1).filter((_, index) => index % 2);
}

// Empty axes in a box, with functions from values to pixels.
function axes(id, description, xs, [bottom, top], titles, height) {
  const box = byId(id), width = box.clientWidth;
  box.replaceChildren();
  const svg = shape(box, "svg", { width, height, role: "img", "aria-label": description, "font-size": FONT, fill: INK });
  const area = { left: 46, right: width - 8, top: 8, bottom: height - 42 };
  const [least, most] = [Math.min(...xs), Math.max(...xs)], log = least > 0 && most / least > 4;
  const warp = log ? Math.log10 : (value) => value, pad = (warp(most) - warp(least) || most || 1) * 0.08;
  const [from, to] = [warp(least) - pad, warp(most) + pad];
  const x = (value) => area.left + ((warp(value) - from) / (to - from)) * (area.right - area.left);
  const y = (value) => area.bottom - ((value - bottom) / (top - bottom)) * (area.bottom - area.top);
  for (const value of ticks(log ? 10 ** from : Math.max(0, from), log ? 10 ** to : to, log, Math.floor(width / 65))) {
    shape(svg, "path", { d: `M${x(value)} ${area.top}V${area.bottom}`, stroke: GRID });
    if (x(value) < width - 18) shape(svg, "text", { x: x(value), y: area.bottom + 16, "text-anchor": "middle" }, shortNumber(value));
  }
  for (const value of ticks(Math.max(0, bottom), Math.min(100, top), false, 8)) {
    shape(svg, "path", { d: `M${area.left} ${y(value)}H${area.right}`, stroke: GRID });
    shape(svg, "text", { x: area.left - 5, y: y(value) + 4, "text-anchor": "end" }, shortNumber(value));
  }
  shape(svg, "text", { x: (area.left + area.right) / 2, y: height - 6, "text-anchor": "middle" }, titles[0]);
  shape(svg, "text", { transform: `translate(11 ${area.bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, titles[1]);
  const line = (points, stroke, dash = "", size = 1.5) =>
    shape(svg, "polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", stroke, "stroke-dasharray": dash, "stroke-width": size });
  const limit = (d) => shape(svg, "path", { d, stroke: PICK, "stroke-width": 1.5, "stroke-dasharray": "5 4" });
  const upright = (value) => x(value) >= area.left && x(value) <= area.right && limit(`M${x(value)} ${area.top}V${area.bottom}`);
  const level = (value) => value >= bottom && value <= top && limit(`M${area.left} ${y(value)}H${area.right}`);
  return { svg, area, x, y, line, upright, level };
}

// Put each label in the nearest free place. One that has none gets a number, and a key is returned for those.
function label({ svg, area }, marks) {
  const taken = marks.map(({ x, y }) => ({ left: x - 6, right: x + 6, top: y - 6, bottom: y + 6 })), key = [];
  const isFree = (box) =>
    box.left >= area.left && box.right <= area.right + 8 && box.top >= 0 && box.bottom <= area.bottom &&
    taken.every((other) => box.left >= other.right || box.right <= other.left || box.top >= other.bottom || box.bottom <= other.top);
  const place = (mark, text, reach) => {
    const node = shape(svg, "text", { class: "label", fill: mark.colour, "font-weight": mark.bold ? 700 : 400 }, text);
    const width = node.getComputedTextLength() + 4;
    for (let distance = 8; distance <= reach; distance += 9) {
      for (const turn of [0, 8, 14, 2, 10, 6, 12, 4, 15, 1, 9, 7, 13, 3, 11, 5]) {
        const [across, down] = [Math.cos((turn * Math.PI) / 8), Math.sin((turn * Math.PI) / 8)];
        const [x, y] = [mark.x + distance * across, mark.y + distance * down];
        const side = (part) => (Math.abs(part) < 0.1 ? 0.5 : part > 0 ? 0 : 1);
        const [left, top] = [x - width * side(across), y - (FONT + 3) * side(down)];
        const box = { left, top, right: left + width, bottom: top + FONT + 3 };
        if (!isFree(box)) continue;
        taken.push(box);
        node.setAttribute("x", left + 2);
        node.setAttribute("y", top + FONT - 0.5);
        if (distance > 8) shape(svg, "path", { d: `M${mark.x} ${mark.y}L${x} ${y}`, stroke: GREY, "stroke-width": 0.6 });
        return true;
      }
    }
    node.remove();
    return false;
  };
  for (const mark of marks) {
    if (!place(mark, mark.name, 50)) place(mark, String(key.push(`${key.length + 1}: ${mark.name}`)), 200);
  }
  return key.length ? `${key.join(", ")}.` : "";
}

function drawFrontier(panel, rule, kind, verdict) {
  const points = panel.names.map((name, index) => {
    const [accuracy, low, high] = panel.accuracy[index];
    const status = rule.statuses[index];
    return { name, cost: rule.costs[index] * rule.scale, accuracy, low: low ?? accuracy, high: high ?? accuracy, status };
  });
  const [low, high] = [Math.min(...points.map((point) => point.low)), Math.max(...points.map((point) => point.high))];
  const pad = Math.max(1, (high - low) * 0.08), notes = [];
  const description = `Accuracy against cost for ${panel.title}. The ranking has the same numbers.`;
  const titles = [`Cost (${rule.unit})`, "Accuracy (%)"], height = points.length > 10 ? 520 : 380;
  const chart = axes("frontier-chart", description, points.map((point) => point.cost), [low - pad, high + pad], titles, height);
  const { svg, area, x, y } = chart;
  if (panel.chance) {
    const shown = panel.chance > low - pad && panel.chance < high + pad;
    if (shown) shape(svg, "path", { d: `M${area.left} ${y(panel.chance)}H${area.right}`, stroke: GREY, "stroke-dasharray": "8 4" });
    notes.push(`Guessing scores ${panel.chance.toFixed(1)}%, ${shown ? "the grey dashes" : "off this chart"}.`);
  }
  if (rule.pool) {
    const votes = rule.pool.map(([cost, accuracy]) => [cost * rule.scale, accuracy]);
    chart.line(votes.filter(([cost, accuracy]) => x(cost) >= area.left && accuracy > low - pad && accuracy < high + pad), GREY, "1 4");
    notes.push("The dotted line is votes of fewer chains.");
  }
  if ((kind === "budget" && chart.upright(verdict.value * rule.scale)) || (kind === "target" && chart.level(verdict.value))) {
    notes.push(`The orange dashes are the ${kind}.`);
  }
  const frontier = points.filter((point) => point.status === "frontier").sort((a, b) => a.cost - b.cost);
  chart.line(frontier.map((point) => [point.cost, point.accuracy]), LINE);
  for (const point of points) shape(svg, "path", { d: `M${x(point.cost)} ${y(point.low)}V${y(point.high)}`, stroke: "#b9c2c9" });
  const marks = points.map((point) => {
    const bold = point.name === verdict.strategy, solid = bold || point.status === "frontier", colour = bold ? PICK : solid ? LINE : GREY;
    const [cx, cy] = [x(point.cost), y(point.accuracy)];
    const mark = shape(svg, "circle", { cx, cy, r: bold ? 6 : 4, fill: solid ? colour : "#fff", stroke: colour, "stroke-width": 1.5 });
    shape(mark, "title", {}, `${point.name}: ${point.accuracy.toFixed(1)}% for ${shortNumber(point.cost)} ${rule.unit}`);
    return { x: cx, y: cy, name: point.name, colour: bold ? PICK : INK, bold, order: -bold - solid };
  });
  byId("frontier-key").textContent = label(chart, marks.sort((a, b) => a.order - b.order));
  byId("frontier-notes").textContent = notes.join(" ");
}

function drawBest(panel, rule, kind, verdict) {
  const curve = rule.goals.worth, worths = curve.map((each) => each.value * rule.scale);
  const lines = panel.names.map((name, index) => ({ name, shares: curve.map((each) => 100 * (each.shares[index] ?? 0)) }));
  const drawn = lines.filter((line) => Math.max(...line.shares) >= 100 * MIN_SHARE_DRAWN);
  byId("best-figure").hidden = !drawn.length;
  if (!drawn.length) return;
  const titles = [`Worth of a point (${rule.unit})`, "Probability of being best (%)"];
  const chart = axes("best-chart", "The probability that each strategy is the best value", worths, [-3, 108], titles, 380);
  if (kind === "worth") chart.upright(verdict.value * rule.scale);
  const marks = drawn.map(({ name, shares }, index) => {
    const [colour, dash] = LINE_STYLES[index % LINE_STYLES.length], peak = shares.indexOf(Math.max(...shares));
    chart.line(worths.map((worth, place) => [worth, shares[place]]), colour, dash, 2);
    const [x, y] = [chart.x(worths[peak]), chart.y(shares[peak])];
    shape(chart.svg, "circle", { cx: x, cy: y, r: 3, fill: colour });
    return { x, y, name, colour };
  });
  byId("best-key").textContent = label(chart, marks);
  const rest = lines.length - drawn.length;
  byId("best-notes").textContent = rest ? `Not drawn: ${rest} that never reach ${100 * MIN_SHARE_DRAWN}%.` : "";
}
