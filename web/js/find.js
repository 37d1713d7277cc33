// Which files contain the query, and where.

/** @import { Answer, Query, View } from "./types" */
import { encode, post } from "./api.js";
import { byId, form, html, state, values } from "./dom.js";
import { counted, duration } from "./format.js";
import { QueryPanel } from "./query.js";
import { Results, heading, invitation, warning, warnings } from "./results.js";
import { asQuery, link } from "./route.js";
import { server } from "./status.js";
import { comparisonTabs, ownTabs } from "./tabs.js";
import { badge, fillTile, thumbnail, tile, tileShape } from "./tile.js";
import { openViewer } from "./viewer.js";

const options = form("find-options");
const panel = new QueryPanel(byId("find-query"), "find");
/** The least width of a tile, by the number of hits: a few get more room. */
const tileWidth = (/** @type {number} */ hits) => [480, 320][hits - 1] ?? 230;
const shape = tileShape(tileWidth(0), 60);
const results = new Results(byId("find-results"), "Hits", shape);
/** @type {Query | undefined} */
let query;
/** What the results on show are the answer to. */
let asked = "";

/** @param {number} count */
function unscanned(count) {
  const scanAll = () => {
    options.scan.value = "always";
    search();
  };
  const text = `${counted(count, "file")} not scanned for a piece this small.`;
  const more =
    options.scan.value !== "always" && html("button", { click: scanAll }, "Scan them all");
  return warning(text, more);
}

/** @param {Query} sought @param {Answer} answer */
function draw(sought, answer) {
  const hits = answer.results;
  const notes = [...(answer.unscanned ? [unscanned(answer.unscanned)] : []), ...warnings(answer)];
  if (!hits.length) {
    const href = link("similar", sought);
    const similar = html("a", { class: "button", href }, "Show what is similar");
    const text = `None of the files that were searched contains this ${sought.kind}.`;
    return results.show([...notes, state("search", "No match", text, similar)]);
  }
  const files = new Set(hits.map(({ id }) => id)).size;
  const title = `${counted(hits.length, "hit")} in ${counted(files, "file")}`;
  const top = heading(title, html("span", { class: "hint" }, duration(answer.milliseconds)));
  const at = (/** @type {number} */ index) => {
    const item = hits[index];
    return { item, tabs: [...ownTabs(item), ...comparisonTabs(item, sought)] };
  };
  shape.width = tileWidth(hits.length);
  results.show([top, ...notes], hits.length, (index, signal) => {
    const hit = hits[index];
    const element = tile(() => openViewer({ grid: results.grid, count: hits.length, at }, index));
    const how = html("span", {}, hit.matched === "sound" ? "by sound" : hit.mirrored && "mirrored");
    const score = html("b", { title: "Score" }, hit.score?.toFixed(2));
    return fillTile(element, hit, thumbnail(hit, signal), badge(hit.relation), how, score);
  });
}

function search() {
  const sought = query;
  const params = sought && { ...asQuery(sought), ...values(options) };
  const before = asked;
  asked = `${server.status?.revision} ${params && encode(params)}`;
  if (asked === before) return;
  if (!sought) {
    const text = "Drop or paste a piece of a picture, sound or video to see which files hold it.";
    return results.stop(invitation("Find a piece", text));
  }
  const ask = (/** @type {AbortSignal} */ signal) => post("find", params, { signal });
  results.load("Searching", ask, (answer) => draw(sought, answer));
}

options.addEventListener("change", search);

/** @type {View} */
export const find = {
  show(given) {
    query = given;
    panel.show(query);
    search();
  },
};
