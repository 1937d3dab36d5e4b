import sample from "../sample.json" with { type: "json" };
import { renderCard, renderNote, renderTable } from "../components/blocks.js";
import { createPlot } from "../components/plot.js";
import { createPollingView } from "../components/polling.js";
import { createQueryForm } from "../components/query-controls.js";
import { renderNoTrafficState } from "../components/states.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatDistance } from "../lib/format.js";

const MAX_TABLE_ROWS = 6;

/** @param {import("../screens.js").ScreenContext} context */
export function renderPlacesScreen({ signal, query }) {
  const { node: queryForm, fleet, lat, lng, radius } = createQueryForm(query, {
    fleet: ["Fleet", sample.fleet],
    lat: ["Latitude", sample.centre.lat],
    lng: ["Longitude", sample.centre.lng],
    radius: ["Radius in meters", 2000],
  });
  const plot = createPlot({ lat: Number(lat), lng: Number(lng) }, Number(radius));

  const driversView = createPollingView(
    signal,
    () =>
      callApi(
        encodeRoute`GET fleets/${fleet}/nearest?lat=${lat}&lng=${lng}&radius_m=${radius}&limit=200`,
      ),
    ({ drivers }) => {
      plot.setDrivers(drivers);
      return renderTruncatedTable(drivers, "No available drivers in this radius", {
        Driver: (driver) => driver.user,
        "Distance from center": (driver) => formatDistance(driver.distance_m),
      });
    },
  );
  const sitesView = createPollingView(
    signal,
    () => callApi("GET sites?limit=1000"),
    ({ sites }) => {
      plot.setSites(sites);
      return renderTruncatedTable(sites, "No sites yet", {
        Site: (site) => site.site,
        Radius: (site) => formatDistance(site.radius_m),
      });
    },
  );

  const legend = createElement(
    "div",
    "legend",
    createElement("span", "blue", "driver"),
    createElement("span", "green", "site"),
  );
  const tables = createElement(
    "div",
    "rows",
    renderCard("Nearest drivers", driversView.node),
    renderCard("Sites", sitesView.node),
  );
  return [
    queryForm,
    createElement("div", "two-columns", renderCard("Search area", plot.node, legend), tables),
  ];
}

/**
 * @param {any[]} rows
 * @param {string} emptyTitle
 * @param {import("../components/blocks.js").Columns} columns
 */
function renderTruncatedTable(rows, emptyTitle, columns) {
  if (rows.length === 0) return renderNoTrafficState(emptyTitle);
  const hiddenRowCount = rows.length - MAX_TABLE_ROWS;
  return [
    renderTable(rows.slice(0, MAX_TABLE_ROWS), columns),
    hiddenRowCount > 0 && renderNote(`And ${hiddenRowCount} more`),
  ];
}
