// A warm wash where photos are taken. It gives a town or a park its shape where no street is drawn.

const COARSE = 2; // a blur needs few pixels

export class Glow {
  #map;
  #canvas = document.createElement("canvas");
  #overlay = L.svgOverlay(this.#canvas, [[0, 0], [0, 0]], { pane: "glow" });

  constructor(map) {
    this.#map = map;
    map.createPane("glow").style.zIndex = 250;
  }

  show(crowds) {
    const map = this.#map;
    const size = map.getSize().divideBy(COARSE);
    const pen = Object.assign(this.#canvas, { width: size.x, height: size.y }).getContext("2d");
    const most = Math.max(...crowds.map(([, , users]) => users));
    for (const [lat, lon, users, km] of crowds) {
      const { x, y } = map.latLngToContainerPoint([lat, lon]).divideBy(COARSE);
      const across = Math.abs(map.project([lat + km / 111, lon]).y - map.project([lat, lon]).y);
      const share = Math.sqrt(users / most);
      const radius = Math.max(9 + 14 * share, 0.55 * across) / COARSE;
      const wash = pen.createRadialGradient(x, y, 0, x, y, radius);
      for (const [stop, part] of [[0, 1], [0.35, 0.65], [0.7, 0.16], [1, 0]]) {
        wash.addColorStop(stop, `rgb(243 166 80 / ${part * (0.16 + 0.55 * share)})`);
      }
      pen.fillStyle = wash;
      pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    }
    this.#overlay.setBounds(map.getBounds()).addTo(map);
  }
}
