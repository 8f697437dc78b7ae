// Why the method says what it does of a concept. This is for the operator, in the method's words.

import { html } from "./dom.js";
import { joined, link } from "./parts.js";
import { capital, count, number, percent } from "./words.js";

const FIELDS = { same_as: "Same as", within: "Within", months: "Season" };

export function evidence(concept, areas, isOpen) {
  return html("div", { class: "evidence", "data-key": "evidence" },
    html("button", { id: "evidence", class: "more", "aria-expanded": `${isOpen}` }, "How we know"),
    isOpen && [facts(concept), areaTable(concept.area_users, areas)]);
}

function facts(c) {
  const edges = c.representatives.map((tag, at) => [link(tag, c.labels[tag] ?? tag), ` (similarity ${c.similarities[at]})`]);
  const uniformity = `${percent(c.uniformity)} of ${count(c.classified, "classified photo")} share its first category.`;
  const rows = [
    ["Tag", html("code", {}, c.tag)],
    ["Counts", `${count(c.users, "user")}, ${count(c.photos, "photo")} and ${count(c.places.length, "place")}, in version ${c.version}`],
    ...Object.entries(c.evidence).map(([field, why]) => [FIELDS[field] ?? capital(field), why]),
    ["Geospatial", `${c.geospatial ? "Yes" : "No"}. Its locality is ${c.locality.toFixed(1)}.`],
    ["Visual", `${c.visual ? "Yes" : "No"}. ${c.classified ? uniformity : "None of its photos is classified."}`],
    c.visual && ["Categories", c.category_names.join(", ")],
    c.entropy !== null && ["Entropy", `${c.entropy.toFixed(1)} bits over its image regions. Lower is more visual.`],
    edges.length > 0 && ["Edges to", joined(edges)],
  ];
  return html("dl", {}, rows.filter(Boolean).map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]));
}

function areaTable(users, areas) {
  const span = (from, to) => `${from.toFixed(2)} to ${to.toFixed(2)}`;
  const used = areas.map((bounds, at) => [users[at], bounds]).filter(([many]) => many).sort(([a], [b]) => b - a);
  const cells = (name, texts) => html("tr", {}, texts.map((text) => html(name, {}, text)));
  return html("table", {},
    html("caption", {}, `It is used in ${used.length} of the ${users.length} areas, which the map shows dashed.`),
    cells("th", ["Latitude", "Longitude", "Users"]),
    used.map(([many, [south, west, north, east]]) => cells("td", [span(south, north), span(west, east), number(many)])));
}
