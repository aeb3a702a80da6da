// The start of the page, and which of its panes are shown.

import { acceptDrops, addDialog, dropZone, noteForm } from "./add.js";
import { showAnswer } from "./answer.js";
import { call, listMemories } from "./api.js";
import { showBrowse } from "./browse.js";
import { moveWithKeys, showConversation } from "./conversation.js";
import { avatar, button, byID, el, field, fill, problem } from "./dom.js";
import { changed, edition, follow, go, link, noOwner, noPlace, owner, start, state } from "./state.js";

const allNames = 100_000;

// served is the one file or the folder of memories, and stats is of the memory that is open.
let served, stats, statsOf, asked;

const isChosen = () => Boolean(served?.file) || Object.keys(owner()).length > 0;

function showWelcome(screen, ...content) {
  document.body.dataset.screen = screen;
  fill(byID("welcome"), el("div", {}, content));
}

function showMemories() {
  const name = el("input", { id: "new-memory", required: true, pattern: ".*\\S.*", autocomplete: "off" });
  const open = (event) => {
    event.preventDefault();
    go({ ...start, user_id: name.value.trim() });
  };
  showWelcome("memories", el("h2", {}, "Whose memory?"), el("p", {}, "This server keeps one for each user."),
    el("div", { class: "memories" }, served.results.slice(0, 200).map(({ type, name: id }) =>
      link({ ...start, [type + "_id"]: id }, {}, avatar(id), el("bdi", {}, id), type !== "user" && el("small", {}, type)))),
    el("form", { class: "inline", onsubmit: open }, field("Open or start the memory of", name), el("button", { class: "primary" }, "Open")));
}

function showTabs() {
  const current = state.pane === "browse" || (state.pane === "answer" && state.q) ? state.pane : "";
  document.body.dataset.pane = current || "conversation";
  fill(byID("tabs"), [["browse", "Browse"], ["", "Conversation"], ...(state.q ? [["answer", "Answer"]] : [])].map(([pane, name]) =>
    link({ pane }, { "aria-current": pane === current && "page" }, name)));
}

let drawing = 0;

async function draw(changes) {
  const ticket = ++drawing, wanted = JSON.stringify([owner(), edition]);
  try {
    if (!served || !isChosen()) served = await listMemories();
    if (served.file && Object.keys(owner()).length > 0) return go(noOwner, { replace: true });
    const fresh = isChosen() && statsOf !== wanted && await call("stats", { limit: allNames });
    if (ticket !== drawing) return;
    if (fresh) [stats, statsOf] = [fresh, wanted];
  } catch (error) {
    return showWelcome("failed", el("h2", {}, "The memory cannot be opened"), problem(error), button("Try again", () => changed()));
  }
  const name = served.file ?? Object.values(owner())[0] ?? "EviMem";
  byID("name").textContent = name;
  document.title = [state.q, name].filter(Boolean).join(" · ");
  if (asked !== state.q) byID("question").value = asked = state.q;
  if (!isChosen()) return showMemories();
  if (stats.turns === 0) {
    showWelcome("empty", el("h2", {}, "Nothing is remembered yet"),
      el("p", {}, "Add a conversation, then ask about it. Each answer comes with its evidence."), dropZone(), noteForm());
  } else {
    document.body.dataset.screen = state.q ? "answer" : "conversation";
    fill(byID("welcome"));
  }
  showTabs();
  showBrowse(stats, { others: !served.file, limit: allNames });
  showConversation(changes);
  showAnswer(stats, changes);
  // The focus follows a question to its answer, which puts a phone's keyboard away, and leaves a pane that is hidden.
  const focused = document.activeElement, pane = byID(document.body.dataset.pane.replace("conversation", "messages"));
  if ((changes?.q && byID("ask").contains(focused)) || getComputedStyle(focused).visibility === "hidden") pane.focus({ preventScroll: true });
}

byID("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const q = byID("question").value.trim();
  if (q) go({ ...noPlace, q, pane: "answer" });
});

byID("home").addEventListener("click", (event) => {
  event.preventDefault();
  go({ ...start, ...(["empty", "failed"].includes(document.body.dataset.screen) && noOwner) });
});

byID("add").addEventListener("click", addDialog);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog[open]")) return;
  if (event.key !== "/") return moveWithKeys(event);
  event.preventDefault();
  byID("question").focus();
  byID("question").select();
});

acceptDrops(isChosen);
follow(draw);
