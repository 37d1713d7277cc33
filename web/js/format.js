// Numbers, names and places as people read them.

/** @import { Rect, Span } from "./types" */

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Spells out the characters that would hide or reorder the text around them.
 * @param {string} text */
export function inert(text) {
  const spelled = (/** @type {string} */ char) => `\\u{${char.charCodeAt(0).toString(16)}}`;
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, spelled);
}

/** @param {string} path */
export const fileName = (path) => inert(path.slice(path.lastIndexOf("/") + 1));

/** @param {unknown} error */
export const message = (error) => inert(error instanceof Error ? error.message : String(error));

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${Number((count / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** `1:07.5`, or `2:01:07.5`. @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36_000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** @param {Span} span */
export const during = ({ start, end }) => `${clock(start)} – ${clock(end)}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return `${Math.max(1, Math.round(milliseconds))} ms`;
  if (milliseconds < 90_000) return `${Number((milliseconds / 1000).toPrecision(2))} s`;
  return `${Math.round(milliseconds / 60_000)} min`;
}

/** @param {Rect} rect */
export const place = ({ x, y, width, height }) => `${width}×${height} at ${x},${y}`;

/** A region as the command line takes it. @param {Rect} rect */
export const regionText = ({ x, y, width, height }) => `${x},${y},${width},${height}`;

/** @param {string} text @returns {Rect | undefined} */
export function parseRegion(text) {
  if (!/^\s*\d+(\s*,\s*\d+){3}\s*$/.test(text)) return undefined;
  const [x, y, width, height] = text.split(",").map(Number);
  return width && height ? { x, y, width, height } : undefined;
}
