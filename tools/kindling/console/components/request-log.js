// The log of a screen's requests, as curl commands, newest first.

import { parseJson } from "../lib/api.js";
import { formatCurlCommand } from "../lib/curl.js";
import { createElement, setChildren } from "../lib/dom.js";
import { renderBadge, renderCard, renderCopyableText, renderNote } from "./blocks.js";

/**
 * @typedef {import("../lib/api.js").ApiRequest} ApiRequest
 * @typedef {import("../lib/api.js").ApiResponse} ApiResponse
 */

const MAX_ENTRIES = 40;
const MAX_BODY_LENGTH = 4000;

export function createRequestLog() {
  const list = createElement(
    "div",
    "accordion",
    renderNote("Each request that this screen sends appears here."),
  );
  /** @type {Map<string | symbol, ReturnType<typeof createLogEntry>>} */
  const entries = new Map();

  /** @type {(request: ApiRequest, response: ApiResponse) => void} */
  function addRequest(request, response) {
    const isGet = request.method === "GET";
    // Screens poll, so identical GET requests share one entry, which shows the latest response.
    const id = isGet ? formatCurlCommand(request) : Symbol();
    const existingEntry = entries.get(id);
    if (existingEntry) return existingEntry.setResponse(response);

    const entry = createLogEntry(request);
    entry.setResponse(response);
    if (entries.size === 0) setChildren(list);
    list.prepend(entry.node);
    // Opening a named `details` element closes its siblings only once it is in the list.
    entry.node.open = !isGet;
    entries.set(id, entry);
    if (entries.size <= MAX_ENTRIES) return;
    const [[oldestId, oldestEntry]] = entries;
    oldestEntry.node.remove();
    entries.delete(oldestId);
  }

  return { node: createElement("aside", "request-log", renderCard("Requests", list)), addRequest };
}

/** @param {ApiRequest} request */
function createLogEntry(request) {
  const [status, body] = [createElement("span"), createElement("pre", "response-body")];
  const summary = createElement(
    "summary",
    {},
    createElement("b", {}, request.method),
    createElement("span", "path", request.path),
    status,
  );
  const caller = renderNote(`As ${request.session?.user ?? "the backend"}`);
  const command = renderCopyableText(formatCurlCommand(request));
  const node = createElement("details", { name: "request" }, summary, caller, command, body);

  /** @param {ApiResponse} response */
  function setResponse(response) {
    const variant = response.status > 0 && response.status < 300 ? "success" : "danger";
    setChildren(status, renderBadge(String(response.status || "no response"), variant));
    const json = parseJson(response.text);
    const fullText = json === null ? response.text : JSON.stringify(json, null, 2);
    const text = fullText.length > MAX_BODY_LENGTH
      ? `${fullText.slice(0, MAX_BODY_LENGTH)}…`
      : fullText;
    if (body.textContent !== text) setChildren(body, text);
  }
  return { node, setResponse };
}
