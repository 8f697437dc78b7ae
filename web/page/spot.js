// What is at a spot, in a photo, or both.

import { timeOf } from "./address.js";
import { get } from "./api.js";
import { html } from "./dom.js";
import { previewOf } from "./photo.js";
import { back, button, chips, conceptRow, faint, folded, link, list, section, title } from "./parts.js";
import { loadRoads, roadSection } from "./roads.js";
import { degrees, distance, percent } from "./words.js";

const SURENESS = [[0.7, "Very likely"], [0.4, "Likely"], [0.15, "Possibly"], [0.03, "A long shot"]];
const NEAR_KM = 10;
const ROADS_KM = 0.5;

export async function openSpot(view) {
  const { spot, photo, looks, taken } = view;
  const [lat, lon] = spot ?? [];
  const time = timeOf(view);
  const question = { lat, lon, month: taken ?? time.month, signature: photo, category: looks?.split(",") };
  const [found, near, roads] = await Promise.all([
    get("api/recognize", question),
    spot ? get("api/near", { lat, lon, km: NEAR_KM, month: question.month, limit: 12 }) : { concepts: [] },
    spot ? loadRoads(spot, ROADS_KM, time) : [],
  ]);
  const nearby = near.concepts.filter(({ tag }) => !found.here.includes(tag));
  return {
    name: looks ? "Your photo" : degrees(spot),
    pin: spot,
    panel: () => [
      looks ? photoHead(found, view) : [back(), title("At this spot"), here(found), faint(degrees(spot))],
      roadSection(roads),
      section(looks ? "What it may show" : "What a photo here may show", answers(found) || (looks && faint("Nothing that this map knows."))),
      looks && photoFoot(found, view),
      !looks && section("Nearby", folded("near", nearby.map(nearRow), 5)),
    ],
  };
}

const here = (found) =>
  html("p", { class: "lead" }, found.here.length ? link(found.here[0], found.description) : "No named place is known here.");

const nearRow = (one) => conceptRow(one, { aside: distance(one.distance_m) });

function answers({ concepts }) {
  return list(concepts.flatMap(({ tag, label, probability, representative }) => {
    const level = SURENESS.findIndex(([least]) => probability >= least);
    if (level < 0) return [];
    const aside = html("span", { class: `sure sure-${level}`, title: `About ${percent(probability)} of such photos are tagged so` }, SURENESS[level][1]);
    return conceptRow({ tag, label, description: "" }, { family: "plain", note: representative && `Looks like ${representative}`, aside });
  }));
}

function photoHead(found, { photo, spot }) {
  const { name, thumbnail } = previewOf(photo);
  return [
    back("Put the photo away"),
    html("div", { class: "photo" },
      thumbnail && html("img", { src: thumbnail, alt: "Your photo" }),
      html("div", {}, title(name ? "Your photo" : "A shared photo"), spot ? here(found) : html("p", {}, "Where was it taken? Click the map to say."))),
    !spot && placing(),
  ];
}

const placing = () => html("p", {}, button("place", "Place it at the middle of the map"));

const photoFoot = (found, { photo, spot }) => [
  section("The classifier sees", chips(found.category_names.slice(0, 4))),
  section("The photo",
    faint([previewOf(photo).name, spot && degrees(spot)].filter(Boolean).join(" · ")),
    faint("The server does not keep it.", spot && " Click the map to move it."),
    spot && placing()),
];
