// The dialog in which one file of a list is open.

/** @import { Item, Page, Selection } from "./types" */
/** @import { Grid } from "./grid.js" */
import { byId, fill, html, isShortcut, latest, press, terms } from "./dom.js";
import { during, fileName, inert, number, place } from "./format.js";
import { go } from "./route.js";
import { raise } from "./status.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("viewer"));
const [nextPage, nextTab] = [latest(), latest()];

/** @typedef {{ grid: Grid, count: number, at(index: number): Page | Promise<Page> }} List */

/** @type {{ list: List, index: number, page?: Page, selection?: Selection } | undefined} */
let open;
/** Kept from file to file, so that a list can be stepped through in one tab. */
let tabName = "";

/** @param {Item} item */
function facts(item) {
  const turn = Math.round(item.angle ?? 0) % 360;
  const changes = [item.mirrored && "mirrored", turn && `turned ${turn}°`].filter(Boolean);
  return terms([
    ["Relation", item.relation],
    ["Score", item.score?.toFixed(2)],
    ["Distance", item.distance?.toFixed(4)],
    ["Page", item.page?.toString()],
    ["Time", item.time && during(item.time)],
    ["Matched by", item.matched],
    ["Node", item.node],
    ["Box", item.box && place(item.box)],
    ["Scale", item.scale !== undefined && `${item.scale.toFixed(2)}×`],
    ["Pose", changes.join(", ")],
    ["Checked on", item.confirmed !== undefined && (item.confirmed ? "the file" : "the index")],
  ]);
}

/** @param {Selection} selection */
function select(selection) {
  if (open) open.selection = selection;
  const what = selection.region ? " region" : selection.time === undefined ? "" : " frame";
  byId("viewer-find").textContent = `Find this${what}`;
}

/** @param {number} chosen */
function showTab(chosen) {
  const tab = open?.page?.tabs[chosen];
  if (!open?.page || !tab) return;
  tabName = tab.name;
  press(byId("viewer-tabs"), chosen);
  select({ id: open.page.item.id, page: open.page.item.page });
  if (byId("viewer-body").contains(document.activeElement)) byId("viewer-body").focus();
  fill(byId("viewer-body"), tab.render(nextTab(), select));
}

/** @param {number} index */
async function showPage(index) {
  if (!open || index < 0 || index >= open.list.count) return;
  const signal = nextPage();
  open.index = index;
  const page = await open.list.at(index);
  if (signal.aborted) return;
  open.page = page;
  byId("viewer-name").textContent = fileName(page.item.path);
  byId("viewer-path").textContent = inert(page.item.path);
  byId("viewer-place").textContent = `${number(index + 1)} of ${number(open.list.count)}`;
  byId("viewer-previous").ariaDisabled = String(index === 0);
  byId("viewer-next").ariaDisabled = String(index === open.list.count - 1);
  fill(byId("viewer-facts"), ...facts(page.item));
  const row = byId("viewer-tabs");
  if (row.contains(document.activeElement)) byId("viewer-body").focus();
  fill(row, ...page.tabs.map(({ name }, n) => html("button", { click: () => showTab(n) }, name)));
  row.hidden = page.tabs.length < 2;
  showTab(
    Math.max(
      0,
      page.tabs.findIndex(({ name }) => name === tabName),
    ),
  );
  if (!dialog.open) dialog.showModal();
}

/** @param {List} list @param {number} index @param {string} tab The tab to begin with. */
export function openViewer(list, index, tab = "") {
  open = { list, index };
  tabName = tab;
  showPage(index).catch(raise);
}

export function closeViewer() {
  if (!open) return;
  const { list, index } = open;
  open = undefined;
  nextPage();
  nextTab();
  dialog.close();
  fill(byId("viewer-body"));
  list.grid.focus(index);
}

/** @param {number} by */
const step = (by) => showPage((open?.index ?? 0) + by).catch(raise);

/** @param {string} view */
function search(view) {
  const selection = open?.selection;
  closeViewer();
  go(view, selection);
}

/** @type {[key: string, button: string, action: () => void][]} */
const ACTIONS = [
  ["ArrowLeft", "viewer-previous", () => step(-1)],
  ["ArrowRight", "viewer-next", () => step(1)],
  ["f", "viewer-find", () => search("find")],
  ["s", "viewer-similar", () => search("similar")],
  ["Escape", "viewer-close", closeViewer],
];

for (const [, button, action] of ACTIONS) byId(button).addEventListener("click", action);
dialog.addEventListener("close", () => dialog.open || closeViewer());
dialog.addEventListener("pointerdown", ({ target }) => target === dialog && closeViewer());
dialog.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (!isShortcut(event)) return;
  if (/^[1-9]$/.test(event.key)) showTab(Number(event.key) - 1);
  ACTIONS.find(([key]) => key === event.key)?.[2]();
});
