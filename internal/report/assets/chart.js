
// SVG marks and axes. Colours are attributes, so that a saved chart needs no stylesheet.

const fontFamily = "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif";
const colours = new Map(); // emptied when the theme changes

function colour(name) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim());
  return colours.get(name);
}

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size = 12) {
  ruler.font = `${size}px ${fontFamily}`;
  return ruler.measureText(text).width;
}

function shorten(text, width, size = 12) {
  if (textWidth(text, size) <= width) return text;
  const letters = [...text].slice(0, 200);
  while (letters.length > 1 && textWidth(letters.join("") + "…", size) > width) letters.pop();
  return letters.join("") + "…";
}

// wrap breaks lines at spaces and hyphens.
function wrap(text, width, size = 12) {
  const lines = [];
  for (const word of text.match(/[^ -]*[ -]?/g)) {
    if (lines.length > 0 && textWidth((lines.at(-1) + word).trim(), size) <= width) lines.push(lines.pop() + word);
    else lines.push(word);
  }
  return lines.map((text) => text.trim());
}

const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
const hint = (text) => svg("title", {}, text);

function label(x, y, text, { anchor = "start", ink = "muted", size = 12, weight } = {}) {
  return svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, fill: colour(ink), "font-size": size, "font-weight": weight }, text);
}

function line(x1, y1, x2, y2, ink, width = 1, attributes = {}) {
  return svg("line", { x1, y1, x2, y2, stroke: colour(ink), "stroke-width": width, ...attributes });
}

// Run B is a diamond, so that colour is not all that tells the runs apart.
function dot(x, y, ink, { hollow = false, radius = 4 } = {}) {
  const paint = { fill: colour(hollow ? "card" : ink), stroke: colour(ink), "stroke-width": 1.8 };
  if (ink !== "b") return svg("circle", { cx: x, cy: y, r: radius, ...paint });
  const r = radius * 1.15;
  return svg("path", { d: `M${x - r},${y}L${x},${y - r}L${x + r},${y}L${x},${y + r}Z`, ...paint });
}

// whisker draws an estimate's intervals, given the point at which each value lies.
function whisker(estimate, at, ink, width = 2) {
  const span = ({ lo, hi }, thickness) => line(...at(lo), ...at(hi), ink, thickness, { "stroke-linecap": "round" });
  return estimate.clustered_interval ? [span(estimate.clustered_interval, 1), span(estimate.interval, width + 1)] : span(estimate.interval, width);
}

// roundTicks returns about `count` round values that cover a range.
function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((m) => m * power >= rough);
  const first = Math.floor(low / step + 1e-9), last = Math.ceil(high / step - 1e-9);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// legend lays [name, ink] pairs out in rows from the top.
function legend(items, width) {
  let x = 0, y = 8;
  const marks = items.map(([name, ink]) => {
    const text = shorten(name, width - 20), needed = textWidth(text) + 16;
    if (x > 0 && x + needed > width) [x, y] = [0, y + 20];
    const key = ink === "a" || ink === "b" ? dot(x + 6, y, ink, { radius: 3.5 }) :
      svg("rect", { x, y: y - 5, width: 11, height: 10, rx: 2, fill: colour(ink) });
    const entry = [key, label(x + 16, y, text, { ink: "text" })];
    x += needed + 16;
    return entry;
  });
  return { marks, height: items.length > 0 ? y + 22 : 0 };
}

const quarters = [0, 0.25, 0.5, 0.75, 1];

// frame draws a legend and axes. Percentages run up the side, over the levels; x runs from 0 to 1, with [x, ...lines] ticks.
function frame(width, { keys, ticks, xTitle, yTitle, gap = 0, levels = quarters }) {
  const key = legend(keys, width);
  const top = key.height + 4, bottom = top + Math.min(300, Math.max(190, width * 0.42)), left = 48, right = width - 20;
  const x = scale(0, 1, left, right), y = scale(levels[0], levels.at(-1), bottom, top);
  const room = (right - left) / ticks.length;
  const names = ticks.map(([, ...lines]) => lines.flatMap((text) => wrap(text, room - 4, 11)));
  const foot = bottom + gap + 4 + 13 * Math.max(1, ...names.map((lines) => lines.length));
  const marks = [
    key.marks,
    levels.map((v, i) => [line(left, y(v), right, y(v), i === 0 ? "axis" : "grid"), label(left - 7, y(v), Number(percent(v)), { anchor: "end", size: 11 })]),
    ticks.map(([at], i) => names[i].map((text, n) => label(x(at), bottom + gap + 13 * (n + 1), text, { anchor: "middle", size: 11 }))),
    xTitle && label((left + right) / 2, foot + 14, xTitle, { anchor: "middle" }),
    svg("g", { transform: `translate(7,${(top + bottom) / 2}) rotate(-90)` }, label(0, 0, yTitle, { anchor: "middle" })),
  ];
  return { x, y, marks, height: foot + (xTitle ? 26 : 6) };
}

