// What the side panel shows. Each function takes an answer of the API and returns elements.

import { count, href, html, link, number, svg, table } from "./dom.js";

const heading = (text) => html("h3", {}, text);
const faint = (...children) => html("p", { class: "faint" }, ...children);
const chips = (names) => html("p", { class: "chips" }, names.map((name) => html("span", {}, name)));
const kind = (concept) => [concept.geospatial && "local", concept.visual && "visual"].filter(Boolean).join(" and ");
const distance = (metres) => (metres < 1000 ? `${Math.round(metres)} m` : `${number(Math.round(metres / 1000))} km`);

export const problem = (error) => [html("p", { class: "error" }, error.message)];

// A description is the label, and then what it is and where it lies.
const about = (c) => c.description.slice(c.label.length + 2);
const entry = (c) => [link(c.tag, c.label), about(c) && faint(about(c))];
const listing = (concepts) => table(["concept", "users"], concepts.map((c) => [entry(c), number(c.users)]));
const links = (words, tags, labels) =>
  tags.length > 0 && html("p", {}, words, tags.flatMap((tag, i) => [i ? ", " : " ", link(tag, labels[tag])]));

export const home = ({ concepts }, news) => [
  faint("Click a mark to open a concept, or anywhere else to see what is there."),
  news.length > 0 && heading("Just now"),
  news.map(({ tag, change, reason }) => html("p", {}, change === "added" ? link(tag) : tag, ` ${change} (${reason})`)),
  heading("Most used"),
  concepts.length ? listing(concepts) : faint("No tag is a concept yet."),
];

export const results = (text, { total, concepts }) => [
  faint(`${count(total, "concept")} for “${text}”`),
  total > 0 && listing(concepts),
];

export const concept = (c) => [
  html("h2", {}, c.label),
  c.kind && html("p", {}, c.kind[0].toUpperCase() + c.kind.slice(1)),
  c.role === "noise" && faint(`This tag is left out of lists: ${c.evidence.role}.`),
  links("In", c.within, c.labels),
  links("Another name for", c.same_as ? [c.same_as] : [], c.labels),
  links("Also tagged", c.aliases, c.labels),
  faint(`${kind(c)} · ${count(c.users, "user")} · ${count(c.photos, "photo")} · ${count(c.places.length, "place")}`),
  heading("Where"),
  html("p", {}, `Locality ${c.locality.toFixed(1)}. Users in each of the ${c.area_users.length} areas:`),
  bars(c.area_users),
  heading("What it looks like"),
  c.classified
    ? [html("p", {}, `${Math.round(100 * c.uniformity)}% of ${count(c.classified, "classified photo")} show the first of these.`, c.entropy === null ? "" : ` Region entropy ${c.entropy.toFixed(1)} bits: the lower, the more visual.`), chips(c.category_names)]
    : faint("None of its photos is classified."),
  heading("Neighbourhood"),
  neighbourhood(c),
];

export const recognition = (found, photo) => [
  html("h2", {}, photo ? photo.name : `${found.lat.toFixed(4)}, ${found.lon.toFixed(4)}`),
  photo && [photo.preview, chips(found.category_names.slice(0, 5))],
  photo && found.lat === null && faint("This photo has no position. Click the map to give it one."),
  found.lat !== null && (found.here.length ? html("p", {}, link(found.here[0], found.description)) : faint("No place is known here.")),
  found.concepts.length > 0 && [heading("Likely tags"), table(["concept", "probability"], found.concepts.map(answer))],
];

function answer(a) {
  const notes = [a.representative && `looks like ${a.representative}`, a.distance_m !== null && `${distance(a.distance_m)} away`];
  return [[link(a.tag, a.label), faint(notes.filter(Boolean).join(" · "))], `${Math.max(1, Math.round(100 * a.probability))}%`];
}

function bars(values) {
  const most = Math.max(...values);
  return svg("svg", { class: "bars", viewBox: `0 0 ${values.length} 1`, preserveAspectRatio: "none", role: "img" },
    values.map((users, area) => {
      const height = Math.max(users / most, 0.03);
      return svg("rect", { x: area, width: 0.9, y: 1 - height, height, opacity: users ? 1 : 0.25 },
        svg("title", {}, `Area ${area}: ${count(users, "user")}`));
    }));
}

// Those that it represents on the left; its representatives, and then related tags, on the right.
function neighbourhood(c) {
  const edges = new Set([...c.represents, ...c.representatives, ...c.aliases, c.same_as]);
  const right = c.representatives.slice(0, 8).map((tag, i) => ({ tag, note: ` ${c.similarities[i]}` }));
  const left = c.represents.slice(0, 10).map((tag) => ({ tag }));
  for (const { tag } of c.related.filter(({ tag }) => !edges.has(tag) && tag in c.labels)) {
    (left.length < right.length ? left : right).push({ tag, related: true });
  }
  if (left.length + right.length === 0) return faint("It shares no photos with another concept.");
  const height = 22 * Math.max(left.length, right.length, 2);
  const side = (nodes, sign) => nodes.map(({ tag, note, related }, row) => {
    const label = c.labels[tag] ?? tag;
    const [x, y] = [sign * 52, (height * (row + 0.5)) / nodes.length - height / 2];
    const ends = sign < 0 ? { x1: x, y1: y, x2: x * 0.2, y2: y * 0.2 } : { x1: 0, y1: 0, x2: x, y2: y };
    return svg("g", {},
      svg("line", { ...ends, ...(related ? { class: "related" } : { "marker-end": "url(#arrow)" }) }),
      svg("a", { href: href(tag) }, svg("text", { x: x + sign * 6, y, "text-anchor": sign < 0 ? "end" : "start" },
        svg("title", {}, label), (label.length > 17 ? `${label.slice(0, 16)}…` : label) + (note ?? ""))));
  });
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 5, markerHeight: 5, orient: "auto" },
    svg("path", { d: "M0 0L6 3L0 6z" }));
  const more = c.represents.length - 10;
  return [
    svg("svg", { class: "neighbourhood", viewBox: `-184 ${-height / 2} 368 ${height}` },
      arrow, side(left, -1), side(right, 1), svg("circle", { r: 6 }, svg("title", {}, c.label))),
    faint(`An arrow means “looks like”, and dashes “tagged together”.${more > 0 ? ` It represents ${more} more.` : ""}`),
  ];
}
