// What the charts share: axes in SVG, and labels that do not cover one another.
const INK = "#1c2126";
const GREY = "#5b6570";
const ORANGE = "#b84a00";
const BLUE = "#0072b2";
const GRID = "#e6e9ec";
const FONT_SIZE = 12;
const MAX_LABEL_LENGTH = 28;
const DIRECTIONS = [0, 8, 14, 2, 10, 6, 12, 4, 15, 1, 9, 7, 13, 3, 11, 5]; // sixteenths of a turn, best first

function shape(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

// At most `most` round numbers from `low` to `high`.
function ticks(low, high, isLog, most) {
  const powers = [];
  const smallest = isLog ? low : (high - low) / 50;
  for (let power = Math.floor(Math.log10(smallest)); power <= Math.log10(high) + 1; power++) powers.push(10 ** power);
  const within = (values) => values.filter((value) => value >= low && value <= high);
  const multiples = (step) => Array.from({ length: Math.ceil((high - low) / step) + 2 }, (_, n) => (Math.floor(low / step) + n) * step);
  const densestFirst = isLog
    ? [[1, 2, 5], [1, 3], [1]].map((steps) => within(powers.flatMap((power) => steps.map((step) => step * power))))
    : powers.flatMap((power) => [1, 2, 5].map((step) => within(multiples(step * power))));
  return densestFirst.find((values) => values.length <= most) ?? densestFirst.at(-1).filter((_, index) => index % 2);
}

// Empty axes in the element with this id. They hold all of `xs`, on a log scale if those are far apart.
function axes(id, { description, xs, bottom, top, xTitle, yTitle, height }) {
  const box = byId(id);
  const width = box.clientWidth;
  box.replaceChildren();
  const svg = shape(box, "svg", { width, height, role: "img", "aria-label": description, "font-size": FONT_SIZE, fill: INK });
  const area = { left: 46, right: width - 8, top: 8, bottom: height - 42 };
  const least = Math.min(...xs);
  const most = Math.max(...xs);
  const isLog = least > 0 && most / least > 4;
  const warp = isLog ? Math.log10 : (value) => value;
  const padding = (warp(most) - warp(least) || most || 1) * 0.08;
  const from = warp(least) - padding;
  const to = warp(most) + padding;
  const x = (value) => area.left + ((warp(value) - from) / (to - from)) * (area.right - area.left);
  const y = (value) => area.bottom - ((value - bottom) / (top - bottom)) * (area.bottom - area.top);

  const xRange = isLog ? [10 ** from, 10 ** to] : [Math.max(0, from), to];
  for (const value of ticks(...xRange, isLog, Math.floor(width / 65))) {
    shape(svg, "path", { d: `M${x(value)} ${area.top}V${area.bottom}`, stroke: GRID });
    if (x(value) < width - 18) shape(svg, "text", { x: x(value), y: area.bottom + 16, "text-anchor": "middle" }, shortNumber(value));
  }
  for (const value of ticks(Math.max(0, bottom), Math.min(100, top), false, 8)) {
    shape(svg, "path", { d: `M${area.left} ${y(value)}H${area.right}`, stroke: GRID });
    shape(svg, "text", { x: area.left - 5, y: y(value) + 4, "text-anchor": "end" }, shortNumber(value));
  }
  shape(svg, "text", { x: (area.left + area.right) / 2, y: height - 6, "text-anchor": "middle" }, xTitle);
  shape(svg, "text", { transform: `translate(11 ${area.bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, yTitle);

  const holdsX = (value) => x(value) >= area.left && x(value) <= area.right;
  const holdsY = (value) => value >= bottom && value <= top;
  const dashes = (d, stroke) => shape(svg, "path", { d, stroke, "stroke-width": 1.2, "stroke-dasharray": "6 4" });
  return {
    svg,
    area,
    x,
    y,
    line(points, stroke, dash = "", size = 1.5) {
      const pixels = points.filter(([across, up]) => holdsX(across) && holdsY(up)).map(([across, up]) => `${x(across)},${y(up)}`);
      shape(svg, "polyline", { points: pixels.join(" "), fill: "none", stroke, "stroke-dasharray": dash, "stroke-width": size });
    },
    // These two draw nothing, and return false, if the value is off the chart.
    upright: (value, stroke) => holdsX(value) && dashes(`M${x(value)} ${area.top}V${area.bottom}`, stroke),
    level: (value, stroke) => holdsY(value) && dashes(`M${area.left} ${y(value)}H${area.right}`, stroke),
  };
}

// The box of a label of this width whose nearest side or corner is at (x, y), in this direction from its mark.
function labelBox(x, y, across, down, width) {
  const shareBefore = (part) => (Math.abs(part) < 0.1 ? 0.5 : Number(part < 0));
  const height = FONT_SIZE + 3;
  const left = x - width * shareBefore(across);
  const top = y - height * shareBefore(down);
  return { left, top, right: left + width, bottom: top + height };
}

// The name without its middle, if it is long and that leaves it distinct from the others.
function shortName(name, others) {
  const shorten = (text) => (text.length > MAX_LABEL_LENGTH ? `${text.slice(0, 11)}…${text.slice(12 - MAX_LABEL_LENGTH)}` : text);
  return others.some((other) => other !== name && shorten(other) === shorten(name)) ? name : shorten(name);
}

// Labels each mark that has a name, in the nearest free place. One with no room gets a number; their key is returned.
function label({ svg, area }, marks) {
  const taken = marks.map(({ x, y }) => ({ left: x - 6, right: x + 6, top: y - 6, bottom: y + 6 }));
  const isInside = (box) => box.left >= area.left && box.right <= area.right + 8 && box.top >= 0 && box.bottom <= area.bottom;
  const overlaps = (one, other) => one.left < other.right && one.right > other.left && one.top < other.bottom && one.bottom > other.top;

  function place(mark, text, reach) {
    const node = shape(svg, "text", { class: "label", fill: mark.colour, "font-weight": mark.isBold ? 700 : 400 }, text);
    const width = node.getComputedTextLength() + 4;
    for (let distance = 8; distance <= reach; distance += 9) {
      for (const direction of DIRECTIONS) {
        const across = Math.cos((direction * Math.PI) / 8);
        const down = Math.sin((direction * Math.PI) / 8);
        const x = mark.x + distance * across;
        const y = mark.y + distance * down;
        const box = labelBox(x, y, across, down, width);
        if (!isInside(box) || taken.some((other) => overlaps(box, other))) continue;
        taken.push(box);
        node.setAttribute("x", box.left + 2);
        node.setAttribute("y", box.top + FONT_SIZE - 0.5);
        if (distance > 8) shape(svg, "path", { d: `M${mark.x} ${mark.y}L${x} ${y}`, stroke: GREY, "stroke-width": 0.6 });
        return true;
      }
    }
    node.remove();
    return false;
  }

  const names = marks.map((mark) => mark.name);
  const key = [];
  for (const mark of marks) {
    if (!mark.name || place(mark, shortName(mark.name, names), 60)) continue;
    key.push(`${key.length + 1}: ${mark.name}`);
    place(mark, String(key.length), 200);
  }
  return key.length ? `${key.join(", ")}.` : "";
}