const path = (points) => "M" + points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L");

// curve draws points {at, estimate, name} as a line in the band of its widest interval.
function curve({ x, y }, points, ink) {
  if (points.length === 0) return null;
  const edge = (side) => points.map((p) => [x(p.at), y(widest(p.estimate)[side])]);
  return [
    svg("path", { d: path([...edge("hi"), ...edge("lo").reverse()]) + "Z", fill: colour(ink), "fill-opacity": 0.12 }),
    stroke({ x, y }, points, ink, 2),
    points.map((p) => svg("g", {}, hint(`${p.name}: ${inWords(p.estimate)}`),
      points.length === 1 && whisker(p.estimate, (v) => [x(p.at), y(v)], ink), dot(x(p.at), y(p.estimate.mean), ink, { radius: 2.6 }))),
  ];
}

// Run B is dashed, so that A shows through where they agree.
function stroke({ x, y }, points, ink, width) {
  const d = path(points.map((p) => [x(p.at), y(p.estimate.mean)]));
  return svg("path", { d, fill: "none", stroke: colour(ink), "stroke-width": width, "stroke-linejoin": "round", "stroke-dasharray": ink === "b" && "5 5" });
}

// bars draws a bar with its intervals for each shown run over each name.
function bars(width, shown, names, estimateOf, yTitle) {
  const sides = sidesOf(shown);
  const centre = (i) => (i + 0.5) / names.length;
  const count = (name) => "n = " + distinct(sides.map(({ run }) => whole(estimateOf(run, name)?.n ?? 0))).join(" and ");
  const thickness = Math.min(44, (0.8 * (width - 60)) / names.length / sides.length);
  const stated = thickness > textWidth("100.0", 11); // there is room for each score under its bar
  const plot = frame(width, { keys: runKeys(shown), ticks: names.map((name, i) => [centre(i), name, count(name)]), yTitle, gap: stated ? 16 : 0 });
  const { x, y } = plot;
  const columns = names.map((name, i) => sides.map(({ run, side }, n) => {
    const estimate = estimateOf(run, name), middle = x(centre(i)) + (n - (sides.length - 1) / 2) * thickness;
    if (!scored(estimate)) return label(middle, y(0) - 9, none, { anchor: "middle" });
    return svg("g", {}, hint(`${run.name}, ${name}: ${inWords(estimate)}`),
      svg("rect", { x: middle - thickness / 2 + 1, y: y(estimate.mean) - 1, width: thickness - 2, height: y(0) - y(estimate.mean) + 1, rx: 2, fill: colour(side), "fill-opacity": 0.4 }),
      whisker(estimate, (v) => [middle, y(v)], side, 1.5), dot(middle, y(estimate.mean), side, { radius: 3 }),
      stated && label(middle, y(0) + 12, percent(estimate.mean), { anchor: "middle", ink: side, size: 11, weight: 600 }));
  }));
  return { marks: [plot.marks, columns], height: plot.height };
}

const runKeys = (shown) => sidesOf(shown).map(({ run, side }) => [run.name, side]);

// rows lays out a line for each run, with `aside` pixels kept free on the right.
// On a phone the name and the figures go above the plot.
function rows(width, top, aside) {
  const stacked = width < 560, pitch = stacked ? 44 : 29;
  const nameWidth = stacked ? width - aside : Math.min(width * 0.3, Math.max(...runs.map((run) => textWidth(run.name, 13))) + 6);
  const y = (i) => top + pitch * (i + (stacked ? 0.7 : 0.5));
  const textY = (i) => y(i) - (stacked ? 18 : 0);
  return {
    y, textY, stacked, left: stacked ? 10 : nameWidth + 22, right: stacked ? width - 14 : width - aside, bottom: top + pitch * runs.length,
    names: runs.map((run, i) => svg("g", {}, hint(run.name),
      label(0, textY(i), shorten(run.name, nameWidth, 13), { ink: "text", size: 13, weight: isBaseline(i) ? 600 : null }))),
  };
}
