
// The scores of every run, and those of A and B by category.

const estimateOf = (run, metric, group) => run.scores[metric]?.[group];
const aboutMetric = () => report.metrics.find((m) => m.name === state.metric)?.about ?? "";

// A scoreColumn states its count once if every run has the same, and else in each cell.
function scoreColumn(name, of, kind, over) {
  const counts = distinct(runs.map(of).filter(scored).map((estimate) => estimate.n));
  const cells = runs.map(of).map((estimate) => (!scored(estimate) ? { text: none, notes: [] } :
    { text: percent(estimate.mean), share: estimate.mean, figures: figuresOf(estimate), notes: [...intervals(estimate), ...(counts.length > 1 ? [`n = ${whole(estimate.n)}`] : [])] }));
  return counts.length > 0 && { name, kind, cells, note: [over, counts.length === 1 && `n = ${whole(counts[0])}`].filter(Boolean).join(", ") };
}

function scoreColumns() {
  const unanswerable = distinct(runs.filter((run) => scored(run.right_refusals)).map((run) => run.unanswerable)).join(", ");
  return [
    ...report.groups.map((g) => scoreColumn(g.name, (run) => estimateOf(run, state.metric, g.name), g.overall ? "shaded overall" : "shaded")),
    scoreColumn("rightly refused", (run) => run.right_refusals, "apart", unanswerable),
    scoreColumn("wrongly refused", (run) => run.wrong_refusals, "", "answerable"),
    runs.some(unanswered) && {
      name: "failed", note: "or missing", kind: "",
      cells: runs.map((run) => ({ text: whole(unanswered(run)), notes: [], alarm: unanswered(run) > 0 })),
    },
  ].filter(Boolean);
}

function scoreTable() {
  const columns = scoreColumns();
  if (columns.length === 0) return null;
  const clustered = runs.some((run) => estimateOf(run, state.metric, run.headline)?.clustered_interval);
  const spec = {
    id: "scores", wide: true, title: `${runs.length > 1 ? "Every run" : "Scores"}: ${state.metric}`, draw: (width) => drawnTable(width, columns), width: 220 + 125 * columns.length,
    caption: `${aboutMetric()} In percent, with [95% intervals over questions]${clustered ? " and (over conversations)" : ""}.` +
      (runs.some((run) => scored(run.right_refusals)) ? " Unanswerable questions stand apart: refusing everything would get them all right." : ""),
  };
  const cell = ({ text, notes, share, figures, alarm }, kind) => {
    const td = el("td", { class: kind }, alarm ? chip(text, "failed") : el("b", {}, text), " ", el("small", {}, notes.map((note) => el("div", {}, note))));
    td.style.setProperty("--share", share ?? 0);
    return Object.assign(td, { figures });
  };
  return card({ ...spec, controls: saveButtons(spec) }, framed(spec.title, el("table", { class: "scores" },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "run"), columns.map((c) => el("th", { scope: "col", class: c.kind }, c.name, el("small", {}, c.note))))),
    el("tbody", {}, runs.map((_, i) => el("tr", { class: isBaseline(i) && "baseline" },
      el("th", { scope: "row" }, runName(i)), columns.map((c) => cell(c.cells[i], c.kind))))))));
}

// drawnTable is the score table as it is saved.
function drawnTable(width, columns) {
  const top = 40, left = 220, each = (width - left) / columns.length;
  const pitch = 26 + 13 * Math.max(...columns.flatMap((c) => c.cells.map((cell) => cell.notes.length)));
  const bottom = top + pitch * runs.length, middle = { anchor: "middle" };
  const names = runs.map((run, i) => [
    line(0, top + pitch * i, width, top + pitch * i, i === 0 ? "axis" : "grid"),
    label(0, top + pitch * (i + 0.5), shorten(run.name, left - 16, 13), { ink: "text", size: 13, weight: isBaseline(i) ? 600 : null }),
  ]);
  const figures = columns.map(({ name, note, kind, cells }, n) => {
    const x = left + each * (n + 0.5);
    return [
      kind === "apart" && line(x - each / 2, 0, x - each / 2, bottom, "axis"),
      label(x, 10, name, { ...middle, ink: "text", weight: 600 }), label(x, 26, note, { ...middle, size: 10 }),
      cells.map(({ text, notes, alarm }, i) => [
        label(x, top + pitch * i + 14, text, { ...middle, ink: alarm ? "bad" : "text", size: 14, weight: kind.includes("overall") ? 700 : 500 }),
        notes.map((small, m) => label(x, top + pitch * i + 29 + 13 * m, small, { ...middle, size: 10.5 })),
      ]),
    ];
  });
  return { height: bottom, marks: [names, figures] };
}

function categoryFigure() {
  const names = report.groups.map((g) => g.name), shown = chosenRuns().filter((run) => run.scores[state.metric]);
  if (shown.length === 0) return null;
  const of = (run, name) => estimateOf(run, state.metric, name);
  const estimates = shown.flatMap((run) => names.map((name) => of(run, name)));
  return figure({
    id: "categories", title: `By category: ${state.metric}`,
    caption: withFailures(withIntervals(aboutMetric(), estimates), shown),
    draw: (width) => bars(width, shown, names, of, `${state.metric}, %`),
    numbers: () => [["category", ...shown.map((run) => run.name)], names.map((name) => [name, ...shown.map((run) => estimateCell(of(run, name)))])],
  });
}
