
// What the runs took, and what that bought.

// scatter draws each run's score against a cost. A line joins the runs that no cheaper one matches.
function scatter(width, points, xTitle, format) {
  const span = (values, count) => {
    const low = Math.min(...values), high = Math.max(...values);
    return roundTicks(low, high > low ? high : low + 0.01, count);
  };
  const across = span([0, ...points.map((p) => p.cost)], width < 420 ? 3 : 5), at = scale(0, across.at(-1), 0, 1);
  const plot = frame(width, {
    keys: [...runKeys(points.map((p) => p.run)), ...(points.some((p) => !p.side) ? [["other runs", "neutral"]] : [])],
    ticks: across.map((t) => [at(t), format(t)]), xTitle, yTitle: `${state.metric}, %`,
    levels: span(points.flatMap((p) => Object.values(widest(p.estimate))), 5),
  });
  const place = (p) => [plot.x(at(p.cost)), plot.y(p.estimate.mean)];
  const beats = (q, p) => q.cost < p.cost && q.estimate.mean >= p.estimate.mean;
  const frontier = points.filter((p) => !points.some((q) => beats(q, p))).sort((p, q) => p.cost - q.cost);
  // A name is written where it covers no mark and no other name.
  const taken = points.map(place).map(([x, y]) => ({ left: x - 5, right: x + 5, y, mark: true }));
  const names = distinct([...points.filter((p) => p.side), ...frontier, ...points]).map((p) => {
    const [x, y] = place(p), text = shorten(p.run.name, 150, 11), length = textWidth(text, 11);
    const spot = [-9, 9, -22, 22].flatMap((dy) => [x + 6, x - 6 - length].map((left) => ({ left, right: left + length, y: y + dy })))
      .find((s) => s.left > plot.x(0) && s.right < width && !taken.some((t) => s.left < t.right && t.left < s.right && Math.abs(s.y - t.y) < (t.mark ? 8 : 12)));
    if (spot) taken.push(spot);
    return spot && label(spot.left, spot.y, text, { ink: p.side ?? "muted", size: 11 });
  });
  const marks = [...points.filter((p) => !p.side), ...points.filter((p) => p.side)].map((p) =>
    svg("g", {}, hint(`${p.run.name}: ${inWords(p.estimate)}; ${format(p.cost)}`),
      whisker(p.estimate, (v) => [place(p)[0], plot.y(v)], p.side ?? "faint", 1), dot(...place(p), p.side ?? "neutral", { radius: p.side ? 4 : 3 })));
  const joined = svg("path", { d: path(frontier.map(place)), fill: "none", stroke: colour("axis"), "stroke-dasharray": "4 4" });
  return { height: plot.height, marks: [plot.marks, joined, marks, names] };
}

function costFigure({ id, name, unit, about, costOf, format }) {
  const points = runs.map((run) => ({ run, side: sidesOf([run])[0]?.side, cost: costOf(run), estimate: estimateOf(run, state.metric, run.headline) }))
    .filter((p) => p.cost != null && scored(p.estimate) && !p.run.origin?.upper_bound);
  if (points.length < 2 || !points.some((p) => p.cost > 0)) return null;
  return figure({
    id, title: `${capital(state.metric)} against ${name}`,
    caption: withIntervals(`${about} The dashes join the runs that no cheaper one matches.`, points.map((p) => p.estimate)),
    draw: (width) => scatter(width, points, unit, format),
    numbers: () => [["run", state.metric, unit], points.map((p) => [p.run.name, estimateCell(p.estimate), format(p.cost)])],
  });
}

const timeNote = "A cached chat reply counts at the time that it first took, but cached work of in-process models counts for nothing.";

function costFigures() {
  const ofChat = runs.some((run) => run.effort.mean.calls > 0);
  return [
    costFigure({
      id: "tokens", name: "tokens", format: (n) => whole(Math.round(n)), unit: `${ofChat ? "chat" : "context"} tokens a question`,
      about: ofChat ? "The chat models' tokens in and out, as if nothing were cached." : "No chat model was called, so this is the size of the evidence, laid out for one.",
      costOf: ({ effort: { mean, context_tokens } }) => (!ofChat ? context_tokens || null : mean.input_tokens == null ? null : mean.input_tokens + mean.output_tokens),
    }),
    costFigure({
      id: "latency", name: "latency", format: (s) => String(Number(s.toPrecision(3))), unit: "seconds a question",
      about: `The mean time to answer. ${timeNote}`, costOf: (run) => run.effort.mean.seconds,
    }),
  ];
}

// dollars never passes off an unknown price as nothing.
function dollars(usage) {
  const known = sum(usage.map((u) => u.cost_usd ?? 0)), text = "$" + known.toFixed(known > 0 && known < 1 ? 4 : 2);
  if (!usage.some((u) => u.cost_usd == null && u.calls > 0)) return text;
  return known > 0 ? `${text} + unknown` : "unknown";
}

function effortTable() {
  if (!runs.some((run) => run.origin)) return null;
  const slowest = Math.max(...runs.map((run) => run.effort.p95_seconds)) || 1;
  const bar = ({ median_seconds: median, p95_seconds: p95 }) => {
    const span = el("span", { class: "latency" });
    span.style.setProperty("--median", median / slowest);
    span.style.setProperty("--p95", p95 / slowest);
    return span;
  };
  const ofChat = runs.some((run) => run.effort.mean.calls > 0);
  const lines = runs.map(({ effort, rounds }, i) => {
    const { mean } = effort, known = (x, decimals) => (effort.timed === 0 ? none : x == null ? "unknown" : fixed(x, decimals));
    return [runName(i), rounds > 0 ? fixed(rounds, 2) : none,
      ...(mean.seconds == null ? [known(), none, none, ""] : [...[mean.seconds, effort.median_seconds, effort.p95_seconds].map(seconds), bar(effort)]),
      effort.context_tokens > 0 ? fixed(effort.context_tokens, 0) : none,
      ...(ofChat ? [known(mean.calls, 2), known(mean.input_tokens, 0), known(mean.output_tokens, 0), known(mean.cost_usd, 5)] : [])];
  });
  const estimated = runs.some((run) => run.origin?.usage?.some((u) => u.estimated_calls));
  return card({
    id: "effort", wide: true, title: "Cost and latency",
    caption: `For one answerable question that got a reply, as if no chat reply were cached, and without building the memory. ${timeNote}` +
      (estimated ? " Some tokens are estimated, as the server did not report them." : ""),
  }, table("Cost and latency", ["run", "rounds", "mean time", "median", "95th percentile", "median and 95th", "context tokens",
    ...(ofChat ? ["calls", "tokens in", "tokens out", "dollars"] : [])], lines));
}
