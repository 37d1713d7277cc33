// One file in a grid.

/** @import { Canvas, Item } from "./types" */
/** @import { Child } from "./dom.js" */
import { fill, html, icon, isShortcut } from "./dom.js";
import { during, fileName, inert } from "./format.js";
import { SIDES, markResult, stage, stillOf } from "./stage.js";

const TALLEST = 560;

/** @param {number} width @param {number} caption The height of the text under the picture. */
export function tileShape(width, caption) {
  return {
    width,
    gap: 14,
    height: (/** @type {number} */ room) => Math.min(room * 0.75, TALLEST) + caption,
  };
}

/** @param {Item} item @param {AbortSignal} signal @param {(canvas: Canvas) => void} [loaded] */
export function thumbnail(item, signal, loaded) {
  if (item.kind === "sound" || item.matched === "sound") {
    return html("div", { class: "stage sound" }, icon("sound"));
  }
  return stage(stillOf(item), SIDES.tile, signal, (canvas) => {
    const { root, width, height } = canvas;
    const fills = !item.box && width / height > 1.15 && width / height < 1.8 && width > 128;
    if (fills) root.setAttribute("preserveAspectRatio", "xMidYMid slice");
    markResult(canvas, item);
    loaded?.(canvas);
  });
}

/** An empty tile, for `fillTile`. @param {() => void} open */
export function tile(open) {
  return html("div", { class: "tile" }, html("button", { class: "open", click: open }));
}

/**
 * @param {HTMLElement} element @param {Item} item @param {HTMLElement} picture
 * @param {Child[]} details A line under the name.
 */
export function fillTile(element, item, picture, ...details) {
  const moment = item.time ? during(item.time) : item.page ? `page ${item.page}` : "";
  const plays = item.kind !== "picture" && icon("video");
  const button = element.children[0];
  button.setAttribute("title", inert(item.path));
  fill(
    button,
    picture,
    (plays || moment !== "") && html("span", { class: "moment" }, plays, moment),
    html("span", { class: "name" }, fileName(item.path)),
    details.length > 0 && html("span", { class: "details" }, ...details),
  );
  return element;
}

/** @param {string | undefined} relation */
export const badge = (relation) => html("span", { class: `badge ${relation}` }, relation);

/**
 * Adds buttons by which a tile gets one mark, or none.
 * @param {HTMLElement} element
 * @param {{ mark: string, symbol: string, label: string, keys: string }[]} choices
 * @param {() => string | undefined} read
 * @param {(mark: string | undefined) => void} write
 * @param {AbortSignal} signal
 */
export function markable(element, choices, read, write, signal) {
  const toggle = (/** @type {string} */ mark) => {
    write(read() === mark ? undefined : mark);
    marksChanged();
  };
  const buttons = choices.map(({ mark, symbol, label }) => {
    const attributes = { class: mark, tabindex: -1, title: label, "aria-label": label };
    return html("button", { ...attributes, click: () => toggle(mark) }, icon(symbol));
  });
  const draw = () => {
    element.dataset.mark = read() ?? "";
    buttons.forEach((button, n) => (button.ariaPressed = String(read() === choices[n].mark)));
  };
  element.append(html("div", { class: "marks" }, ...buttons));
  element.addEventListener("keydown", (event) => {
    const choice = choices.find(({ keys }) => [...keys].includes(event.key));
    if (choice && isShortcut(event)) toggle(choice.mark);
  });
  addEventListener("marks", draw, { signal });
  draw();
}

/** Has every tile read its mark again: one file may be shown twice. */
export const marksChanged = () => dispatchEvent(new Event("marks"));
