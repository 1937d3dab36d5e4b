import sample from "../sample.json" with { type: "json" };
import { renderCard, renderNote, renderStats, renderTable } from "../components/blocks.js";
import { renderButton } from "../components/controls.js";
import { createPollingView, POLL_INTERVAL_MS } from "../components/polling.js";
import { createQueryForm } from "../components/query-controls.js";
import { renderEmptyState, renderNoTrafficState } from "../components/states.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatCount, formatDuration, formatTimestamp } from "../lib/format.js";

/** @typedef {Record<string, number>} QueueStats */

const COLORS_BY_JOB_STATE = { ready: "blue", leased: "green", delayed: "yellow", dead: "red" };
const MAX_HISTORY_LENGTH = 60;
const MAX_DEAD_JOBS = 20;

/** @param {import("../screens.js").ScreenContext} context */
export function renderQueueScreen({ signal, query }) {
  const { node: queryForm, name } = createQueryForm(query, { name: ["Queue", sample.queue] });
  /** @type {QueueStats[]} */
  let statsHistory = [];

  async function loadStatsHistory() {
    const stats = await callApi(encodeRoute`GET queues/${name}`);
    statsHistory = [...statsHistory, stats].slice(-MAX_HISTORY_LENGTH);
    return statsHistory;
  }

  /** @param {string[]} [ids] Defaults to all dead jobs. */
  async function redriveJobs(ids) {
    if (!ids && !confirm(`Redrive all dead jobs of ${name}?`)) return;
    await callApi(encodeRoute`POST queues/${name}/redrive`, { ids });
    await Promise.all([deadJobsView.refreshView(), depthView.refreshView()]);
  }

  /** @param {{ jobs: any[], next?: string }} page */
  function renderDeadJobs({ jobs, next }) {
    if (jobs.length === 0) {
      return renderEmptyState("No dead jobs", "A job is listed here after its last attempt fails.");
    }
    const table = renderTable(jobs, {
      Payload: (job) => createElement("code", "line-clamp", JSON.stringify(job.payload)),
      Attempts: (job) => job.attempt,
      Failed: (job) => formatTimestamp(job.died_at),
      "": ({ id }) =>
        renderButton("Redrive", () => redriveJobs([id]), {
          class: "small",
          "aria-label": `Redrive ${id}`,
        }),
    });
    const redriveAllButton = renderButton("Redrive all", () => redriveJobs());
    return [
      table,
      createElement("div", "row", redriveAllButton, next && renderNote("More jobs are not shown.")),
    ];
  }

  const depthView = createPollingView(signal, loadStatsHistory, renderDepth);
  const deadJobsView = createPollingView(
    signal,
    () => callApi(encodeRoute`GET queues/${name}/dead?limit=${MAX_DEAD_JOBS}`),
    renderDeadJobs,
  );
  return [
    queryForm,
    renderCard("Depth", depthView.node),
    renderCard("Dead jobs", deadJobsView.node),
  ];
}

/** @param {QueueStats} stats */
const countJobs = (stats) =>
  Object.keys(COLORS_BY_JOB_STATE).reduce((sum, state) => sum + stats[state], 0);

/** @param {QueueStats[]} statsHistory Oldest first. */
function renderDepth(statsHistory) {
  const latest = statsHistory[statsHistory.length - 1];
  return [
    renderStats({
      Ready: formatCount(latest.ready),
      Leased: formatCount(latest.leased),
      Delayed: formatCount(latest.delayed),
      Dead: formatCount(latest.dead),
      "Longest wait": formatDuration(latest.oldest_age),
    }),
    statsHistory.some(countJobs)
      ? renderDepthChart(statsHistory)
      : renderNoTrafficState("This queue is empty"),
  ];
}

/** @param {QueueStats[]} statsHistory Oldest first. */
function renderDepthChart(statsHistory) {
  const maxJobCount = Math.max(...statsHistory.map(countJobs));
  const stateColors = Object.entries(COLORS_BY_JOB_STATE);
  const columns = statsHistory.map((stats) => {
    const segments = stateColors.map(([state, color]) =>
      createElement("i", {
        class: color,
        style: { height: `${stats[state] / maxJobCount * 100}%` },
      })
    );
    return createElement("div", { style: { width: `${100 / MAX_HISTORY_LENGTH}%` } }, segments);
  });
  const caption = `Sampled every ${POLL_INTERVAL_MS / 1000} s; maximum ${formatCount(maxJobCount)}`;
  const legendItems = stateColors.map(([state, color]) => createElement("span", color, state));
  return [
    createElement("div", { class: "depth-chart", role: "img", "aria-label": caption }, columns),
    createElement("div", "legend", legendItems, renderNote(caption)),
  ];
}
