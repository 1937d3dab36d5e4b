// The client for the public API. It reports every request to `apiListeners`.

// In a browser the surplus `..` segments stop at the root, giving /client/kindling-live.js.
import { Refusal } from "../../../../client/kindling-live.js";
import { getKey } from "./credential.js";

/**
 * @typedef {{ user: string, token: string }} Session
 * @typedef {{ method: string, path: string, body?: string, session?: Session }} ApiRequest
 * @typedef {{ status: number, text: string }} ApiResponse `status` is 0 if no response arrived.
 */

const REQUEST_TIMEOUT_MS = 40_000;
const SESSION_TTL_SECONDS = 3600;

/** The gateway has no such route, because its use case is disabled. The message is the path. */
export class RouteDisabledError extends Error {}

export const apiListeners = {
  /** @type {(request: ApiRequest, response: ApiResponse) => void} */
  onResponse: () => {},
  onKeyRejected: () => {},
};

/**
 * A template tag that percent-encodes the interpolated `values`.
 * @param {TemplateStringsArray} strings
 * @param {(string | number)[]} values
 */
export function encodeRoute(strings, ...values) {
  // The browser would resolve a dot segment, and so request a different route.
  if (values.some((value) => value === "." || value === "..")) {
    throw new Error("A name must not be `.` or `..`.");
  }
  return String.raw(strings, ...values.map(encodeURIComponent));
}

/**
 * @param {string} route A method and a path relative to `/v1/`, such as `GET sites`.
 * @param {object} [body]
 * @param {Session} [session] The caller. Without it, the request uses the service key.
 * @returns {Promise<any>} The parsed response body, or null if it is empty.
 */
export async function callApi(route, body, session) {
  const [method, path] = route.split(" ");
  const request = { method, path: `/v1/${path}`, body: JSON.stringify(body), session };
  const { onResponse } = apiListeners;
  const credential = session?.token ?? getKey();
  const response = await sendRequest(request, credential);
  onResponse(request, response);

  const { status, text } = response;
  if (status === 0) throw new Error("No response. Is Kindling still running?");
  const json = parseJson(text);
  if (status >= 200 && status < 300) return json;
  if (status === 404 && json?.message === "Not Found") throw new RouteDisabledError(request.path);
  if (json?.code === "unauthenticated" && credential === getKey()) apiListeners.onKeyRejected();
  throw new Refusal(status, { detail: json?.message, ...json }, 0);
}

/**
 * @param {ApiRequest} request
 * @param {string | null} credential
 * @returns {Promise<ApiResponse>}
 */
async function sendRequest({ method, path, body }, credential) {
  try {
    const headers = { authorization: `Bearer ${credential}` };
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const response = await fetch(path, { method, body, headers, signal, credentials: "omit" });
    return { status: response.status, text: await response.text() };
  } catch {
    return { status: 0, text: "" };
  }
}

/**
 * Parses `text`. A number that would lose precision becomes a `JSON.rawJSON` value, which
 * `JSON.stringify` prints unchanged.
 * @param {string} text
 * @returns {any} Null if `text` is not JSON.
 */
export function parseJson(text) {
  /** @type {(name: string, value: any, context?: { source: string }) => any} */
  const preservePrecision = (_, value, { source } = { source: "" }) => {
    const isRounded = typeof value === "number" && source.length > 15 && String(value) !== source;
    return isRounded ? /** @type {any} */ (JSON).rawJSON(source) : value;
  };
  try {
    return JSON.parse(text, preservePrecision);
  } catch {
    return null;
  }
}

/**
 * Creates a session for `user` with the service key, as a backend with its own accounts would.
 * @param {string} user
 * @param {string[]} [roles]
 * @returns {Promise<Session>}
 */
export function createSession(user, roles) {
  return callApi("POST sessions", { user, roles, ttl: SESSION_TTL_SECONDS });
}
