import { renderBadge, renderTable } from "../../components/blocks.js";
import { renderButton } from "../../components/controls.js";
import { createPollingView } from "../../components/polling.js";
import { renderEmptyState } from "../../components/states.js";
import { callApi, encodeRoute } from "../../lib/api.js";
import { createElement, setChildren } from "../../lib/dom.js";
import { formatPrice } from "../../lib/format.js";
import { getProduct } from "./catalog.js";

const CAMPAIGN = "demo-welcome";
const CAMPAIGN_CONFIG = {
  stock: 100_000,
  per_user: 1000,
  claimers: "users",
  data: { percent: 10 },
};

/** @param {{ item: string, quantity: number }} line */
const getLineTotal = ({ item, quantity }) => getProduct(item).price * quantity;

/**
 * @param {AbortSignal} signal
 * @param {import("../../lib/api.js").Session} session
 */
export function createCart(signal, session) {
  const statusMessage = createElement("p", { class: "note", role: "status" });

  /** @type {(route: string, body: object) => Promise<void>} */
  async function sendUpdate(route, body) {
    await callApi(route, body, session);
    setChildren(statusMessage);
    await cartView.refreshView();
  }

  async function claimCoupon() {
    await callApi(`PUT coupons/${CAMPAIGN}`, CAMPAIGN_CONFIG);
    await sendUpdate("POST users/me/coupons", { campaign: CAMPAIGN });
  }

  /**
   * Sends the requests that a backend sends after payment. The `version` precondition clears the
   * cart only if it has not changed since it was priced.
   * @type {(cart: any, coupon: any, total: number) => Promise<void>}
   */
  async function placeOrder({ items, version }, coupon, total) {
    const { user } = session;
    const order = `demo-order-${version}`;
    await callApi(encodeRoute`DELETE users/${user}/cart?version=${version}`);
    if (coupon) {
      await callApi(encodeRoute`POST users/${user}/coupons/${coupon.id}/redeem`, { order });
    }
    setChildren(statusMessage, `Ordered for ${formatPrice(total)}.`);
    await cartView.refreshView();
    const events = items.map((/** @type {any} */ { item }) => ({ type: "purchase", item, user }));
    await callApi("POST events", { events });
  }

  /** @param {{ item: string, quantity: number }} line */
  function renderQuantityStepper({ item, quantity }) {
    /** @type {(symbol: string, verb: string, delta: number) => Node} */
    const renderStepButton = (symbol, verb, delta) => {
      const setQuantity = () =>
        sendUpdate("PUT users/me/cart/items", { item, quantity: quantity + delta });
      const label = `${verb} quantity of ${getProduct(item).name}`;
      return renderButton(symbol, setQuantity, { class: "small", "aria-label": label });
    };
    return createElement(
      "span",
      "stepper",
      renderStepButton("−", "Decrease", -1),
      quantity,
      renderStepButton("+", "Increase", 1),
    );
  }

  /** @type {(cart: { lines: number, items: any[] }, coupons: any[]) => Node | Node[]} */
  function renderCart(cart, coupons) {
    if (cart.lines === 0) {
      return renderEmptyState("The cart is empty", "Add a product from the catalog.");
    }
    const coupon = coupons.find(({ campaign, status }) =>
      campaign === CAMPAIGN && status === "available"
    );
    const discountPercent = coupon?.data?.percent ?? 0;
    const subtotal = cart.items.reduce((sum, line) => sum + getLineTotal(line), 0);
    const total = subtotal * (1 - discountPercent / 100);
    const couponControl = coupon
      ? renderBadge(`Coupon: ${discountPercent}% off`, "success")
      : renderButton("Claim a coupon", claimCoupon, "small");
    return [
      renderTable(cart.items, {
        Item: (line) => createElement("span", "line-clamp", getProduct(line.item).name),
        Quantity: renderQuantityStepper,
        Price: (line) => formatPrice(getLineTotal(line)),
      }),
      createElement(
        "div",
        "row align-center",
        createElement("span", "grow", couponControl),
        createElement("b", {}, `Total ${formatPrice(total)}`),
      ),
      renderButton("Check out", () => placeOrder(cart, coupon, total), "primary"),
    ];
  }

  /** @param {string} resource */
  const loadResource = (resource) => callApi(`GET users/me/${resource}`, undefined, session);
  const cartView = createPollingView(
    signal,
    () => Promise.all([loadResource("cart"), loadResource("coupons")]),
    ([cart, { coupons }]) => renderCart(cart, coupons),
  );

  return {
    node: [cartView.node, statusMessage],
    /** @param {string} item */
    addItem: (item) => sendUpdate("POST users/me/cart/items", { item }),
  };
}
