import { renderBadge, renderCard, renderNote, renderStats } from "../components/blocks.js";
import { renderButton, renderField, renderForm } from "../components/controls.js";
import { renderConversation } from "../components/conversation.js";
import { createPollingView } from "../components/polling.js";
import { renderAsync } from "../components/states.js";
import { callApi, createSession, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";

/** @typedef {import("../lib/api.js").Session} Session */

// Differs from the desk of `kindling demo`, whose agents would claim the ticket.
const DESK = "demo-counter";
const CUSTOMER = "demo-customer";
/** Long enough that the agent needs no heartbeat. */
const LEASE_SECONDS = 3600;

/** @param {import("../screens.js").ScreenContext} context */
export const renderHelpDeskScreen = ({ signal }) =>
  renderAsync(async () => {
    const openTickets = await Promise.all(
      ["waiting", "assigned"].map((status) => listTickets(`status=${status}`)),
    );
    const existingTicket = openTickets.flat().find((ticket) => ticket.user === CUSTOMER);
    const customerSession = await createSession(CUSTOMER);
    const agentSession = await createSession("demo-agent", [`agent:${DESK}`]);
    /** @type {() => Promise<unknown>} */
    const refreshViews = () => Promise.all([customerView.refreshView(), agentView.refreshView()]);
    const customerView = createCustomerView(
      signal,
      customerSession,
      existingTicket?.id,
      refreshViews,
    );
    const agentView = createAgentView(signal, agentSession, refreshViews);
    const cards = [renderCard("Customer", customerView.node), renderCard("Agent", agentView.node)];
    return createElement("div", "two-columns", cards);
  });

/** @type {(query: string, session?: Session) => Promise<any[]>} */
const listTickets = async (query, session) =>
  (await callApi(`GET desks/${DESK}/tickets?${query}`, undefined, session)).tickets;

/**
 * Returns a function from a room to its conversation element. The function reuses the element
 * while the room is unchanged, and closes the previous socket when it changes.
 * @param {AbortSignal} signal
 * @param {Session} session
 */
function createConversationCache(signal, session) {
  /** @type {{ room: string, node: Node, controller: AbortController } | undefined} */
  let cached;
  return (/** @type {string | undefined} */ room) => {
    if (room === cached?.room) return cached?.node;
    cached?.controller.abort();
    const controller = new AbortController();
    const combinedSignal = AbortSignal.any([signal, controller.signal]);
    cached = room
      ? { room, controller, node: renderConversation(combinedSignal, session, room) }
      : undefined;
    return cached?.node;
  };
}

/**
 * @param {AbortSignal} signal
 * @param {Session} session
 * @param {string | undefined} ticketId The customer's open ticket, if any.
 * @param {() => Promise<unknown>} onChange
 */
function createCustomerView(signal, session, ticketId, onChange) {
  const getConversation = createConversationCache(signal, session);
  const subjectField = renderField("Subject", { name: "subject", value: "Where is my teapot?" });
  const ticketForm = renderForm([subjectField], "Open a ticket", async (body) => {
    ticketId = (await callApi(`POST desks/${DESK}/tickets`, body, session)).id;
    await onChange();
  }, "primary");
  /** @param {string} method */
  const sendTicketRequest = async (method) =>
    ticketId &&
    await callApi(encodeRoute`${method} desks/${DESK}/tickets/${ticketId}`, undefined, session);

  return createPollingView(signal, () => sendTicketRequest("GET"), (ticket) => {
    const conversation = getConversation(ticket?.status === "assigned" ? ticket.room : undefined);
    if (conversation) {
      return [renderNote(`${ticket.agent} is assigned to “${ticket.subject}”`), conversation];
    }
    if (ticket?.status !== "waiting") {
      return [
        ticket && createElement("div", "row", renderBadge(`Ticket ${ticket.status}`)),
        ticketForm,
      ];
    }
    const cancelTicket = () => sendTicketRequest("DELETE").then(onChange);
    const cancelButton = renderButton("Cancel the ticket", cancelTicket);
    return [
      renderStats({ "Queue position": ticket.position }),
      createElement("div", "row", cancelButton),
    ];
  });
}

/**
 * @param {AbortSignal} signal
 * @param {Session} session
 * @param {() => Promise<unknown>} onChange
 */
function createAgentView(signal, session, onChange) {
  const getConversation = createConversationCache(signal, session);
  /** @type {(path: string, body: object) => Promise<unknown>} */
  const postToDesk = (path, body) =>
    callApi(`POST desks/${DESK}/${path}`, body, session).then(onChange);

  return createPollingView(signal, async () => {
    const [ticket] = await listTickets("status=assigned&agent=me", session);
    const waitingCount = ticket ? 0 : (await listTickets("status=waiting", session)).length;
    return { ticket, waitingCount };
  }, ({ ticket, waitingCount }) => {
    const conversation = getConversation(ticket?.room);
    if (conversation) {
      const closeTicket = () => postToDesk(encodeRoute`tickets/${ticket.id}/close`, {});
      const closeRow = createElement("div", "row", renderButton("Close the ticket", closeTicket));
      return [renderNote(`${ticket.user} asks “${ticket.subject}”`), conversation, closeRow];
    }
    const claimTicket = () => postToDesk("next", { lease: LEASE_SECONDS });
    const claimButton = renderButton("Claim the next ticket", claimTicket, {
      class: "primary",
      disabled: waitingCount === 0,
    });
    return [renderStats({ Waiting: waitingCount }), createElement("div", "row", claimButton)];
  });
}
