// The answer, its evidence, and each round of the loop that found it.

import { call } from "./api.js";
import { lightUp } from "./conversation.js";
import { button, byID, chip, el, field, fill, marked, plural, problem, shortDay } from "./dom.js";
import { edition, filterChips, filters, go, link, noPlace, owner, state } from "./state.js";

const tiers = {
  EXACT: ["Close match", "good"], INFERRABLE: ["Needs inference", "fair"], PARTIAL: ["Partial match", "fair"], NONE: ["No match", ""],
};

function verdict({ tier, confidence }) {
  const [words, kind] = tiers[tier] ?? [tier, ""];
  return [el("span", { class: `chip ${kind}`, title: tier }, words), " ", el("span", { class: "quiet" }, `confidence ${confidence.toFixed(2)}`)];
}

// excerpt begins a long message shortly before the answer's words.
function excerpt(text, answer) {
  const at = answer ? text.toLowerCase().indexOf(answer.split(", ")[0].toLowerCase()) : -1;
  return at > 120 ? "…" + text.slice(at - 60, at + 400).replace(/^\S*\s/, "") : text.slice(0, 500);
}

function quote(turn, { number, answer } = {}) {
  return link({ ...noPlace, turn: turn.id }, { class: number ? "quote cited" : "quote", "data-id": turn.id },
    el("span", { class: "byline" }, number && el("span", { class: "number" }, number), el("b", { dir: "auto" }, turn.speaker), el("span", {}, shortDay(turn.time)), el("bdi", {}, turn.source)),
    el("span", { class: "excerpt", dir: "auto" }, marked(excerpt(turn.text, answer), answer)));
}

const folded = (summary, turns) => el("details", {}, el("summary", {}, summary), turns.map((turn) => quote(turn)));

function roundItem(round, i) {
  const searches = round.searches ?? [{ query: round.query, evidence: round.evidence }];
  return el("li", {}, el("h4", {}, `Round ${i + 1}`, el("span", { class: "quiet" }, ` · ${plural(round.found, "new message")}`)),
    searches.map(({ move, query, evidence }) => {
      const summary = [move && chip(move), " ", el("bdi", {}, query)];
      return evidence.length > 0 ? folded(summary, evidence) : el("p", { class: "fruitless" }, summary, el("span", { class: "quiet" }, " found nothing"));
    }),
    el("p", {}, verdict(round)), round.missing && el("p", { class: "missing", dir: "auto" }, `Missing: ${round.missing}`));
}

// askerField says who “I” is, where a question speaks of them.
function askerField({ user = "", people }) {
  if (!state.asker && !/\b(I|me|my|mine|we|our)\b/i.test(state.q)) return null;
  const current = state.asker || user, names = [...new Set([current, ...people.slice(0, 100).map(({ name }) => name)])];
  return field("“I” is", el("select", { id: "asker", "aria-label": "Who “I” is", onchange: (event) => go({ asker: event.target.value, q: state.q }) },
    names.map((name) => el("option", { value: name, selected: name === current }, name || "Choose who you are"))));
}

function answerView(reply) {
  const [cited, near] = [reply.cited, reply.closest].map((ids = []) => ids.map((id) => reply.evidence.find((turn) => turn.id === id)).filter(Boolean));
  const rest = reply.evidence.filter((turn) => !cited.includes(turn) && !near.includes(turn));
  return [
    el("div", { role: "status" }, el("p", { id: "reply", class: reply.abstained ? "quiet" : reply.answer.length > 90 && "long", dir: "auto" }, reply.answer),
      el("p", { dir: "auto" }, reply.abstained ? reply.reason || reply.missing : [verdict(reply), " ", reply.approximate && chip("approximate", "fair")]),
      !reply.abstained && reply.missing && el("p", { class: "missing", dir: "auto" }, `Missing: ${reply.missing}`)),
    cited.length > 0 && [el("h3", {}, "Evidence"), cited.map((turn, i) => quote(turn, { number: i + 1, answer: reply.answer }))],
    near.length > 0 && [el("h3", {}, "The nearest messages"), near.map((turn) => quote(turn))],
    rest.length > 0 && folded(`${plural(rest.length, "more message")} found`, rest),
    reply.rounds && [el("h3", {}, "How it searched"), el("ol", { id: "rounds" }, reply.rounds.map(roundItem))],
  ];
}

function markCurrent() {
  for (const node of byID("answer").querySelectorAll(".quote")) node.setAttribute("aria-current", node.dataset.id === state.turn);
}

// replies spares Back a second asking, which may be slow or cost money.
const replies = new Map();
let shown, repliesOf;

export async function showAnswer(stats, changes) {
  const input = { question: state.q, asker: state.asker, explain: true, ...filters() }, wanted = JSON.stringify([owner(), input, edition]);
  markCurrent();
  if (wanted === shown && !changes?.q) return;
  shown = wanted;
  if (repliesOf !== edition) replies.clear();
  repliesOf = edition;
  lightUp(null);
  if (!state.q) return fill(byID("answer"));

  const body = el("div", {}, el("p", { class: "working", role: "status" }, "Searching"),
    stats.turns > 10_000 && el("p", { class: "missing late" }, "The first question after a start or a change reads the whole index. Later ones are quicker."));
  fill(byID("answer"),
    el("div", { class: "asked" }, el("h2", { dir: "auto" }, state.q), link({ q: "", pane: "" }, { class: "close", "aria-label": "Close the answer" }, "×")),
    el("div", { class: "scope" }, filterChips(), askerField(stats)), body);
  try {
    if (!replies.has(wanted)) replies.set(wanted, call("ask", input));
    const reply = await replies.get(wanted);
    if (!body.isConnected) return;
    fill(body, answerView(reply));
    markCurrent();
    lightUp(reply);
    if (changes?.q && reply.cited) go({ turn: reply.cited[0] }, { replace: true });
  } catch (error) {
    replies.delete(wanted);
    fill(body, problem(error), button("Ask again", () => go({ q: state.q })));
  }
}
