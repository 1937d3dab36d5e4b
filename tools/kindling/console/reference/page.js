// The API reference, rendered from the OpenAPI document.

import { renderCard } from "../components/blocks.js";
import { renderField } from "../components/controls.js";
import { renderAsync, renderEmptyState } from "../components/states.js";
import { createElement, setChildren } from "../lib/dom.js";
import { renderMarkdown } from "./markdown.js";
import { renderOperation } from "./operation.js";

const METHODS = ["get", "head", "post", "put", "patch", "delete"];

export const renderReferenceScreen = () =>
  renderAsync(async () => {
    const response = await fetch("/openapi.json");
    if (!response.ok) throw new Error(`/openapi.json returned status ${response.status}.`);
    const spec = await response.json();

    const operations = Object.entries(spec.paths).flatMap(([path, pathItem]) =>
      METHODS.filter((method) => pathItem[method]).map((method) => {
        const { tags, summary, "x-function": functionName } = pathItem[method];
        const searchText = `${method} ${path} ${summary} ${functionName} ${tags}`.toLowerCase();
        const node = renderOperation(spec, method.toUpperCase(), path, pathItem[method]);
        return { tags, searchText, node };
      })
    );

    const list = createElement("div", "rows");
    /** @param {string} query */
    function filterOperations(query) {
      const terms = query.toLowerCase().split(" ");
      const matches = operations.filter(({ searchText }) =>
        terms.every((term) => searchText.includes(term))
      );
      const cards = /** @type {any[]} */ (spec.tags).map(({ name, description }) => {
        const nodes = matches.filter(({ tags }) => tags.includes(name)).map(({ node }) => node);
        return nodes.length > 0 &&
          renderCard(name, renderMarkdown(description), createElement("div", "accordion", nodes));
      });
      setChildren(
        list,
        matches.length > 0 ? cards : renderEmptyState(`No route matches “${query}”`),
      );
    }
    filterOperations("");

    const filterField = renderField(`Filter ${operations.length} routes`, {
      type: "search",
      required: false,
      oninput: (/** @type {any} */ event) => filterOperations(event.target.value),
    });
    const downloadLink = createElement("a", { href: "/openapi.json" }, "openapi.json");
    return [
      createElement("div", "row filters", filterField, downloadLink),
      createElement("div", {}, renderMarkdown(spec.info.description)),
      list,
    ];
  });
