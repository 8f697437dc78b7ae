// Keeping the panel and the map as the address says, for the latest version.

import { amend, read } from "./address.js";
import { get, latest } from "./api.js";
import { openBurst } from "./burst.js";
import { openConcept } from "./concept.js";
import { byId, html, patch } from "./dom.js";
import { herePanel, loadWindow, marksOf } from "./here.js";
import { GraphMap } from "./map.js";
import { back, title } from "./parts.js";
import { openSearch } from "./search.js";
import { openSpot } from "./spot.js";
import { refreshSoon, showingProgress, status } from "./status.js";

export const map = new GraphMap();

// A subject is what is open: a concept, a search, a burst, a spot or a photo.
let subject = null;
let inWindow = null;
let base = null;
let isStarted = false;
let arrival = null; // what is to be done once the subject has loaded

const OPENERS = { concept: openConcept, burst: openBurst, looks: openSpot, spot: openSpot, q: openSearch };
const isFinal = (error) => ["not_found", "bad_request"].includes(error.code);

export function draw() {
  if (!isStarted) return;
  const own = (subject?.marks?.() ?? []).map((mark, at) => ({ ...mark, isOpen: at + 1 }));
  const hidden = new Set([own[0]?.tag, ...(subject?.hides ?? [])].filter(Boolean));
  map.showShapes(subject ?? {});
  map.showMarks([...own, ...marksOf(inWindow, base).filter(({ tag }) => !hidden.has(tag))], subject ?? {});
  const content = subject ? subject.panel(inWindow) : inWindow && herePanel(inWindow, base);
  if (content) patch(byId("panel"), content);
  document.title = subject?.name ? `${subject.name} · placegraph` : "placegraph";
}

const showSubject = latest(
  async (view) => {
    const field = Object.keys(OPENERS).find((name) => view[name]);
    return field ? OPENERS[field](view, map) : null;
  },
  ({ value, error }) => {
    if (error && !isFinal(error)) refreshSoon();
    if (error && !isFinal(error) && !arrival) return; // what is shown is only old
    subject = error ? failure(error) : value;
    const [done] = [arrival, (arrival = null)];
    byId("panel").removeAttribute("aria-busy");
    if (done?.isMoving && subject) map.goTo(subject);
    draw();
    subject?.later?.then(draw);
    if (done?.isNew) byId("side").scrollTop = 0;
    if (done?.takesFocus) byId("title").focus({ preventScroll: true });
  },
);

const failure = (error) => ({
  panel: () => [back(), title(isFinal(error) ? "Not found" : "Not available"), html("p", {}, error.message)],
});

const showWindow = latest(
  () => loadWindow(read(), map),
  ({ value, error }) => {
    if (error) return void refreshSoon();
    inWindow = value;
    map.showCrowds(value.crowds);
    draw();
  },
);

const showBase = latest(
  () => get("base/towns", map.window),
  ({ value }) => {
    base = value;
    draw();
  },
);

// The address has changed. Without an `at`, the map goes to the subject.
export async function follow({ isNew = true, takesFocus = isNew } = {}) {
  if (!isStarted) return;
  const view = read();
  arrival = { isMoving: !view.at, isNew, takesFocus };
  byId("panel").setAttribute("aria-busy", "true");
  if (view.at && `${view.at}` !== `${map.at}`) map.lookAt(view.at);
  await showingProgress(Promise.all([showSubject(view), showWindow()]));
  if (!arrival) amend({ at: map.at });
}

export async function showEverything() {
  const { bounds } = await get("api/view/extent").catch(() => ({}));
  if (bounds) map.fit([bounds.slice(0, 2), bounds.slice(2)], { isSnug: true });
}

export const refresh = () => (isStarted ? Promise.all([showSubject(read()), showWindow()]) : start());

// The map is put in place before anything is asked about it, so that nothing is fetched twice.
async function start() {
  const fonts = ["400", "600", "italic 400"].map((face) => document.fonts.load(`${face} 1em "Open Sans"`));
  const { at } = read();
  if (at) map.lookAt(at);
  else await showEverything();
  isStarted = true;
  map.onMove(() => {
    if (!arrival?.isMoving) amend({ at: map.at });
    draw();
    showingProgress(showWindow());
    showBase();
  });
  Promise.allSettled(fonts).then(draw); // labels are measured in them
  await follow({ isNew: false });
  map.addBase(status); // last, so that the labels wait for no tile
  showBase();
}
