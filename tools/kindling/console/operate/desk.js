import sample from "../sample.json" with { type: "json" };
import { renderCard, renderNote, renderTable } from "../components/blocks.js";
import { createPollingView } from "../components/polling.js";
import { createQueryForm } from "../components/query-controls.js";
import { renderNoTrafficState } from "../components/states.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatDuration, formatTimestamp } from "../lib/format.js";

const MAX_TICKETS = 50;

/** @param {import("../screens.js").ScreenContext} context */
export function renderDeskScreen({ signal, query }) {
  const { node: queryForm, name } = createQueryForm(query, { name: ["Desk", sample.desk] });

  /**
   * @param {string} status
   * @param {string} emptyTitle
   * @param {import("../components/blocks.js").Columns} columns
   */
  const renderTickets = (status, emptyTitle, columns) =>
    createPollingView(
      signal,
      () => callApi(encodeRoute`GET desks/${name}/tickets?status=${status}&limit=${MAX_TICKETS}`),
      ({ tickets, next }) =>
        tickets.length === 0
          ? renderNoTrafficState(emptyTitle)
          : [renderTable(tickets, columns), next && renderNote("More tickets are not shown.")],
    ).node;
  const renderSubject = (/** @type {any} */ ticket) =>
    createElement("span", "line-clamp", ticket.subject);

  const waitingTickets = renderTickets("waiting", "No waiting tickets", {
    Position: (ticket) => createElement("span", "rank", ticket.position),
    Customer: (ticket) => ticket.user,
    Subject: renderSubject,
    Opened: (ticket) => formatTimestamp(ticket.opened_at),
    "Estimated wait": (ticket) =>
      ticket.estimated_wait === null ? "–" : formatDuration(ticket.estimated_wait),
  });
  const assignedTickets = renderTickets("assigned", "No assigned tickets", {
    Agent: (ticket) => ticket.agent,
    Customer: (ticket) => ticket.user,
    Subject: renderSubject,
    "Lease expires": (ticket) => formatTimestamp(ticket.lease_ends_at),
  });
  return [
    queryForm,
    renderCard("Waiting tickets", waitingTickets),
    renderCard("Assigned tickets", assignedTickets),
  ];
}
