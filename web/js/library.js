// Every file that is served, fetched a batch at a time as it is scrolled to.

/** @import { Item, View } from "./types" */
import { get } from "./api.js";
import { byId, form, state, values } from "./dom.js";
import { counted } from "./format.js";
import { Results } from "./results.js";
import { raise, server } from "./status.js";
import { ownTabs } from "./tabs.js";
import { fillTile, thumbnail, tile, tileShape } from "./tile.js";
import { openViewer } from "./viewer.js";

const BATCH = 500;

/** @typedef {{ total: number, files: Item[] }} Batch */

const options = form("library-options");
const results = new Results(byId("library-files"), "Files", tileShape(156, 32));
/** @type {number | undefined} */
let revision;

/** @param {Record<string, string>} filter @param {Batch} first */
function draw(filter, first) {
  const count = first.total;
  byId("library-count").textContent = counted(count, "file");
  if (!count) {
    const [title, text] =
      filter.name || filter.kind
        ? ["No file matches", "Try fewer letters, or another kind."]
        : ["Nothing to search yet", "Put pictures, sound or video in the folders that are served."];
    return results.show([state("picture", title, text)]);
  }
  const batches = [Promise.resolve(first)];
  const fileAt = async (/** @type {number} */ index) => {
    const batch = Math.floor(index / BATCH);
    batches[batch] ??= get("files", { ...filter, offset: batch * BATCH, limit: BATCH });
    return (await batches[batch]).files[index % BATCH];
  };
  const at = (/** @type {number} */ n) => fileAt(n).then((item) => ({ item, tabs: ownTabs(item) }));
  results.show([], count, (index, signal) => {
    const element = tile(() => openViewer({ grid: results.grid, count, at }, index));
    fileAt(index).then((item) => item && fillTile(element, item, thumbnail(item, signal)), raise);
    return element;
  });
}

function load() {
  const filter = values(options);
  const ask = (/** @type {AbortSignal} */ end) => get("files", { ...filter, limit: BATCH }, end);
  results.load("Listing the files", ask, (first) => draw(filter, first));
}

options.addEventListener("input", load);

/** @type {View} */
export const library = {
  show() {
    if (revision !== server.status?.revision) load();
    revision = server.status?.revision;
  },
};
