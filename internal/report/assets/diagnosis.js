
// Retrieval, calibration, the causes of misses, and what the runs took.

const rightBy = (shown) => `Right is by ${distinct(shown.map((run) => run.right_by)).join("; ")}.`;

// numbersOf makes a table with some rows for each of the runs.
const numbersOf = (shown, header, rowsOf) => () =>
  [["run", ...header], shown.flatMap((run) => rowsOf(run).map((row) => [run.name, ...row]))];

function recallFigure() {
  const position = (k) => Math.log(k) / Math.log(report.ks.at(-1));
  const points = (run) => (run.recall ?? [])
    .map((estimate, i) => ({ at: position(report.ks[i]), k: report.ks[i], estimate, name: `${run.name}, k = ${report.ks[i]}` }))
    .filter((p) => scored(p.estimate));
  const measured = runs.filter((run) => points(run).length > 0);
  if (measured.length === 0) return null;
  const others = measured.filter((run) => !chosenRuns().includes(run));
  const counts = distinct(measured.map((run) => whole(run.recall[0].n))).join(" or ");
  return figure({
    id: "recall", title: "Evidence recall against k",
    caption: withFailures(withIntervals(`The share of the gold turns among the best k, over the ${counts} answerable questions that name any.`,
      measured.flatMap((run) => run.recall), "Bands")),
    draw(width) {
      const plot = frame(width, {
        keys: [...runKeys(measured), ...(others.length > 0 ? [["other runs", "faint"]] : [])],
        ticks: report.ks.map((k) => [position(k), String(k)]), xTitle: "k, turns (log scale)", yTitle: "recall, %",
      });
      const background = others.map((run) => svg("g", {}, hint(run.name), stroke(plot, points(run), "faint", 1.2)));
      return { height: plot.height, marks: [plot.marks, background, sidesOf(measured).map(({ run, side }) => curve(plot, points(run), side))] };
    },
    numbers: numbersOf(measured, ["k", "recall"], (run) => points(run).map((p) => [p.k, inWords(p.estimate)])),
  });
}

const reliabilityHeader = ["questions", "mean confidence", "right", "gold in the best 5"];
const reliabilityRow = (row) => [row.name, whole(row.questions), row.mean_confidence.toFixed(2), inWords(row.right), inWords(row.gold_in_top_5)];

function reliabilityFigure() {
  const bands = (run) => (run.confidence ?? []).filter((band) => scored(band.right));
  const shown = chosenRuns().filter((run) => bands(run).length > 0);
  if (shown.length === 0) return null;
  return figure({
    id: "reliability", title: "Reliability of confidence",
    caption: withIntervals(`Answerable questions in five bands of confidence, each with its count; on the diagonal, confidence is the chance of being right. ${rightBy(shown)}`,
      shown.flatMap((run) => bands(run).map((band) => band.right))),
    draw(width) {
      const plot = frame(width, { keys: runKeys(shown), ticks: quarters.map((v) => [v, String(v)]), xTitle: "mean confidence", yTitle: "right, %" });
      const { x, y } = plot;
      const series = sidesOf(shown).map(({ run, side }) => bands(run).map((band) => {
        const at = x(Math.max(0, Math.min(1, band.mean_confidence))), before = side === "b" ? band.mean_confidence > 0.05 : band.mean_confidence > 0.95;
        const above = side === "b" || band.right.mean < 0.08;
        return svg("g", {}, hint(`${run.name}, confidence ${band.name}: ${inWords(band.right)}`),
          whisker(band.right, (v) => [at, y(v)], side, 1.5), dot(at, y(band.right.mean), side),
          label(at + (before ? -8 : 8), y(band.right.mean) + (above ? -8 : 8), whole(band.right.n), { anchor: before ? "end" : "start", ink: side, size: 11 }));
      }));
      return { height: plot.height, marks: [plot.marks, line(x(0), y(0), x(1), y(1), "axis", 1, { "stroke-dasharray": "4 4" }), series] };
    },
    numbers: numbersOf(shown, ["confidence", ...reliabilityHeader], (run) => run.confidence.map(reliabilityRow)),
  });
}

