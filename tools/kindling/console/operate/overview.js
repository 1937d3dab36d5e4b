import { createBarChart } from "../components/bar-chart.js";
import { renderCard, renderNote, renderStats } from "../components/blocks.js";
import { createPollingView } from "../components/polling.js";
import { createQueryTabs } from "../components/query-controls.js";
import { renderNoTrafficState } from "../components/states.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";

const CHARTS = [
  { title: "Most viewed", eventType: "view", colorClass: "orange" },
  { title: "Added to carts", eventType: "cart_add", colorClass: "green" },
  { title: "Removed from carts", eventType: "cart_remove", colorClass: "red" },
  { title: "Purchased", eventType: "purchase", colorClass: "violet" },
  { title: "Cache hits", eventType: "cache_hit", colorClass: "blue" },
  { title: "Cache misses", eventType: "cache_miss", colorClass: "yellow" },
];

const ACTIVE_USER_QUERIES = {
  "Active, last 5 minutes": "within=300&by=seen",
  "Signed in, last hour": "within=3600&by=login",
  "Signed in, last day": "within=86400&by=login",
};

const WINDOW_LABELS = { hour: "Last hour", day: "Last day", all: "All time" };

/** @param {import("../screens.js").ScreenContext} context */
export function renderOverviewScreen({ signal, query }) {
  const { node: windowTabs, selectedValue: timeWindow } = createQueryTabs(
    query,
    "window",
    WINDOW_LABELS,
  );

  const usersView = createPollingView(signal, loadActiveUserCounts, renderStats);
  const charts = CHARTS.map(({ title, eventType, colorClass }) => {
    const updateChart = createBarChart(colorClass);
    const { node } = createPollingView(
      signal,
      () => callApi(encodeRoute`GET events/${eventType}/top?limit=6&window=${timeWindow}`),
      ({ items, exact }) => [
        items.length > 0 ? updateChart(items) : renderNoTrafficState("No events yet"),
        !exact && renderNote("The top list is at capacity, so these counts may be overestimates."),
      ],
    );
    return renderCard(title, node);
  });

  return [renderCard("Users", usersView.node), windowTabs, createElement("div", "charts", charts)];
}

/** @returns {Promise<Record<string, string>>} The formatted counts, by label. */
async function loadActiveUserCounts() {
  const entries = Object.entries(ACTIVE_USER_QUERIES).map(async ([label, query]) => {
    const { count } = await callApi(`GET active-users?${query}`);
    return [label, formatCount(count)];
  });
  return Object.fromEntries(await Promise.all(entries));
}
