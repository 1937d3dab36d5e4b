import { renderInlineCode, renderNote } from "../components/blocks.js";

/**
 * Renders the Markdown subset that the OpenAPI descriptions use: paragraphs and inline code.
 * @param {string} [markdown]
 */
export const renderMarkdown = (markdown) =>
  markdown?.split("\n\n").map((paragraph) => renderNote(renderInlineCode(paragraph)));
