
// Paired differences: of every run from the baseline, and of B from A.

// pValue writes p as the commands do.
const pValue = (p) => (p == null ? none : p < 0.001 ? Math.max(p, 1e-300).toExponential(0).replace(/-(\d)$/, "-0$1") : fixed(p, 3));

// Where there are enough conversations, the test over them is the stricter one.
const strictP = (test) => test.clustered_p ?? test.p;
const bothP = (test) => pValue(test.p) + (test.clustered_p == null ? "" : ` (${pValue(test.clustered_p)})`);

const pairOf = (a, b) => report.pairs.find((pair) => (pair.a === a && pair.b === b) || (pair.a === b && pair.b === a));

// contrastsOf gives run b's differences from run a. The page holds each pair one way round.
function contrastsOf(a, b) {
  const pair = pairOf(a, b), flip = (interval) => interval && { lo: -interval.hi, hi: -interval.lo };
  const contrasts = (pair?.contrasts ?? []).map(({ metric, group, baseline, score, difference, family, holm_p: p, holm_clustered_p }) => ({
    metric, group, family, before: baseline.mean, after: score.mean, change: difference,
    corrected: pair.a === report.baseline ? { p, clustered_p: holm_clustered_p } : null,
  }));
  return contrasts.map((c) => (pair.a === a ? c : {
    ...c, before: c.after, after: c.before,
    change: {
      ...c.change, mean: -c.change.mean, better: c.change.worse, worse: c.change.better,
      interval: flip(c.change.interval), clustered_interval: flip(c.change.clustered_interval),
    },
  }));
}

const refusalMetrics = ["rightly refused", "wrongly refused"];

function pairTable() {
  if (chosen().length < 2) return null;
  const [a, b] = chosen(), { note } = pairOf(a.index, b.index);
  // The chosen metric is given by category, and the others overall.
  const all = contrastsOf(a.index, b.index);
  const contrasts = all.filter((c) => c.metric === state.metric || c === all.findLast((other) => other.metric === c.metric));
  const clustered = contrasts.some((c) => c.change.clustered_p != null);
  const lines = contrasts.map(({ metric, group, before, after, change }) => [
    `${metric}, ${group}`, percent(before), percent(after), estimateCell(change, signed), whole(change.better), whole(change.worse),
    el(strictP(change) < 0.05 ? "b" : "span", {}, pValue(change.p)), ...(clustered ? [pValue(change.clustered_p)] : [])]);
  const title = `B, ${quotedName(b.run)}, against A, ${quotedName(a.run)}`;
  return card({
    id: "pair", wide: true, title,
    caption: [note, lines.length > 0 && `Paired differences in points, with [95% intervals over questions]${clustered ? " and (over conversations)" : ""}. ` +
      "p is not corrected: the more pairs and rows are tried, the more will pass by chance."].filter(Boolean).join(" "),
  }, lines.length > 0 && table(title, ["metric", "A", "B", "B − A", "questions up", "down", "raw p", ...(clustered ? ["raw p over conversations"] : [])], lines));
}

function differenceFigure() {
  const differences = runs.flatMap((_, run) => contrastsOf(report.baseline, run).map((c) => ({ ...c, run })));
  const refusals = refusalMetrics.filter((name) => differences.some((d) => d.metric === name));
  const groups = distinct(differences.filter((d) => d.metric === state.metric).map((d) => d.group));
  const choices = [...groups, ...refusals];
  if (choices.length === 0) return null;
  const usual = groups.at(-1) ?? refusals[0], group = choices.includes(state.group) ? state.group : usual, ofRefusals = refusals.includes(group);
  const shown = differences.filter((d) => (ofRefusals ? d.metric === group : d.metric === state.metric && d.group === group));
  const changes = shown.map((d) => d.change), counts = distinct(changes.map((c) => whole(c.n)));
  const clustered = changes.some((c) => c.clustered_p != null) ? " What stands in (round brackets) is over conversations, and then decides." : "";
  return figure({
    id: "differences", wide: true,
    title: `Change in ${ofRefusals ? "the share " + group : state.metric} against ${quotedName(runs[report.baseline])}`,
    controls: dropdown("Questions", "group", choices.map((name) => [name === usual ? "" : name, name]).sort(([x], [y]) => (y === "") - (x === ""))),
    caption: withFailures(withIntervals(`Paired differences in points on ${shown[0].group}, n = ${counts.join(" or ")}.`, changes) +
      ` Only p is corrected for the ${plural(shown[0].family, "test")} of this metric${group === usual || ofRefusals ? "" : " in single categories"} (Holm); a filled mark has p < 0.05.${clustered}`,
      runs, group === "wrongly refused" ? "are left out" : undefined),
    draw: (width) => forest(width, shown, group === "wrongly refused" ? -1 : 1),
    numbers: () => [["run", "change", "questions up", "down", "raw p", "Holm p", "raw p over conversations", "Holm p over conversations"], shown.map(({ run, change, corrected }) =>
      [runs[run].name, estimateCell(change, signed), change.better, change.worse, ...[change.p, corrected.p, change.clustered_p, corrected.clustered_p].map(pValue)])],
  });
}

// forest draws each run's difference. `good` is the sign of an improvement.
function forest(width, differences, good) {
  const layout = rows(width, width < 560 ? 0 : 22, width < 560 ? 150 : 290);
  const { left, right, bottom, y, textY, stacked } = layout;
  const ends = differences.flatMap((d) => Object.values(widest(d.change)));
  const ticks = roundTicks(Math.min(-0.01, ...ends), Math.max(0.01, ...ends), stacked ? 5 : 8);
  const x = scale(ticks[0], ticks.at(-1), left, right);
  const upright = (at, ink) => (stacked ? runs.map((_, i) => line(x(at), y(i) - 8, x(at), y(i) + 8, ink)) : line(x(at), 20, x(at), bottom, ink));
  const [meanX, intervalX] = stacked ? [width - 100, width] : [width - 224, width - 112];
  const end = { anchor: "end" };
  const marks = runs.map((run, i) => {
    const { change, corrected } = differences.find((d) => d.run === i) ?? {};
    if (i === report.baseline) return [dot(x(0), y(i), "text", { radius: 2.5 }), label(stacked ? width : meanX, textY(i), "baseline", end)];
    if (!change) return label(stacked ? width : meanX, textY(i), "no score", end);
    const sure = strictP(corrected) < 0.05, ink = !sure ? "neutral" : change.mean * good > 0 ? "good" : "bad";
    return svg("g", {}, hint(`${run.name}: ${inWords(change, signed)}; up on ${change.better}, down on ${change.worse}`),
      whisker(change, (v) => [x(v), y(i)], ink), dot(x(change.mean), y(i), ink, { hollow: !sure, radius: 4.5 }),
      label(meanX, textY(i), signed(change.mean), { ...end, ink: sure ? ink : "text", size: 13, weight: 600 }),
      label(intervalX, textY(i), intervals(change, signed).at(-1), end),
      !stacked && label(width, y(i), bothP(corrected), end));
  });
  return {
    height: bottom + 24,
    marks: [
      ticks.map((t) => [upright(t, "grid"), label(x(t), bottom + 12, signed(t).replace(/\.0$/, ""), { anchor: "middle", size: 11 })]),
      upright(0, "axis"), layout.names, marks,
      !stacked && [[meanX, "change"], [intervalX, "95% interval"], [width, "Holm p"]].map(([at, text]) => label(at, 8, text, { ...end, size: 11 })),
    ],
  };
}
