import sample from "../sample.json" with { type: "json" };
import { renderCard, renderNote, renderStats } from "../components/blocks.js";
import { renderButton } from "../components/controls.js";
import { createPlot } from "../components/plot.js";
import { createPollingView } from "../components/polling.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement, setChildren } from "../lib/dom.js";
import { formatDistance } from "../lib/format.js";
import { applyOffset } from "../lib/geo.js";

const { fleet, centre: center } = sample;
const PLOT_RADIUS_METERS = 2000;
/** Long, because the drivers that this screen adds report their position only once. */
const MAX_POSITION_AGE_SECONDS = 600;
const RESERVATION_TTL_SECONDS = 600;

/** @param {import("../screens.js").ScreenContext} context */
export function renderRideScreen({ signal }) {
  const plot = createPlot(center, PLOT_RADIUS_METERS);
  const pickupPin = plot.addPin("Pick-up", center);
  const ridePanel = createElement("div", "rows");
  const rideId = `demo-ride-${crypto.randomUUID().slice(0, 8)}`;
  /** @type {any} */
  let reservedDriver;

  const searchQuery =
    encodeRoute`lat=${center.lat}&lng=${center.lng}&max_age=${MAX_POSITION_AGE_SECONDS}&limit=100`;
  const driversView = createPollingView(signal, async () => {
    const { drivers } = await callApi(`GET fleets/${fleet}/nearest?${searchQuery}`);
    return { drivers, reservedDriver };
  }, ({ drivers }) => {
    plot.setDrivers(
      reservedDriver ? [...drivers, { ...reservedDriver, className: "reserved" }] : drivers,
    );
    return renderStats({ "Available drivers": drivers.length });
  });

  async function addDrivers() {
    const getRandomOffset = () => (Math.random() * 2 - 1) * PLOT_RADIUS_METERS * 0.8;
    const drivers = [1, 2, 3, 4, 5].map((driverNumber) => ({
      user: `demo-taxi-${driverNumber}`,
      ...applyOffset(center, getRandomOffset(), getRandomOffset()),
    }));
    await callApi(`POST fleets/${fleet}/drivers`, { drivers });
    await driversView.refreshView();
  }

  /** @param {string[]} excludedDrivers The drivers that have declined this ride. */
  async function reserveDriver(excludedDrivers) {
    const body = {
      ...pickupPin.getPosition(),
      ride: rideId,
      exclude: excludedDrivers,
      max_age: MAX_POSITION_AGE_SECONDS,
      ttl: RESERVATION_TTL_SECONDS,
    };
    reservedDriver = undefined;
    try {
      reservedDriver = (await callApi(`POST fleets/${fleet}/reserve`, body)).driver;
    } finally {
      await updateRidePanel(excludedDrivers);
    }
  }

  async function releaseDriver() {
    await callApi(`POST fleets/${fleet}/release`, { ride: rideId });
    reservedDriver = undefined;
    await updateRidePanel([]);
  }

  /** @param {string[]} excludedDrivers */
  function updateRidePanel(excludedDrivers) {
    const declineRide = () => reserveDriver([...excludedDrivers, reservedDriver.user]);
    setChildren(
      ridePanel,
      reservedDriver
        ? [
          renderStats({
            [`${reservedDriver.user} is on the way`]: formatDistance(reservedDriver.distance_m),
          }),
          createElement(
            "div",
            "row",
            renderButton("Decline as the driver", declineRide),
            renderButton("End the ride", releaseDriver),
          ),
        ]
        : [
          renderNote("Click the plot, or use the arrow keys on it, to move the pick-up."),
          createElement(
            "div",
            "row",
            renderButton("Request a ride", () => reserveDriver([]), "primary"),
          ),
        ],
    );
    return driversView.refreshView();
  }
  updateRidePanel([]);
  // If the release fails, the reservation still expires after its TTL.
  signal.addEventListener("abort", () => reservedDriver && releaseDriver().catch(() => {}));

  const fleetCard = renderCard(
    "Fleet",
    driversView.node,
    createElement("div", "row", renderButton("Add five drivers", addDrivers)),
  );
  const sidebar = createElement("div", "rows", fleetCard, renderCard("Your ride", ridePanel));
  return createElement("div", "two-columns", renderCard("Your location", plot.node), sidebar);
}
