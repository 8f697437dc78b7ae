// Asking for the token. Only one that the server accepts is kept.

import { get, keepToken } from "./api.js";
import { byId } from "./dom.js";

const [dialog, field, refusal] = ["sign-in", "token", "refusal"].map(byId);

// Mail and chat programs put quotes and invisible marks around what is pasted.
const unwrapped = (text) => text.replace(/^[\s\p{Cf}\p{Quotation_Mark}`]+|[\s\p{Cf}\p{Quotation_Mark}`]+$/gu, "");

async function isAccepted(token) {
  const problem = await get("api/status", {}, { token }).then(() => null, (error) => error);
  if (problem && !["no_graph", "unavailable"].includes(problem.code)) {
    refusal.textContent = problem.message;
    return false;
  }
  keepToken(token);
  return true;
}

// Ends when the dialog closes, for whatever reason.
export function signIn() {
  dialog.showModal();
  return new Promise((done) => dialog.addEventListener("close", done, { once: true }));
}

dialog.addEventListener("cancel", (event) => event.preventDefault());
dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  refusal.textContent = "";
  for (const token of new Set([unwrapped(field.value), field.value.trim()])) {
    if (await isAccepted(token)) {
      field.value = refusal.textContent = "";
      return dialog.close();
    }
  }
  field.select();
});
