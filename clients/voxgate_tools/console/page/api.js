// Calls to the console's server. Paths are relative, so they carry the token.

export const CONSOLE_GONE = "The console has stopped. Run voxgate console, and open its new link.";

export async function call(method, path, query) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method }).catch(
    () => null,
  );
  const body = await response?.json().catch(() => null);
  if (!body) throw new Error(CONSOLE_GONE);
  if (!response.ok) throw new Error(body.message);
  return body;
}

export function openSocket(path) {
  return new WebSocket(new URL(`api/${path}`, location.href).href.replace(/^http/, "ws"));
}
