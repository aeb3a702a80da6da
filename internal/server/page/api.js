// The server's routes, and its token.

import { dialog, el, field, problem } from "./dom.js";
import { owner } from "./state.js";

// The token lasts as long as the tab, and never enters the address.
const authorization = () => (sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {});
const unreachable = () => new Error("The server does not answer. Is iris serve still running?");

let unlocking;

function askForToken() {
  return (unlocking ??= new Promise((resolve) => {
    const input = el("input", { id: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
    const box = dialog("This memory is locked", el("form", { method: "dialog" },
      el("input", { autocomplete: "username", value: "iris", hidden: true }), // for password managers
      sessionStorage.token && problem(new Error("That is not the server's token.")),
      field("The token that the server was started with", input), el("div", { class: "actions" }, el("button", { class: "primary" }, "Unlock"))));
    box.addEventListener("close", () => {
      sessionStorage.token = input.validity.valid ? input.value.trim() : "";
      unlocking = null;
      resolve();
    });
  }));
}

// request is no fetch, which cannot tell how much of a body has been sent.
async function request(method, route, { query = {}, body, onSent }) {
  const xhr = new XMLHttpRequest();
  xhr.open(method, `api/${route}?${new URLSearchParams(query)}`);
  xhr.responseType = "json";
  for (const [name, value] of Object.entries(authorization())) xhr.setRequestHeader(name, value);
  if (onSent) xhr.upload.onprogress = (event) => onSent(event.loaded / event.total);
  await new Promise((resolve, reject) => Object.assign(xhr, { onload: resolve, onerror: () => reject(unreachable()) }).send(body));
  if (xhr.status === 401) return askForToken().then(() => request(method, route, { query, body, onSent }));
  if (xhr.status === 200) return xhr.response;
  const detail = xhr.response?.detail ?? `The server answered ${xhr.status}.`;
  const message = Array.isArray(detail) ? detail.map(({ loc, msg }) => `${loc.at(-1)}: ${msg}`).join("; ") : detail;
  throw Object.assign(new Error(message), { status: xhr.status });
}

export const call = (operation, input) => request("POST", operation, { query: owner(), body: JSON.stringify(input) });
export const listMemories = () => request("GET", "memories", {});
export const upload = (body, query, onSent) => request("POST", "import", { query, body, onSent });
export const progressOf = (query) => request("GET", "import", { query });
