// Two clients of the Runtime API. Each returns a function that makes one request at a time.
"use strict";

const REQUEST_ID_HEADER = "lambda-runtime-aws-request-id";

// Uses the standard library's HTTP client, as the Rust programs use an HTTP library.
exports.http = (address) => {
  const http = require("http");
  const [host, port] = address.split(":");
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  return (method, path, body) =>
    new Promise((resolve) => {
      http.request({ agent, host, port, method, path }, (response) => {
        let received = "";
        response.on("data", (chunk) => {
          received += chunk;
        });
        response.on("end", () =>
          resolve({ id: response.headers[REQUEST_ID_HEADER], body: received }));
      }).end(body);
    });
};

// Uses no HTTP library, which gives a lower bound on Node's cost.
exports.socket = (address) => {
  const [host, port] = address.split(":");
  const socket = require("net").connect({ host, port, noDelay: true }).setEncoding("latin1");
  const requestIdPattern = new RegExp(`${REQUEST_ID_HEADER}: (\\S+)|$`);
  let received = "";
  let resolveResponse;
  socket.on("data", (chunk) => {
    received += chunk;
    const headerEnd = received.indexOf("\r\n\r\n");
    const head = received.slice(0, headerEnd);
    if (
      headerEnd >= 0 &&
      received.length >= headerEnd + 4 + Number(/content-length: (\d+)/.exec(head)[1])
    ) {
      resolveResponse({ id: requestIdPattern.exec(head)[1], body: received.slice(headerEnd + 4) });
      received = "";
    }
  });
  return (method, path, body = "") =>
    new Promise((resolve) => {
      resolveResponse = resolve;
      socket.write(
        `${method} ${path} HTTP/1.1\r\nhost: ${address}\r\n` +
          `content-length: ${body.length}\r\n\r\n${body}`,
      );
    });
};