const tierNames = ["EXACT", "INFERRABLE", "PARTIAL", "NONE"];

function tierFigure() {
  // A system that gives no verdicts records NONE throughout.
  const shown = chosenRuns().filter((run) => run.tiers?.some((tier) => tier.name !== "NONE" && scored(tier.right)));
  if (shown.length === 0) return null;
  const tier = (run, name) => run.tiers?.find((t) => t.name === name);
  return figure({
    id: "tiers", title: "Reliability of tiers",
    caption: withIntervals(`Answerable questions by the final verdict on their evidence. ${rightBy(shown)}`,
      shown.flatMap((run) => run.tiers.map((t) => t.right))),
    draw: (width) => bars(width, shown, tierNames.filter((name) => shown.some((run) => tier(run, name))), (run, name) => tier(run, name)?.right, "right, %"),
    numbers: numbersOf(shown, ["tier", ...reliabilityHeader], (run) => run.tiers.map(reliabilityRow)),
  });
}

function riskFigure() {
  const shown = chosenRuns().filter((run) => run.risk?.length > 0);
  if (shown.length === 0) return null;
  const points = (run) => (run.risk ?? []).map((p) => ({ at: p.coverage, estimate: p.risk, name: `${run.name}, confidence from ${p.confidence.toFixed(2)}` }));
  const counts = shown.map((run) => whole(run.risk.at(-1).risk.n)).join(" and ");
  return figure({
    id: "risk", title: "Risk against coverage",
    caption: withIntervals(`Keeping only the most confident of ${counts} answers: the share of those that are wrong. ${rightBy(shown)}`,
      shown.flatMap((run) => run.risk.map((p) => p.risk)), "Bands"),
    draw(width) {
      const plot = frame(width, { keys: runKeys(shown), ticks: quarters.map((v) => [v, String(100 * v)]), xTitle: "answerable questions answered, %", yTitle: "wrong, %" });
      return { height: plot.height, marks: [plot.marks, sidesOf(shown).map(({ run, side }) => curve(plot, points(run), side))] };
    },
    numbers: numbersOf(shown, ["confidence from", "coverage", "wrong"], (run) => run.risk.map((p) => [p.confidence.toFixed(2), percent(p.coverage), inWords(p.risk)])),
  });
}

function causeFigure() {
  const causes = report.causes.filter((cause) => runs.some((run) => run.causes[cause]));
  if (causes.length === 0) return null;
  const ink = (cause) => `cause-${report.causes.indexOf(cause)}`;
  const misses = (run) => sum(Object.values(run.causes));
  const questionsOf = (index, cause) => address({ ...noFilters, view: "questions", a: String(index), outcome: cause });
  return figure({
    id: "causes", wide: true, title: "Why questions were missed",
    caption: `Each miss counts once, under the first step that lost it. ${rightBy(runs)}`,
    draw(width) {
      const key = legend(causes.map((cause) => [cause, ink(cause)]), width), layout = rows(width, key.height - 4, 110);
      const x = scale(0, Math.max(...runs.map(misses)), layout.stacked ? 0 : layout.left, layout.right);
      const bars = runs.map((run, i) => {
        let before = 0;
        const segments = causes.filter((cause) => run.causes[cause]).map((cause) => {
          const n = run.causes[cause], from = x(before), to = x((before += n));
          return svg("g", { class: "link", onclick: () => (location.hash = questionsOf(i, cause)) }, hint(`${run.name}: ${whole(n)} ${cause}`),
            svg("rect", { x: from, y: layout.y(i) - 9, width: Math.max(1, to - from - 1.5), height: 19, rx: 2, fill: colour(ink(cause)) }),
            to - from > textWidth(whole(n), 11) + 8 && label((from + to) / 2, layout.y(i), whole(n), { anchor: "middle", ink: "on-cause", size: 11, weight: 600 }));
        });
        return [segments, label(width, layout.textY(i), `${whole(misses(run))} of ${whole(run.count.questions)}`, { anchor: "end" })];
      });
      return { height: layout.bottom, marks: [key.marks, layout.names, bars] };
    },
    numbers: () => [["run", ...causes], runs.map((run, i) =>
      [run.name, ...causes.map((cause) => (run.causes[cause] ? el("a", { href: questionsOf(i, cause) }, whole(run.causes[cause])) : "0"))])],
  });
}

