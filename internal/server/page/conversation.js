// The messages: a window that slides over a list of any length.

import { call } from "./api.js";
import { avatar, button, byID, clock, el, fill, longDay, marked, notify, plural, problem } from "./dom.js";
import { details, forgetFiltered } from "./message.js";
import { edition, filterChips, filters, go, link, namedFilters, noPlace, owner, state } from "./state.js";

const pageSize = 80, mostShown = 4 * pageSize, lookAhead = 1200;
const list = byID("messages");

// view holds the turns from offset on, of the total that pass its filter. reply is the answer whose evidence is lit.
let view = null, reply = null, wantedView;

const rows = () => [...list.querySelectorAll(".message")];
const rowOf = (id) => rows().find((row) => row.turn.id === id);
const topOf = (row) => row.getBoundingClientRect().top - list.getBoundingClientRect().top;
const firstInSight = () => rows().find((row) => topOf(row) + row.offsetHeight > 0);

function light(row) {
  const { id, text } = row.turn, number = (reply?.cited?.indexOf(id) ?? -1) + 1;
  row.classList.toggle("cited", number > 0);
  row.classList.toggle("target", id === state.turn);
  fill(row.querySelector(".text"), number > 0 ? [marked(text, reply.answer), el("span", { class: "number", role: "img", "aria-label": `evidence ${number}` }, number)] : text);
}

export function lightUp(answer) {
  reply = answer;
  rows().forEach(light);
}

function unfold(row) {
  const opens = row.turn.id === state.open, panel = row.querySelector(".details");
  row.classList.toggle("open", opens);
  if (opens && !panel) row.append(details(row.turn));
  if (!opens && panel?.contains(document.activeElement)) row.focus({ preventScroll: true });
  if (!opens) panel?.remove();
}

const toggle = (row) => go({ open: state.open === row.turn.id ? "" : row.turn.id }, { replace: true });

function messageRow(turn) {
  const row = el("article", { class: "message", tabindex: -1, "data-id": turn.id },
    avatar(turn.speaker), el("div", { class: "byline" }, el("b", { dir: "auto" }, turn.speaker), el("time", {}, clock(turn.time)), turn.updated && el("span", {}, "corrected")),
    el("div", { class: "text", dir: "auto" }));
  row.turn = turn;
  row.addEventListener("click", (event) => event.composedPath().every((node) => node.className !== "details") && getSelection().isCollapsed && toggle(row));
  light(row);
  unfold(row);
  return row;
}

// divide heads each day and each change of chat, and joins what one speaker says in a row.
function divide() {
  list.querySelectorAll(".divider").forEach((node) => node.remove());
  rows().forEach((row, i, all) => {
    const { turn } = row, before = all[i - 1]?.turn;
    const begins = !before || before.time?.slice(0, 10) !== turn.time?.slice(0, 10) || before.source !== turn.source;
    if (begins) row.before(el("h3", { class: "divider" }, el("span", {}, longDay(turn.time), !view.filter.source && [" · ", el("bdi", {}, turn.source)])));
    row.classList.toggle("joined", !begins && before.speaker === turn.speaker && !turn.updated && !(Date.parse(turn.time) - Date.parse(before.time) > 600_000));
  });
  if (!list.querySelector('.message[tabindex="0"]')) offerToTab(firstInSight());
}

// Tab stops at one message, from which the arrows lead to the others.
function offerToTab(row) {
  if (row) rows().forEach((other) => (other.tabIndex = other === row ? 0 : -1));
}

function showHeading() {
  const narrowed = namedFilters().length > 0;
  const title = state.turn ? view?.filter.source : narrowed ? filterChips() : "Everything";
  fill(byID("heading"), el("h2", {}, state.turn ? el("bdi", {}, title) : title), view && el("span", { class: "quiet" }, plural(view.total, "message")),
    el("span", { class: "actions" },
      view?.total > pageSize && [button("Oldest", () => load(view.filter, { offset: 0 }), { class: "plain" }), button("Latest", () => load(view.filter, {}), { class: "plain" })],
      state.turn ? link(noPlace, { class: "button plain" }, narrowed ? "Back to the filters" : "All chats") :
        narrowed && view?.total > 0 && button("Forget these", forgetFiltered, { id: "forget-all", class: "plain danger" })));
}

let loading = 0;

