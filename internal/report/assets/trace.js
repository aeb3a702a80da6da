
// An opened question: its gold, and each chosen run's rounds.

// The blocks come last in the file, so that the findings are drawn before they are read.
const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
let blocks;
const unpacked = new Map();

function unpack(base64) {
  if (!unpacked.has(base64)) {
    const bytes = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
    unpacked.set(base64, new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(base64);
}

async function explanationView(question) {
  let explanation, conversation;
  await parsed;
  try {
    blocks ??= JSON.parse(document.getElementById("blocks").textContent);
    explanation = (await unpack(blocks.explanations[Math.floor(question.index / report.block_size)]))[question.index % report.block_size];
    conversation = await unpack(blocks.conversations[explanation.conversation]);
  } catch (error) {
    return el("p", { class: "explanation error" }, `The rounds cannot be read: this file is damaged, or the browser is too old to decompress them (${error.message}).`);
  }
  const turnOf = (id) => ({ id, ...conversation.turns[id] }), gold = (explanation.gold ?? []).map(turnOf), { erratum } = explanation;
  const context = { turnOf, finds: conversation.finds.values, gold, goldName: question.unanswerable ? "bait" : "gold" };
  return el("div", { class: "explanation" },
    facts([
      ["Gold answer", goldText(question)], ["Tempting answer", explanation.trap],
      ["Errata", erratum?.WrongAnswer && ["The gold answer is wrong.", erratum.Answer && ` It should be: ${erratum.Answer}`]],
      [question.unanswerable ? "Bait turns" : "Gold turns", gold.length > 0 ? el("ul", { class: "turns" }, gold.map((turn) => turnItem(context, { turn }))) : "None are named."],
    ]),
    el("div", { class: "sides" }, chosen().map(({ index }) => traceView(context, index, question.outcomes[index], explanation.traces[index]))));
}

const isGold = (context, turn) => context.gold.some((g) => g.id === turn.id);

function turnItem(context, { turn, facts, linked, rank }) {
  const gold = isGold(context, turn);
  return el("li", { class: gold ? "turn gold" : "turn" },
    el("div", { class: "turn-head" }, rank && el("span", {}, rank), el("b", {}, turn.speaker),
      el("span", {}, [turn.id, turn.date].filter(Boolean).join(" · ")),
      gold && chip(context.goldName, "gold"), linked && chip("by an edge"), context.unseen?.(turn) && chip("not shown", "unseen")),
    el("div", { dir: "auto" }, turn.text ?? el("i", { class: "quiet" }, "The data has no text for this turn.")),
    facts && el("div", { class: "tuples", dir: "auto" }, facts.replaceAll("\n", " · ")));
}

// turnList shows the best few and every gold turn, and the rest when asked.
function turnList(context, entries, few, counted = "#") {
  const items = entries.map((entry, i) => ({ ...entry, rank: counted + (i + 1) }));
  const first = items.filter((entry, i) => i < few || isGold(context, entry.turn));
  const list = el("ul", { class: "turns", tabindex: -1 }, first.map((entry) => turnItem(context, entry)));
  const showAll = (event) => {
    fill(list, items.map((entry) => turnItem(context, entry))).focus({ preventScroll: true });
    event.target.remove();
  };
  return [list, first.length < items.length && el("button", { type: "button", class: "more", onclick: showAll }, `Show all ${whole(items.length)}`)];
}

function goldPlaces(context, ranks = []) {
  return ranks.map((rank, i) => `${context.gold[i]?.id ?? "?"} ${rank > 0 ? "at #" + rank : "not found"}`).join(", ");
}

function verdictText(trace, tier, confidence = 0) {
  // A failure and a single pass record NONE, though nothing gave that verdict.
  if (trace.error || trace.stop === "single_pass") return null;
  return tier && [chip(tier), ` confidence ${confidence.toFixed(2)}`];
}

// searchList gives a round's searches. Older runs recorded only its query.
function searchList(context, round) {
  if (!round.searches) return ["Query", el("q", { dir: "auto" }, round.query)];
  return ["Searches", round.searches.map(({ move, query, found }) => {
    const turns = (found ?? []).map((id) => ({ turn: context.turnOf(id) })), gold = turns.filter(({ turn }) => isGold(context, turn)).length;
    const summary = [chip(move), " ", el("span", { dir: "auto" }, query), " ", gold > 0 && chip(`${gold} ${context.goldName}`, "gold")];
    return disclosure(summary, () => (turns.length > 0 ? turnList(context, turns, 3) : "It named no turn."), { class: "search-made" });
  })];
}

function roundView(context, trace, round, number) {
  const found = (round.new ?? []).map((n) => context.finds[n]).map((find) => ({ ...find, turn: context.turnOf(find.turn) }));
  return el("li", { class: "round" }, el("h4", {}, `Round ${number + 1}`),
    facts([searchList(context, round), ["New", round.pool > 0 ? `${plural(found.length, "turn")}, for a pool of ${whole(round.pool)}` : "No turn is named."]]),
    turnList(context, found, 3, number === 0 ? "#" : "new #"),
    facts([
      [`${capital(context.goldName)} in pool`, round.pool > 0 && goldPlaces(context, round.gold_ranks)], ["Verdict", verdictText(trace, round.tier, round.confidence)],
      ["Diagnosis", round.missing && `Missing: ${round.missing}`], ["Next strategy", round.strategy],
    ]));
}

function traceView(shared, index, outcome, trace) {
  const head = el("h3", {}, runName(index));
  if (!trace) return el("section", { class: "side" }, head, el("p", { class: "quiet" }, "This run was not asked this question."));
  const shown = trace.evidence_shown;
  const evidence = (trace.evidence_turns ?? []).map((id) => ({ turn: shared.turnOf(id) })), rankOf = (turn) => evidence.findIndex((e) => e.turn.id === turn.id);
  // A loop that refuses may show the answerer nothing. Beside an answer, a count of 0 means that none was recorded.
  const counted = shown > 0 || outcome.status === "refused";
  const context = { ...shared, unseen: (turn) => counted && (rankOf(turn) < 0 || rankOf(turn) >= shown) };
  const fates = evidence.length > 0 && context.gold.map((turn) => el("div", {}, turn.id, " ",
    rankOf(turn) < 0 ? chip("not found", "wrong") : [`at #${rankOf(turn) + 1} `, counted && (context.unseen(turn) ? chip("not shown", "unseen") : chip("shown", "right"))]));
  const verdicts = Object.entries(trace.verdicts).map(([judge, v]) =>
    el("div", {}, `${judge}: ${v.correct ? "right" : "wrong"}`, v.rating && `, rated ${v.rating}`, v.reason && el("span", { class: "quiet" }, ` (${v.reason})`)));
  return el("section", { class: "side" }, head,
    el("p", { class: "reply", dir: "auto" }, markChip(outcome), " ", outcome.text, " ", trace.approximate && chip("approximate")),
    facts([
      ["Error", trace.error && el("span", { class: "error" }, trace.error)], ["Cause", outcome.cause && [outcome.cause, trace.hops].filter(Boolean).join(": ")], ["Refused", trace.reason],
      [`${capital(context.goldName)} turns`, fates.length > 0 && fates],
      ["F1", trace.f1 != null && percent(trace.f1)], ["Judged", verdicts.length > 0 && verdicts],
      ["Verdict", verdictText(trace, outcome.tier, trace.confidence)],
      ["Reasoning", trace.chain?.map((step) => el("div", {}, step))], ["Stopped", trace.stop], ["Time", trace.seconds && seconds(trace.seconds)],
    ]),
    el("ol", { class: "rounds" }, (trace.rounds ?? []).map((round, n) => roundView(context, trace, round, n))),
    evidence.length > 0 && disclosure(`Final ranking: ${plural(evidence.length, "turn")}${counted ? `, ${whole(shown)} shown to the answerer` : ""}`,
      () => turnList(context, evidence, 10), { open: !trace.rounds }));
}
