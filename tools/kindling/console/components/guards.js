// Route guards: prompts for the key, and for confirmation before writing to a remote stack.

import { setKey } from "../lib/credential.js";
import { createElement } from "../lib/dom.js";
import { stack } from "../lib/stack.js";
import { renderCard, renderNote } from "./blocks.js";
import { renderButton, renderField, renderForm } from "./controls.js";
import { renderError } from "./states.js";

const WRITE_CONFIRMATION_STORAGE_KEY = "kindling-may-write";

/**
 * @param {boolean} keyWasRejected Whether the API rejected the previous key.
 * @param {() => void} onKeySaved
 */
export function renderKeyPrompt(keyWasRejected, onKeySaved) {
  const command = createElement("code", {}, stack.isRemote ? "kindling console" : "kindling up");
  const keyField = renderField("Service key", {
    name: "key",
    type: "password",
    pattern: " *[!-~]+ *",
  });
  const saveKey = (/** @type {Record<string, string>} */ values) => {
    setKey(values.key.trim());
    onKeySaved();
  };
  return renderCard(
    "Service key required",
    renderNote(
      "Open the Console link that ",
      command,
      " printed, or paste the key. It is stored only in this tab.",
    ),
    renderForm([keyField], "Open", saveKey, "primary"),
    keyWasRejected &&
      renderError(new Error("The key was rejected. A restart may have generated a new one.")),
  );
}

export const isWriteAllowed = () =>
  !stack.isRemote || sessionStorage.getItem(WRITE_CONFIRMATION_STORAGE_KEY) === stack.url;

export const renderWriteWarning = () =>
  createElement(
    "p",
    "warning",
    "The Try screens write real data to ",
    createElement("b", {}, stack.url),
    ". Resource names start with ",
    createElement("code", {}, "demo-"),
    ", and views and sign-ins are counted in the stack's analytics.",
  );

/** @param {() => void} onConfirmed */
export function renderWritePrompt(onConfirmed) {
  const confirmWrites = () => {
    sessionStorage.setItem(WRITE_CONFIRMATION_STORAGE_KEY, stack.url);
    onConfirmed();
  };
  return createElement("div", "row", renderButton("Write to this stack", confirmWrites, "primary"));
}
