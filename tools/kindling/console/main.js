// The router: renders the screen that the URL fragment selects.

import { renderBadge } from "./components/blocks.js";
import {
  isWriteAllowed,
  renderKeyPrompt,
  renderWritePrompt,
  renderWriteWarning,
} from "./components/guards.js";
import { createRequestLog } from "./components/request-log.js";
import { renderEmptyState } from "./components/states.js";
import { apiListeners } from "./lib/api.js";
import { clearCredentials, consumeKeyFromUrl, getKey } from "./lib/credential.js";
import { createElement, setChildren } from "./lib/dom.js";
import { stack } from "./lib/stack.js";
import { SCREENS } from "./screens.js";

const [main, menu, stackInfo] = ["main", "nav", ".stack-info"].map((
  selector,
) => /** @type {HTMLElement} */ (document.querySelector(selector)));

/** @type {import("./screens.js").Screen} */
const NOT_FOUND_SCREEN = {
  title: "Screen not found",
  subtitle: "",
  render: () => renderEmptyState("No screen matches this URL", "Select a screen from the menu."),
  isPublic: true,
};

let screenController = new AbortController();

function renderCurrentScreen(keyWasRejected = false) {
  screenController.abort();
  screenController = new AbortController();
  consumeKeyFromUrl();
  const [path, query] = (location.hash.slice(1) || "/").split("?");
  const screensByPath = new Map(Object.values(SCREENS).flatMap(Object.entries));
  const screen = screensByPath.get(path) ?? NOT_FOUND_SCREEN;
  const writesData = Object.hasOwn(SCREENS.Try, path);

  function renderContent() {
    if (!screen.isPublic && !getKey()) return renderKeyPrompt(keyWasRejected, renderCurrentScreen);
    if (writesData && !isWriteAllowed()) return renderWritePrompt(renderCurrentScreen);
    const requestLog = createRequestLog();
    apiListeners.onResponse = requestLog.addRequest;
    const content = screen.render({
      signal: screenController.signal,
      query: new URLSearchParams(query),
    });
    const className = writesData ? "screen with-sidebar" : "screen";
    return createElement(
      "div",
      className,
      createElement("div", "rows", content),
      !screen.isPublic && requestLog.node,
    );
  }

  document.title = `${screen.title} · Kindling`;
  const heading = createElement(
    "hgroup",
    {},
    createElement("h1", {}, screen.title),
    createElement("p", {}, screen.subtitle),
  );
  setChildren(main, heading, writesData && stack.isRemote && renderWriteWarning(), renderContent());
  for (const link of menu.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${path}` ? "page" : null;
  }
}

setChildren(
  menu,
  Object.entries(SCREENS).map(([group, screens]) => [
    createElement("b", {}, group),
    Object.entries(screens).map(([path, { title }]) =>
      createElement("a", { href: `#${path}` }, title)
    ),
  ]),
);
const stackBadge = stack.isRemote ? renderBadge("Remote", "accent") : renderBadge("Local");
setChildren(stackInfo, stackBadge, new URL(stack.url).host);
// Moves focus to `main`, so that the next Tab skips the remaining menu links.
menu.onclick = () => main.focus({ preventScroll: true });
main.tabIndex = -1;

apiListeners.onKeyRejected = () => {
  clearCredentials();
  renderCurrentScreen(true);
};
addEventListener("hashchange", () => renderCurrentScreen());
renderCurrentScreen();
