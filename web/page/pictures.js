// A concept's example pictures, where the operator allows them. They may be slow, so nothing waits for them.

import { get } from "./api.js";
import { html } from "./dom.js";
import { status } from "./status.js";

const KEPT_MS = 20_000;

let kept = {};

export async function loadPictures(tag, path) {
  if (!status.pictures || (kept.tag === tag && Date.now() < kept.until)) return;
  const mine = (kept = { tag, urls: kept.tag === tag ? kept.urls : [], until: Date.now() + KEPT_MS });
  const { pictures = [] } = await get(`${path}/pictures`).catch(() => ({}));
  const urls = await Promise.all(pictures.map(({ url }) => picture(url).decode().then(() => url, () => null)));
  mine.urls = urls.filter(Boolean);
  if (!mine.urls.length) mine.until = 0;
}

const picture = (url, alt) => html("img", { referrerpolicy: "no-referrer", src: url, alt });

export const picturesOf = ({ tag, label }) =>
  html("div", { class: "pictures" }, kept.tag === tag && kept.urls.map((url) => picture(url, `A photo tagged ${label}`)));
