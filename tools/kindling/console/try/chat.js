import { renderCard } from "../components/blocks.js";
import { renderConversation } from "../components/conversation.js";
import { renderAsync } from "../components/states.js";
import { callApi, createSession } from "../lib/api.js";
import { createElement } from "../lib/dom.js";

const USERS = ["demo-buyer", "demo-seller"];

/** @param {import("../screens.js").ScreenContext} context */
export const renderChatScreen = ({ signal }) =>
  renderAsync(async () => {
    const { room } = await callApi("POST direct-rooms", { user: USERS[0], with: USERS[1] });
    const sessions = await Promise.all(USERS.map((user) => createSession(user)));
    const cards = sessions.map((session) =>
      renderCard(session.user, renderConversation(signal, session, room))
    );
    return createElement("div", "two-columns", cards);
  });
