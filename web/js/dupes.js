// Groups of files that share content. Files can be marked and listed here, but never deleted.

/** @import { Dupes, Group, Item, View } from "./types" */
import { get, post } from "./api.js";
import { byId, download, fill, html, state } from "./dom.js";
import { bytes, counted, during, fileName } from "./format.js";
import { Grid } from "./grid.js";
import { Results, heading, warnings } from "./results.js";
import { server } from "./status.js";
import { comparisonTabs, ownTabs } from "./tabs.js";
import { badge, fillTile, markable, marksChanged, thumbnail, tile, tileShape } from "./tile.js";
import { openViewer } from "./viewer.js";

/** @type {Record<string, string | undefined>} */
const VERBS = {
  identical: "is identical to",
  copy: "is a copy of",
  crop: "is a part of",
  inset: "contains",
  overlap: "overlaps",
};
const MARKS = [{ mark: "unlike", symbol: "close", label: "Mark for the list (X)", keys: "xX" }];

const kinds = /** @type {HTMLSelectElement} */ (byId("groups-kind"));
const groupList = new Grid("Groups", { width: 220, gap: 6, height: () => 64 });
const pairList = new Grid("Pairs", { width: 10_000, gap: 6, height: () => 42 });
const members = new Results(byId("group"), "Files of the group", tileShape(210, 56));
/** @type {Map<string, Item>} */
const marked = new Map();
/** @type {Dupes | undefined} */
let answer;
/** @type {number | undefined} */
let revision;

fill(byId("groups"), groupList.element);
fill(byId("pairs"), pairList.element);

/** What is left of a group once only the chosen relations count. @param {Group} group */
function narrowed({ files, pairs: all }) {
  const wanted = kinds.value.split(" ");
  const pairs = all.filter(({ relation = "" }) => !kinds.value || wanted.includes(relation));
  const ids = new Set(pairs.flatMap(({ id, query_id }) => [id, query_id]));
  return { pairs, files: files.filter(({ id }) => ids.has(id)) };
}

/** @param {Group} group */
function showPairs({ files, pairs }) {
  const at = (/** @type {number} */ index) => {
    const item = pairs[index];
    const { id, path, kind } = files.find((file) => file.id === item.query_id) ?? item;
    const query = { id, path, kind, page: item.query_page };
    return { item, tabs: [...comparisonTabs(item, query), ...ownTabs(item)] };
  };
  pairList.show(pairs.length, (index) => {
    const { query, path, relation = "", score, time, matched } = pairs[index];
    const click = () => openViewer({ grid: pairList, count: pairs.length, at }, index);
    const [first, second] = [query, path].map((p) => html("span", { class: "name" }, fileName(p)));
    const when = [time && during(time), matched === "sound" && "by sound"].filter(Boolean);
    const words = [first, html("i", {}, VERBS[relation]), second, html("i", {}, when.join(", "))];
    const row = html("button", { class: "row", click }, ...words, html("b", {}, score?.toFixed(2)));
    return html("div", {}, row);
  });
}

/** @param {Group} group @param {number} number */
function showGroup(group, number) {
  const { files } = group;
  const at = (/** @type {number} */ index) => ({ item: files[index], tabs: ownTabs(files[index]) });
  const top = heading(
    `Group ${number}`,
    html("span", { class: "hint" }, counted(files.length, "file")),
  );
  members.show([top, ...(answer ? warnings(answer) : [])], files.length, (index, signal) => {
    const file = files[index];
    const element = tile(() => openViewer({ grid: members.grid, count: files.length, at }, index));
    const [size, weight] = [html("span"), html("b")];
    const picture = thumbnail(file, signal, (c) => fill(size, `${c.width}×${c.height}`));
    get("file", { id: file.id }, signal).then(
      (facts) => fill(weight, bytes(facts.bytes)),
      () => fill(weight, "gone"),
    );
    const best = index === 0 && html("span", { class: "badge copy" }, "best original");
    fillTile(element, file, picture, best, size, weight);
    const write = (/** @type {string | undefined} */ mark) =>
      mark ? marked.set(file.id, file) : marked.delete(file.id);
    markable(element, MARKS, () => (marked.has(file.id) ? "unlike" : undefined), write, signal);
    return element;
  });
  showPairs(group);
}

function draw() {
  const groups = (answer?.groups ?? []).map(narrowed).filter(({ pairs }) => pairs.length);
  let chosen = 0;
  const choose = (/** @type {number} */ index) => {
    chosen = index;
    for (const cell of groupList.element.children) {
      cell.classList.toggle("chosen", Number(cell.ariaPosInSet) === index + 1);
    }
    showGroup(groups[index], index + 1);
  };
  byId("groups-panel").hidden = !answer?.groups.length;
  byId("pairs-panel").hidden = !groups.length;
  byId("groups-count").textContent = counted(groups.length, "group");
  groupList.show(groups.length, (index, signal) => {
    const { files, pairs: own } = groups[index];
    const pictures = files.slice(0, 2).map((file) => thumbnail(file, signal));
    const name = html("span", { class: "name" }, fileName(files[0].path));
    const count = html("span", {}, counted(files.length, "file"));
    const details = html("span", { class: "details" }, count, badge(own[0].relation));
    const select = () => index === chosen || choose(index);
    const row = html("button", { class: "row", focus: select, click: select }, ...pictures);
    row.append(html("span", {}, name, details));
    return html("div", { class: index === chosen && "chosen" }, row);
  });
  if (groups.length) return choose(0);
  const text = `No two of these files ${kinds.value ? "are that much alike" : "share content"}.`;
  members.show([...(answer ? warnings(answer) : []), state("copies", "No duplicates", text)]);
}

/** The marked paths byte for byte, each followed by NUL, as `xargs -0` reads them. */
function saveMarked() {
  const exact = (/** @type {Item} */ { path, path_base64 }) =>
    path_base64 ? Uint8Array.from(atob(path_base64), (char) => char.charCodeAt(0)) : path;
  // A path that begins with a dash would be taken for an option.
  const prefix = (/** @type {Item} */ { path }) => (path.startsWith("-") ? "./" : "");
  download(
    "marked.list",
    [...marked.values()].flatMap((f) => [prefix(f), exact(f), "\0"]),
  );
}

kinds.addEventListener("change", draw);
addEventListener("marks", () => {
  byId("marked").hidden = !answer?.groups.length;
  byId("marked-text").textContent = marked.size
    ? `${counted(marked.size, "file")} marked. The list is for xargs -0.`
    : "Mark the files you can do without, and save their list. Nothing is deleted here.";
  byId("marked-save").toggleAttribute("disabled", !marked.size);
  byId("marked-clear").hidden = !marked.size;
});
byId("marked-save").addEventListener("click", saveMarked);
byId("marked-clear").addEventListener("click", () => {
  marked.clear();
  marksChanged();
});

/** @type {View} */
export const dupes = {
  show() {
    if (revision === server.status?.revision) return;
    revision = server.status?.revision;
    byId("groups-panel").hidden = byId("pairs-panel").hidden = true;
    const ask = (/** @type {AbortSignal} */ signal) => post("dupes", {}, { signal });
    members.load("Comparing all files", ask, (/** @type {Dupes} */ found) => {
      answer = found;
      // A mark lasts only while its file is still a duplicate.
      const ids = new Set(found.groups.flatMap(({ files }) => files.map(({ id }) => id)));
      for (const id of marked.keys()) if (!ids.has(id)) marked.delete(id);
      draw();
      marksChanged();
    });
  },
};
