// The whole view, as the part of the address after #. Whatever in it is malformed is left out.

const text = (value) => value || undefined;
const matching = (pattern) => (value) => (pattern.test(value) ? value : undefined);
const day = (value) => (new Date(value).toJSON()?.slice(0, 10) === value && value >= "0001" ? value : undefined);
const month = matching(/^([1-9]|1[0-2])$/);
const numbers = (...limits) => (value) => {
  const parts = value.split(",").map(parseFloat);
  return parts.length === limits.length && parts.every((n, at) => Math.abs(n) <= limits[at]) ? parts : undefined;
};

const FIELDS = {
  concept: text,
  evidence: text,
  q: text,
  burst: text,
  spot: numbers(90, 180),
  month,
  since: day,
  until: day,
  all: text, // the lists that are unfolded
  at: numbers(90, 180, 24), // the map's middle and zoom
  photo: matching(/^[0-9a-f]+$/), // its signature, and then its categories and month
  looks: matching(/^\d+(,\d+)*$/),
  taken: month,
};

export function read() {
  const hash = location.hash.slice(1);
  const given = new URLSearchParams(hash.includes("=") ? hash : `concept=${hash}`);
  const fields = Object.entries(FIELDS).filter(([name]) => given.has(name));
  return Object.fromEntries(fields.map(([name, parse]) => [name, parse(given.get(name))]));
}

export function timeOf({ month, since, until }) {
  if (month) return { month };
  return since > until ? { since: until, until: since } : { since, until };
}

function written(view) {
  const names = Object.keys(FIELDS).filter((name) => view[name]);
  return `#${names.map((name) => `${name}=${encodeURIComponent(view[name]).replaceAll("%2C", ",")}`).join("&")}`;
}

// A link keeps the time. It has no `at`, so the map goes to what it opens.
export const hrefTo = (subject) => written({ ...timeOf(read()), ...subject });

// Changes this step of the history, as panning does.
export const amend = (changes) => history.replaceState(null, "", written({ ...read(), ...changes }));

// Adds a step, which Back undoes.
export const push = (view) => history.pushState(null, "", written(view));

export const rounded = (...degrees) => degrees.map((one) => +one.toFixed(5));

// Of any position that Leaflet takes, on any copy of the world.
export function spotOf(position) {
  const { lat, lng } = L.latLng(position).wrap();
  return rounded(lat, lng);
}
