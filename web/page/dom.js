// Building elements. Text always goes in as text: nothing on this page is ever parsed as HTML.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const html = (name, attributes, ...children) =>
  build(document.createElement(name), attributes, children);

export const svg = (name, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

export const href = (tag) => `#${encodeURIComponent(tag)}`;
export const link = (tag, label = tag) => html("a", { href: href(tag) }, label);
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const table = (headings, rows) =>
  html("table", {},
    html("tr", {}, headings.map((heading) => html("th", {}, heading))),
    rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)))));
