import { renderCard } from "../../components/blocks.js";
import { renderButton } from "../../components/controls.js";
import { renderAsync } from "../../components/states.js";
import { callApi } from "../../lib/api.js";
import { createElement, setChildren } from "../../lib/dom.js";
import { createCart } from "./cart.js";
import { renderCatalog } from "./catalog.js";
import { createSharePanel } from "./share-codes.js";
import { renderSignInCard } from "./sign-in.js";

/** @typedef {import("../../lib/api.js").Session} Session */

const SESSION_STORAGE_KEY = "kindling-shopper";

/** @param {import("../../screens.js").ScreenContext} context */
export function renderShopScreen({ signal }) {
  const node = createElement("div", "rows");

  /** @param {Session | null} session */
  function setSession(session) {
    sessionStorage.setItem(SESSION_STORAGE_KEY, JSON.stringify(session));
    setChildren(
      node,
      session ? renderAsync(() => loadStorefront(session)) : renderSignInCard(setSession),
    );
  }

  /** @param {Session} session */
  async function loadStorefront(session) {
    try {
      await callApi("GET session", undefined, session);
    } catch (error) {
      if (/** @type {any} */ (error).status !== 401) throw error;
      return void setSession(null);
    }
    const sessionController = new AbortController();
    const cart = createCart(AbortSignal.any([signal, sessionController.signal]), session);
    const sharePanel = createSharePanel(session, cart.addItem);
    const signOut = async () => {
      sessionController.abort();
      // Clears the stored session even if the request fails, as it does for a revoked session.
      await callApi("DELETE session", undefined, session).finally(() => setSession(null));
    };
    const userLabel = createElement(
      "span",
      "grow",
      "Signed in as ",
      createElement("b", {}, session.user),
    );
    return [
      createElement(
        "div",
        "row align-center",
        userLabel,
        renderButton("Sign out", signOut, "small"),
      ),
      renderCard("Catalog", renderCatalog(session, cart.addItem, sharePanel.shareItem)),
      createElement(
        "div",
        "two-columns",
        renderCard("Cart", cart.node),
        renderCard("Share codes", sharePanel.node),
      ),
    ];
  }

  setSession(JSON.parse(sessionStorage.getItem(SESSION_STORAGE_KEY) ?? "null"));
  return node;
}
