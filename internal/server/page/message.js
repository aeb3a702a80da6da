// One message unfolded: its facts and earlier texts, correcting it, and forgetting.

import { call } from "./api.js";
import { button, dialog, el, fill, notify, plural, problem, shortDay } from "./dom.js";
import { changed, filters, link, namedFilters, noFilters, noPlace, state } from "./state.js";

// submitting makes a form's handler, which runs once at a time and shows its failure in the form.
export function submitting(work) {
  return async (event) => {
    event.preventDefault();
    const form = event.currentTarget;
    if (form.hasAttribute("aria-busy")) return;
    form.querySelector(".problem")?.remove();
    form.setAttribute("aria-busy", "true");
    try {
      await work();
    } catch (error) {
      form.append(problem(error));
    }
    form.removeAttribute("aria-busy");
  };
}

function confirmForgetting(title, what, input, after) {
  const forget = submitting(async () => {
    const { forgotten, echoes = [] } = await call("forget", input);
    box.close();
    notify(`Forgot ${plural(forgotten, "message")}.`, echoes.length > 0 && [
      ` ${plural(echoes.length, "other")} may repeat what was said: `,
      echoes.slice(0, 10).map((id, i) => [link({ ...noPlace, turn: id, open: id }, {}, `see ${i + 1}`), " "])]);
    changed(after);
  });
  const box = dialog(title, el("form", { onsubmit: forget }, what,
    el("p", { class: "quiet" }, "The text, its earlier versions and all that was drawn from it are erased from the file. This cannot be undone."),
    el("div", { class: "actions" }, button("Keep", () => box.close(), { autofocus: true }), el("button", { class: "primary danger" }, "Forget"))));
}

export async function forgetFiltered() {
  try {
    const { matching } = await call("forget", filters());
    confirmForgetting(`Forget ${plural(matching, "message")}?`, el("blockquote", { dir: "auto" }, namedFilters().map(([name]) => name).join(", ")),
      { ...filters(), confirm: matching }, { ...noFilters, ...noPlace });
  } catch (error) {
    notify(error.message);
  }
}

function forgetOne(turn, row) {
  // If the chat was opened at this message, it stays open at the next one.
  const rows = [...row.parentNode.querySelectorAll(".message")], neighbour = rows[rows.indexOf(row) + 1] ?? rows.at(-2);
  confirmForgetting("Forget this message?", el("blockquote", { dir: "auto" }, turn.text), { id: turn.id },
    { open: "", ...(state.turn === turn.id && { turn: neighbour?.turn.id ?? "" }) });
}

function editor(turn, cancel) {
  const text = el("textarea", { "aria-label": "The corrected text", dir: "auto", rows: Math.min(12, 2 + Math.ceil(turn.text.length / 70)), required: true }, turn.text);
  const save = submitting(async () => {
    if (text.value === turn.text) return cancel();
    await call("update", { id: turn.id, text: text.value });
    notify("Corrected. The earlier text stays in the message's history.");
    changed();
  });
  const onkeydown = (event) => {
    if (event.key === "Escape") cancel();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) text.form.requestSubmit();
  };
  return el("form", { onsubmit: save, onkeydown }, text, el("div", { class: "actions" }, button("Cancel", cancel), el("button", { class: "primary" }, "Save")));
}

export function details(turn) {
  const about = el("div"), controls = el("div"), panel = el("div", { class: "details" }, controls, about);
  const showActions = () => fill(controls, el("div", { class: "actions" },
    button("Correct", correct, { class: "correct" }), button("Forget", () => forgetOne(turn, panel.parentNode), { class: "danger" }),
    !state.turn && link({ ...noPlace, turn: turn.id }, { class: "button" }, "Show in its chat"), el("code", {}, turn.id)));
  const correct = () => {
    fill(controls, editor(turn, showActions));
    const text = controls.querySelector("textarea");
    text.focus();
    text.setSelectionRange(text.value.length, text.value.length);
  };
  showActions();
  call("read", { id: turn.id, limit: 1 }).then(({ facts, history }) => fill(about,
    facts.length > 0 && [el("h4", {}, "Facts drawn from it"), el("ul", {}, facts.map((fact) =>
      el("li", { dir: "auto" }, fact.subject, " ", el("i", {}, fact.predicate), " ", fact.object, fact.time && el("span", { class: "quiet" }, ` · ${fact.time}`))))],
    history.length > 0 && [el("h4", {}, "Earlier texts"), el("ul", {}, history.map(({ text, replaced }) =>
      el("li", { dir: "auto" }, el("del", {}, text), el("span", { class: "quiet" }, ` until ${shortDay(replaced)}`))))],
  ), (error) => fill(about, problem(error)));
  return panel;
}
