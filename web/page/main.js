// What the visitor does. Each action changes the address, and the screen follows that.

import { amend, push, read, timeOf } from "./address.js";
import { Problem } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { button } from "./parts.js";
import { refusalOf, send } from "./photo.js";
import { draw, follow, map, refresh, showEverything } from "./screen.js";
import { find } from "./search.js";
import { followVersions, showingProgress } from "./status.js";
import { onTime, showTime } from "./time.js";

const [search, chooser] = ["search", "photo"].map(byId);
let upload = null;

function notify(words, action) {
  patch(byId("notice"), words && [html("p", {}, words), button("dismiss", action)]);
  if (words) byId("side").scrollTop = 0;
}

function dismiss() {
  upload?.abort();
  notify(null);
}

function showAddress(options) {
  const view = read();
  if (search.value.trim() !== (view.q ?? "")) search.value = view.q ?? "";
  dismiss();
  follow(options);
}

function open(subject, options) {
  push({ ...timeOf(read()), at: map.at, ...subject });
  showAddress(options);
}

function pick(spot) {
  const { photo, looks, taken } = read();
  open({ photo, looks, taken, spot }, { takesFocus: false });
}

// Labels cover just the spots where a photo is likely to be from.
function placeAt(label, click) {
  if (!click.defaultPrevented) pick(label.dataset.spot); // it is, after a drag
  click.preventDefault();
}

async function takePhoto(file) {
  if (!file) return;
  dismiss();
  const { signal } = (upload = new AbortController());
  notify("Looking at your photo…", "Cancel");
  try {
    const photo = await showingProgress(send(file, signal));
    if (!signal.aborted) open({ ...photo, ...(photo.spot && { at: null }) });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (!signal.aborted) notify(refusalOf(error), "OK");
  }
}

function unfold(name) {
  const all = new Set(read().all?.split(","));
  if (!all.delete(name)) all.add(name);
  amend({ all: [...all].join() });
  draw();
}

const BUTTONS = {
  close: () => open({}),
  everything: showEverything,
  place: () => pick(map.middle),
  dismiss() {
    dismiss();
    chooser.focus();
  },
  evidence() {
    amend({ evidence: !read().evidence && 1 });
    follow({ isNew: false });
  },
};

// After the first click of two, something else lies under the pointer.
document.addEventListener("click", (event) => {
  const control = event.target.closest("#panel :is(a, button), #notice button, .label");
  if (control && event.detail > 1) event.preventDefault();
  else if (control?.dataset.spot && read().looks) placeAt(control, event);
  else if (control?.dataset.list) unfold(control.dataset.list);
  else BUTTONS[control?.id]?.();
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && byId("close") && !target.closest("dialog, form")) open({});
});
byId("home").addEventListener("click", (event) => {
  event.preventDefault();
  open({});
  showEverything();
});

// One search is one step of the history, however many letters it takes.
search.addEventListener("input", () => {
  const q = search.value.trim();
  if (!read().q) return q && open({ q }, { takesFocus: false });
  amend({ q });
  follow({ takesFocus: false });
});
byId("find").addEventListener("submit", async (event) => {
  event.preventDefault();
  const q = search.value.trim();
  const { concepts = [] } = q && (await showingProgress(find(q, map)).catch(() => ({})));
  if (concepts.length && read().q === q) open({ concept: concepts[0].tag, at: null });
});

// A date changes with each digit typed, so only the choice of a month or a range is a step.
onTime((time, isStep) => {
  if (isStep) push({ ...read(), ...time });
  else amend(time);
  follow({ isNew: false });
});

chooser.addEventListener("change", () => {
  takePhoto(chooser.files[0]);
  chooser.value = "";
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") takePhoto(event.dataTransfer.files[0]);
  });
}

function arrive() {
  showTime(read());
  showAddress();
}

addEventListener("popstate", arrive);
map.onPick(pick);
arrive();
followVersions(refresh);
