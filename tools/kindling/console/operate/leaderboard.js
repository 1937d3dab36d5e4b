import sample from "../sample.json" with { type: "json" };
import { renderCard, renderNote, renderTable } from "../components/blocks.js";
import { createPollingView } from "../components/polling.js";
import { createQueryForm } from "../components/query-controls.js";
import { renderNoTrafficState } from "../components/states.js";
import { callApi, encodeRoute } from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatCount, formatTimestamp } from "../lib/format.js";

/** @param {import("../screens.js").ScreenContext} context */
export function renderLeaderboardScreen({ signal, query }) {
  const { node: queryForm, name } = createQueryForm(query, { name: ["Board", sample.board] });
  const topScoresView = createPollingView(
    signal,
    () => callApi(encodeRoute`GET leaderboards/${name}/top?limit=10`),
    ({ entries, total, period }) =>
      entries.length === 0 ? renderNoTrafficState("No scores yet") : [
        renderTable(entries, {
          Rank: ({ rank }) => createElement("span", rank <= 3 ? "rank top-three" : "rank", rank),
          Player: (entry) => entry.user,
          Submitted: (entry) => formatTimestamp(entry.at),
          Score: (entry) => createElement("b", {}, JSON.stringify(entry.score)),
        }),
        renderNote(`${formatCount(total)} on the board`, period && ` for ${period}`),
      ],
  );
  return [queryForm, renderCard("Top ten", topScoresView.node)];
}
