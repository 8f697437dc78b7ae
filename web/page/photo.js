// A photo is sent once. After that its categories and signature are enough, and the address has them.

import { rounded } from "./address.js";
import { get } from "./api.js";

const THUMBNAIL_PIXELS = 320;
const PREVIEWS = 10;

// Returns the fields of the address.
export async function send(file, signal) {
  const [found, thumbnail] = await Promise.all([
    get("api/recognize", {}, { method: "POST", body: file, signal }),
    thumbnailOf(file).catch(() => null), // few browsers can read HEIC
  ]);
  const { signature, categories, month, lat, lon } = found;
  const kept = [{ signature, name: file.name, thumbnail }, ...previews()].slice(0, PREVIEWS);
  sessionStorage.setItem("photos", JSON.stringify(kept));
  return { photo: signature, looks: categories, taken: month, spot: lat !== null && rounded(lat, lon) };
}

export const refusalOf = ({ code, message }) =>
  code === "unavailable" ? "Photos cannot be looked at just now. The rest of the map still works." : message;

// The tab keeps the last photos' pictures, for Back and for a reload. A link does not carry one.
const previews = () => JSON.parse(sessionStorage.getItem("photos")) ?? [];
export const previewOf = (signature) => previews().find((one) => one.signature === signature) ?? {};

async function thumbnailOf(file) {
  const image = await createImageBitmap(file);
  const scale = THUMBNAIL_PIXELS / Math.max(image.width, image.height);
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width * scale, height: image.height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/jpeg");
}