// dollars never passes off an unknown price as nothing.
function dollars(usage) {
  const known = sum(usage.map((u) => u.cost_usd ?? 0)), text = "$" + known.toFixed(known > 0 && known < 1 ? 4 : 2);
  if (!usage.some((u) => u.cost_usd == null && u.calls > 0)) return text;
  return known > 0 ? `${text} + unknown` : "unknown";
}

function effortTable() {
  if (!runs.some((run) => run.origin)) return null;
  const slowest = Math.max(...runs.map((run) => run.effort.p95)) || 1;
  const bar = ({ median, p95 }) => {
    const span = el("span", { class: "latency" });
    span.style.setProperty("--median", median / slowest);
    span.style.setProperty("--p95", p95 / slowest);
    return span;
  };
  const lines = runs.map((run, i) => {
    const { effort } = run, usage = effort.usage ?? [], total = (key) => whole(sum(usage.map((u) => u[key])));
    return [runName(i), run.count.mean_rounds > 0 ? run.count.mean_rounds.toFixed(2) : none,
      ...(effort.timed > 0 ? [seconds(effort.mean), seconds(effort.median), seconds(effort.p95), bar(effort)] : [none, none, none, ""]),
      ...(run.origin ? [total("calls"), total("cached_calls"), total("input_tokens"), total("output_tokens"), dollars(usage)] : Array(5).fill(none))];
  });
  const estimated = runs.some((run) => run.effort.usage?.some((u) => u.estimated_calls));
  return card({
    id: "effort", wide: true, title: "Cost and latency",
    caption: "Rounds and times are per question that got a reply. Calls, tokens and cost are for the whole run, building its memory included. " +
      "Cached work takes no time and costs nothing, so a run that follows another in a sweep looks cheaper than it would alone." +
      (estimated ? " Some tokens are estimated, as the server did not report them." : ""),
  }, table("Cost and latency", ["run", "rounds", "mean time", "median", "95th percentile", "median and 95th", "calls", "cached", "tokens in", "tokens out", "cost"], lines));
}

// notices says first what went wrong. A note that several runs share is given once.
function notices() {
  const owners = new Map();
  for (const run of runs) {
    for (const note of run.notes ?? []) owners.set(note, [...(owners.get(note) ?? []), run.name]);
  }
  const notes = [...owners].map(([note, names]) => (names.length === runs.length ? note : `${names.join(", ")}: ${note}`));
  const failures = runs.flatMap((run, i) => ["failed", "missing"].filter((kind) => run.count[kind] > 0).map((kind) =>
    el("li", {}, el("a", { href: address({ ...noFilters, view: "questions", a: String(i), outcome: kind }) },
      `${run.name}: ${whole(run.count[kind])} of ${plural(run.count.questions, "answer")} ${kind}`))));
  if (failures.length + notes.length + report.notes.length === 0) return null;
  const items = (texts) => texts.map((text) => el("li", {}, text));
  const folded = notes.length > 5;
  return el("section", { id: "notices", class: `wide notices ${failures.length > 0 ? "alarm" : ""}`, "aria-label": "Notices" },
    el("ul", {}, failures, items(report.notes), !folded && items(notes)),
    folded && disclosure(`${plural(notes.length, "warning")} about these runs`, () => el("ul", {}, items(notes))));
}

function findingsView() {
  return el("div", { class: "findings" },
    notices(), tiles(), categoryFigure(), recallFigure(), scoreTable(), differenceFigure(),
    reliabilityFigure(), riskFigure(), tierFigure(), causeFigure(), effortTable());
}
