// One concept, as a visitor would want it told.

import { get } from "./api.js";
import { html } from "./dom.js";
import { evidence } from "./evidence.js";
import { conceptMark } from "./here.js";
import { back, briefRow, chips, faint, folded, joined, link, list, section, title } from "./parts.js";
import { loadPictures, picturesOf } from "./pictures.js";
import { MONTHS, count, familyOf, people, season } from "./words.js";

export async function openConcept(view) {
  // No tag has a dot or a slash, and in a path they would lead elsewhere.
  const path = `api/concepts/${encodeURIComponent(view.concept.replace(/[./\\]/g, " "))}`;
  const concept = await get(path);
  const [nesting, areas] = await Promise.all([
    get("api/view/nesting", { tag: concept.tag }),
    view.evidence ? get("api/view/areas") : [],
  ]);
  const { tag, label, role, kind, places, outlines } = concept;
  return {
    name: label,
    panel: (inWindow) => [told(concept, nesting, inWindow?.names ?? []), evidence(concept, areas, Boolean(view.evidence))],
    family: familyOf(concept),
    outlines: places.map((place, at) => ({ ...place, corners: outlines[at] })),
    marks: () => places.map((place) => conceptMark({ ...place, km: across(place), tag, label, role, kind })),
    hides: [concept.same_as, ...concept.within],
    inside: nesting.inside.map((one) => one.tag),
    areas,
    later: loadPictures(tag, path),
  };
}

const across = ({ covariance_m2: [[east], [, north]] }) => (4 * Math.sqrt(Math.max(east, north))) / 1000;

function told(concept, { around, inside }, inView) {
  const named = (tags) => tags.filter((tag) => concept.labels[tag]).map((tag) => ({ tag, label: concept.labels[tag] }));
  const links = (tags) => named(tags).map(({ tag, label }) => link(tag, label));
  const spellings = [...new Set(named(concept.aliases).map(({ label }) => label))].filter((one) => one !== concept.label);
  const said = new Set([concept.same_as, ...concept.within, ...concept.aliases]);
  const others = inView.filter(({ tag }) => tag !== concept.tag && !said.has(tag) && !inside.some((one) => one.tag === tag));
  return [
    back(),
    title(concept.label),
    html("p", { class: "lead" }, sentence(concept, around, links)),
    faint(`${people(concept.users)} tagged it, on ${count(concept.photos, "photo")}.`, concept.places.length > 0 && " The map outlines where they stood."),
    picturesOf(concept),
    concept.months.length > 0 && section("When to go", html("p", {}, `Mostly photographed ${season(concept.months)}.`), year(concept.months)),
    concept.visual && section("What it looks like",
      concept.representatives.length > 0 && html("p", {}, "It looks like ", joined(links(concept.representatives)), "."),
      chips(concept.category_names.slice(0, 4))),
    section("What lies in it", folded("inside", inside.map(briefRow), 5)),
    section("Looks like it", chips(named(concept.represents).slice(0, 12))),
    section("Often tagged with", chips(named(concept.related.map(({ tag }) => tag).filter((tag) => !said.has(tag))))),
    spellings.length > 0 && section("Also written", html("p", {}, spellings.join(" · "))),
    section("Also in view", list(others.slice(0, 5).map(briefRow))),
  ];
}

function sentence({ role, kind, same_as, places }, around, links) {
  if (role === "noise") return "This tag names no place or thing, so it is left off the map.";
  if (same_as) return ["Another way to write ", links([same_as]), "."];
  const where = around.length > 0 && [" in ", joined(around.map(({ tag, label }) => link(tag, label)), ", ")];
  if (kind) return [`${/^[aeio]/.test(kind) ? "An" : "A"} ${kind}`, where, "."];
  if (role === "name") return [where ? "A name used" : "A name that people use here", where, "."];
  return ["Something that people photograph", where || (places.length > 1 && ` in ${places.length} places`), "."];
}

const year = (months) =>
  html("ol", { class: "year", "aria-hidden": "true" },
    MONTHS.map((name, at) => html("li", { class: months.includes(at + 1) && "on" }, name[0])));
