// What every pane builds with.

export const byID = (id) => document.getElementById(id);

// Children that are not nodes become text nodes: no string is ever parsed as HTML.
const nodes = (children) => children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...nodes(children));
  return node;
}

// fill replaces a node's children. If one had the focus, it passes to its namesake, or else to the node.
export function fill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  node.replaceChildren(...nodes(children));
  if (!focused || focused.isConnected) return;
  const nameOf = (control) => control.dataset.name ?? control.getAttribute("aria-label") ?? control.textContent;
  const namesake = [...node.querySelectorAll(focused.localName)].find((other) => nameOf(other) === nameOf(focused));
  (namesake ?? node.closest("[tabindex]"))?.focus({ preventScroll: true });
}

export const button = (label, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, label);
export const chip = (text, kind = "") => el("span", { class: `chip ${kind}` }, text);
export const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);
export const problem = (error) => el("p", { class: "problem", role: "alert" }, error.message);

// dialog shows a modal box, which is gone once it is closed.
export function dialog(title, ...content) {
  const box = el("dialog", { "aria-label": title, onclose: () => box.remove() }, el("h2", {}, title), content);
  document.body.append(box);
  box.showModal();
  return box;
}

let noticeTimer;

// notify says what happened. A notice with more than words stays until it is dismissed.
export function notify(text, ...more) {
  const clear = () => fill(byID("notice"));
  clearTimeout(noticeTimer);
  fill(byID("notice"), el("div", {}, text, more), button("×", clear, { class: "plain", "aria-label": "Dismiss" }));
  if (nodes(more).length === 0) noticeTimer = setTimeout(clear, 6000);
}

export const whole = (n) => n.toLocaleString("en");
export const plural = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

// Times are shown as they were written, in the speaker's zone, which is also how the filters count days.
const formatter = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (time) => {
    const day = new Date(time?.slice(0, 10) || NaN);
    return isNaN(day) ? "Undated" : format.format(day);
  };
};
export const shortDay = formatter({ day: "numeric", month: "short", year: "numeric" });
export const longDay = formatter({ weekday: "long", day: "numeric", month: "long", year: "numeric" });
export const monthName = formatter({ month: "long", year: "numeric" });
export const clock = (time) => time?.slice(11, 16) ?? "";

export function avatar(name) {
  const letters = [...name], hue = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0) * 47) % 360, 0);
  return el("span", { class: "avatar", "aria-hidden": "true", "--hue": hue }, (letters.find((letter) => /[\p{L}\p{N}]/u.test(letter)) ?? "?").toUpperCase());
}

// marked lights up the parts of an answer that a text has word for word.
export function marked(text, answer) {
  const parts = (answer ?? "").slice(0, 500).split(", ").map((part) => part.trim().replace(/\.$/, "")).filter(Boolean);
  if (parts.length === 0) return text;
  const choices = parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
  return text.split(new RegExp(`(?<![\\p{L}\\p{N}])(${choices})(?![\\p{L}\\p{N}])`, "iu")).map((piece, i) => (i % 2 ? el("mark", {}, piece) : piece));
}
