// Presentational components: cards, notes, badges, statistics, tables and code blocks.

import { createElement } from "../lib/dom.js";

/**
 * @typedef {import("../lib/dom.js").Content} Content
 * @typedef {Record<string, (row: any) => Content>} Columns Cell renderers, by column heading.
 */

/**
 * @param {string} title
 * @param {Content[]} children
 */
export const renderCard = (title, ...children) =>
  createElement(
    "section",
    { class: "card", "aria-label": title },
    createElement("h2", {}, title),
    children,
  );

/** @param {string} text Each span between backticks becomes a `code` element. */
export const renderInlineCode = (text) =>
  text.split("`").map((span, index) => index % 2 ? createElement("code", {}, span) : span);

/** @param {Content[]} children */
export const renderNote = (...children) => createElement("p", "note", children);

/**
 * @param {string} text
 * @param {"" | "success" | "danger" | "accent"} [variant]
 */
export const renderBadge = (text, variant = "") => createElement("span", `badge ${variant}`, text);

/** @param {Record<string, Content>} valuesByLabel */
export const renderStats = (valuesByLabel) =>
  createElement(
    "dl",
    "stats",
    Object.entries(valuesByLabel).map(([label, value]) =>
      createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, value))
    ),
  );

/**
 * @param {any[]} rows
 * @param {Columns} columns The last column is right-aligned.
 */
export function renderTable(rows, columns) {
  const headings = Object.keys(columns);
  const headerCells = headings.map((heading) => createElement("th", {}, heading));
  const renderCells = (/** @type {any} */ row) =>
    headings.map((heading) =>
      createElement("td", { "data-heading": heading }, columns[heading](row))
    );
  const head = createElement("thead", {}, createElement("tr", {}, headerCells));
  const body = createElement(
    "tbody",
    {},
    rows.map((row) => createElement("tr", {}, renderCells(row))),
  );
  return createElement("div", "table-container", createElement("table", {}, head, body));
}

/** @param {string} text */
export function renderCopyableText(text) {
  const copyButton = createElement("button", "small", "Copy");
  copyButton.onclick = () =>
    navigator.clipboard.writeText(text).then(() => "Copied", () => "Copy failed")
      .then((label) => copyButton.textContent = label);
  copyButton.onblur = () => copyButton.textContent = "Copy";
  return createElement("div", "copyable", copyButton, createElement("pre", {}, text));
}
