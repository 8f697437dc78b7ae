// What is in the map's window: the panel when nothing is open, and the map's labels.

import { hrefTo, spotOf, timeOf } from "./address.js";
import { get } from "./api.js";
import { html } from "./dom.js";
import { briefRow, burstRow, chips, conceptRow, faint, folded, joined, link, list, section, title } from "./parts.js";
import { loadRoads, roadMark, roadSection } from "./roads.js";
import { status } from "./status.js";
import { familyOf, period, whereabouts } from "./words.js";

const FIRST_ROWS = 6;

export async function loadWindow(view, map) {
  const time = timeOf(view);
  const [found, roads] = await Promise.all([
    get("api/view/window", { ...map.window, ...time }),
    loadRoads(map.middle, map.radiusKm, time),
  ]);
  return { ...found, roads: roads.filter((report) => map.holds(report)), time };
}

export const conceptMark = (mark) => ({ ...mark, href: hrefTo({ concept: mark.tag }), family: familyOf(mark) });
export const burstMark = (burst) => ({ ...burst, href: hrefTo({ burst: burst.id }), family: "burst", km: 0 });
const townMark = ([label, lat, lon]) => ({ label, lat, lon, family: "base", href: hrefTo({ spot: spotOf([lat, lon]) }) });

// The most wanted first.
export function marksOf(found, base) {
  const bursts = found && period(found.time) ? found.bursts.slice(0, 8) : [];
  return [
    ...(found?.roads ?? []).map(roadMark),
    ...bursts.map(burstMark),
    ...(found?.labels ?? []).map((mark, at) => conceptMark({ ...mark, isLeading: at < FIRST_ROWS })),
    ...(status.tile_url ? [] : base?.towns ?? []).map(townMark),
  ];
}

export function herePanel(found, base) {
  const { names, regions, happenings, things, around, bursts, roads, newest, time } = found;
  const when = period(time);
  const inSeason = time.month || (time.since && time.until) ? things.filter(({ months }) => months.length) : [];
  const nameRow = (one) => (around.some(({ tag }) => tag === one.within[0]) ? briefRow(one) : conceptRow(one));
  const past = section(when ? `What happened ${when}` : "What has happened",
    folded("bursts", bursts.map(burstRow), 3) || (when && faint("Nothing out of the ordinary, in this view.")));
  return [
    title("What is here"),
    around.length > 0 && html("p", { class: "lead" }, "In ", joined(around.map(({ tag, label }) => link(tag, label)), ", ")),
    faint(whereabouts(base?.whereabouts) || "Move the map, or pick any label on it."),
    names.length + regions.length + happenings.length + things.length === 0 && html("p", { class: "empty" }, emptiness()),
    roadSection(roads),
    when && [past, section("In season then", chips(inSeason))],
    section("Places", folded("places", names.map(nameRow), FIRST_ROWS)),
    section("Wider areas", chips(regions)),
    section("What people photograph", chips(things.filter((thing) => !inSeason.includes(thing)))),
    section("Festivals and events", folded("events", happenings.map(nameRow), 3)),
    !when && past,
    section("New on the map", list(newest.map((one) => conceptRow(one)))),
    found.crowds.length > 0 && html("p", { class: "faint key" }, "The glow is where people take photos. A name stands where it is photographed from."),
  ];
}

const emptiness = () =>
  status.concepts
    ? ["Nothing has a name in this view. Zoom out, or ", html("button", { id: "everything", class: "more" }, "show the whole map"), "."]
    : "Nothing has a name yet. A place appears when enough people have tagged it.";
