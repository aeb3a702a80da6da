// The chats, people and months by which the conversation and the questions are narrowed.

import { call } from "./api.js";
import { avatar, button, byID, el, field, fill, monthName, plural, problem, shortDay, whole } from "./dom.js";
import { edition, filters, go, lastDay, link, noFilters, noOwner, noPlace, owner, start, state } from "./state.js";

const fewNames = 6, moreNames = 100;

// found keeps what was typed to find a name, through a redraw.
const found = { source: "", speaker: "" };

function names(title, key, counts, icon) {
  const list = el("div");
  let most = fewNames;
  const draw = () => {
    const matches = counts.filter(({ name = "" }) => name.toLowerCase().includes(found[key].toLowerCase()));
    const shown = matches.filter(({ name }, i) => i < most || matches.length <= most + 2 || name === state[key]);
    fill(list, shown.map(({ name = "", turns }) =>
      link({ ...noPlace, [key]: name === state[key] ? "" : name }, { class: "row", title: name, "data-name": key + name, "aria-current": name === state[key] && "true" },
        icon?.(name), el("bdi", {}, name), el("small", {}, whole(turns)))),
    matches.length === 0 && el("p", { class: "quiet" }, "None"),
    matches.length > shown.length && button(`${whole(matches.length - shown.length)} more`, showMore, { class: "plain", "data-name": key }));
  };
  const showMore = () => {
    most += moreNames;
    draw();
  };
  const find = (event) => {
    found[key] = event.target.value;
    draw();
  };
  draw();
  return el("section", { id: key + "s" }, el("h2", {}, title),
    (counts.length > fewNames + 2 || found[key]) && el("input", { type: "search", value: found[key], placeholder: "Find", "aria-label": `Find among the ${title.toLowerCase()}`, oninput: find }), list);
}

// calendar has a row for each year, with each month as dark as it is busy. The keyboard has the two fields below it.
function calendar(months) {
  const turnsIn = new Map(months.map(({ name, turns }) => [name, turns])), busiest = Math.max(...turnsIn.values());
  const to = (since, until) => ({ ...noPlace, ...(state.since === since && state.until === until ? { since: "", until: "" } : { since, until }) });
  const cell = (year, month) => {
    const name = `${year}-${String(month).padStart(2, "0")}`, turns = turnsIn.get(name);
    if (!turns) return el("span");
    const label = `${monthName(name)}: ${plural(turns, "message")}`;
    const chosen = (state.since || state.until) && name >= state.since.slice(0, 7) && name <= (state.until || "9999").slice(0, 7);
    return link(to(name + "-01", lastDay(year, month)), { title: label, "aria-label": label, tabindex: -1, "aria-current": Boolean(chosen) && "true", "--busy": turns / busiest });
  };
  const years = [...new Set(months.map(({ name }) => name.slice(0, 4)))].reverse();
  return years.length > 0 && el("div", { class: "calendar" },
    el("i"), [..."JFMAMJJASOND"].map((initial) => el("i", { "aria-hidden": "true" }, initial)),
    years.map((year) => [link(to(`${year}-01-01`, `${year}-12-31`), { class: "year" }, year), Array.from({ length: 12 }, (_, i) => cell(year, i + 1))]));
}

// The fields outlive a redraw, which would otherwise interrupt the typing of a date.
const days = Object.entries({ since: "From", until: "To" }).map(([key, label]) => {
  const input = el("input", { id: key, type: "date", min: "1000-01-01", max: "9999-12-31" });
  input.addEventListener("change", () => input.validity.valid && go({ turn: "", open: "", [key]: input.value }));
  return { key, input, node: field(label, input) };
});
const [lists, footer] = [el("div"), el("footer")];

let shown;

export async function showBrowse(stats, { others, limit }) {
  const wanted = JSON.stringify([owner(), filters(), edition]), { source, speaker } = state;
  if (wanted === shown) return;
  shown = wanted;
  if (!lists.isConnected) fill(byID("browse"), lists, el("div", { class: "days" }, days.map((day) => day.node)), footer);
  for (const { key, input } of days) if (input.value !== state[key]) input.value = state[key];
  fill(footer, stats.first && el("p", {}, `${shortDay(stats.first)} to ${shortDay(stats.last)}`), others && link({ ...start, ...noOwner }, {}, "Other memories"));
  try {
    // The people are those of the chosen chat, and the months those of the chat and the person.
    const [ofChat, ofBoth] = await Promise.all([source ? call("stats", { source, limit }) : stats, speaker && call("stats", { source, speaker })]);
    if (wanted !== shown) return;
    fill(lists,
      link({ ...noFilters, ...noPlace }, { class: "row", "data-name": "all", "aria-current": Object.keys(filters()).length === 0 && "true" }, el("bdi", {}, "Everything"), el("small", {}, whole(stats.turns))),
      names("Chats", "source", stats.sources), names("People", "speaker", ofChat.people, avatar),
      el("section", {}, el("h2", {}, "Dates"), calendar((ofBoth || ofChat).months)));
  } catch (error) {
    shown = null;
    fill(lists, problem(error));
  }
}
