// Following the server's versions, and saying whether what is shown is live, loading or stale.

import { Problem, get } from "./api.js";
import { byId } from "./dom.js";
import { signIn } from "./sign-in.js";
import { count, moment } from "./words.js";

const POLL_MS = 1000;
const PATIENCE_MS = 8000;
const SLOW_MS = 300;
const ROADS_MS = 20_000;

export let status = null;
let trouble = null;
let slowLoads = 0;
let isOwed = false;

// Says "Loading…" if the work takes long enough to notice.
export async function showingProgress(work) {
  let isSlow = false;
  const timer = setTimeout(() => {
    isSlow = true;
    slowLoads += 1;
    tell();
  }, SLOW_MS);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    slowLoads -= isSlow;
    tell();
  }
}

const asOf = () => 1000 * (status.current_at ?? status.published_at);

function state() {
  if (trouble) return ["stale", status ? "Not live" : "No data"];
  if (slowLoads || !status) return ["loading", "Loading…"];
  return status.streamed ? ["live", "Live"] : ["still", `As of ${moment(asOf())}`];
}

// Writing the same text again would have a screen reader repeat it.
const say = (id, text) => byId(id).textContent === text || (byId(id).textContent = text);

function tell() {
  const [name, words] = state();
  byId("status").dataset.state = name;
  say("status", words);
  say("stale", trouble ? `${trouble} ${status ? `This is the map as of ${moment(asOf())}.` : ""} Trying again…` : "");
  byId("stale").hidden = !trouble;
  if (status) say("sizes", `${count(status.concepts, "concept")} from ${count(status.photos, "photo")}`);
}

async function poll() {
  try {
    status = await get("api/status", {}, { signal: AbortSignal.timeout(PATIENCE_MS) });
    trouble = status.stale ? "Updates have stopped." : null;
    return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error.code === "token") return signIn().then(poll);
    trouble = error.code === "no_graph" ? "There is nothing on the map yet." : error.message;
    return false;
  } finally {
    tell();
  }
}

// Road reports come and expire apart from the versions.
const edition = () => [status.version, status.published_at, status.roads && Math.floor(Date.now() / ROADS_MS)].join();

// Calls `refresh` for the latest version, however many came between.
// The change feed would cost a download of every changed tag.
export async function followVersions(refresh) {
  let shown = null;
  for (;; await new Promise((done) => setTimeout(done, POLL_MS))) {
    if (document.hidden && shown) continue;
    if (!(await poll())) shown = null;
    else if (shown !== edition() || isOwed) {
      [shown, isOwed] = [edition(), false];
      await refresh().catch(reportError);
    }
  }
}

export const refreshSoon = () => (isOwed = true);
