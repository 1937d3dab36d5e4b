// Buttons and forms that run an async action, and show its error in the enclosing card.

import { createElement } from "../lib/dom.js";
import { renderError } from "./states.js";

/**
 * Runs `action`, unless the previous action of `control` is still pending.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 */
async function runAction(control, action) {
  // Uses `aria-busy`, because a `disabled` control loses keyboard focus.
  if (control.ariaBusy) return;
  const card = control.closest(".card");
  card?.querySelector(":scope > .action-error")?.remove();
  control.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    card?.append(createElement("div", "action-error", renderError(error)));
  }
  control.ariaBusy = null;
}

/**
 * @param {string} label
 * @param {() => unknown} onClick
 * @param {Record<string, any> | string} [attributes]
 */
export function renderButton(label, onClick, attributes) {
  const button = createElement("button", attributes, label);
  button.type = "button";
  button.onclick = () => runAction(button, onClick);
  return button;
}

/**
 * @param {string} label
 * @param {Record<string, any>} inputAttributes
 */
export const renderField = (label, inputAttributes) =>
  createElement(
    "label",
    "field",
    createElement("span", {}, label),
    createElement("input", {
      required: true,
      autocomplete: "off",
      spellcheck: "false",
      ...inputAttributes,
    }),
  );

/**
 * @param {HTMLElement[]} fields
 * @param {string} submitLabel
 * @param {(values: Record<string, string>, form: HTMLFormElement) => unknown} onSubmit
 * @param {string} [submitClass]
 */
export function renderForm(fields, submitLabel, onSubmit, submitClass) {
  const form = createElement(
    "form",
    "row",
    fields,
    createElement("button", submitClass, submitLabel),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const values = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
    runAction(form, () => onSubmit(values, form));
  };
  return form;
}
