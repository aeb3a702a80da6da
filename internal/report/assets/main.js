
// The toolbar, and the start of the page.

const views = new Map([["findings", findingsView], ["questions", questionsView], ["runs", runsView]]);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function toolbar(dark) {
  const options = runs.map((run, i) => [String(i), run.name]);
  // The link's own address would lack the filters that were set after it was drawn.
  const follow = (view) => (event) => (event.currentTarget.href = address({ view }));
  return [
    el("nav", { "aria-label": "Views" }, [...views.keys()].map((view) =>
      el("a", { id: `to-${view}`, href: address({ view }), "aria-current": view === state.view && "page", onclick: follow(view) }, capital(view)))),
    runs.length > 1 && el("div", { class: "pickers" }, dropdown(badge("a"), "a", options), dropdown(badge("b"), "b", [["", "none"], ...options])),
    el("button", { type: "button", id: "theme", onclick: () => update({ theme: dark ? "light" : "dark" }) }, dark ? "Light" : "Dark"),
  ];
}

function render() {
  const focused = document.activeElement?.id, { scrollY } = window;
  const dark = state.theme ? state.theme === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  colours.clear();
  if (!views.has(state.view)) state.view = defaults.view;
  fill(document.getElementById("toolbar"), toolbar(dark));
  fill(document.getElementById("view"), views.get(state.view)());
  drawCharts();
  window.scrollTo(0, scrollY);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function navigate() {
  readState();
  render();
  const opened = document.querySelector(".question[open]");
  if (opened) opened.scrollIntoView();
  else window.scrollTo(0, 0);
}

document.getElementById("subtitle").textContent = [
  plural(runs.length, "run"), plural(questions.length, "question"), plural(distinct(questions.map((q) => q.sample)).length, "conversation"),
  runs.some((run) => run.origin?.sample) && "The built-in sample is a demonstration, not a benchmark.",
].filter(Boolean).join(" · ");

window.addEventListener("hashchange", navigate);
window.addEventListener("resize", drawCharts);
prefersDark.addEventListener("change", render);
document.addEventListener("keydown", moveWithKeys);
navigate();
