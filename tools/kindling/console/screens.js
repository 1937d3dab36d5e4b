// The route table: every screen, in menu order.

import { renderDeskScreen } from "./operate/desk.js";
import { renderLeaderboardScreen } from "./operate/leaderboard.js";
import { renderOverviewScreen } from "./operate/overview.js";
import { renderPlacesScreen } from "./operate/places.js";
import { renderQueueScreen } from "./operate/queue.js";
import { renderSessionsScreen } from "./operate/sessions.js";
import { renderReferenceScreen } from "./reference/page.js";
import { renderChatScreen } from "./try/chat.js";
import { renderCheckInScreen } from "./try/check-in.js";
import { renderHelpDeskScreen } from "./try/help-desk.js";
import { renderRideScreen } from "./try/ride.js";
import { renderShopScreen } from "./try/shop/page.js";

/**
 * @typedef {object} ScreenContext
 * @property {AbortSignal} signal Aborted when the user navigates away from the screen.
 * @property {URLSearchParams} query
 *
 * @typedef {object} Screen
 * @property {string} title
 * @property {string} subtitle
 * @property {(context: ScreenContext) => import("./lib/dom.js").Content} render
 * @property {boolean} [isPublic] The screen calls no API route, so it requires no key.
 */

/** @type {Record<string, Record<string, Screen>>} Indexed by menu group, then by path. */
export const SCREENS = {
  Operate: {
    "/": {
      title: "Overview",
      subtitle: "Active users, and top items by event type.",
      render: renderOverviewScreen,
    },
    "/queue": { title: "Queue", subtitle: "Queue depth and dead jobs.", render: renderQueueScreen },
    "/desk": { title: "Desk", subtitle: "Waiting and assigned tickets.", render: renderDeskScreen },
    "/leaderboard": {
      title: "Leaderboard",
      subtitle: "The top scores of a board.",
      render: renderLeaderboardScreen,
    },
    "/places": {
      title: "Places",
      subtitle: "Available drivers and sites around a point.",
      render: renderPlacesScreen,
    },
    "/sessions": {
      title: "Sessions",
      subtitle: "A user's active sessions.",
      render: renderSessionsScreen,
    },
    "/reference": {
      title: "API reference",
      subtitle: "Every route, with its allowed callers, parameters and responses.",
      render: renderReferenceScreen,
      isPublic: true,
    },
  },
  Try: {
    "/try/shop": {
      title: "Shop",
      subtitle: "Sign in, browse, fill a cart and check out.",
      render: renderShopScreen,
    },
    "/try/chat": {
      title: "Chat",
      subtitle: "Two users, each with a WebSocket. Open this screen in another window to join in.",
      render: renderChatScreen,
    },
    "/try/help": {
      title: "Help desk",
      subtitle: "Open a ticket as the customer, then reply as the agent.",
      render: renderHelpDeskScreen,
    },
    "/try/ride": {
      title: "Ride",
      subtitle: "Reserve the nearest available driver.",
      render: renderRideScreen,
    },
    "/try/check-in": {
      title: "Check-in",
      subtitle: "Start and end a shift. Both require a position within a site's radius.",
      render: renderCheckInScreen,
    },
  },
};
