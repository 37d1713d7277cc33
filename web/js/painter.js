// Painting weights on the cells of a measure's tree, over the query.

/** @import { Canvas, Point, Rect, TreeNode } from "./types" */
/** @import { Measures } from "./measures.js" */
import { fill, form, html, svg } from "./dom.js";
import { cellRect } from "./heat.js";
import { onDrag, pointerAt } from "./stage.js";

/** Finer cells are too small to hit. */
const MOST_CELLS = 256;

/** @type {Record<string, Point | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Rect} rect @returns {Point} */
const centre = ({ x, y, width, height }) => [x + width / 2, y + height / 2];

/** Cells may overlap, so a place belongs to the one whose centre is nearest.
 * @param {TreeNode[]} nodes @param {Point} at In the tree's units. */
function nearest(nodes, [x, y]) {
  const away = (/** @type {TreeNode} */ { square }) =>
    Math.hypot(centre(square)[0] - x, centre(square)[1] - y);
  return nodes.reduce((best, node) => (away(node) < away(best) ? node : best));
}

export class Painter {
  #form = form("paint");
  #layer = svg("g", { class: "cells" });
  #measures;
  #usable = false;
  /** @type {Canvas | undefined} */
  #canvas;
  /** The cell that the keys act on. @type {string | undefined} */
  #cursor;

  /** @param {Measures} measures @param {() => void} begun Called when painting is switched on. */
  constructor(measures, begun) {
    this.#measures = measures;
    const wipe = (/** @type {import("./measures.js").Draft[]} */ drafts) => {
      drafts.forEach(({ painted }) => painted.clear());
      measures.changed();
    };
    measures.addEventListener("tree", () => this.#offerLevels());
    this.#form.addEventListener("input", () => this.#draw());
    this.#form.wipe.addEventListener("click", () => wipe([measures.draft]));
    this.#form.on.addEventListener("change", () => (this.isOn ? begun() : wipe(measures.drafts)));
  }

  /** @returns {boolean} */
  get isOn() {
    return this.#usable && this.#form.on.checked;
  }

  /** Whether the search that is chosen can take a pattern. @param {boolean} usable */
  allow(usable) {
    this.#usable = usable;
    this.#draw();
  }

  /** Moves to a new picture. @param {Canvas} canvas */
  attach(canvas) {
    this.#canvas = canvas;
    canvas.root.append(this.#layer);
    canvas.root.addEventListener("keydown", (event) => this.#onKey(event));
    onDrag(canvas, (down) => {
      const units = this.#measures.shown?.units;
      if (!this.isOn || !units || !this.#cells().length) return undefined;
      const cellAt = (/** @type {PointerEvent} */ event) => {
        const [x, y] = pointerAt(canvas, event);
        return nearest(this.#cells(), [(x * units) / canvas.width, (y * units) / canvas.height]).id;
      };
      const paint = this.#stroke(cellAt(down));
      return { move: (event) => paint(cellAt(event)), end: () => this.#measures.changed() };
    });
    this.#draw();
  }

  #cells(level = Number(this.#form.level.value)) {
    return this.#measures.shown?.nodes.filter((node) => node.level === level) ?? [];
  }

  /** Paints one cell, and gives the way to paint more. Over the brush's own weight, it erases.
   * @param {string} first */
  #stroke(first) {
    const [{ painted }, weight] = [this.#measures.draft, Number(this.#form.brush.value)];
    const erases = painted.get(first) === weight;
    const paint = (/** @type {string} */ id) => {
      if (erases) painted.delete(id);
      else painted.set(id, weight);
      this.#cursor = id;
      this.#draw();
    };
    paint(first);
    return paint;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const [cells, arrow] = [this.#cells(), ARROWS[event.key]];
    const at = cells.find(({ id }) => id === this.#cursor) ?? cells.at(0);
    if (!this.isOn || !at) return;
    if (arrow) {
      const [x, y] = centre(at.square);
      const ahead = cells.filter(({ square }) => {
        return (centre(square)[0] - x) * arrow[0] + (centre(square)[1] - y) * arrow[1] > 0;
      });
      if (ahead.length) this.#cursor = nearest(ahead, [x, y]).id;
      this.#draw();
    } else if (event.key === "Enter" || event.key === " ") {
      this.#stroke(at.id);
      this.#measures.changed();
    } else {
      return;
    }
    event.preventDefault();
  }

  #offerLevels() {
    const [select, depth] = [this.#form.level, this.#measures.shown?.measure.depth ?? 0];
    const before = select.value;
    const sizes = Array.from({ length: depth + 1 }, (_, level) => this.#cells(level).length);
    const options = sizes
      .filter((size) => size <= MOST_CELLS)
      .map((size, value) => {
        return html("option", { value }, value ? `Level ${value}: ${size} cells` : "The root");
      });
    fill(select, ...options);
    select.value = Math.min(before === "" ? 2 : Number(before), options.length - 1);
    this.#draw();
  }

  #draw() {
    this.#form.classList.toggle("on", this.isOn);
    this.#form.weight.value = this.#form.brush.value;
    const [canvas, { shown, draft }] = [this.#canvas, this.#measures];
    if (!canvas || !shown) return;
    const { root, width, height } = canvas;
    root.classList.toggle("painting", this.isOn);
    root.setAttribute("tabindex", this.isOn ? "0" : "-1");
    root.ariaLabel = this.isOn ? "Pattern: arrows move, Enter paints" : "Query";
    if (!this.isOn) return fill(this.#layer);
    const rectOf = (/** @type {TreeNode} */ { square }) =>
      cellRect(square, shown.units, { x: 0, y: 0, width, height });
    const cells = this.#cells();
    const cursor = cells.find(({ id }) => id === this.#cursor) ?? cells.at(0);
    const lines = cells.map((node) => svg("rect", { ...rectOf(node), class: "line" }));
    const paints = shown.nodes.flatMap((node) => {
      const [weight, rect] = [draft.painted.get(node.id), rectOf(node)];
      if (!weight) return [];
      const [x, y] = centre(rect);
      const size = Math.min(rect.height / 2, rect.width / 2, Math.max(width, height) / 20);
      return [
        svg("rect", { ...rect, class: "paint", "fill-opacity": 0.15 + 0.45 * weight }),
        svg("text", { x, y, "font-size": size }, String(weight)),
      ];
    });
    const frame = cursor && svg("rect", { ...rectOf(cursor), class: "cursor" });
    fill(this.#layer, ...lines, ...paints, frame);
  }
}
