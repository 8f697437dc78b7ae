// One burst: something that many people photographed in one place, on a few days.

import { get } from "./api.js";
import { html } from "./dom.js";
import { burstMark } from "./here.js";
import { back, chips, conceptRow, faint, list, section, title } from "./parts.js";
import { days, people } from "./words.js";

export async function openBurst(view) {
  const burst = await get("api/view/burst", { id: view.burst });
  return {
    name: burst.label,
    family: "burst",
    outlines: [{ ...burst, metres: 1000 * burst.km }],
    marks: () => [burstMark(burst)],
    panel: () => [
      back(),
      title(burst.label),
      html("p", { class: "lead" }, days(burst.start, burst.end)),
      faint(`${people(burst.users)} photographed it, far more than usual. Most were within ${burst.km} km.`),
      section("On the map", list(burst.concepts.map((concept) => conceptRow(concept)))),
      section("What they wrote", chips(burst.tags)),
    ],
  };
}
