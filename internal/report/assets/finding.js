
// What leads the page: the best run, and whether its lead is more than noise.

// ranking lists the runs that can be ranked with the baseline, best first. One that was
// handed the gold, or asked other questions, would win or lose for that alone.
function ranking(metric) {
  return runs.map((run, index) => ({ run, index, estimate: estimateOf(run, metric, run.headline) }))
    .filter(({ run, index, estimate }) => scored(estimate) && !run.origin?.upper_bound && (index === report.baseline || !pairOf(report.baseline, index).unlike))
    .sort((x, y) => y.estimate.mean - x.estimate.mean || (y.index === report.baseline) - (x.index === report.baseline));
}

const quotedName = (run) => `“${run.name}”`;
const nameList = (list) => list.slice(0, 3).map(quotedName).join(", ") + (list.length > 3 ? ` and ${list.length - 3} more` : "");

function finding(ranked) {
  const [best, ...rest] = ranked;
  const against = (other) => contrastsOf(other.index, best.index).find((c) => c.metric === state.metric && c.group === best.run.headline);
  // The best was picked from many, so its lead takes the corrected test, which those with the baseline have.
  const rival = rest.find((other) => other.index === report.baseline) ?? rest[0], lead = rival && against(rival);
  const level = rest.filter((other) => Math.abs(other.estimate.mean - best.estimate.mean) < 1e-9).map((other) => other.run);
  const title = rest.length === 0 ? `${quotedName(best.run)}: ${state.metric} ${percent(best.estimate.mean)}` :
    `${quotedName(best.run)} ${level.length > 0 ? "shares" : "has"} the best ${state.metric}, ${percent(best.estimate.mean)}`;
  if (!lead) return { title };

  const tested = lead.corrected ?? lead.change, sure = strictP(tested) < 0.05;
  const role = rival.index === report.baseline ? "the baseline" : "the next best";
  const close = rest.filter((other) => other !== rival && against(other) && strictP(against(other).change) >= 0.05).map((other) => other.run);
  return {
    title, rival, verdict: chip(sure ? "more than noise" : "within noise", sure ? "right" : "gold"),
    text: `Against ${role}, ${quotedName(rival.run)}: ${inWords(lead.change, signed)}; ` +
      `${lead.corrected ? "Holm" : "raw"} p ${pValue(strictP(tested))} over ${tested.clustered_p == null ? "questions" : "conversations"}.` +
      (close.length > 0 ? ` These questions ${sure ? "" : "also "}cannot tell it from ${nameList(close)}.` : ""),
  };
}

function headline() {
  const ranked = ranking(state.metric), { run } = ranked[0] ?? chosen()[0];
  const figures = [
    ...report.metrics.map(({ name }) => [name, estimateOf(run, name, run.headline), run.headline]),
    ["rightly refused", run.right_refusals, run.unanswerable], ["wrongly refused", run.wrong_refusals, run.headline],
  ].filter(([, estimate]) => scored(estimate));
  const { title, verdict, text, rival } = ranked.length > 0 ? finding(ranked) : { title: quotedName(run) + (figures.length === 0 ? " has no score." : "") };
  const unranked = ranked.length === 0 ? [] : runs.filter((other) => !ranked.some((r) => r.run === other));
  return el("section", { class: "wide", id: "headline", "aria-label": "The finding" },
    el("div", { class: "card-head" }, el("h2", {}, title), report.metrics.length > 1 && metricSwitch()),
    el("p", { id: "verdict" }, verdict, " ", text, " ",
      rival && link({ ...noFilters, view: "questions", a: rival.run.name, b: run.name, versus: "answers differ" }, { id: "to-differing" }, "See where they differ"),
      unranked.length > 0 && el("span", { class: "quiet" }, ` Not ranked, for other questions, no score or sight of the gold: ${nameList(unranked)}.`)),
    el("div", { class: "tiles" }, figures.map(([name, estimate, group]) => el("div", { class: "tile" },
      el("div", { class: "tile-name" }, name),
      el("div", { class: "tile-score" }, el("strong", {}, percent(estimate.mean)), el("span", { class: "quiet" }, intervals(estimate).map((text) => el("div", {}, text)))),
      el("div", { class: "quiet" }, `${group}, n = ${whole(estimate.n)}`)))));
}

function metricSwitch() {
  return el("div", { class: "switch", role: "group", "aria-label": "Metric" }, report.metrics.map(({ name }, i) =>
    el("button", { type: "button", id: `metric-${i}`, "aria-pressed": String(name === state.metric), onclick: () => update({ metric: name }) }, name)));
}

function findingsView() {
  return el("div", { class: "findings" },
    notices(), headline(), differenceFigure(), costFigures(), scoreTable(), pairTable(), categoryFigure(), recallFigure(), causeFigure(),
    reliabilityFigure(), riskFigure(), tierFigure(), calibrationTable(), effortTable());
}
