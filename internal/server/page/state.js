// What is on screen lives in the address, so that a link, Back and reload come to the same place.

import { el, monthName, shortDay } from "./dom.js";

const blank = (...keys) => Object.fromEntries(keys.map((key) => [key, ""]));

export const noOwner = blank("user_id", "agent_id", "run_id");
export const noFilters = blank("source", "speaker", "since", "until");
// turn is the message to show in its chat, open the one whose details are unfolded, and pane what a phone shows.
export const noPlace = blank("turn", "open", "pane");
export const start = { ...noFilters, ...noPlace, ...blank("q", "asker") };

export const state = {};

const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));
const part = (keys) => given(Object.fromEntries(Object.keys(keys).map((key) => [key, state[key]])));
const address = (changes) => "#" + new URLSearchParams(given({ ...state, ...changes }));

export const owner = () => part(noOwner);
export const filters = () => part(noFilters);

let draw;

// follow calls a function now and after every change, with the keys that go set, or with none.
export function follow(onChange) {
  const read = () => {
    const query = new URLSearchParams(location.hash.slice(1));
    for (const key of Object.keys({ ...noOwner, ...start })) state[key] = query.get(key) ?? "";
    draw(null);
  };
  draw = onChange;
  window.addEventListener("popstate", read);
  read();
}

export function go(changes, { replace = false } = {}) {
  history[replace || address(changes) === address() ? "replaceState" : "pushState"](history.state, "", address(changes));
  Object.assign(state, changes);
  draw(changes);
}

export function link(changes, attributes, ...children) {
  const refresh = (event) => event.currentTarget.setAttribute("href", address(changes));
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return el("a", { href: address(changes), onclick, onfocus: refresh, onpointerenter: refresh, ...attributes }, children);
}

// edition counts the changes to the memory, so that each pane knows when what it shows is old.
export let edition = 0;

// changed redraws after a change to the memory. The conversation keeps its place, unless it is to show what is new.
export function changed(changes = {}, { toEnd = false } = {}) {
  edition++;
  history.replaceState(toEnd ? null : history.state, "", address(changes));
  Object.assign(state, changes);
  draw(null);
}

export const lastDay = (year, month) => new Date(Date.UTC(year, month, 0)).toISOString().slice(0, 10);

function period() {
  const { since, until } = state, [year, month] = since.split("-").map(Number);
  if (!since || !until) return since ? `since ${shortDay(since)}` : until && `until ${shortDay(until)}`;
  if (since === `${year}-01-01` && until === `${year}-12-31`) return String(year);
  if (/^\d{4}-\d\d-01$/.test(since) && until === lastDay(year, month)) return monthName(since);
  return since === until ? shortDay(since) : `${shortDay(since)} to ${shortDay(until)}`;
}

// namedFilters lists the filters that are set, each with the change that lifts it.
export const namedFilters = () =>
  [[state.source, blank("source")], [state.speaker && `said by ${state.speaker}`, blank("speaker")], [period(), blank("since", "until")]].filter(([name]) => name);

export const filterChips = () => namedFilters().map(([name, lifted]) =>
  link({ ...lifted, turn: "", open: "" }, { class: "chip filter", "aria-label": `Remove the filter ${name}` }, el("bdi", {}, name), " ×"));