// load starts the window afresh: around a turn, at an offset, at a place that was kept, or at the end.
async function load(filter, { around, offset, place }) {
  const ticket = ++loading;
  if (place) offset = Math.max(0, place.index - pageSize / 2);
  list.setAttribute("aria-busy", "true");
  try {
    let page = await call("list", { ...filter, around, offset, limit: pageSize });
    if (page.evidence.length === 0 && page.total > 0) page = await call("list", { ...filter, limit: pageSize });
    if (ticket !== loading) return;
    view = { filter: around ? { source: page.evidence[0].source } : filter, offset: page.offset, total: page.total };
    const focused = list.contains(document.activeElement) && document.activeElement.closest(".message")?.turn.id;
    fill(list, page.evidence.map(messageRow), page.total === 0 && el("p", { class: "nothing" }, "No message fits these filters."));
    divide();
    if (around) centre(rowOf(around));
    else if (!returnTo(place)) list.scrollTop = offset === 0 ? 0 : list.scrollHeight;
    offerToTab(rowOf(state.turn) ?? firstInSight());
    if (focused) (rowOf(focused) ?? list).focus({ preventScroll: true });
    keepPlace();
  } catch (error) {
    if (ticket !== loading) return;
    view = null;
    if (around && error.status === 404) {
      notify("That message is no longer in this memory.");
      return go({ turn: "", open: "" }, { replace: true });
    }
    // The last message of the chosen chat or person may just have been forgotten.
    if (error.status === 400 && (state.source || state.speaker)) {
      notify(error.message);
      return go({ source: "", speaker: "" }, { replace: true });
    }
    wantedView = null;
    fill(list, el("div", { class: "nothing" }, problem(error), button("Try again", () => go({}))));
  }
  list.removeAttribute("aria-busy");
  showHeading();
  slide();
}

// centre shows a message with what led to it, and of a long one the answer's words.
function centre(row) {
  const mark = row.offsetHeight > list.clientHeight / 2 && row.querySelector("mark");
  list.scrollTop += topOf(mark || row) - list.clientHeight / 3;
}

// slide reads on where the window's edge comes near, and lets go of its far end.
async function slide() {
  if (!view || view.sliding || list.hasAttribute("aria-busy") || list.clientHeight === 0) return;
  const current = view, end = view.offset + rows().length;
  const earlier = view.offset > 0 && list.scrollTop < lookAhead;
  if (!earlier && (end >= view.total || list.scrollHeight - list.scrollTop - list.clientHeight > lookAhead)) return;
  const offset = earlier ? Math.max(0, view.offset - pageSize) : end;
  current.sliding = true;
  try {
    const page = await call("list", { ...view.filter, offset, limit: earlier ? view.offset - offset : pageSize });
    if (current !== view) return;
    // Another program has added or forgotten something, so the offsets have moved.
    if (page.total !== view.total) return load(view.filter, { place: place() });
    const anchor = firstInSight(), top = topOf(anchor);
    list[earlier ? "prepend" : "append"](...page.evidence.map(messageRow));
    const dropped = earlier ? rows().slice(mostShown) : rows().slice(0, -mostShown);
    dropped.forEach((row) => row.remove());
    view.offset = earlier ? offset : view.offset + dropped.length;
    divide();
    list.scrollTop += topOf(anchor) - top;
  } catch (error) {
    notify(error.message);
  } finally {
    current.sliding = false;
  }
}

function place() {
  const row = firstInSight();
  return row && { index: view.offset + rows().indexOf(row), top: topOf(row) };
}

const viewKey = () => JSON.stringify([owner(), state.turn || filters()]);

// keepPlace notes in the history how far the list is scrolled, for Back and reload.
function keepPlace() {
  if (!view || wantedView?.key !== viewKey()) return;
  view.place = place();
  history.replaceState({ key: viewKey(), filter: view.filter, place: view.place }, "");
}

function returnTo(kept) {
  const row = kept && rows()[kept.index - view.offset];
  if (row) list.scrollTop += topOf(row) - kept.top;
  return Boolean(row);
}

let resting;

list.addEventListener("scroll", () => {
  slide();
  clearTimeout(resting);
  resting = setTimeout(() => list.hasAttribute("aria-busy") || keepPlace(), 120);
});
// The lines wrap anew when the answer opens or a phone is turned.
new ResizeObserver(() => returnTo(view?.place)).observe(list);
list.addEventListener("focusin", (event) => offerToTab(event.target.closest(".message")));

// showConversation shows the chosen turn in its own chat, or else what passes the filters.
export function showConversation(changes) {
  const key = viewKey(), same = wantedView?.key === key && wantedView.edition === edition;
  const kept = !changes && history.state?.key === key && history.state.place && history.state;
  wantedView = { key, edition };
  if (kept) load(kept.filter, { place: kept.place });
  else if (same && !changes?.turn) rows().forEach(unfold);
  else if (state.turn) load({}, { around: state.turn });
  else load(filters(), state.since ? { offset: 0 } : {});
}

export function moveWithKeys(event) {
  const row = event.target.matches(".message") ? event.target : null;
  const step = { j: 1, k: -1, ...(row && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
  if (step) (row ? rows()[rows().indexOf(row) + step] : rowOf(state.turn) ?? firstInSight())?.focus();
  else if (row && event.key === "Enter") toggle(row);
  else if (event.key === "Escape" && state.open) go({ open: "" }, { replace: true });
  else return;
  event.preventDefault();
}
