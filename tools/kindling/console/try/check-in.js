import sample from "../sample.json" with { type: "json" };
import { renderBadge, renderCard, renderNote, renderTable } from "../components/blocks.js";
import { renderButton } from "../components/controls.js";
import { createPlot } from "../components/plot.js";
import { createPollingView } from "../components/polling.js";
import { renderAsync, renderEmptyState } from "../components/states.js";
import { callApi, createSession } from "../lib/api.js";
import { createElement, setChildren } from "../lib/dom.js";
import { formatDistance, formatTimestamp } from "../lib/format.js";

const { centre: center, sites } = sample;
const PLOT_RADIUS_METERS = 1500;
const MAX_SHIFTS = 5;

/** @param {import("../screens.js").ScreenContext} context */
export const renderCheckInScreen = ({ signal }) =>
  renderAsync(async () => {
    await callApi("POST sites", { sites });
    const session = await createSession(
      "demo-employee",
      sites.map(({ site }) => `employee:${site}`),
    );
    const plot = createPlot(center, PLOT_RADIUS_METERS);
    plot.setSites(sites);
    const pin = plot.addPin("You", center);
    const statusMessage = createElement("p", { class: "note", role: "status" });

    const yesterday = new Date(Date.now() - 86_400_000).toISOString().slice(0, 10);
    const shiftsView = createPollingView(
      signal,
      () => callApi(`GET users/me/shifts?from=${yesterday}`, undefined, session),
      ({ shifts }) => renderShifts(shifts),
    );

    /** @param {"in" | "out"} direction */
    async function recordAttendance(direction) {
      setChildren(statusMessage);
      const record = await callApi(`POST users/me/check-${direction}s`, pin.getPosition(), session);
      const distance = formatDistance(record.distance_m);
      setChildren(statusMessage, `Checked ${direction} ${distance} from ${record.site}.`);
      await shiftsView.refreshView();
    }

    const siteButtons = sites.map((site) =>
      renderButton(`Go to the ${site.name.toLowerCase()}`, () => pin.setPosition(site), "small")
    );
    const timeClockCard = renderCard(
      "Time clock",
      renderNote("Click the plot, or use the arrow keys on it, to move."),
      createElement(
        "div",
        "row",
        renderButton("Check in", () => recordAttendance("in"), "primary"),
        renderButton("Check out", () => recordAttendance("out")),
      ),
      statusMessage,
    );
    const plotCard = renderCard(
      "Your location",
      plot.node,
      createElement("div", "row", siteButtons),
    );
    const sidebar = createElement(
      "div",
      "rows",
      timeClockCard,
      renderCard("Latest shifts", shiftsView.node),
    );
    return createElement("div", "two-columns", plotCard, sidebar);
  });

/** @param {any[]} shifts Oldest first. */
function renderShifts(shifts) {
  if (shifts.length === 0) return renderEmptyState("No shifts yet");
  return renderTable(shifts.slice(-MAX_SHIFTS).reverse(), {
    Site: (shift) => shift.site,
    In: (shift) => formatTimestamp(shift.in),
    Out: (shift) => shift.out ? formatTimestamp(shift.out) : renderBadge("Open", "success"),
  });
}
