
// Paired differences from the baseline.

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
  const clustered = changes.some((c) => c.clustered_p != null) ? " An interval in (round brackets), and its p, are over conversations." : "";
  return figure({
    id: "differences", wide: true,
    title: `Change in ${ofRefusals ? "the share " + state.group : state.metric} against “${runs[report.baseline].name}”`,
    controls: dropdown("Questions", "group", choices),
    caption: withFailures(withIntervals(`Paired differences in points on ${shown[0].group}, n = ${counts.join(" or ")}.`, changes) +
      `${clustered} Only p is corrected for the ${plural(shown.length, "comparison")} (Holm); a filled mark has p < 0.05.`,
      runs, state.group === "wrongly refused" ? "are left out" : undefined),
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
      label(intervalX, textY(i), intervals(change, signed).at(-1), end),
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
