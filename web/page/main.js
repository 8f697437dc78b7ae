// What the page is showing, and keeping that current.

import { NeedsToken, call, changes, setToken } from "./api.js";
import { count, html } from "./dom.js";
import { GraphMap } from "./map.js";
import * as panels from "./panels.js";

const [panel, search, status, signIn, chooser] = ["panel", "search", "status", "sign-in", "photo"]
  .map((id) => document.getElementById(id));
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

const map = new GraphMap((position) => recognize(position));
let news = [];
let photo = null;
let view = null; // returns the panel's content, and is called again for each new version
let turn = 0;

async function render() {
  const mine = ++turn;
  const shown = await view().catch((error) => ({ content: panels.problem(error) }));
  if (mine !== turn) return;
  panel.replaceChildren(html("div", {}, shown.content.flat()));
  map.showConcept(shown.concept, view.isUnseen);
  map.showPin(shown.position);
  view.isUnseen = false;
}

function open(next) {
  view = Object.assign(next, { isUnseen: true });
  render();
}

function openFromAddress() {
  const tag = new URLSearchParams(`tag=${location.hash.slice(1)}`).get("tag"); // never throws
  const text = search.value.trim();
  photo = null;
  if (tag) {
    open(async () => {
      const concept = await call(`concepts/${encodeURIComponent(tag)}`);
      return { concept, content: panels.concept(concept) };
    });
  } else if (text) {
    open(async () => ({ content: panels.results(text, await call("search", { q: text, limit: 50, ...map.focus })) }));
  } else {
    open(async () => ({ content: panels.home(await call("concepts", { limit: 20, listed: true }), news) }));
  }
}

const clearAddress = () => location.hash && history.pushState(null, "", location.pathname);

// A photo is sent once. After that its categories and signature are enough, for any position and version.
function recognize(position) {
  const shown = photo;
  clearAddress();
  open(async () => {
    const first = shown && (await shown.answer);
    const { lat, lng: lon } = position ?? { lat: first.lat, lng: first.lon };
    const query = [
      ...(lat === null ? [] : [["lat", lat], ["lon", lon]]),
      ...(first?.categories ?? []).map((category) => ["category", category]),
      ...(first ? [["signature", first.signature]] : []),
      ...(first?.month ? [["month", first.month]] : []),
    ];
    const found = await call("recognize", query);
    return { content: panels.recognition(found, shown), position: lat === null ? null : [lat, lon] };
  });
}

function takePhoto(file) {
  if (!file) return;
  const preview = html("img", { class: "preview", alt: "", src: URL.createObjectURL(file) });
  preview.onerror = () => (preview.hidden = true); // few browsers show HEIC
  photo = { name: file.name, preview, answer: call("recognize", {}, { method: "POST", body: file }) };
  panel.replaceChildren(html("p", { class: "faint" }, "Looking at the photo…"));
  recognize(null);
}

let background = null;
let isStale = false;

async function refresh() {
  const [now, marks] = await Promise.all([call("status"), call("map")]);
  background ??= map.drawBackground(now);
  const sizes = [count(now.photos, "photo"), count(now.concepts, "concept"), count(now.edges, "edge")];
  status.textContent = `${sizes.join(" · ")} · version ${now.version}`;
  map.show(marks);
  await render();
}

// Versions may come several times a second. The page takes the latest, at most once a second.
async function keepFresh() {
  for (;; await pause(100)) {
    if (!isStale) continue;
    isStale = false;
    await refresh().catch((error) => (status.textContent = error.message));
    await pause(900);
  }
}

async function listen() {
  for (;; await pause(2000)) {
    try {
      status.textContent = "Waiting for the first version…";
      for await (const event of changes()) {
        news = [...event.changes.filter(({ change }) => change !== "changed"), ...news].slice(0, 5);
        isStale = true;
      }
    } catch (error) {
      if (error instanceof NeedsToken) return askForToken();
    }
    status.textContent = "The server cannot be reached. Trying again…";
  }
}

function askForToken() {
  status.textContent = "";
  signIn.hidden = false;
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(signIn.token.value.trim());
  signIn.hidden = true;
  listen();
});
search.addEventListener("input", () => {
  clearAddress();
  openFromAddress();
});
search.addEventListener("keydown", ({ key }) => key === "Enter" && panel.querySelector("table a")?.click());
document.querySelector("h1 a").addEventListener("click", (event) => {
  event.preventDefault();
  search.value = "";
  search.dispatchEvent(new Event("input"));
});
chooser.addEventListener("change", () => {
  takePhoto(chooser.files[0]);
  chooser.value = "";
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") takePhoto(event.dataTransfer.files[0]);
  });
}
addEventListener("hashchange", openFromAddress);

openFromAddress();
listen();
keepFresh();
