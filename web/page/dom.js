// Building elements. Text always goes in as text: nothing on this page is ever parsed as HTML.

export const byId = (id) => document.getElementById(id);

export function html(name, attributes, ...children) {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Changes only what differs, so that a new version leaves focus, scrolling and pictures alone.
export function patch(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  const key = focused && keyOf(focused);
  patchChildren(element, html("div", {}, children));
  if (!focused || (focused.isConnected && keyOf(focused) === key)) return;
  const moved = [...element.querySelectorAll("a, button, summary")].find((one) => keyOf(one) === key);
  (moved ?? element.querySelector("[tabindex]"))?.focus({ preventScroll: true });
}

const keyOf = (element) =>
  `${element.closest("[data-key]")?.dataset.key} ${element.getAttribute("href") ?? (element.id || element.tagName)}`;

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, at) => {
    const present = old.childNodes[at];
    if (!present) old.append(node);
    else if (present.nodeName !== node.nodeName || present.dataset?.key !== node.dataset?.key) {
      present.replaceWith(node);
    } else if (!present.isEqualNode(node)) patchNode(present, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patchNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = fresh.data);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}
