// A grid of any length, in which only the cells near the window exist.

import { html, isShortcut } from "./dom.js";

/**
 * @typedef {object} Shape
 * @property {number} width The least width of a cell.
 * @property {(width: number) => number} height
 * @property {number} gap
 */

/** A cell's first button takes the focus.
 * @typedef {(index: number, signal: AbortSignal) => HTMLElement} Render */

/** How far beyond the window cells are kept ready, in pixels. */
const MARGIN = 300;

export class Grid {
  /** @type {Map<number, { element: HTMLElement, life: AbortController }>} */
  #cells = new Map();
  /** @type {Render} */
  #render = () => html("div");
  #shape;
  #count = 0;
  #columns = 1;
  /** The one cell that Tab stops at. It exists wherever the window is. */
  #active = 0;

  /** @param {string} label @param {Shape} shape */
  constructor(label, shape) {
    this.#shape = shape;
    this.element = html("div", { class: "grid", role: "list", "aria-label": label });
    this.element.addEventListener("keydown", (event) => this.#move(event));
    const layOut = () => this.#layOut();
    new ResizeObserver(() => requestAnimationFrame(layOut)).observe(this.element);
    addEventListener("resize", layOut);
    addEventListener("scroll", layOut, { capture: true, passive: true });
  }

  /** Replaces all cells. @param {number} count @param {Render} [render] */
  show(count, render = this.#render) {
    for (const index of this.#cells.keys()) this.#remove(index);
    this.#count = count;
    this.#render = render;
    this.#active = 0;
    this.#layOut();
  }

  /** @param {number} index */
  focus(index) {
    this.#active = Math.max(0, Math.min(index, this.#count - 1));
    this.#layOut();
    const cell = this.#cells.get(this.#active)?.element;
    cell?.querySelector("button")?.focus({ preventScroll: true });
    cell?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const row = this.#columns;
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -row,
      ArrowDown: row,
      PageUp: -3 * row,
      PageDown: 3 * row,
      Home: -Infinity,
      End: Infinity,
    };
    const step = steps[event.key];
    if (!step || !isShortcut(event)) return;
    event.preventDefault();
    this.focus(this.#active + step);
  }

  #layOut() {
    const { top, width: room } = this.element.getBoundingClientRect();
    if (!room) return;
    const { gap } = this.#shape;
    const columns = Math.max(1, Math.floor((room + gap) / (this.#shape.width + gap)));
    const width = (room + gap) / columns - gap;
    const pitch = Math.round(this.#shape.height(width)) + gap;
    this.#columns = columns;
    const rows = Math.ceil(this.#count / columns);
    this.element.style.height = `${Math.max(0, rows * pitch - gap)}px`;
    const first = Math.max(0, Math.floor((-top - MARGIN) / pitch)) * columns;
    const end = Math.min(this.#count, Math.ceil((innerHeight - top + MARGIN) / pitch) * columns);
    const wanted = new Set(Array.from({ length: end - first }, (_, n) => first + n));
    if (this.#count) wanted.add(this.#active);
    for (const index of this.#cells.keys()) if (!wanted.has(index)) this.#remove(index);
    for (const index of wanted) {
      const element = this.#cells.get(index)?.element ?? this.#add(index);
      element
        .querySelector("button")
        ?.setAttribute("tabindex", index === this.#active ? "0" : "-1");
      Object.assign(element.style, {
        left: `${(index % columns) * (width + gap)}px`,
        top: `${Math.floor(index / columns) * pitch}px`,
        width: `${width}px`,
        height: `${pitch - gap}px`,
      });
    }
  }

  /** @param {number} index */
  #add(index) {
    const life = new AbortController();
    const element = this.#render(index, life.signal);
    Object.assign(element, { role: "listitem", ariaPosInSet: index + 1, ariaSetSize: this.#count });
    element.addEventListener("focusin", () => {
      this.#active = index;
      this.#layOut();
    });
    this.#cells.set(index, { element, life });
    return this.element.appendChild(element);
  }

  /** @param {number} index */
  #remove(index) {
    const cell = this.#cells.get(index);
    this.#cells.delete(index);
    cell?.life.abort();
    cell?.element.remove();
  }
}
