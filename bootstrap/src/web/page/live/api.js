// Requests to `bootlace gui`. One that fails throws a `Problem`.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** @type {Problem} */
export const UNREACHABLE = {
  message: "`bootlace gui` has stopped, so this page is out of date",
  help: "start it again, and open the address that it prints",
};

/**
 * @param {string} route
 * @param {Record<string, number>} parameters
 */
export function get(route, parameters = {}) {
  return request(route, parameters, {});
}

/**
 * It is sent even if the page closes.
 * @param {string} route
 * @param {unknown} body
 */
export function post(route, body = null) {
  return request(route, {}, { method: "POST", body: JSON.stringify(body), keepalive: true });
}

/**
 * @param {string} route
 * @param {Record<string, number>} parameters
 */
export function address(route, parameters) {
  return `/api/${route}?${new URLSearchParams({ ...parameters, token })}`;
}

/**
 * @param {string} route
 * @param {Record<string, number>} parameters
 * @param {RequestInit} options
 */
async function request(route, parameters, options) {
  let response, answer;
  try {
    response = await fetch(address(route, parameters), options);
    answer = await response.json();
  } catch {
    throw UNREACHABLE;
  }
  if (!response.ok) throw answer;
  return answer;
}
