// The ways to look at a file on its own, and beside the query that it was found by.

/** @import { Item, Query, Tab } from "./types" */
import { address } from "./api.js";
import { fill, html } from "./dom.js";
import { fileName } from "./format.js";
import { player } from "./player.js";
import { selectRegion } from "./region.js";
import { SIDES, loadPicture, markResult, pictureAddress, showFailure } from "./stage.js";
import { stage, stillOf } from "./stage.js";

const FLICKER_MS = 600;

/** @param {string} caption @param {HTMLElement} content */
export const figure = (caption, content) =>
  html("figure", {}, content, html("figcaption", {}, caption));

/** @param {Item} item @returns {Tab[]} */
export function ownTabs(item) {
  const still = stillOf(item);
  if (item.kind === "video") still.time ??= 0;
  /** @type {Tab["render"]} */
  const picture = (signal, select) => {
    const shown = { ...still };
    const isOfResult = shown.time === stillOf(item).time;
    select(shown);
    const content = stage(shown, SIDES.full, signal, (canvas) => {
      if (isOfResult) markResult(canvas, item);
      selectRegion(canvas, (region) => select({ ...shown, region }));
    });
    return figure("Drag over a part of it to search for that part", content);
  };
  if (item.kind === "picture") return [{ name: "Picture", render: picture }];
  const moved = (/** @type {number} */ time) => (still.time = time);
  /** @type {Tab} */
  const play = {
    name: "Play",
    render: (signal) => player(item, signal, { autoplay: Boolean(item.time), moved }),
  };
  return item.kind === "video" ? [play, { name: "Frame", render: picture }] : [play];
}

/** @param {string} url @param {AbortSignal} signal */
export function image(url, signal) {
  const element = html("div", { class: "stage" });
  loadPicture(url, signal).then(
    ({ href }) => fill(element, html("img", { src: href, alt: "", draggable: "false" })),
    (error) => showFailure(element, error),
  );
  return element;
}

/** @param {HTMLElement[]} layers @param {string[]} names @param {AbortSignal} signal */
function flicker(layers, names, signal) {
  const label = html("span", { class: "moment" });
  const running = html("input", { type: "checkbox" });
  running.checked = !matchMedia("(prefers-reduced-motion)").matches;
  let shown = 1;
  const swap = () => {
    shown = 1 - shown;
    layers.forEach((layer, n) => (layer.style.visibility = n === shown ? "visible" : "hidden"));
    label.textContent = names[shown];
  };
  const timer = setInterval(() => running.checked && swap(), FLICKER_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  swap();
  const byHand = () => {
    running.checked = false;
    swap();
  };
  const controls = [
    html("label", { class: "check" }, running, "Keep swapping"),
    html("button", { click: byHand }, "Swap"),
  ];
  const stack = html("div", { class: "stack" }, ...layers, label);
  return html("figure", {}, stack, html("figcaption", {}, ...controls));
}

/** @param {HTMLElement[]} layers */
function difference(layers) {
  const stack = html("div", { class: "stack difference" }, ...layers);
  const gain = html("input", { type: "range", min: 1, max: 10, step: 0.5, value: 2 });
  const amplify = () => (stack.style.filter = `brightness(${gain.value})`);
  gain.addEventListener("input", amplify);
  amplify();
  const control = html("label", { class: "check" }, "Gain", gain);
  return html("figure", {}, stack, html("figcaption", {}, "Black where they agree", control));
}

/** @param {Item} hit @param {Query} query @returns {Tab[]} */
export function comparisonTabs(hit, query) {
  const { query_box, corners, scale } = hit;
  const names = [query, hit].map(({ path }) => fileName(path));
  if (query.kind === "picture") names[1] += ", aligned";
  const pair = (/** @type {HTMLElement[]} */ sides) =>
    html("div", { class: "pair" }, ...sides.map((side, n) => figure(names[n], side)));
  if (query.kind !== "picture") {
    const clips = [{ ...query, time: hit.query_time }, hit];
    const render = (/** @type {AbortSignal} */ signal) => pair(clips.map((c) => player(c, signal)));
    return [{ name: "Side by side", render }];
  }
  if (!query_box) return [];
  const side = Math.min(SIDES.panel, Math.max(query_box.width, query_box.height));
  const lie = JSON.stringify({ query_box, corners, scale });
  const urls = [
    pictureAddress({ ...query, region: query_box }, side),
    address("aligned", { ...stillOf(hit), side, hit: lie }),
  ];
  const layers = (/** @type {AbortSignal} */ signal) => urls.map((url) => image(url, signal));
  return [
    { name: "Side by side", render: (signal) => pair(layers(signal)) },
    { name: "Flicker", render: (signal) => flicker(layers(signal), names, signal) },
    { name: "Difference", render: (signal) => difference(layers(signal)) },
  ];
}
