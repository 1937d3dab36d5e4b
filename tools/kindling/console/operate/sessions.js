import sample from "../sample.json" with { type: "json" };
import { renderCard, renderTable } from "../components/blocks.js";
import { renderButton } from "../components/controls.js";
import { createPollingView } from "../components/polling.js";
import { createQueryForm } from "../components/query-controls.js";
import { renderNoTrafficState } from "../components/states.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatTimestamp } from "../lib/format.js";

/** @param {import("../screens.js").ScreenContext} context */
export function renderSessionsScreen({ signal, query }) {
  const { node: queryForm, user } = createQueryForm(query, { user: ["User", sample.shopper] });

  /** @param {string} id */
  async function revokeSession(id) {
    await callApi(encodeRoute`DELETE users/${user}/sessions/${id}`);
    await sessionsView.refreshView();
  }

  async function revokeAllSessions() {
    if (!confirm(`Revoke all sessions of ${user}?`)) return;
    await callApi(encodeRoute`DELETE users/${user}/sessions`);
    await sessionsView.refreshView();
  }

  const sessionsView = createPollingView(
    signal,
    () => callApi(encodeRoute`GET users/${user}/sessions`),
    ({ sessions }) =>
      sessions.length === 0 ? renderNoTrafficState("No active sessions") : [
        renderTable(sessions, {
          Device: (session) => createElement("span", "line-clamp", session.user_agent ?? "Unknown"),
          Created: (session) => formatTimestamp(session.created_at),
          "Last used": (session) => formatTimestamp(session.last_seen_at),
          Expires: (session) => formatTimestamp(session.expires_at),
          "": ({ id }) =>
            renderButton("Revoke", () => revokeSession(id), {
              class: "small",
              "aria-label": `Revoke ${id}`,
            }),
        }),
        createElement("div", "row", renderButton("Revoke all", revokeAllSessions)),
      ],
  );
  return [queryForm, renderCard("Active sessions", sessionsView.node)];
}
