// One operation of the API reference.

import {
  renderBadge,
  renderCopyableText,
  renderInlineCode,
  renderNote,
} from "../components/blocks.js";
import { formatCurlCommand } from "../lib/curl.js";
import { createElement } from "../lib/dom.js";
import { renderMarkdown } from "./markdown.js";
import { renderProperties, renderProperty, resolveReferences } from "./schema.js";

/**
 * @param {any} spec The OpenAPI document.
 * @param {string} method
 * @param {string} path
 * @param {any} operation
 */
export function renderOperation(spec, method, path, operation) {
  const summary = [
    createElement("b", {}, method),
    createElement("span", "path", path),
    createElement("span", "summary", operation.summary),
  ];
  const node = createElement("details", "operation", createElement("summary", {}, summary));
  // Rendered lazily, because most operations are never expanded.
  const appendDetails = () => node.append(renderDetails(spec, method, path, operation));
  node.addEventListener("toggle", appendDetails, { once: true });
  return node;
}

/** @type {(spec: any, method: string, path: string, operation: any) => Node} */
function renderDetails(spec, method, path, operation) {
  const parameters = /** @type {any[]} */ (operation.parameters ?? [])
    .map((parameter) => resolveReferences(spec, parameter));
  const parameterItems = parameters.map((parameter) => renderParameter(spec, parameter));
  const requestContent = getJsonContent(resolveReferences(spec, operation.requestBody));
  const responses = Object.entries(operation.responses)
    .map(([status, response]) => renderResponse(spec, status, resolveReferences(spec, response)));

  const query = parameters.filter((parameter) => parameter.in === "query" && parameter.required)
    .map(({ name }) => `${name}={${name}}`).join("&");
  const body = requestContent && JSON.stringify(requestContent.example ?? {});
  const exampleRequest = { method, path: query ? `${path}?${query}` : path, body };
  const callersSentence = `Callers: ${operation["x-callers"]}.`;
  return createElement(
    "div",
    "rows",
    // `description` may repeat the callers, for tools that ignore `x-callers`.
    renderMarkdown(operation.description?.replace(callersSentence, "").trim()),
    renderNote(renderInlineCode(`${callersSentence} Function: \`${operation["x-function"]}\`.`)),
    renderCopyableText(formatCurlCommand(exampleRequest, getTokenVariable(operation.security))),
    parameterItems.length > 0 &&
      [createElement("h3", {}, "Parameters"), createElement("ul", "properties", parameterItems)],
    requestContent &&
      [createElement("h3", {}, "Body"), renderProperties(spec, requestContent.schema)],
    createElement("h3", {}, "Responses"),
    responses,
  );
}

/** @type {(spec: any, parameter: any) => Node} */
function renderParameter(spec, { name, schema, description, required, in: location }) {
  const describedSchema = { ...schema, description: description ?? schema?.description };
  return renderProperty(spec, name, describedSchema, [location, required && "required"]);
}

/** @type {(spec: any, status: string, response: any) => Node} */
function renderResponse(spec, status, response) {
  const isSuccess = Number(status) < 300;
  const properties = isSuccess && renderProperties(spec, getJsonContent(response)?.schema);
  const body = createElement("div", {}, renderMarkdown(response.description), properties);
  return createElement(
    "div",
    "response",
    renderBadge(status, isSuccess ? "success" : "danger"),
    body,
  );
}

/** @param {any} message An OpenAPI request body or response. */
const getJsonContent = (message) => message?.content?.["application/json"];

/**
 * Returns the `tokenVariable` argument for `formatCurlCommand`. Undefined selects the service key.
 * @param {Record<string, unknown>[]} requirements Alternative security requirements.
 */
function getTokenVariable(requirements) {
  if (requirements.some(({ serviceKey }) => serviceKey)) return undefined;
  return requirements.some(({ sessionToken }) => sessionToken) ? "$SESSION_TOKEN" : null;
}
