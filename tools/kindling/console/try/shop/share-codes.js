import { renderCopyableText, renderNote } from "../../components/blocks.js";
import { renderButton, renderField, renderForm } from "../../components/controls.js";
import { callApi } from "../../lib/api.js";
import { createElement, setChildren } from "../../lib/dom.js";
import { getProduct } from "./catalog.js";

/**
 * @param {import("../../lib/api.js").Session} session
 * @param {(item: string) => unknown} onAdd
 */
export function createSharePanel(session, onAdd) {
  const hint = renderNote("Share a product to get a message with a share code.");
  const shareMessage = createElement("div", { role: "status" }, hint);
  const resolvedProduct = createElement("div", { class: "row align-center", role: "status" });

  /** @param {string} item */
  async function shareItem(item) {
    const { code } = await callApi("POST share-codes", { data: { item } }, session);
    setChildren(shareMessage, renderCopyableText(`Look what I found! ${code}`));
    shareMessage.scrollIntoView({ block: "nearest" });
  }

  /** @param {Record<string, string>} body */
  async function resolveShareCode(body) {
    setChildren(resolvedProduct);
    const { data } = await callApi("POST share-codes/resolve", body, session);
    // `data` is untrusted: any user can create a share code with arbitrary data.
    if (typeof data?.item !== "string") {
      return setChildren(resolvedProduct, renderNote("That code does not refer to a product."));
    }
    const name = createElement("b", "grow", getProduct(data.item).name);
    setChildren(
      resolvedProduct,
      name,
      renderButton("Add to cart", () => onAdd(data.item), "small"),
    );
  }

  const messageField = renderField("Message with a share code", { name: "text" });
  const resolveForm = renderForm([messageField], "Open", resolveShareCode);
  return { node: [shareMessage, resolveForm, resolvedProduct], shareItem };
}
