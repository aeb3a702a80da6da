
// Scores by category, and differences from the baseline.

const estimateOf = (run, metric, group) => run.scores[metric]?.[group];
const aboutMetric = () => report.metrics.find((m) => m.name === state.metric).about;

function tiles() {
  const { run, index } = chosen()[0];
  const tile = (name, estimate, over) => scored(estimate) && el("div", { class: "tile" },
    el("div", { class: "tile-name" }, name),
    el("div", {}, el("strong", {}, percent(estimate.mean)), " ", el("span", { class: "interval" }, intervals(estimate).join(" "))),
    el("div", { class: "quiet" }, `${over}, n = ${whole(estimate.n)}`));
  return el("section", { class: "wide", id: "headline", "aria-label": "Headline scores" },
    el("p", { class: "tiles-of" }, runName(index), !scored(run.wrong_refusals) && Object.keys(run.scores).length === 0 && !scored(run.right_refusals) && " has no score."),
    el("div", { class: "tiles" },
      report.metrics.map(({ name }) => tile(name === "F1" || name.startsWith("our") || name.startsWith("recall") ? capital(name) : name,
        estimateOf(run, name, run.headline), run.headline)),
      tile("Rightly refused", run.right_refusals, run.unanswerable),
      tile("Wrongly refused", run.wrong_refusals, run.headline)));
}

function metricSwitch() {
  return el("div", { class: "switch", role: "group", "aria-label": "Metric" }, report.metrics.map(({ name }, i) =>
    el("button", { type: "button", id: `metric-${i}`, "aria-pressed": String(name === state.metric), onclick: () => update({ metric: name }) }, name)));
}

// A scoreColumn states its count once if every run has the same, and else in each cell.
function scoreColumn(name, of, kind = "", over = "") {
  const counts = distinct(runs.map(of).filter(scored).map((estimate) => estimate.n));
  const cell = (run) => {
    const estimate = of(run);
    if (!scored(estimate)) return el("td", { class: kind }, none);
    const td = el("td", { class: `score ${kind}` }, el("b", {}, percent(estimate.mean)), " ",
      intervals(estimate).map((text) => el("small", {}, text)), counts.length > 1 && el("small", {}, `n = ${whole(estimate.n)}`));
    td.style.setProperty("--share", estimate.mean);
    return td;
  };
  const count = [over, counts.length === 1 && `n = ${whole(counts[0])}`].filter(Boolean).join(", ");
  return counts.length > 0 && { head: el("th", { scope: "col", class: kind }, name, el("small", {}, count)), cell };
}

function scoreTable() {
  const base = runs[report.baseline];
  const plain = (name, unit, of) => ({ head: el("th", { scope: "col" }, name, el("small", {}, unit)), cell: (run) => el("td", {}, of(run)) });
  const columns = [
    ...report.groups.map((g) => scoreColumn(g.name, (run) => estimateOf(run, state.metric, g.name), g.overall ? "overall" : "")),
    scoreColumn("rightly refused", (run) => run.right_refusals, "refusals apart", runs.find((run) => scored(run.right_refusals))?.unanswerable.split(" ")[0].replace(/^\d/, "category $&")),
    scoreColumn("wrongly refused", (run) => run.wrong_refusals, "refusals", "answerable"),
    runs.some(unanswered) && plain("failed", "or missing", (run) => (unanswered(run) ? chip(whole(unanswered(run)), "failed") : "0")),
  ].filter(Boolean);
  const clustered = runs.some((run) => estimateOf(run, state.metric, run.headline)?.clustered_interval);
  return card({
    id: "scores", wide: true, title: "Scores by category", controls: metricSwitch(),
    caption: `${aboutMetric()} In percent, with [95% intervals over questions]${clustered ? " and (over conversations)" : ""}. ` +
      "Questions with no answer stand apart: refusing everything would get them all right.",
  }, el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Scores by category" }, el("table", { class: "scores" },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, state.metric), columns.map((c) => c.head))),
    el("tbody", {}, runs.map((run, i) => el("tr", { class: run === base && runs.length > 1 && "baseline" },
      el("th", { scope: "row" }, runName(i)), columns.map((c) => c.cell(run))))))));
}

function categoryFigure() {
  const names = report.groups.map((g) => g.name), shown = chosen().map((c) => c.run);
  const of = (run, name) => estimateOf(run, state.metric, name);
  const estimates = shown.flatMap((run) => names.map((name) => of(run, name)));
  if (!estimates.some(scored)) return null;
  const counts = names.map((name) => distinct(shown.map((run) => of(run, name)).filter(scored).map((e) => whole(e.n))).join("/") || 0);
  return figure({
    id: "categories", title: `By category: ${state.metric}`,
    caption: withFailures(withIntervals(`${aboutMetric()} From the left, n = ${counts.join("; ")}.`, estimates), shown),
    draw: (width) => columns(width, names, of, `${state.metric}, %`),
    numbers: () => [["category", ...shown.map((run) => run.name)], names.map((name) => [name, ...shown.map((run) => inWords(of(run, name)))])],
  });
}

