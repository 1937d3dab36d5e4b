// Loading, empty, disabled and error states.

import { RouteDisabledError } from "../lib/api.js";
import { createElement, setChildren } from "../lib/dom.js";
import { stack } from "../lib/stack.js";
import { renderInlineCode } from "./blocks.js";

/** @typedef {import("../lib/dom.js").Content} Content */

export const renderLoadingState = () =>
  createElement(
    "div",
    { class: "loading", role: "status", "aria-label": "Loading" },
    createElement("i"),
    createElement("i"),
    createElement("i"),
  );

/**
 * @param {string} title
 * @param {Content[]} hint
 */
export const renderEmptyState = (title, ...hint) =>
  createElement(
    "div",
    "empty-state",
    createElement("strong", {}, title),
    hint.length > 0 && createElement("p", {}, hint),
  );

/** @param {string} title */
export const renderNoTrafficState = (title) =>
  renderEmptyState(
    title,
    "Run ",
    createElement("code", {}, stack.isRemote ? `kindling demo ${stack.url}` : "kindling demo"),
    " to generate traffic.",
  );

/** @param {unknown} error */
export function renderError(error) {
  if (error instanceof RouteDisabledError) {
    const path = createElement("code", {}, error.message.split("?")[0]);
    const state = renderEmptyState("Disabled", "This stack has no route for ", path);
    state.classList.add("disabled");
    return state;
  }
  const { message, code } = /** @type {Error & { code?: string }} */ (error);
  return createElement(
    "p",
    { class: "error", role: "alert" },
    code && createElement("code", "error-code", code),
    renderInlineCode(message),
  );
}

/**
 * Shows a loading state until `loadContent` resolves. If it rejects, shows the error, with a retry
 * button unless the route is disabled.
 * @param {() => Promise<Content>} loadContent
 */
export function renderAsync(loadContent) {
  const node = createElement("div", "rows");
  const startLoading = () => {
    setChildren(node, createElement("div", "card", renderLoadingState()));
    loadContent().then((content) => setChildren(node, content), (error) => {
      const retryButton = createElement("button", { onclick: startLoading }, "Retry");
      const retryRow = !(error instanceof RouteDisabledError) &&
        createElement("div", "row", retryButton);
      setChildren(node, createElement("div", "card", renderError(error), retryRow));
    });
  };
  startLoading();
  return node;
}
