// Starts the page, and shows the view that the address names.

/** @import { Item, Query, Selection, View } from "./types" */
import { get } from "./api.js";
import { byId, isShortcut, latest } from "./dom.js";
import { dupes } from "./dupes.js";
import { find } from "./find.js";
import { acceptQueries, pickQuery } from "./intake.js";
import { library } from "./library.js";
import { VIEWS, current, go, link } from "./route.js";
import { similar } from "./similar.js";
import { followServer, raise, server } from "./status.js";
import { closeViewer } from "./viewer.js";

/** @type {Record<string, View>} */
const views = { library, find, similar, dupes };
const next = latest();

/** @param {Selection} selection @param {AbortSignal} signal @returns {Promise<Query | undefined>} */
async function describe(selection, signal) {
  try {
    /** @type {Item} */
    const { path, kind } = await get("file", { id: selection.id }, signal);
    return { ...selection, path, kind: selection.time === undefined ? kind : "picture" };
  } catch (error) {
    if (!signal.aborted) raise(error);
    return undefined;
  }
}

async function render() {
  const [signal, { view, selection }, ready] = [next(), current(), server.status?.ready];
  for (const anchor of byId("views").querySelectorAll("a")) {
    anchor.href = link(anchor.dataset.view ?? "", selection);
    anchor.ariaCurrent = anchor.dataset.view === view ? "page" : null;
    if (anchor.ariaCurrent) document.title = `${anchor.textContent} · inpic`;
  }
  const searches = view === "find" || view === "similar";
  const query = ready && searches && selection ? await describe(selection, signal) : undefined;
  if (signal.aborted) return;
  byId("indexing").hidden = Boolean(ready);
  for (const name of VIEWS) byId(name).hidden = !ready || name !== view;
  for (const media of document.querySelectorAll(".view[hidden] :is(audio, video)")) {
    if (media instanceof HTMLMediaElement) media.pause();
  }
  if (ready) views[view].show(query);
}

/** @param {string | null} theme With none, the system's. */
function setTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme);
  setTheme(theme);
}

async function filterLibrary() {
  go("library", current().selection);
  await render();
  byId("library-filter").focus();
}

function goToResults() {
  const first = document.querySelector('.view:not([hidden]) .grid button[tabindex="0"]');
  if (first instanceof HTMLElement) first.focus();
}

/** @type {Record<string, (() => void) | undefined>} */
const SHORTCUTS = {
  ...Object.fromEntries(VIEWS.map((view, n) => [n + 1, () => go(view, current().selection)])),
  o: pickQuery,
  g: goToResults,
  "/": filterLibrary,
  "?": () => byId("help").togglePopover(),
};

addEventListener("keydown", (event) => {
  const action = isShortcut(event) && SHORTCUTS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", () => {
  closeViewer();
  render();
});
server.addEventListener("change", render);
byId("theme").addEventListener("click", switchTheme);
setTheme(localStorage.getItem("theme"));
acceptQueries();
followServer();