const pValue = (p) => (p < 0.001 ? "< 0.001" : p.toFixed(3));

// Where there are enough conversations, the test over them is the stricter one.
const strictP = (change) => change.clustered_p ?? change.p;

function differenceFigure() {
  if (report.differences.length === 0) return null;
  const refusals = ["rightly refused", "wrongly refused"].filter((name) => report.differences.some((d) => d.metric === name));
  const groups = distinct(report.differences.filter((d) => d.metric === state.metric).map((d) => d.group));
  const choices = [...groups, ...refusals];
  if (choices.length === 0) return null;
  if (!choices.includes(state.group)) state.group = groups.at(-1) ?? refusals[0];
  const ofRefusals = refusals.includes(state.group);
  const shown = report.differences.filter((d) => (ofRefusals ? d.metric === state.group : d.metric === state.metric && d.group === state.group));
  const changes = shown.map((d) => d.change), counts = distinct(changes.map((c) => whole(c.n)));
  const unit = changes.some((c) => c.clustered_p != null) ? "conversations" : "questions";
  return figure({
    id: "differences", wide: true,
    title: `Change in ${ofRefusals ? "the share " + state.group : state.metric} against “${runs[report.baseline].name}”`,
    controls: dropdown("Questions", "group", choices),
    caption: withFailures(withIntervals(`Paired differences in points on ${shown[0].group}, n = ${counts.join(" or ")}.`, changes) +
      ` A filled mark has p < 0.05 over ${unit}, after Holm's correction for ${plural(shown.length, "comparison")}; the intervals are not corrected.`),
    draw: (width) => forest(width, shown, state.group === "wrongly refused" ? -1 : 1),
    numbers: () => [["run", "change", "questions up", "down", "Holm p over questions", "over conversations"], shown.map(({ run, change }) =>
      [runs[run].name, inWords(change, signed), change.better, change.worse, pValue(change.p), change.clustered_p == null ? none : pValue(change.clustered_p)])],
  });
}

// forest draws each run's difference. `good` is the sign of an improvement.
function forest(width, differences, good) {
  const layout = rows(width, width < 560 ? 0 : 22, width < 560 ? 150 : 250);
  const { left, right, bottom, y, textY, stacked } = layout;
  const ends = differences.flatMap((d) => Object.values(widest(d.change)));
  const ticks = roundTicks(Math.min(-0.01, ...ends), Math.max(0.01, ...ends), stacked ? 5 : 8);
  const x = scale(ticks[0], ticks.at(-1), left, right);
  const upright = (at, ink) => (stacked ? runs.map((_, i) => line(x(at), y(i) - 8, x(at), y(i) + 8, ink)) : line(x(at), 20, x(at), bottom, ink));
  const [meanX, intervalX] = stacked ? [width - 100, width] : [width - 184, width - 72];
  const end = { anchor: "end" };
  const marks = runs.map((run, i) => {
    const change = differences.find((d) => d.run === i)?.change;
    if (i === report.baseline) return [dot(x(0), y(i), "text", { radius: 2.5 }), label(stacked ? width : meanX, textY(i), "baseline", end)];
    if (!change) return label(stacked ? width : meanX, textY(i), "no score", end);
    const sure = strictP(change) < 0.05, ink = !sure ? "neutral" : change.mean * good > 0 ? "good" : "bad";
    return svg("g", {}, hint(`${run.name}: ${inWords(change, signed)}; up on ${change.better}, down on ${change.worse}`),
      whisker(change, (v) => [x(v), y(i)], ink), dot(x(change.mean), y(i), ink, { hollow: !sure, radius: 4.5 }),
      label(meanX, textY(i), signed(change.mean), { ...end, ink: sure ? ink : "text", size: 13, weight: 600 }),
      label(intervalX, textY(i), intervals(change, signed)[0], end),
      !stacked && label(width, y(i), pValue(strictP(change)), end));
  });
  return {
    height: bottom + 24,
    marks: [
      ticks.map((t) => [upright(t, "grid"), label(x(t), bottom + 12, signed(t).replace(/\.0$/, ""), { anchor: "middle", size: 11 })]),
      upright(0, "axis"), layout.names, marks,
      !stacked && [[meanX, "change"], [intervalX, "95% interval"], [width, "p"]].map(([at, text]) => label(at, 8, text, { ...end, size: 11 })),
    ],
  };
}
