// The map's labels. Each is a link, and none covers another or a control.

import { spotOf } from "./address.js";
import { html } from "./dom.js";

const HEIGHT = 22;
const DOT = 14;
const GAP = 3;
const WIDEST_PIXELS = 270;
const PIXELS_A_LABEL = 11_000;
const WIDE_PIXELS = 90;
const ROOMY_PIXELS = 45;
const FACES = { thing: "italic 400", base: "400" };
const ruler = document.createElement("canvas").getContext("2d");

const sameWords = (label) => label.normalize("NFD").replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

export class Labels {
  #map;
  #shown = new Map();

  constructor(map) {
    this.#map = map;
  }

  // The most wanted marks come first. One that has the focus stays, whatever its rank.
  show(marks) {
    const focused = [...this.#shown.values()].find(({ anchor }) => anchor === document.activeElement);
    const isFocused = (mark) => keyOf(mark) === focused?.key;
    const placed = this.#layOut([...marks.filter(isFocused), ...marks.filter((mark) => !isFocused(mark))]);
    const keys = new Set(placed.map(keyOf));
    for (const [key, { marker }] of this.#shown) {
      if (keys.has(key)) continue;
      if (key === focused?.key) this.#map.getContainer().focus({ preventScroll: true });
      marker.remove();
      this.#shown.delete(key);
    }
    placed.forEach((label) => this.#draw(label));
  }

  #layOut(marks) {
    const size = this.#map.getSize();
    const frame = L.bounds([2, 2], size.subtract([2, 2]));
    const most = Math.max(1, ...marks.map((mark) => (mark.tag && !mark.isOpen ? mark.users : 0)));
    const [taken, said, placed] = [this.#controls(), new Set(), []];
    for (const mark of marks) {
      const point = this.#map.latLngToContainerPoint(mark);
      const words = sameWords(mark.label);
      if (!frame.contains(point)) continue;
      // A town of the base map, or a burst of another year, may have the name of something shown.
      if (said.has(words) && !mark.isOpen && !mark.repeats) continue;
      if (placed.length > (size.x * size.y) / PIXELS_A_LABEL && mark.family !== "base") continue;
      const label = styled(mark, most, this.#pixelsOf(mark), said.has(words));
      const side = label.sides.find((one) => isFree(boxOf(label, point, one), frame, taken));
      if (mark.tag && !mark.isOpen) said.add(words);
      if (!side) continue;
      said.add(words);
      taken.push(boxOf(label, point, side));
      placed.push({ ...label, side });
    }
    return placed;
  }

  #controls() {
    const map = this.#map.getContainer();
    const corner = map.getBoundingClientRect();
    return [...document.querySelectorAll(".over:not([hidden]), .leaflet-control, .pin, #status")]
      .map((control) => control.getBoundingClientRect())
      .map(({ left, top, right, bottom }) => L.bounds([left - corner.x, top - corner.y], [right - corner.x, bottom - corner.y]));
  }

  #pixelsOf({ km = 0, lat }) {
    return (km * 256 * 2 ** this.#map.getZoom()) / 40_075 / Math.cos((lat * Math.PI) / 180);
  }

  #draw(label) {
    const key = keyOf(label);
    if (!this.#shown.has(key)) {
      const anchor = html("a", { draggable: "false" });
      const icon = L.divIcon({ html: anchor, className: "", iconSize: [0, 0] });
      const marker = L.marker(label, { icon, keyboard: false, interactive: false }).addTo(this.#map);
      this.#shown.set(key, { key, marker, anchor });
    }
    const { marker, anchor } = this.#shown.get(key);
    if (!marker.getLatLng().equals(label)) marker.setLatLng(label);
    anchor.className = `label ${label.family} ${label.side}${label.isPill ? " open" : ""}`;
    anchor.href = label.href;
    anchor.dataset.spot = spotOf(label);
    Object.assign(anchor.style, { font: label.font, width: `${label.width + dotOf(label.side)}px` });
    if (anchor.textContent !== label.text) anchor.textContent = label.text;
  }
}

// The open concept has a label on each of its places.
const keyOf = (mark) => (mark.isOpen ? `${mark.href} ${mark.isOpen}` : mark.href);

// The open concept's first label is a pill. Its other outlines get plain ones, if they have room.
function styled(mark, most, pixels, isSaid) {
  const { family, isOpen, isLeading, users, tag } = mark;
  const isPill = isOpen && !isSaid;
  const isRegion = family === "region" && !isPill;
  const byUse = Math.round(11.5 + (isRegion ? 2.5 : 6) * Math.sqrt(users / most));
  const size = isPill ? 15 : family === "base" ? 11 : tag && !isOpen ? byUse : 12;
  ruler.font = `${(!isPill && FACES[family]) || 600} ${size}px "Open Sans", sans-serif`;
  const measure = (words) => ruler.measureText(words).width + (isRegion ? 1.5 * words.length : 0);
  const text = shortened(isRegion ? mark.label.toUpperCase() : mark.label, measure);
  const natural = measure(text) + (isPill ? 24 : 4);
  const width = 2 * Math.ceil(natural / 2); // centred on half a pixel, it would blur
  let sides = isRegion || pixels > WIDE_PIXELS ? ["middle", "higher", "lower"] : ["right", "left"];
  if (isLeading) sides.push(...(sides.includes("middle") ? ["right", "left"] : []), "under", "atop");
  if (isOpen) sides = isPill ? ["above", "below", "right", "left"] : pixels > ROOMY_PIXELS ? ["middle"] : [];
  return { ...mark, text, font: ruler.font, width, height: isPill ? 30 : HEIGHT, sides, isPill };
}

function shortened(text, measure) {
  const letters = [...text];
  const fitting = Math.floor((letters.length * WIDEST_PIXELS) / measure(text));
  return fitting >= letters.length ? text : `${letters.slice(0, fitting - 1).join("")}…`;
}

function boxOf({ width, height }, { x, y }, side) {
  const [left, top] = {
    right: [x - DOT / 2, y - height / 2],
    left: [x - width - DOT / 2, y - height / 2],
    middle: [x - width / 2, y - height / 2],
    higher: [x - width / 2, y - height],
    lower: [x - width / 2, y],
    under: [x - width / 2, y - DOT / 2 + GAP],
    atop: [x - width / 2, y - height - DOT / 2 + GAP],
    above: [x - width / 2, y - height - 8],
    below: [x - width / 2, y + 8],
  }[side];
  return L.bounds([left - GAP, top - GAP / 2], [left + width + dotOf(side) + GAP, top + height + (isStacked(side) ? DOT - 2 * GAP : 0) + GAP / 2]);
}

const dotOf = (side) => (side === "right" || side === "left" ? DOT : 0);
const isStacked = (side) => side === "under" || side === "atop";
const isFree = (box, frame, taken) => frame.contains(box) && !taken.some((other) => other.overlaps(box));
