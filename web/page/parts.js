// What the panels are made of.

import { hrefTo, read } from "./address.js";
import { html } from "./dom.js";
import { about, capital, days, familyOf, number, people } from "./words.js";

export const title = (text) => html("h2", { id: "title", tabindex: -1 }, text);
export const faint = (...children) => html("p", { class: "faint" }, children);
export const link = (tag, label) => html("a", { href: hrefTo({ concept: tag }) }, label);
export const button = (id, words, style = "") => html("button", { id, class: `button ${style}` }, words);
export const back = (words = "What is here") => html("button", { id: "close", class: "back" }, words);

// Nothing, if it has no content.
export function section(heading, ...content) {
  const hasContent = content.flat(Infinity).some(Boolean);
  return hasContent && html("div", { class: "section", "data-key": heading }, html("h3", {}, heading), content);
}

export function row({ to, family, label, note, aside }) {
  return html("li", {},
    html("a", { href: hrefTo(to), class: `row ${family}` },
      html("span", { class: "words" }, html("b", {}, label), " ", note && html("small", {}, note)),
      " ",
      aside && html("span", { class: "aside" }, aside)));
}

export const conceptRow = (concept, changes = {}) =>
  row({
    to: { concept: concept.tag },
    family: familyOf(concept),
    label: concept.label,
    note: about(concept),
    aside: concept.users && people(concept.users),
    ...changes,
  });

// For where the panel has already said what it lies in.
export const briefRow = (concept) => conceptRow(concept, { note: capital(concept.kind ?? "") });

export const burstRow = ({ id, label, start, end, users }) =>
  row({ to: { burst: id }, family: "burst", label, note: days(start, end), aside: people(users) });

export const list = (rows) => rows.length > 0 && html("ul", { class: "rows" }, rows);

// The first few rows, and a button for the rest. The address says which lists are unfolded.
export function folded(name, rows, few) {
  if (rows.length <= few + 1) return list(rows);
  const isOpen = (read().all ?? "").split(",").includes(name);
  return [
    list(isOpen ? rows : rows.slice(0, few)),
    html("button", { id: `all-${name}`, class: "more", "data-list": name, "aria-expanded": `${isOpen}` },
      isOpen ? "Show fewer" : `Show ${number(rows.length - few)} more`),
  ];
}

// Each is a concept, or a word that leads nowhere.
export const chips = (items) =>
  items.length > 0 &&
  html("ul", { class: "chips" }, items.map((item) =>
    html("li", {}, item.tag ? link(item.tag, item.label) : html("span", {}, item))));

export const joined = (items, last = " and ") =>
  items.map((item, at) => [at > 0 && (at === items.length - 1 ? last : ", "), item]);
