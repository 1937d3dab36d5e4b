// DOM construction. Strings are only appended as text nodes, so they are never parsed as HTML.

/** @typedef {Node | string | number | false | null | undefined | readonly any[]} Content */

/**
 * An attribute named `on…` adds an event listener. A false, empty or nullish one is omitted.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any> | string} [attributes] A string is shorthand for `{ class }`.
 * @param {Content[]} children
 */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const attributesByName = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(attributesByName)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The Content-Security-Policy blocks the style attribute.
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0) element.setAttribute(name, value);
  }
  setChildren(element, children);
  return element;
}

/** @param {Element} control */
const getLabel = (control) => control.ariaLabel ?? control.textContent;

/**
 * Replaces the children of `element`. If that removes the focused control, focus moves to the new
 * control with the same label, or to `element` if there is none.
 * @param {HTMLElement} element
 * @param {Content[]} children
 */
export function setChildren(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const nodes = /** @type {any[]} */ (children).flat(Infinity).filter((node) => node || node === 0);
  const isUnchanged = nodes.length === element.childNodes.length &&
    nodes.every((node, index) => node === element.childNodes[index]);
  if (isUnchanged) return;
  element.replaceChildren(...nodes);
  if (!focused || focused === element) return;
  const controls = /** @type {HTMLElement[]} */ ([...element.querySelectorAll(focused.tagName)]);
  const replacementControl = controls.find((control) => getLabel(control) === getLabel(focused));
  if (!replacementControl) element.tabIndex = -1;
  (replacementControl ?? element).focus({ preventScroll: true });
}

/**
 * Reuses one child of `parent` for each key, so that CSS transitions run between updates.
 * @param {HTMLElement} parent
 * @param {(key: string) => HTMLElement} createChild
 * @returns {(keys: string[]) => HTMLElement[]} Returns the children for `keys`, and removes the
 *   children for all other keys.
 */
export function createKeyedReconciler(parent, createChild) {
  /** @type {Map<string, HTMLElement>} */
  const elements = new Map();
  return (keys) => {
    for (const [key, element] of elements) {
      if (keys.includes(key)) continue;
      element.remove();
      elements.delete(key);
    }
    return keys.map((key) => {
      const element = elements.get(key) ?? parent.appendChild(createChild(key));
      elements.set(key, element);
      return element;
    });
  };
}
