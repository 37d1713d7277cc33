// A picture from the server, to draw on in the pixels of its file.

/** @import { Canvas, Item, Point, Rect, Selection } from "./types" */
import { address, request } from "./api.js";
import { fill, html, icon, svg } from "./dom.js";
import { message } from "./format.js";

/** The sides that pictures are asked for in. They are few, so that the browser's cache serves. */
export const SIDES = { tile: 384, panel: 1024, full: 2048 };

/** A tile that is scrolled past sooner is never asked for. */
const LINGER_MS = 40;

/** The picture that a result is about. @param {Item} item @returns {Selection} */
export function stillOf({ id, page, time }) {
  return { id, page, time: time?.start };
}

/** @param {Selection} selection @param {number} side */
export function pictureAddress({ id, page, time, region }, side) {
  return address("picture", { id, page, time, region, side });
}

/** The picture at `url` as an address that lasts until `signal` aborts, and the server's headers.
 * @param {string} url @param {AbortSignal} signal @param {RequestPriority} [priority] */
export async function loadPicture(url, signal, priority) {
  const response = await request(url, { signal, priority });
  const blob = await response.blob();
  signal.throwIfAborted();
  const href = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(href));
  return { href, headers: response.headers };
}

/** @param {HTMLElement} element @param {unknown} error */
export function showFailure(element, error) {
  element.classList.add("failed");
  fill(element, icon("alert"), html("span", {}, message(error)));
}

/**
 * @param {Selection} still Its region plays no part.
 * @param {number} side
 * @param {AbortSignal} signal Ends the stage's life.
 * @param {(canvas: Canvas) => void} [draw] Called once the picture is there.
 */
export function stage(still, side, signal, draw) {
  const element = html("div", { class: "stage" });
  const isTile = side === SIDES.tile;
  const load = async () => {
    const url = pictureAddress({ ...still, region: undefined }, side);
    const { href, headers } = await loadPicture(url, signal, isTile ? "low" : "high");
    const [width, height] = ["width", "height"].map((n) => Number(headers.get(`picture-${n}`)));
    const image = svg("image", { href, width, height, preserveAspectRatio: "none" });
    const root = svg("svg", { viewBox: `0 0 ${width} ${height}` }, image);
    fill(element, root);
    element.style.setProperty("--shape", String(width / height));
    draw?.({ root, width, height });
  };
  const fail = (/** @type {unknown} */ error) => signal.aborted || showFailure(element, error);
  setTimeout(() => load().catch(fail), isTile ? LINGER_MS : 0);
  return element;
}

/** @param {Rect} rect @returns {Point[]} */
export function cornersOf({ x, y, width, height }) {
  return [
    [x, y],
    [x + width, y],
    [x + width, y + height],
    [x, y + height],
  ];
}

/** Outlines an area, and dims the rest.
 * @param {{ width: number, height: number }} picture @param {Point[]} corners */
export function spotlight({ width, height }, corners) {
  const outline = `M${corners.join("L")}Z`;
  const clip = svg("svg", { width, height });
  fill(clip, svg("path", { class: "shade", d: `M0,0H${width}V${height}H0Z${outline}` }));
  return svg("g", { class: "spotlight" }, clip, svg("path", { class: "outline", d: outline }));
}

/** Draws where a result lies, if it has a place. @param {Canvas} canvas @param {Item} item */
export function markResult(canvas, { corners, box }) {
  const area = corners ?? (box && cornersOf(box));
  if (area) canvas.root.append(spotlight(canvas, area));
}

/** Where the pointer is in the picture, or the nearest place that is in it.
 * @param {Canvas} canvas @param {PointerEvent} event @returns {Point} */
export function pointerAt({ root, width, height }, { clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(root.getScreenCTM()?.inverse());
  return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
}

/**
 * Follows each drag on a picture.
 * @param {Canvas} canvas
 * @param {(event: PointerEvent) => { move(event: PointerEvent): void, end(): void } | undefined} on
 */
export function onDrag({ root }, on) {
  root.classList.add("draggable");
  root.addEventListener("pointerdown", (event) => {
    const drag = event.button === 0 && on(event);
    if (!drag) return;
    root.setPointerCapture(event.pointerId);
    root.addEventListener("pointermove", drag.move);
    const stop = () => {
      root.removeEventListener("pointermove", drag.move);
      drag.end();
    };
    root.addEventListener("lostpointercapture", stop, { once: true });
  });
}
