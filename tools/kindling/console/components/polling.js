// A view that polls the API.

import { createElement, setChildren } from "../lib/dom.js";
import { stack } from "../lib/stack.js";
import { renderError, renderLoadingState } from "./states.js";

/** Longer for a remote stack, where each request is billed. */
export const POLL_INTERVAL_MS = stack.isRemote ? 5000 : 1500;

/**
 * Calls `loadData` every `POLL_INTERVAL_MS` while the tab is visible, and `renderData` whenever
 * the result changes.
 * @template T
 * @param {AbortSignal} signal Stops the polling when aborted.
 * @param {() => Promise<T>} loadData
 * @param {(data: T) => import("../lib/dom.js").Content} renderData
 */
export function createPollingView(signal, loadData, renderData) {
  const node = createElement("div", "rows", renderLoadingState());
  let renderedState = "";
  let latestLoadId = 0;

  async function refreshView() {
    if (signal.aborted) return;
    const loadId = ++latestLoadId;
    /**
     * @param {string} state The serialized data or error.
     * @param {() => import("../lib/dom.js").Content} renderContent
     */
    const renderIfChanged = (state, renderContent) => {
      // A stale response must not overwrite the result of a later load.
      if (loadId !== latestLoadId || state === renderedState || signal.aborted) return;
      setChildren(node, renderContent());
      renderedState = state;
    };
    try {
      const data = await loadData();
      renderIfChanged(JSON.stringify([data]), () => renderData(data));
    } catch (error) {
      renderIfChanged(String(error), () => renderError(error));
    }
  }

  async function runPollLoop() {
    if (signal.aborted) return;
    if (latestLoadId === 0 || !document.hidden) await refreshView();
    setTimeout(runPollLoop, POLL_INTERVAL_MS);
  }
  queueMicrotask(runPollLoop);
  return { node, refreshView };
}
