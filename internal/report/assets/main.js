
// The toolbar, and the start of the page.

const views = new Map([["findings", findingsView], ["questions", questionsView], ["runs", runsView]]);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function toolbar(dark) {
  const options = runs.map((run) => run.name);
  return [
    el("nav", { "aria-label": "Views" }, [...views.keys()].map((view) =>
      link({ view }, { id: `to-${view}`, "aria-current": view === state.view && "page" }, capital(view)))),
    runs.length > 1 && el("div", { class: "pickers" }, dropdown(badge("a"), "a", options), dropdown(badge("b"), "b", [["", "none"], ...options])),
    el("button", { type: "button", id: "theme", onclick: () => update({ theme: dark ? "light" : "dark" }) }, dark ? "Light" : "Dark"),
  ];
}

// keepingFocus redraws, and gives the focus to what now stands where the focused element stood:
// the same place within the nearest element that has an id.
function keepingFocus(redraw) {
  const controls = (node) => [node, ...node.querySelectorAll("a, button, input, select, summary, [tabindex]")];
  const focused = document.activeElement, anchor = focused?.closest("[id]"), place = anchor && controls(anchor).indexOf(focused);
  redraw();
  if (!anchor || focused.isConnected) return;
  const again = document.getElementById(anchor.id);
  if (again) (controls(again)[place] ?? controls(again)[1])?.focus({ preventScroll: true });
  if (document.activeElement === document.body) document.getElementById("view").focus({ preventScroll: true });
}

function render() {
  const { scrollY } = window, unfolded = [...document.querySelectorAll(".card-foot > [open]")].map((node) => node.closest("[id]").id);
  const dark = state.theme ? state.theme === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  colours.clear();
  keepingFocus(() => {
    fill(document.getElementById("toolbar"), toolbar(dark));
    fill(document.getElementById("view"), lost.length > 0 && el("p", { id: "lost", class: "notices", role: "alert" }, lost.join(" ")), views.get(state.view)());
  });
  for (const id of unfolded) document.querySelector(`#${id} .card-foot > details`)?.setAttribute("open", "");
  drawCharts();
  window.scrollTo(0, scrollY);
}

// After Back or a reload the history has a state, and the browser restores the scrolling.
function navigate() {
  const fresh = history.state === null;
  readState();
  remember({});
  render();
  const opened = document.querySelector(".question[open]");
  if (opened) opened.scrollIntoView();
  else if (fresh) window.scrollTo(0, 0);
}

document.getElementById("subtitle").textContent = [
  plural(runs.length, "run"), plural(questions.length, "question"), plural(distinct(questions.map((q) => q.sample)).length, "conversation"),
  runs.some((run) => run.origin?.sample) && "The built-in sample is a demonstration, not a benchmark.",
].filter(Boolean).join(" · ");

window.addEventListener("popstate", navigate);
window.addEventListener("resize", drawCharts);
prefersDark.addEventListener("change", render);
document.addEventListener("keydown", moveWithKeys);
navigate();
