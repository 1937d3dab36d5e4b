import sample from "../../sample.json" with { type: "json" };
import { renderCard, renderNote } from "../../components/blocks.js";
import { renderButton, renderField, renderForm } from "../../components/controls.js";
import { callApi, createSession, encodeRoute } from "../../lib/api.js";
import { createElement, setChildren } from "../../lib/dom.js";
import { stack } from "../../lib/stack.js";

/** @param {(session: import("../../lib/api.js").Session) => void} onSignedIn */
export function renderSignInCard(onSignedIn) {
  const signInWithKey = async () => onSignedIn(await createSession(sample.shopper));
  const keySignInRow = createElement(
    "div",
    "row",
    renderButton(`Sign in as ${sample.shopper}`, signInWithKey, stack.isRemote ? "primary" : ""),
  );
  if (stack.isRemote) {
    const explanation =
      "A deployed stack sends real SMS, so this screen creates the session with the service key.";
    return renderCard("Sign in", renderNote(explanation), keySignInRow);
  }

  const smsPreview = createElement(
    "div",
    { class: "sms-preview", role: "status" },
    renderNote("A local stack sends no SMS. The message appears here."),
  );
  const codeFormContainer = createElement("div");

  /** @param {Record<string, string>} body */
  async function sendCode(body) {
    const { phone } = await callApi("POST otp", body);
    const { messages } = await (await fetch(encodeRoute`/_local/sms?phone=${phone}`)).json();
    const text = messages.at(-1)?.text ?? "The message was sent to the SNS emulator at --sns-port.";
    setChildren(
      smsPreview,
      createElement("small", {}, `SMS to ${phone}`),
      createElement("p", "sms", text),
    );
    const codeField = renderField("Code", { name: "code", inputmode: "numeric" });
    const verifyCode = async (/** @type {Record<string, string>} */ { code }) =>
      onSignedIn(await callApi("POST otp/verify", { phone, code }));
    setChildren(codeFormContainer, renderForm([codeField], "Sign in", verifyCode, "primary"));
    codeField.focus();
  }

  // 555-0100 to 555-0199 are reserved as fictional. A random one rarely hits the resend interval.
  const defaultPhone = `+1 202 555 01${String(Math.floor(Math.random() * 100)).padStart(2, "0")}`;
  const phoneField = renderField("Phone", { name: "phone", type: "tel", value: defaultPhone });
  const phoneForm = renderForm([phoneField], "Send a code", sendCode, "primary");
  const keySignInHint = renderNote("Or create a session with the service key:");
  const forms = createElement(
    "div",
    "rows",
    phoneForm,
    codeFormContainer,
    keySignInHint,
    keySignInRow,
  );
  return renderCard("Sign in", createElement("div", "two-columns", forms, smsPreview));
}
