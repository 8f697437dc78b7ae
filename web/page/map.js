// The map: where it looks, and the shapes of what is open.

import { rounded, spotOf } from "./address.js";
import { addLocator, baseLayer } from "./base.js";
import { Glow } from "./glow.js";
import { Labels } from "./labels.js";

const DOUBLE_CLICK_MS = 280;
const CLOSEST_FIT = 14;
const SPOT_ZOOM = 13;
const FINE_STEP = 1 / 8;
const MAIN_SHARE = 0.15;

export class GraphMap {
  #map = L.map("map", { minZoom: 0.5, maxZoom: 18, worldCopyJump: true, zoomControl: false });
  #shapes = L.layerGroup().addTo(this.#map);
  #drawn = null;
  #labels = new Labels(this.#map);
  #glow = new Glow(this.#map);

  constructor() {
    // Leaflet rounds to whole pixels, which makes a small ellipse lumpy.
    this.#map.latLngToLayerPoint = (position) => this.#map.project(position).subtract(this.#map.getPixelOrigin());
    this.#map.setView([25, 0], 2).attributionControl.setPrefix('<a href="https://leafletjs.com/">Leaflet</a>');
    L.control.zoom({ position: "bottomright" }).addTo(this.#map);
    L.control.scale({ imperial: false }).addTo(this.#map);
  }

  addBase(status) {
    baseLayer(status).addTo(this.#map);
    addLocator(this.#map, status);
  }

  onMove(handle) {
    this.#map.on("moveend", handle);
  }

  // A click that is no part of a double click or a drag, or Enter.
  onPick(handle) {
    const map = this.#map;
    let timer;
    map.on("click", ({ latlng, originalEvent: { target, detail } }) => {
      clearTimeout(timer);
      if (detail > 1) return;
      if (target.closest("a")) return void map.doubleClickZoom.disable();
      map.doubleClickZoom.enable();
      timer = setTimeout(handle, DOUBLE_CLICK_MS, spotOf(latlng));
    });
    map.on("dblclick", () => clearTimeout(timer));
    map.on("keydown", ({ originalEvent: { key, target } }) => {
      if (key === "Enter" && target === map.getContainer()) handle(this.middle);
    });
    map.getPane("markerPane").addEventListener("click", (event) => {
      if (event.detail && map.dragging.moved()) event.preventDefault();
    });
  }

  get middle() {
    return spotOf(this.#map.getCenter());
  }

  get at() {
    return [...this.middle, this.#map.getZoom()];
  }

  get window() {
    const bounds = this.#map.getBounds();
    const [south, west, north, east] = rounded(bounds.getSouth(), bounds.getWest(), bounds.getNorth(), bounds.getEast());
    return { south, west, north, east, zoom: this.#map.getZoom() };
  }

  get radiusKm() {
    const bounds = this.#map.getBounds();
    const corners = [bounds.getNorthEast(), bounds.getSouthEast()];
    return this.#map.getZoom() < 4 ? 20_100 : Math.max(...corners.map((one) => one.distanceTo(this.middle))) / 1000;
  }

  holds(position) {
    return this.#map.getBounds().contains(this.#near(position));
  }

  lookAt([lat, lon, zoom]) {
    this.#move(FINE_STEP, () => this.#map.setView([lat, lon], zoom, { animate: false }));
  }

  // A snug fit may end between two zooms, where a whole one would cut the world off or repeat it.
  fit(bounds, { isSnug } = {}) {
    const padding = this.#map.getSize().multiplyBy(isSnug ? 0.03 : 0.08);
    this.#move(isSnug ? FINE_STEP : 1, () => this.#map.fitBounds(bounds, { padding, maxZoom: CLOSEST_FIT, animate: false }));
  }

  // A zoom that is under way would undo the move when it ends.
  #move(zoomSnap, move) {
    const map = this.#map;
    if (map.getPane("mapPane").matches(".leaflet-zoom-anim")) {
      return void map.once("moveend", () => setTimeout(() => this.#move(zoomSnap, move)));
    }
    map.options.zoomSnap = zoomSnap;
    move();
    map.options.zoomSnap = 1;
  }

  // A name that is used in several places is shown where the visitor already looks.
  goTo({ outlines = [], pin, metres }) {
    if (metres) this.fit(L.latLng(pin).toBounds(2 * metres));
    else if (pin) this.lookAt([...pin, Math.max(SPOT_ZOOM, this.#map.getZoom())]);
    if (outlines.length === 0) return;
    const main = (some) => some.filter(({ users }) => users >= MAIN_SHARE * some[0].users);
    const inView = outlines.filter((one) => this.holds(one) && one.users >= 0.1 * outlines[0].users);
    const shapes = main(inView.length ? inView : outlines).map((one) => this.#boundsOf(one));
    this.fit(shapes.reduce((all, one) => all.extend(one)));
  }

  // On an outline, another name would be taken for its own. So only what lies in it may stand there.
  showMarks(marks, { outlines = [], inside }) {
    const covered = inside ? outlines.map((one) => this.#boundsOf(one)) : [];
    const mayStand = (mark) => mark.isOpen || !mark.tag || inside?.includes(mark.tag) || !covered.some((one) => one.contains(mark));
    this.#labels.show(marks.map((mark) => ({ ...mark, lon: this.#near(mark).lng })).filter(mayStand));
  }

  showCrowds(crowds) {
    this.#glow.show(crowds);
  }

  showShapes({ outlines = [], family, pin, areas = [] }) {
    const wanted = JSON.stringify([outlines.map((one) => [one, this.#turn(one)]), family, pin, areas]);
    if (wanted === this.#drawn) return;
    this.#drawn = wanted;
    this.#shapes.clearLayers();
    const add = (shape) => shape.addTo(this.#shapes);
    for (const [south, west, north, east] of areas) {
      add(L.rectangle([[south, west], [north, east]], { className: "area", interactive: false }));
    }
    const style = { className: `outline ${family}`, interactive: false, smoothFactor: 0 };
    for (const one of outlines) {
      add(one.corners ? L.polygon(this.#cornersOf(one), style) : L.circle(this.#near(one), { ...style, radius: one.metres }));
    }
    const icon = L.divIcon({ className: "pin", iconSize: [20, 20] });
    if (pin) add(L.marker(this.#near({ lat: pin[0], lon: pin[1] }), { icon, interactive: false, keyboard: false }));
  }

  // The world repeats. This is the copy of a position that is nearest to the map's middle.
  #near(position) {
    return L.latLng(position.lat, position.lon + this.#turn(position));
  }

  #turn({ lon }) {
    return 360 * Math.round((this.#map.getCenter().lng - lon) / 360);
  }

  #cornersOf(outline) {
    return outline.corners.map(([lat, lon]) => [lat, lon + this.#turn(outline)]);
  }

  #boundsOf(outline) {
    return outline.corners ? L.latLngBounds(this.#cornersOf(outline)) : this.#near(outline).toBounds(2 * outline.metres);
  }
}
