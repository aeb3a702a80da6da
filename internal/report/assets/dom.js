"use strict";
// The page's data, and what every view builds with. The files of this
// folder are joined into one script, this one first and main.js last.

const report = JSON.parse(document.getElementById("content").textContent);
const runs = report.runs;

// Children that are not nodes become text nodes: no string is ever parsed as HTML.
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null && child !== "") node.append(child);
  }
  return node;
}

const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(node, ...children) {
  node.replaceChildren();
  return build(node, {}, children);
}

// dropdown chooses a key of the state. An option is a value, or [value, label].
function dropdown(label, key, options, apply = update) {
  const select = el("select", { id: key, onchange: () => apply({ [key]: select.value }) }, options.map((option) => {
    const [value, name] = Array.isArray(option) ? option : [option, option];
    return el("option", { value, selected: value === state[key] }, name);
  }));
  return el("label", { class: "field" }, el("span", {}, label), select);
}

// disclosure builds its content when it is first opened.
function disclosure(summary, content, attributes = {}) {
  const details = el("details", attributes, el("summary", {}, summary));
  details.addEventListener("toggle", async () => build(details, {}, [await content()]), { once: true });
  return details;
}

// framed lets a table scroll sideways and be copied.
const framed = (title, node) => [el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": title }, node), copyButtons(node, title)];

function table(title, header, rows) {
  return framed(title, el("table", {},
    el("thead", {}, el("tr", {}, header.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, rows.map(([first, ...rest]) =>
      el("tr", {}, el("th", { scope: "row" }, first), rest.map((cell) => el("td", {}, cell)))))));
}

const badge = (side) => el("span", { class: `badge ${side}` }, side.toUpperCase());
const chip = (text, kind = "") => el("span", { class: `chip ${kind}` }, text);

function runName(index) {
  const side = runs.length > 1 && chosen().find((c) => c.index === index)?.side;
  return [side && badge(side), runs[index].name];
}

const none = "–";
const whole = (n) => n.toLocaleString("en");
const plural = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const distinct = (values) => [...new Set(values)];
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const unanswered = (run) => run.count.failed + run.count.missing;
const seconds = (s) => (s < 1 ? `${(1000 * s).toFixed(s < 0.01 ? 1 : 0)} ms` : `${s.toFixed(2)} s`);

// An exact half goes to the even digit, as it does in the commands' tables.
function fixed(x, decimals) {
  const [, cut, rest] = x.toFixed(decimals + 30).match(/(.*)(.{30})/);
  return /^50*$/.test(rest) && cut.at(-1) % 2 === 0 ? cut : x.toFixed(decimals);
}

function percent(share) {
  const text = fixed(Math.abs(100 * share), 1);
  return share < 0 && text !== "0.0" ? "−" + text : text;
}

const signed = (share) => (share >= 0.0005 ? "+" : "") + percent(share);
const scored = (estimate) => estimate?.n > 0;
const widest = (estimate) => estimate.clustered_interval ?? estimate.interval;

// intervals gives the interval over questions, then any over conversations.
function intervals({ interval, clustered_interval: clustered }, format = percent) {
  const list = [`[${format(interval.lo)}, ${format(interval.hi)}]`];
  return clustered ? [...list, `(${format(clustered.lo)}, ${format(clustered.hi)})`] : list;
}

// figuresOf gives an estimate's figures by the endings of their CSV columns.
function figuresOf({ mean, n, interval, clustered_interval: clustered }, format = percent) {
  return {
    "": format(mean), " low": format(interval.lo), " high": format(interval.hi),
    ...(clustered && { " low over conversations": format(clustered.lo), " high over conversations": format(clustered.hi) }), " n": String(n),
  };
}

function estimateCell(estimate, format = percent) {
  if (!scored(estimate)) return none;
  const cell = el("span", {}, format(estimate.mean), " ", el("small", {}, `${intervals(estimate, format).join(" ")}, n = ${whole(estimate.n)}`));
  return Object.assign(cell, { figures: figuresOf(estimate, format) });
}

function inWords(estimate, format = percent) {
  return scored(estimate) ? `${format(estimate.mean)} ${intervals(estimate, format).join(" ")}, n = ${whole(estimate.n)}` : none;
}
