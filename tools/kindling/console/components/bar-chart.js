// A bar chart that animates changes of length and order.

import { createElement, createKeyedReconciler, setChildren } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";

/**
 * Returns a function that updates the chart with new items and returns its element.
 * @param {string} colorClass
 */
export function createBarChart(colorClass) {
  const chart = createElement("div", { class: `bar-chart ${colorClass}`, role: "list" });
  const reconcileRows = createKeyedReconciler(chart, (item) => {
    const children = [
      createElement("i"),
      createElement("span", { title: item }, item),
      createElement("b"),
    ];
    return createElement("div", { role: "listitem" }, children);
  });

  /** @param {{ item: string, count: number }[]} items Sorted by `count`, descending. */
  return (items) => {
    reconcileRows(items.map(({ item }) => item)).forEach((row, index) => {
      row.ariaPosInSet = String(index + 1);
      row.style.setProperty("--index", String(index));
      row.style.setProperty("--ratio", String(items[index].count / items[0].count));
      setChildren(/** @type {HTMLElement} */ (row.lastChild), formatCount(items[index].count));
    });
    return chart;
  };
}
