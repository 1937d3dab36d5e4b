// Controls for a screen's query parameters. These are in the URL, so a view can be bookmarked.

import { createElement } from "../lib/dom.js";
import { renderField, renderForm } from "./controls.js";

/** @param {Record<string, string>} parameters */
const buildFragment = (parameters) =>
  `${location.hash.split("?")[0] || "#/"}?${new URLSearchParams(parameters)}`;

/**
 * Returns the form as `node`, together with the current value of each parameter.
 * @template {string} Name
 * @param {URLSearchParams} query
 * @param {Record<Name, [label: string, defaultValue: string | number]>} parameters
 */
export function createQueryForm(query, parameters) {
  const values = /** @type {Record<Name, string>} */ ({});
  const fields = /** @type {Name[]} */ (Object.keys(parameters)).map((name) => {
    const [label, defaultValue] = parameters[name];
    values[name] = query.get(name)?.trim() || String(defaultValue);
    const typeAttributes = typeof defaultValue === "number" ? { type: "number", step: "any" } : {};
    return renderField(label, { name, value: values[name], ...typeAttributes });
  });
  const node = renderForm(fields, "Show", (submitted) => location.hash = buildFragment(submitted));
  node.classList.add("filters");
  return { node, ...values };
}

/**
 * Returns tabs that set the query parameter `name`, together with its current value.
 * @param {URLSearchParams} query
 * @param {string} name
 * @param {Record<string, string>} labelsByValue The first value is the default.
 */
export function createQueryTabs(query, name, labelsByValue) {
  const values = Object.keys(labelsByValue);
  const selectedValue = values.find((value) => value === query.get(name)) ?? values[0];
  const links = values.map((value) => {
    const href = buildFragment({ [name]: value });
    const attributes = { href, "aria-current": value === selectedValue && "true" };
    return createElement("a", attributes, labelsByValue[value]);
  });
  return {
    node: createElement("nav", { class: "tabs", "aria-label": name }, links),
    selectedValue,
  };
}
