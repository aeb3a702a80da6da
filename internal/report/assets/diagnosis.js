
// Retrieval, calibration and the causes of misses.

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
    numbers: numbersOf(measured, ["k", "recall"], (run) => points(run).map((p) => [p.k, estimateCell(p.estimate)])),
  });
}

const reliabilityHeader = ["questions", "mean confidence", "right", "gold in the best 5"];
const reliabilityRow = (row) => [row.name, whole(row.questions), row.mean_confidence.toFixed(2), estimateCell(row.right), estimateCell(row.gold_in_top_5)];

function reliabilityFigure() {
  const bands = (run) => (run.confidence ?? []).filter((band) => scored(band.right));
  const shown = chosenRuns().filter((run) => bands(run).length > 0);
  if (shown.length === 0) return null;
  return figure({
    id: "reliability", title: "Calibration of confidence",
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
    id: "tiers", title: "Calibration of tiers",
    caption: withIntervals(`Answerable questions by the final verdict on their evidence. ${rightBy(shown)}`,
      shown.flatMap((run) => run.tiers.map((t) => t.right))),
    draw: (width) => bars(width, shown, tierNames.filter((name) => shown.some((run) => tier(run, name))), (run, name) => tier(run, name)?.right, "right, %"),
    numbers: numbersOf(shown, ["tier", ...reliabilityHeader], (run) => run.tiers.map(reliabilityRow)),
  });
}

function calibrationTable() {
  const shown = runs.filter((run) => run.summary.calibration_error != null), tiers = tierNames.slice(0, 3);
  if (shown.length === 0) return null;
  const title = "Calibration of every run";
  return card({
    id: "calibration", wide: true, title,
    caption: "Over all answers given, those to unanswerable questions too. The error is the mean gap, in points, between confidence " +
      `and the share right in each tenth of confidence; 0 is best. ${rightBy(shown)}`,
  }, table(title, ["run", "calibration error", ...tiers.map((tier) => `right when ${tier}`)], shown.map((run) =>
    [runName(runs.indexOf(run)), percent(run.summary.calibration_error), ...tiers.map((tier) => estimateCell(run.summary.right_by_tier[tier]))])));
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
    numbers: numbersOf(shown, ["confidence from", "coverage", "wrong"], (run) => run.risk.map((p) => [p.confidence.toFixed(2), percent(p.coverage), estimateCell(p.risk)])),
  });
}

function causeFigure() {
  const causes = report.causes.filter((cause) => runs.some((run) => run.causes[cause]));
  if (causes.length === 0) return null;
  const ink = (cause) => `cause-${report.causes.indexOf(cause)}`;
  const misses = (run) => sum(Object.values(run.causes));
  return figure({
    id: "causes", wide: true, title: "Why questions were missed",
    caption: `Each miss counts once, under the first step that lost it, going by the best ${runs[0].k} turns. “Ranked too low” is below the best ${runs[0].k} turns. ${rightBy(runs)}`,
    draw(width) {
      const key = legend(causes.map((cause) => [cause, ink(cause)]), width), layout = rows(width, key.height - 4, 110);
      const x = scale(0, Math.max(...runs.map(misses)), layout.stacked ? 0 : layout.left, layout.right);
      const bars = runs.map((run, i) => {
        let before = 0;
        const segments = causes.filter((cause) => run.causes[cause]).map((cause) => {
          const n = run.causes[cause], from = x(before), to = x((before += n));
          return svg("g", { class: "link", onclick: () => (location.hash = address(toOutcome(run, cause))) }, hint(`${run.name}: ${whole(n)} ${cause}`),
            svg("rect", { x: from, y: layout.y(i) - 9, width: Math.max(1, to - from - 1.5), height: 19, rx: 2, fill: colour(ink(cause)) }),
            to - from > textWidth(whole(n), 11) + 8 && label((from + to) / 2, layout.y(i), whole(n), { anchor: "middle", ink: "on-cause", size: 11, weight: 600 }));
        });
        return [segments, label(width, layout.textY(i), `${whole(misses(run))} of ${whole(run.count.questions)}`, { anchor: "end" })];
      });
      return { height: layout.bottom, marks: [key.marks, layout.names, bars] };
    },
    numbers: () => [["run", ...causes], runs.map((run) =>
      [run.name, ...causes.map((cause) => (run.causes[cause] ? link(toOutcome(run, cause), {}, whole(run.causes[cause])) : "0"))])],
  });
}

// notices says first what went wrong. A note that several runs share is given once.
function notices() {
  const owners = new Map();
  for (const run of runs) {
    for (const note of run.notes ?? []) owners.set(note, [...(owners.get(note) ?? []), run.name]);
  }
  const notes = [...owners].map(([note, names]) => (names.length === runs.length ? note : `${names.join(", ")}: ${note}`));
  const failures = runs.flatMap((run) => ["failed", "missing"].filter((kind) => run.count[kind] > 0).map((kind) =>
    el("li", {}, link(toOutcome(run, kind), {},
      `${run.name}: ${whole(run.count[kind])} of ${plural(run.count.questions, "answer")} ${kind}`))));
  const unpaired = report.pairs.filter((pair) => pair.a === report.baseline && pair.note).map((pair) => pair.note);
  if (failures.length + notes.length + unpaired.length === 0) return null;
  const items = (texts) => texts.map((text) => el("li", {}, text));
  const folded = notes.length > 5;
  return el("section", { id: "notices", class: `wide notices ${failures.length > 0 ? "alarm" : ""}`, "aria-label": "Notices" },
    el("ul", {}, failures, items(unpaired), !folded && items(notes)),
    folded && disclosure(`${plural(notes.length, "warning")} about these runs`, () => el("ul", {}, items(notes))));
}
