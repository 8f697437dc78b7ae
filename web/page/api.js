// The server's API, with its failures in a visitor's words. The token lasts as long as the tab.

const SECONDS = 20;
const WORDS = {
  unreachable: "The server cannot be reached.",
  token: "That token is not right. Check it and try again.",
  not_local: "This map is not open to visitors at this address.",
  not_found: "That is not on the map. It may have been removed since the link was made.",
  bad_request: "Part of this link makes no sense. Try a search instead.",
  too_slow: "The photo took too long to send. Try again, or try a smaller one.",
  too_large: "That photo is too large. Try a smaller one.",
  not_a_photo: "That file could not be read as a photo. Try a JPEG, PNG, WebP or HEIC.",
};
const OTHERWISE = "The server cannot answer just now.";
const CODES_OF_PROXIES = { 413: "too_large", 502: "unreachable", 504: "unreachable" };

export class Problem extends Error {
  constructor(code) {
    super(WORDS[code] ?? OTHERWISE);
    this.code = code;
  }
}

export const keepToken = (token) => sessionStorage.setItem("token", token);

function headersFor(token) {
  try {
    return new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  } catch {
    throw new Problem("token"); // it has letters that no header can carry
  }
}

export async function get(path, query = {}, { token = sessionStorage.getItem("token"), ...options } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().filter((value) => value != null).map((value) => [name, value]));
  const request = { headers: headersFor(token), signal: AbortSignal.timeout(1000 * SECONDS), ...options };
  const unreachable = () => Promise.reject(new Problem("unreachable"));
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, request).catch(unreachable);
  if (!response.ok) {
    const refusal = await response.json().catch(() => null);
    throw new Problem(refusal?.code ?? CODES_OF_PROXIES[response.status]);
  }
  return response.json().catch(unreachable);
}

// Runs of `load` may overlap. Only the one that began last is shown.
export function latest(load, show) {
  let turn = 0;
  return async (...given) => {
    const mine = ++turn;
    const outcome = await load(...given).then((value) => ({ value }), (error) => ({ error }));
    if (mine === turn) show(outcome, ...given);
    if (outcome.error && !(outcome.error instanceof Problem)) throw outcome.error;
  };
}
