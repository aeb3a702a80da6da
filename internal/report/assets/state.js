
// What is on screen lives in the address, so that a link, Back and reload all come to the same place.
// Runs go by name and questions by id, which still hold when the report is written again.

const indexOfRun = (name) => runs.findIndex((run) => run.name === name);
const noFilters = { search: "", category: "", sample: "", of: "a", outcome: "", tier: "", versus: "", open: "" };
const defaults = { view: "findings", a: "", b: "", metric: report.metrics[0]?.name ?? "", group: "", theme: "", ...noFilters };
const state = {};

// lost says what the address named that this report lacks.
let lost = [];

function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const known = {
    a: ["run", runs.map((run) => run.name)], b: ["run", runs.map((run) => run.name)], view: ["view", [...views.keys()]],
    metric: ["metric", report.metrics.map((m) => m.name)], open: ["question", questions.map((q) => q.key)],
  };
  lost = [];
  for (const key of Object.keys(defaults)) {
    const value = given.get(key), [kind, values] = known[key] ?? [];
    const unknown = value && values && !values.includes(value);
    if (unknown) lost.push(`This report has no ${kind} “${value}”.`);
    state[key] = value && !unknown ? value : defaults[key];
  }
  // With no run named, the baseline stands beside the best of the others.
  if (!given.has("a") && !given.has("b")) state.b = ranking(state.metric).find((r) => r.index !== report.baseline)?.run.name ?? runs.find((_, i) => i !== report.baseline)?.name ?? "";
  state.a ||= runs[report.baseline].name;
}

function address(changes) {
  const changed = Object.entries({ ...state, ...changes }).filter(([key, value]) => value !== defaults[key]);
  return "#" + new URLSearchParams(changed);
}

// remember changes the state without drawing anything. Back undoes a step, and passes over any other change.
function remember(changes, { step = false } = {}) {
  const before = address();
  Object.assign(state, changes);
  try {
    if (step && address() !== before) history.pushState({}, "", address());
    else history.replaceState(history.state ?? {}, "", address());
  } catch {
    // A sandboxed preview has no address of its own. The page works without one.
  }
}

function update(changes) {
  lost = [];
  remember(changes, { step: true });
  render();
}

// link goes to another state. Its address is made when it is used, as filters may have changed since it was drawn.
function link(changes, attributes, ...children) {
  const refresh = (event) => event.currentTarget.setAttribute("href", address(changes));
  return el("a", { href: address(changes), onclick: refresh, onfocus: refresh, onpointerenter: refresh, ...attributes }, children);
}

// chosen returns run A, and run B if there is one.
function chosen() {
  const sides = state.b !== "" && state.b !== state.a ? ["a", "b"] : ["a"];
  return sides.map((side) => ({ side, index: indexOfRun(state[side]), run: runs[indexOfRun(state[side])] }));
}

const chosenRuns = () => chosen().map((c) => c.run);
const sidesOf = (shown) => chosen().filter((c) => shown.includes(c.run));
const isBaseline = (index) => runs.length > 1 && index === report.baseline;

// toOutcome is the change that lists a run's questions of one outcome. A stays; any other run is B.
function toOutcome(run, outcome) {
  return { ...noFilters, view: "questions", outcome, ...(run.name !== state.a && { b: run.name, of: "b" }) };
}
