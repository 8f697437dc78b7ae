// What lies under the labels, and the small map that shows where a close view is.

import { byId, html } from "./dom.js";

const LOCATOR_FROM_ZOOM = 9;
const CREDIT = 'GSHHG · <a href="https://www.geonames.org/">GeoNames</a>';

export function baseLayer({ tile_url, tile_credit }) {
  // Leaflet takes a credit as HTML.
  if (tile_url) return L.tileLayer(tile_url, { attribution: html("span", {}, tile_credit).outerHTML });
  return L.tileLayer("base/{z}/{x}/{y}.svg", { tileSize: 512, zoomOffset: -1, attribution: CREDIT });
}

export function addLocator(map, status) {
  const element = byId("locator");
  const locator = L.map(element, { zoomControl: false, attributionControl: false, keyboard: false, fadeAnimation: false });
  const layer = baseLayer(status);
  const follow = () => {
    element.hidden = map.getZoom() < LOCATOR_FROM_ZOOM;
    if (!element.offsetWidth) return;
    locator.invalidateSize().setView(map.getCenter(), 3, { animate: false }).addLayer(layer);
  };
  map.on("moveend", follow);
  follow();
}
