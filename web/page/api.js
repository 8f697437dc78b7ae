// The server's API. The token lasts as long as the tab, and never goes in a URL.

export class NeedsToken extends Error {}

export const setToken = (token) => sessionStorage.setItem("token", token);

async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (response.status === 401) throw new NeedsToken("The token is missing or wrong.");
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    throw new Error(typeof detail === "string" ? detail : `The server answered ${response.status}.`);
  }
  return response;
}

export const call = async (path, query = {}, options = {}) =>
  (await request(`${path}?${new URLSearchParams(query)}`, options)).json();

// EventSource cannot send a token, so the stream is read by hand. It ends when the server does.
export async function* changes() {
  const reader = (await request("changes")).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
