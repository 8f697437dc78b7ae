// What is at a spot, in a photo, or both.

import { timeOf } from "./address.js";
import { get } from "./api.js";
import { html } from "./dom.js";
import { previewOf } from "./photo.js";
import { back, button, chips, conceptRow, faint, folded, link, list, row, section, title } from "./parts.js";
import { loadRoads, roadSection } from "./roads.js";
import { degrees, distance, percent } from "./words.js";

const SURENESS = [[0.7, "Very likely"], [0.4, "Likely"], [0.15, "Possibly"], [0.03, "A long shot"]];
const NEAR_KM = 10;
const MOST_ANSWERS = 6;
const FAR_KM = 100;
const CLOSEST_M = 2000;
const ROADS_KM = 0.5;

export async function openSpot(view) {
  const { spot, photo, looks, taken } = view;
  const [lat, lon] = spot ?? [];
  const time = timeOf(view);
  const question = { lat, lon, month: taken ?? time.month, signature: photo, category: looks?.split(",") };
  const [found, near, roads] = await Promise.all([
    get("api/recognize", question),
    spot && !looks ? get("api/near", { lat, lon, km: NEAR_KM, month: question.month, limit: 12 }) : { concepts: [] },
    spot && !looks ? loadRoads(spot, ROADS_KM, time) : [],
  ]);
  const nearby = near.concepts.filter(({ tag }) => !found.here.includes(tag)).sort((a, b) => a.distance_m - b.distance_m);
  return {
    name: looks ? "Your photo" : degrees(spot),
    pin: spot,
    metres: spot && looks && surroundings(found),
    panel: () => (looks ? photoPanel(found, view) : spotPanel(found, spot, nearby, roads)),
  };
}

// Far enough out to show a place of one of its answers, and not an empty field.
const surroundings = ({ concepts }) =>
  Math.max(CLOSEST_M, Math.min(1000 * FAR_KM, ...concepts.map(({ distance_m }) => distance_m ?? Infinity)));

const spotPanel = (found, spot, nearby, roads) => [
  back(),
  title("At this spot"),
  here(found),
  faint(degrees(spot)),
  roadSection(roads),
  found.here.length + nearby.length > 0 && section("What a photo here may show", answers(found)),
  section("Nearby", folded("near", nearby.map(nearRow), 5)),
];

const here = (found) =>
  html("p", { class: "lead" }, found.here.length ? link(found.here[0], found.description) : "No named place is known here.");

const nearRow = (one) => conceptRow(one, { aside: distance(one.distance_m) });

// The method gives its best guesses however poor they are. A name whose place is far off would mislead.
function answers({ concepts, here }) {
  const isNear = ({ tag, distance_m }) => distance_m <= 1000 * FAR_KM || here.includes(tag);
  const levelOf = ({ probability }) => SURENESS.findIndex(([least]) => probability >= least);
  const shown = concepts.filter((one) => isNear(one) && levelOf(one) >= 0).sort((a, b) => levelOf(a) - levelOf(b));
  return list(shown.slice(0, MOST_ANSWERS).map((one) => answerRow(one, levelOf(one))));
}

function answerRow({ tag, label, probability, representative }, level) {
  const title = `About ${percent(probability)} of such photos get this tag`;
  const aside = html("span", { class: `sure sure-${level}`, title }, SURENESS[level][1]);
  return row({ to: { concept: tag }, family: "plain", label, note: representative && `Looks like ${representative}`, aside });
}

function photoPanel(found, { photo, spot }) {
  const { name, thumbnail } = previewOf(photo);
  const placing = html("p", {}, button("place", "Place it at the middle of the map"));
  return [
    back("Put the photo away"),
    html("div", { class: "photo" },
      thumbnail && html("img", { src: thumbnail, alt: "Your photo" }),
      html("div", {},
        title(name ? "Your photo" : "A shared photo"),
        spot ? here(found) : html("p", {}, "Where was it taken? Click the map to say."))),
    !spot && placing,
    section("What it may show", answers(found) || faint("Nothing that this map knows.")),
    section("What it looks like", chips(found.category_names.slice(0, 4))),
    section("The photo",
      faint([name, spot && degrees(spot)].filter(Boolean).join(" · ")),
      faint("The server does not keep it.", spot && " Click the map to move it."),
      spot && placing),
  ];
}
