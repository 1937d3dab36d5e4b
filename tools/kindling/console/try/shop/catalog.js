import sample from "../../sample.json" with { type: "json" };
import { renderNote } from "../../components/blocks.js";
import { renderButton, renderField, renderForm } from "../../components/controls.js";
import { renderEmptyState } from "../../components/states.js";
import { callApi } from "../../lib/api.js";
import { createElement, setChildren } from "../../lib/dom.js";
import { formatPrice } from "../../lib/format.js";

const COLOR_CLASSES = ["orange", "blue", "violet", "green", "red", "blue", "yellow", "green"];
const MAX_RECENT_SEARCHES = 6;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * Returns a placeholder for an unknown `item`, which a cart or a share code can contain.
 * @param {string} item
 */
export const getProduct = (item) =>
  sample.products.find((product) => product.item === item) ?? { item, name: item, price: 0 };

/**
 * @param {import("../../lib/api.js").Session} session
 * @param {(item: string) => unknown} onAdd
 * @param {(item: string) => unknown} onShare
 */
export function renderCatalog(session, onAdd, onShare) {
  const [results, recentSearches] = [
    createElement("div"),
    createElement("div", "row align-center"),
  ];
  const recentViews = createElement(
    "div",
    { role: "status" },
    renderNote("Click an image to record a view."),
  );

  /** @param {string} item */
  async function recordView(item) {
    await callApi("POST views", { item }, session);
    const { items } = await callApi("GET users/me/views/recent?limit=5", undefined, session);
    const names = items.map((/** @type {any} */ view) => getProduct(view.item).name);
    setChildren(recentViews, renderNote(`Recently viewed: ${names.join(", ")}`));
  }

  const tiles = sample.products.map(({ item, name, price, icon_path }, index) => {
    /**
     * @param {string} verb
     * @param {(item: string) => unknown} onClick
     * @param {string} className
     */
    const renderItemButton = (verb, onClick, className) =>
      renderButton(verb, () => onClick(item), {
        class: className,
        "aria-label": `${verb} ${name}`,
      });
    const colorClass = COLOR_CLASSES[index % COLOR_CLASSES.length];
    const thumbnail = renderItemButton("View", recordView, `thumbnail ${colorClass}`);
    setChildren(thumbnail, renderIcon(icon_path));
    const buttons = createElement(
      "div",
      "row",
      renderItemButton("Add", onAdd, "small"),
      renderItemButton("Share", onShare, "small borderless"),
    );
    const node = createElement(
      "div",
      {},
      thumbnail,
      createElement("b", {}, name),
      renderNote(formatPrice(price)),
      buttons,
    );
    return { name, node };
  });

  /** @param {string} query */
  function filterProducts(query) {
    const matches = tiles.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
    const content = matches.length > 0
      ? createElement("div", "product-grid", matches.map(({ node }) => node))
      : renderEmptyState(`No product matches “${query}”`);
    setChildren(results, content);
  }

  /** @param {string} query */
  async function searchProducts(query) {
    filterProducts(query);
    if (!query) return;
    const { searches } = await callApi("POST users/me/searches", { query }, session);
    const searchButtons = searches.slice(0, MAX_RECENT_SEARCHES).map((/** @type {any} */ search) =>
      renderButton(search.query, () => searchProducts(search.query), "small")
    );
    setChildren(
      recentSearches,
      renderNote("Recent searches"),
      searchButtons,
      renderButton("Show all", () => filterProducts(""), "small borderless"),
    );
  }

  filterProducts("");
  const queryField = renderField("Find a product", {
    name: "query",
    type: "search",
    required: false,
  });
  const searchForm = renderForm(
    [queryField],
    "Search",
    ({ query }) => searchProducts(query.trim()),
  );
  return [searchForm, recentSearches, results, recentViews];
}

/** @param {string} pathData SVG path data for a 24 × 24 view box. */
function renderIcon(pathData) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.appendChild(document.createElementNS(SVG_NAMESPACE, "path")).setAttribute("d", pathData);
  return svg;
}
