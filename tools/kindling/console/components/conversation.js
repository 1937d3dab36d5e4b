// One user's view of a chat room, with its own WebSocket.

import { Live } from "../../../../client/kindling-live.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement, setChildren } from "../lib/dom.js";
import { formatTimestamp } from "../lib/format.js";
import { renderBadge } from "./blocks.js";
import { renderField, renderForm } from "./controls.js";
import { renderAsync } from "./states.js";

const HISTORY_MESSAGE_COUNT = 30;
const STATUS_LABELS = {
  connecting: "Connecting",
  open: "Connected",
  "signed-out": "Signed out",
  closed: "Closed",
};

/**
 * @param {AbortSignal} signal Closes the socket when aborted.
 * @param {import("../lib/api.js").Session} session
 * @param {string} room
 */
export const renderConversation = (signal, session, room) =>
  renderAsync(async () => {
    const { seq } = await callApi(encodeRoute`GET rooms/${room}`, undefined, session);
    signal.throwIfAborted();
    const messageList = createElement("div", { class: "messages", role: "log", tabindex: 0 });
    const statusRow = createElement("div", { class: "row", role: "status" });
    const client = new Live({
      url: location.origin,
      token: session.token,
      after: { [room]: Math.max(0, seq - HISTORY_MESSAGE_COUNT) },
      onStatus: (status) => {
        const variant = status === "open" ? "success" : "";
        setChildren(statusRow, renderBadge(STATUS_LABELS[status], variant));
      },
      onMessage: ({ room: messageRoom, from, text, at }) => {
        if (messageRoom !== room) return;
        const metadata = createElement(
          "small",
          {},
          `${from ?? "Erased user"} · ${formatTimestamp(at)}`,
        );
        const className = from === session.user ? "outgoing" : "";
        messageList.append(createElement("div", className, createElement("p", {}, text), metadata));
        messageList.scrollTop = messageList.scrollHeight;
      },
    });
    signal.addEventListener("abort", () => client.close());

    /** @type {(values: Record<string, string>, form: HTMLFormElement) => Promise<void>} */
    async function sendMessage({ text }, form) {
      // `client.send` would bypass the request log.
      const message = { text, client_id: crypto.randomUUID() };
      await callApi(encodeRoute`POST rooms/${room}/messages`, message, session);
      form.reset();
    }
    const textField = renderField("Message", { name: "text" });
    return [statusRow, messageList, renderForm([textField], "Send", sendMessage, "primary")];
  });
