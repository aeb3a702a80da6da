
// The list of questions, with its filters and search.

const pageSize = 50;

const questions = report.questions.map((entry, index) => ({
  key: entry.id, ...entry, index,
  outcomes: entry.outcomes.map((numbers) => {
    if (!numbers) return null;
    const [text, status, mark, cause, tier] = numbers.map((n) => report.strings[n]);
    return { text, status, mark, cause, tier };
  }),
}));

const goldText = (question) => (question.unanswerable ? "None: the right reply is to refuse." : question.gold);
const markChip = (outcome) => chip(outcome.mark, outcome.mark);

// fold lets a search ignore capitals and accents.
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

const contrasts = {
  "only A is right": (a, b) => a.mark === "right" && b.cause !== "",
  "only B is right": (a, b) => b.mark === "right" && a.cause !== "",
  "both miss": (a, b) => a.cause !== "" && b.cause !== "",
  "answers differ": (a, b) => a.text !== b.text,
};

// filtered is the run whose outcome and tier the filters ask about.
const filtered = () => chosen().find(({ side }) => side === state.of) ?? chosen()[0];

function matching() {
  const words = fold(state.search).split(/\s+/).filter(Boolean), sides = chosen(), of = filtered().index;
  const contrast = sides.length > 1 && Object.hasOwn(contrasts, state.versus) && contrasts[state.versus];
  return questions.filter((q) => {
    const [a, b] = sides.map(({ index }) => q.outcomes[index]), outcome = q.outcomes[of];
    if (!a && !b) return false;
    if (state.category && q.category !== state.category) return false;
    if (state.sample && q.sample !== state.sample) return false;
    if (state.outcome && ![outcome?.mark, outcome?.status, outcome?.cause].includes(state.outcome)) return false;
    if (state.tier && outcome?.tier !== state.tier) return false;
    if (contrast && !(a && b && contrast(a, b))) return false;
    if (words.length === 0) return true;
    const text = fold([q.id, q.text, q.gold, a?.text, b?.text].join("\n"));
    return words.every((word) => text.includes(word));
  });
}

function questionRow(question) {
  const answers = chosen().map(({ side, index }) => {
    const outcome = question.outcomes[index];
    return el("span", { class: "answer" },
      el("span", { class: "meta" }, runs.length > 1 && badge(side), outcome ? [markChip(outcome), " ", outcome.mark === "wrong" && outcome.cause] : "not asked"),
      el("span", { class: "clamp", dir: "auto" }, outcome?.text));
  });
  const summary = [el("span", { class: "asked" },
    el("span", { class: "meta" }, `${question.id} · ${question.category}`),
    el("span", { class: "clamp question-text", dir: "auto" }, question.text),
    el("span", { class: "clamp quiet" }, "Gold: ", question.unanswerable ? "refuse" : question.gold)), answers];
  const row = disclosure(summary, () => explanationView(question), { class: "question", id: `question-${question.index}`, "data-id": question.id, open: state.open === question.key });
  // One question is open at a time, the one in the address. The row keeps its place as another closes above it.
  row.firstChild.addEventListener("click", (event) => {
    event.preventDefault();
    const { top } = row.getBoundingClientRect(), opens = !row.open;
    document.querySelector(".question[open]")?.removeAttribute("open");
    row.open = opens;
    window.scrollBy(0, row.getBoundingClientRect().top - top);
    remember({ open: opens ? question.key : "" });
  });
  return row;
}

function questionsView() {
  const list = el("div", { id: "list", class: "card" }), count = el("p", { id: "count", role: "status" });
  const more = el("button", { type: "button", id: "more", class: "more", onclick: () => extend(pageSize)[0].firstChild.focus() });
  let matches = [];

  function extend(n) {
    const added = matches.slice(list.children.length, list.children.length + n).map(questionRow);
    build(list, {}, added);
    const left = matches.length - list.children.length;
    more.hidden = left === 0;
    more.textContent = `Show ${Math.min(left, pageSize)} more of the ${whole(left)} left`;
    return added;
  }

  function refilter(changes) {
    remember(changes, { step: !("search" in changes) });
    matches = matching();
    if (!matches.some((q) => q.key === state.open)) remember({ open: "" });
    count.textContent = matches.length > 0 ? `${whole(matches.length)} of ${plural(questions.length, "question")}. ${rightBy(chosenRuns())}` : "No question fits these filters.";
    list.replaceChildren();
    list.hidden = matches.length === 0;
    extend(Math.max(pageSize, matches.findIndex((q) => q.key === state.open) + 1));
  }

  const pair = chosen().length > 1;
  const outcomes = questions.map((q) => q.outcomes[filtered().index]).filter(Boolean);
  const present = (values, key) => values.filter((value) => outcomes.some((outcome) => outcome[key] === value));
  // A filter that is set stays in its list even if nothing fits it, so that it can be seen and unset.
  const filter = (name, key, values) => (values.length > 1 || state[key] !== "") &&
    dropdown(name, key, [["", "any"], ...distinct([...values, state[key]]).filter(Boolean)], refilter);
  const filters = el("div", { class: "filters", role: "search" },
    el("label", { class: "field search" }, el("span", {}, "Search"), el("input", {
      id: "search", type: "search", value: state.search, placeholder: "question, answer or id ( / )", autocomplete: "off",
      oninput: (event) => refilter({ search: event.target.value }),
    })),
    filter("Category", "category", distinct(questions.map((q) => q.category)).sort()),
    filter("Conversation", "sample", distinct(questions.map((q) => q.sample))),
    pair && dropdown("Outcome and tier of", "of", [["a", "A"], ["b", "B"]]),
    filter("Outcome", "outcome", [
      ...present(["right", "wrong", "unjudged", "failed", "missing"], "mark"), ...present(["refused"], "status"), ...present(report.causes, "cause")]),
    filter("Tier", "tier", present(tierNames, "tier")),
    pair && filter("A against B", "versus", Object.keys(contrasts)),
    el("button", { type: "button", id: "clear", onclick: () => update(noFilters) }, "Clear"));
  refilter({});
  return [filters, count, list, more];
}

// moveWithKeys gives the list its shortcuts: / to search, and arrows or j and k between questions.
function moveWithKeys(event) {
  if (state.view !== "questions" || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const row = event.target.matches(".question > summary") ? event.target.parentNode : null;
  const next = row?.nextElementSibling?.firstChild, previous = row?.previousElementSibling?.firstChild;
  const target = { "/": document.getElementById("search"), j: next, k: previous, ...(!row?.open && { ArrowDown: next, ArrowUp: previous }) }[event.key];
  if (target) {
    event.preventDefault();
    target.focus();
  }
}
