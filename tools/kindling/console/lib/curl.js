// Formats a request as a curl command for a POSIX shell.

import { stack } from "./stack.js";

/** @param {string} argument */
const quoteArgument = (argument) => `'${argument.replaceAll("'", `'\\''`)}'`;

/**
 * @param {import("./api.js").ApiRequest} request
 * @param {string | null} [tokenVariable] The shell variable to send as the bearer token if
 *   `request` has no session. Null omits the Authorization header.
 */
export function formatCurlCommand(
  { method, path, body, session },
  tokenVariable = "$KINDLING_SERVICE_KEY",
) {
  const methodOption = method === "HEAD" ? "--head " : `-X ${method} `;
  const isDefaultMethod = method === (body ? "POST" : "GET");
  const header = session
    ? quoteArgument(`Authorization: Bearer ${session.token}`)
    : tokenVariable && `"Authorization: Bearer ${tokenVariable}"`;
  return [
    `curl ${isDefaultMethod ? "" : methodOption}${quoteArgument(stack.url + path)}`,
    header && `-H ${header}`,
    body && `-d ${quoteArgument(body)}`,
  ].filter(Boolean).join(" \\\n  ");
}
