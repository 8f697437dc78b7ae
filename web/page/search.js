// The results of a search.

import { get } from "./api.js";
import { html } from "./dom.js";
import { back, conceptRow, faint, list, title } from "./parts.js";
import { count } from "./words.js";

const SHOWN = 30;
const NEAR_FROM_ZOOM = 6; // farther out, the middle of the map says nothing of what is wanted

export function find(text, map) {
  const [lat, lon] = map.window.zoom >= NEAR_FROM_ZOOM ? map.middle : [];
  return get("api/search", { q: text.slice(0, 200), limit: SHOWN, lat, lon });
}

export async function openSearch({ q }, map) {
  const { total, concepts } = await find(q, map);
  return {
    name: q,
    panel: () => [
      back(),
      title(`“${q}”`),
      html("p", { id: "results", class: "faint", role: "status" }, total > SHOWN ? `The best ${SHOWN} of ${count(total, "result")}` : count(total, "result")),
      list(concepts.map((concept) => conceptRow(concept))) || faint("Try another spelling, or the name of a place nearby."),
    ],
  };
}
