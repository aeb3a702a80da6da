// Adding to the memory: exports that are dropped or chosen, and notes.

import { call, progressOf, upload } from "./api.js";
import { button, byID, dialog, el, field, fill, notify, plural, problem, whole } from "./dom.js";
import { submitting } from "./message.js";
import { changed, noFilters, noPlace, owner } from "./state.js";

// An export is {name, files}, each file a [path, File]. It has several if it is a folder.
const single = (file) => ({ name: file.name, files: [[file.name, file]] });

// A folder's pictures and recordings hold no conversation, and are most of its size.
const isMedia = (file) => /^(image|audio|video)\//.test(file.type);

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader(), files = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return files.filter(([, file]) => !isMedia(file));
    for (const inner of entries.filter(({ name }) => !name.startsWith("."))) files.push(...await filesIn(inner));
  }
}

function dropped(transfer) {
  return Promise.all([...transfer.items].filter(({ kind }) => kind === "file").map(async (item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? { name: entry.name, files: await filesIn(entry) } : single(item.getAsFile());
  }));
}

const dateOrders = [["dmy", "Day first: 3 April"], ["mdy", "Month first: 4 March"], ["ymd", "Year first"]];

// remedy offers the option that an error of iris add asks for.
function remedy(error, retry) {
  if (error.message.includes("--date-order")) {
    return [el("p", {}, "The file does not show how its dates are written. How should 03/04 be read?"),
      el("div", { class: "actions" }, dateOrders.map(([order, label]) => button(label, () => retry({ "date-order": order }))))];
  }
  const [, option, label] = [["--encoding", "encoding", "Its character set, such as windows-1251"], ["--indices", "indices", "The conversation's id"]]
    .find(([flag]) => error.message.includes(flag)) ?? [];
  if (!option) return [problem(error), error.status !== 400 && button("Try again", () => retry({}))];
  const input = el("input", { required: true }), onsubmit = submitting(() => retry({ [option]: input.value.trim() }));
  return [problem(error), el("form", { class: "inline", onsubmit }, field(label, input), el("button", {}, "Try again"))];
}

const stages = { storing: "Storing", extracting: "Drawing facts", embedding: "Indexing by meaning", linking: "Linking" };

let underWay = 0;

// send adds one export, and tells in a node how it goes.
async function send(node, { name, files }, whose, options = {}) {
  const bar = el("progress", { "aria-label": name }), stage = el("p", { class: "quiet" }, "Sending"), title = el("h3", { dir: "auto" }, name);
  const retry = (more) => send(node, { name, files }, whose, { ...options, ...more });
  const body = new FormData();
  for (const [option, value] of Object.entries(options)) body.append(option, value);
  for (const [path, file] of files) body.append("file", file, path);
  fill(node, title, bar, stage);
  const show = (words, share) => {
    stage.textContent = words;
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
  };
  const poll = setInterval(async () => {
    const progress = await progressOf(whose).catch(() => null);
    if (progress?.done < progress?.total) show(`${stages[progress.stage] ?? progress.stage}: ${whole(progress.done)} of ${whole(progress.total)}`, progress.done / progress.total);
  }, 700);
  underWay++;
  try {
    const { added, forgotten, report } = await upload(body, whose, (share) => show(share < 1 ? "Sending" : "Reading", share));
    fill(node, title, el("p", { class: "added" }, added > 0 ? `Added ${plural(added, "message")}.` : "Nothing in it is new."), el("pre", { class: "quiet" }, report.replace(`${name} `, "").replace(/^\((.*?)\)/, "$1")),
      forgotten > 0 && button(`Take back the ${plural(forgotten, "forgotten message")}`, () => retry({ restore: "true" })));
  } catch (error) {
    error.message = error.message.replace(`${name}: `, "");
    fill(node, title, remedy(error, retry));
  }
  underWay--;
  clearInterval(poll);
  // Whoever closed the box has gone on reading, and keeps their place.
  if (node.closest("dialog[open]")) return changed({ ...noFilters, ...noPlace }, { toEnd: true });
  notify("", node.parentNode);
  changed();
}

async function addExports(exports) {
  if (exports.length === 0) return;
  document.querySelector("dialog")?.close();
  const whose = owner(), nodes = exports.map(({ name }) => el("li", { tabindex: -1 }, el("h3", { dir: "auto" }, name), el("p", { class: "quiet" }, "Waiting")));
  const box = dialog("Add to the memory", el("ul", { class: "uploads", "aria-live": "polite" }, nodes),
    el("div", { class: "actions" }, button("Close", () => box.close(), { id: "done", class: "primary" })));
  // Messages can be read and asked about while they are indexed, so the box may give way to a notice.
  box.addEventListener("close", () => {
    if (underWay === 0) return;
    notify("", nodes[0].parentNode);
    changed();
  });
  for (const [i, item] of exports.entries()) await send(nodes[i], item, whose);
}

export function dropZone() {
  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: () => addExports([...picker.files].map(single)).then(() => (picker.value = "")) });
  return el("div", { class: "zone" }, picker, el("h3", {}, "Drop an export here"),
    el("p", { class: "quiet" }, "WhatsApp, ChatGPT, Claude, Slack, Telegram, Discord, Messenger, notes, CSV or JSON Lines. A file, a zip or a folder."),
    button("Choose files", () => picker.click(), { class: "primary" }));
}

export function noteForm() {
  const text = el("input", { class: "note", dir: "auto", required: true, autocomplete: "off", placeholder: "The spare key is with Ana." });
  const save = submitting(async () => {
    await call("add", { text: text.value });
    text.closest("dialog")?.close();
    notify("Noted.");
    changed({ ...noFilters, ...noPlace }, { toEnd: true });
  });
  return el("form", { class: "inline", onsubmit: save }, field("Or write a note", text), el("button", {}, "Remember"));
}

export function addDialog() {
  const box = dialog("Add to the memory", dropZone(), noteForm(), button("×", () => box.close(), { class: "plain close", "aria-label": "Close" }));
}

export function acceptDrops(isChosen) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  let leaving;
  // A file that the page did not catch would be opened in its place.
  window.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    byID("dropping").hidden = !isChosen();
    clearTimeout(leaving);
    leaving = setTimeout(() => (byID("dropping").hidden = true), 400);
  });
  window.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    byID("dropping").hidden = true;
    if (isChosen()) dropped(event.dataTransfer).then(addExports, (error) => notify(error.message));
    else notify("Open a memory first, then drop the export on it.");
  });
  // Leaving stops an import. Adding the export again finishes it.
  window.addEventListener("beforeunload", (event) => underWay > 0 && event.preventDefault());
}
