// Records a view with the same eight commands as the Rust baseline, in one pipeline.
// The first argument selects the Runtime API transport: `http` or `socket`.
"use strict";

const { createClient } = require("redis");
const transports = require("./transports");

const INVOCATION_PATH = "/2018-06-01/runtime/invocation";

async function recordView(redis, event) {
  const { item, user } = JSON.parse(event.body);
  const pipeline = redis.multi();
  for (const [owner, maxLength] of [[user, 10], ["all", 20]]) {
    pipeline
      .zAdd(`node:recent:${owner}`, { score: Date.now(), value: item })
      .zRemRangeByRank(`node:recent:${owner}`, 0, -maxLength - 1)
      .zIncrBy(`node:top:${owner}`, 1, item)
      .zRemRangeByRank(`node:top:${owner}`, 0, -maxLength - 1);
  }
  await pipeline.execAsPipeline();
  return { statusCode: 204 };
}

async function main() {
  const redis = createClient({ url: process.env.KINDLING_STORE_URL });
  await redis.connect();
  const sendRequest = transports[process.argv[2]](process.env.AWS_LAMBDA_RUNTIME_API);
  for (;;) {
    const { id, body } = await sendRequest("GET", `${INVOCATION_PATH}/next`);
    const response = await recordView(redis, JSON.parse(body));
    await sendRequest("POST", `${INVOCATION_PATH}/${id}/response`, JSON.stringify(response));
  }
}

main();
