// Plots points around a center, north up. It has no map tiles, which would need another host.

import { createElement, createKeyedReconciler, setChildren } from "../lib/dom.js";
import { formatDistance } from "../lib/format.js";
import { applyOffset, getOffset } from "../lib/geo.js";

/**
 * @typedef {import("../lib/geo.js").Point} Point
 * @typedef {Point & { id: string, label: string, className?: string, radius_m?: number }} Marker
 */

/** @type {Record<string, [east: number, north: number]>} */
const DIRECTIONS_BY_KEY = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

/**
 * @param {Point} center
 * @param {number} radiusMeters The distance from `center` to an edge of the plot.
 */
export function createPlot(center, radiusMeters) {
  const scaleBar = createElement("span", "scale", formatDistance(radiusMeters / 2));
  const node = createElement(
    "div",
    { class: "plot", role: "group", "aria-label": "Plot" },
    scaleBar,
  );
  const toPercent = (/** @type {number} */ meters) => meters / radiusMeters * 50;
  const clampOffset = (/** @type {number} */ meters) =>
    Math.max(-radiusMeters, Math.min(radiusMeters, meters));

  /**
   * @param {string} layerClass The CSS class of the layer's markers.
   * @returns {(markers: Marker[]) => void} Replaces the layer's markers.
   */
  function createLayer(layerClass) {
    const reconcileMarkers = createKeyedReconciler(node, () => createElement("div"));
    return (markers) =>
      reconcileMarkers(markers.map(({ id }) => id)).forEach((element, index) => {
        const { label, className = "", radius_m } = markers[index];
        const { east, north } = getOffset(center, markers[index]);
        element.className = `marker ${layerClass} ${className}`;
        element.title = label;
        element.style.left = `${50 + toPercent(east)}%`;
        element.style.top = `${50 - toPercent(north)}%`;
        if (radius_m) element.style.width = `${toPercent(2 * radius_m)}%`;
        setChildren(element, createElement("span", {}, label));
      });
  }

  /**
   * Adds a pin that the user moves with a click or the arrow keys.
   * @param {string} label
   * @param {Point} position
   */
  function addPin(label, position) {
    const setPinMarkers = createLayer("pin");
    const setPosition = (/** @type {Point} */ { lat, lng }) => {
      position = { lat, lng };
      setPinMarkers([{ id: "pin", label, ...position }]);
    };
    /** @type {(east: number, north: number) => void} */
    const setOffset = (east, north) =>
      setPosition(applyOffset(center, clampOffset(east), clampOffset(north)));
    node.tabIndex = 0;
    node.role = "application";
    node.ariaLabel = `Plot. The arrow keys move the pin “${label}”.`;
    node.onclick = ({ clientX, clientY }) => {
      const { left, top, width } = node.getBoundingClientRect();
      const east = ((clientX - left) / width * 2 - 1) * radiusMeters;
      const north = (1 - (clientY - top) / width * 2) * radiusMeters;
      setOffset(east, north);
    };
    node.onkeydown = (event) => {
      const direction = DIRECTIONS_BY_KEY[event.key];
      if (!direction) return;
      event.preventDefault();
      const { east, north } = getOffset(center, position);
      const stepMeters = radiusMeters / 20;
      setOffset(east + direction[0] * stepMeters, north + direction[1] * stepMeters);
    };
    setPosition(position);
    return { getPosition: () => position, setPosition };
  }

  const [setSiteMarkers, setDriverMarkers] = [createLayer("site"), createLayer("driver")];
  return {
    node,
    addPin,
    /** @param {any[]} sites As the API returns them. */
    setSites: (sites) =>
      setSiteMarkers(
        sites.map((site) => ({ ...site, id: site.site, label: site.name ?? site.site })),
      ),
    /** @param {any[]} drivers As the API returns them, each with an optional `className`. */
    setDrivers: (drivers) =>
      setDriverMarkers(
        drivers.map((driver) => ({ ...driver, id: driver.user, label: driver.user })),
      ),
  };
}
