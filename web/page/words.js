// Numbers, dates and kinds, as a visitor would say them.

const format = (options) => new Intl.DateTimeFormat("en-GB", options);
const DAYS = format({ day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const MOMENTS = format({ day: "numeric", month: "short", hour: "numeric", minute: "numeric" });
const HALF_A_YEAR_MS = 183 * 86_400_000;
const NEAR_KM = 10;
const WAYS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const MONTH = format({ month: "long" });

export const MONTHS = Array.from({ length: 12 }, (_, month) => MONTH.format(new Date(2000, month)));

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const people = (value) => (value === 1 ? "1 person" : `${number(value)} people`);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const capital = (text) => text.replace(/^./u, (first) => first.toUpperCase());
export const moment = (time) => (Date.now() - new Date(time) < HALF_A_YEAR_MS ? MOMENTS : DAYS).format(new Date(time));
export const days = (start, end) => DAYS.formatRange(new Date(start), new Date(end));
export const distance = (metres) =>
  metres < 950 ? `${Math.max(10, Math.round(metres / 10) * 10)} m` : `${number(Math.round(metres / 1000))} km`;
export const degrees = ([lat, lon]) =>
  `${Math.abs(lat).toFixed(4)}° ${lat < 0 ? "S" : "N"}, ${Math.abs(lon).toFixed(4)}° ${lon < 0 ? "W" : "E"}`;

// A description is the label, and then what it is and where it lies.
export const about = ({ description, label }) => capital(description.slice(label.length + 2));

// A season is one run of months, which may go over the new year.
export function season(months) {
  const first = months.find((month) => !months.includes(((month + 10) % 12) + 1));
  const last = months.find((month) => !months.includes((month % 12) + 1));
  return first === last ? `in ${MONTHS[first - 1]}` : `from ${MONTHS[first - 1]} to ${MONTHS[last - 1]}`;
}

export function period({ month, since, until }) {
  if (month) return `in ${MONTHS[month - 1]}`;
  if (since && until) return `during ${days(since, until)}`;
  if (since) return `since ${days(since, since)}`;
  return until ? `until ${days(until, until)}` : "";
}

// The state and country are the town's. A border may lie between it and the view.
export function whereabouts({ town, state, country, east_km, north_km } = {}) {
  if (!town) return "";
  const km = Math.hypot(east_km, north_km);
  const way = WAYS.at(Math.round(Math.atan2(east_km, north_km) / (Math.PI / 4)));
  const names = new Set([town, state, new Intl.DisplayNames("en", { type: "region" }).of(country)]);
  return `${km < NEAR_KM ? "Near" : `${5 * Math.round(km / 5)} km ${way} of`} ${[...names].filter(Boolean).join(", ")}`;
}

const FAMILIES = {
  region: /^(continent|country|state|province|region|county|township)$/,
  burst: /^(festival|event)$/,
  town: /^(city|town|village|district)$/,
  water: /^(lake|pond|pool|reservoir|spring|geyser|waterfall|river|creek|canal|ocean|sea|gulf|bay|cove|inlet|sound|channel|harbour|glacier)$/,
  green: /^national |park$|^(nature reserve|wilderness|garden|zoo|meadow|marsh|forest|grove|tree|trail|trailhead|campground)$/,
  land: /^mountain|^(island|archipelago|peninsula|cape|desert|plateau|volcano|hill|butte|mesa|ridge|pass|valley|basin|canyon|crater|cave|cliff|rock formation|arch|dune field|beach|viewpoint)$/,
};

// It decides the colour.
export function familyOf({ role, kind }) {
  if (role === "thing") return "thing";
  return kind ? Object.keys(FAMILIES).find((family) => FAMILIES[family].test(kind)) ?? "built" : "other";
}
