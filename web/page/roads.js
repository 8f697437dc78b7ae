// Reports on roads in a flood, where the server has them switched on.

import { hrefTo } from "./address.js";
import { get } from "./api.js";
import { faint, folded, row, section } from "./parts.js";
import { status } from "./status.js";
import { capital, moment } from "./words.js";

const VERDICTS = {
  passable: { label: "Road looks passable", family: "passable" },
  "not passable": { label: "Road looks blocked", family: "blocked" },
  unsure: { label: "Road may be flooded", family: "unsure" },
};

export async function loadRoads([lat, lon], km, { month, since, until }) {
  if (!status.roads) return [];
  // They are read from Redis each time, and the map must outlast it.
  const { features } = await get("api/roads", { lat, lon, km }).catch(() => ({ features: [] }));
  return features
    .map(({ geometry: { coordinates: [lon, lat] }, properties }) => ({ lat, lon, ...properties, ...VERDICTS[properties.status] }))
    .filter(({ time }) => !(time.slice(0, 10) < since || time.slice(0, 10) > until))
    .filter(({ time }) => !month || +month === +time.slice(5, 7));
}

export const roadMark = ({ lat, lon, label, family }) => ({ lat, lon, label, family, repeats: true, href: hrefTo({ spot: [lat, lon] }) });

const roadRow = ({ lat, lon, label, family, reason, time }) =>
  row({ to: { spot: [lat, lon] }, family, label, note: capital(reason), aside: moment(time) });

export const roadSection = (reports) =>
  reports.length > 0 &&
  section("Road reports",
    folded("roads", reports.slice(0, 50).map(roadRow), 3),
    faint("A machine guessed each from one upload. This is no safety advice."));
