// The map: outlines or tiles, the areas, a mark for each place, and the open concept's ellipses.

import { href, html } from "./dom.js";

const BOTH = "#c2410c";
const LOCAL = "#1d6fa5";
const MOST_MARKS = 1500; // in view at once, so that a large graph stays quick
const MOST_LABELS = 60;

export class GraphMap {
  #marks = [];
  #map = L.map("map", { preferCanvas: true, minZoom: 1, maxZoom: 18, zoomSnap: 0.25, worldCopyJump: true });
  #areas = L.layerGroup().addTo(this.#map);
  #ellipses = L.featureGroup().addTo(this.#map);
  #dots = L.layerGroup().addTo(this.#map);
  #pin = L.circleMarker([0, 0], { radius: 7, color: "#111", fillColor: "#fff", fillOpacity: 1, interactive: false });

  constructor(onClick) {
    this.#map.setView([25, 0], 2).attributionControl.setPrefix("Leaflet");
    this.#map.createPane("world").style.zIndex = 150;
    this.#map.on("moveend", () => this.#drawMarks());
    this.#map.on("click", ({ latlng }) => onClick(latlng.wrap()));
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.#map);
  }

  async drawBackground({ tile_url, tile_credit }) {
    if (tile_url) {
      const attribution = html("span", {}, tile_credit ?? "").outerHTML;
      return L.tileLayer(tile_url, { attribution }).addTo(this.#map);
    }
    const { land, lakes, borders } = await (await fetch("world.json")).json();
    const style = { pane: "world", interactive: false, weight: 0.7, fillOpacity: 1, attribution: "GSHHG" };
    const rings = (shapes) => shapes.map((ring) => [ring]);
    L.polygon(rings(land), { ...style, color: "#b7c7d1", fillColor: "#f8f6f0", fillRule: "nonzero" }).addTo(this.#map);
    L.polygon(rings(lakes), { ...style, color: "#b7c7d1", fillColor: "#d6e6ef" }).addTo(this.#map);
    L.polyline(borders, { ...style, color: "#d5d0c4" }).addTo(this.#map);
  }

  show({ areas, marks }) {
    const isFirst = this.#marks.length === 0;
    this.#marks = marks.map(([tag, label, visual, lat, lon, users]) => ({ tag, label, visual, lat, lon, users }));
    this.#marks.sort((a, b) => b.users - a.users);
    this.#areas.clearLayers();
    for (const [south, west, north, east] of areas) {
      const style = { color: "#64748b", weight: 0.7, dashArray: "4 4", fill: false, interactive: false };
      L.rectangle([[south, west], [north, east]], style).addTo(this.#areas);
    }
    if (isFirst && marks.length && !location.hash) this.#fit(L.latLngBounds(this.#marks));
    this.#drawMarks();
  }

  showConcept(concept, fit) {
    this.#ellipses.clearLayers();
    for (const outline of concept?.outlines ?? []) {
      const color = concept.visual ? BOTH : LOCAL;
      L.polygon(outline, { color, weight: 2, smoothFactor: 0, fillOpacity: 0.12, interactive: false }).addTo(this.#ellipses);
    }
    if (fit && concept?.outlines.length) this.#fit(this.#ellipses.getBounds());
  }

  // Zoomed far out, the middle of the map says nothing of what is wanted.
  get focus() {
    const { lat, lng: lon } = this.#map.getCenter().wrap();
    return this.#map.getZoom() >= 6 ? { lat, lon } : {};
  }

  showPin(position) {
    if (!position) return this.#pin.remove();
    this.#pin.setLatLng(position).addTo(this.#map);
    if (!this.#map.getBounds().contains(position)) this.#map.panTo(position);
  }

  #fit(bounds) {
    this.#map.fitBounds(bounds, { padding: [70, 70], maxZoom: 15, animate: false });
  }

  // Of the marks that would cover each other, the one with the most users is drawn.
  #drawMarks() {
    const view = this.#map.getBounds().pad(0.1);
    const cells = new Set();
    const labels = [];
    this.#dots.clearLayers();
    for (const mark of this.#marks) {
      if (cells.size === MOST_MARKS) break;
      if (!view.contains(mark)) continue;
      const { x, y } = this.#map.latLngToContainerPoint(mark);
      const cell = `${Math.floor(x / 12)} ${Math.floor(y / 12)}`;
      if (cells.has(cell)) continue;
      cells.add(cell);
      const box = L.bounds([x, y - 8], [x + 14 + 7 * mark.label.length, y + 8]);
      const hasRoom = labels.length < MOST_LABELS && !labels.some((other) => other.intersects(box));
      if (hasRoom) labels.push(box);
      this.#drawMark(mark, hasRoom);
    }
  }

  #drawMark(mark, permanent) {
    const radius = Math.min(9, 2.5 + Math.log2(mark.users) / 1.5);
    const style = { radius, color: "#fff", weight: 1, fillOpacity: 0.85, bubblingMouseEvents: false };
    L.circleMarker(mark, { ...style, fillColor: mark.visual ? BOTH : LOCAL })
      .bindTooltip(html("span", {}, mark.label), { permanent, direction: "right", className: "label", opacity: 1 })
      .on("click", () => (location.hash = href(mark.tag)))
      .addTo(this.#dots);
  }
}
