// Where a query and a result differ: δ for each node of a measure's tree.

/** @import { Canvas, Comparison, Item, Measure, Params, Query, Rect, Tab } from "./types" */
import { address, get } from "./api.js";
import { fill, html, press, svg } from "./dom.js";
import { fileName } from "./format.js";
import { SIDES, showFailure, stage, stillOf } from "./stage.js";
import { figure, image } from "./tabs.js";

/** From agreement to the greatest difference, in OKLCH hues. The legend in the CSS has the same. */
const HUES = [255, 25];
/** The end of the scale stands for at least this, so that noise does not look like a difference. */
const LEAST_SCALE = 0.1;
const MOST_LABELS = 25;

/** A node's place in a part of a picture.
 * @param {Rect} square @param {number} units @param {Rect} area @returns {Rect} */
export function cellRect(square, units, area) {
  const [across, down] = [area.width / units, area.height / units];
  const [x, y] = [area.x + square.x * across, area.y + square.y * down];
  return { x, y, width: square.width * across, height: square.height * down };
}

/** @typedef {{ id: string, delta: number, square: Rect }} Cell */

/** @param {Cell[]} cells @param {number} units @param {number} scale @param {Rect} area */
function tint(cells, units, scale, area) {
  const shapes = cells.map(({ id, delta, square }) => {
    const rect = cellRect(square, units, area);
    const hue = HUES[0] + (HUES[1] - HUES[0]) * (delta / scale);
    const title = svg("title", {}, `node ${id}: δ = ${delta.toFixed(4)}`);
    return svg("rect", { ...rect, fill: `oklch(0.68 0.19 ${hue})` }, title);
  });
  const labels = (cells.length > MOST_LABELS ? [] : cells).map(({ delta, square }) => {
    const { x, y, width, height } = cellRect(square, units, area);
    const size = Math.min(width / 4.5, height / 2.5, Math.max(area.width, area.height) / 30);
    const at = { x: x + width / 2, y: y + height / 2, "font-size": size };
    return svg("text", at, delta.toFixed(2));
  });
  return svg("g", { class: "heat" }, ...shapes, ...labels);
}

/**
 * @param {Comparison} comparison @param {Measure} measure
 * @param {{ query: Query, item: Item, areas: (Rect | undefined)[] }} compared
 * @param {AbortSignal} signal
 */
function heatMap(comparison, { units, nodes }, { query, item, areas }, signal) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const counted = comparison.nodes.filter(({ weight }) => weight > 0);
  const cells = counted.flatMap((term) => {
    const node = byId.get(term.id);
    return node ? [{ ...node, ...term }] : [];
  });
  const scale = cells.reduce((most, { delta }) => Math.max(most, delta), LEAST_SCALE);
  const levels = [...new Set(cells.map(({ level }) => level))];
  let chosen = levels.length - 1;
  /** @type {(() => void)[]} */
  const painters = [];
  const pictures = [query, stillOf(item)].map((still, n) =>
    stage(still, SIDES.panel, signal, (/** @type {Canvas} */ { root, width, height }) => {
      const layer = root.appendChild(svg("g"));
      const mirrored = n === 0 && comparison.mirrored;
      const paint = () => {
        const own = cells
          .filter(({ level }) => level === levels[chosen])
          .map((cell) => {
            const x = mirrored ? units - cell.square.x - cell.square.width : cell.square.x;
            return { ...cell, square: { ...cell.square, x } };
          });
        fill(layer, tint(own, units, scale, areas[n] ?? { x: 0, y: 0, width, height }));
      };
      painters.push(paint);
      paint();
    }),
  );
  const row = html("div", { class: "tabs" });
  const buttons = levels.map((level, n) => {
    const choose = () => {
      chosen = n;
      press(row, n);
      painters.forEach((paint) => paint());
    };
    const mean = html("small", {}, comparison.by_level[level]?.toFixed(3));
    return html("button", { click: choose }, level ? `Level ${level}` : "Root", mean);
  });
  fill(row, ...buttons);
  press(row, chosen);
  const legend = html("span", { class: "legend" }, "δ 0", html("i"), scale.toFixed(2));
  const total = html("strong", {}, `Δ = ${comparison.distance.toFixed(4)}`);
  const sides = [query, item].map(({ path }, n) => figure(fileName(path), pictures[n]));
  return [html("div", { class: "pair" }, ...sides), html("figcaption", {}, total, row, legend)];
}

/**
 * @param {Item} item @param {Query} query @param {Params} measure
 * @param {boolean} inside Whether the query was compared with the result's box, not its whole.
 * @returns {Tab}
 */
export function heatTab(item, query, measure, inside) {
  const areas = inside ? [query.region, item.box] : [];
  const params = {
    ...measure,
    ...{ a: query.id, a_page: query.page, a_time: query.time, a_region: areas[0] },
    ...{ b: item.id, b_page: item.page, b_region: areas[1] },
  };
  const draw = async (/** @type {AbortSignal} */ signal) => {
    /** @type {[Comparison, Measure]} */
    const [comparison, tree] = await Promise.all([
      get("distance", params, signal),
      get("measure", measure, signal),
    ]);
    if (tree.measure.tree !== "shape") {
      return heatMap(comparison, tree, { query, item, areas }, signal);
    }
    // The parts of a silhouette lie on no grid, so the server draws them.
    const caption = `Δ = ${comparison.distance.toFixed(4)}; blue parts agree, red ones differ`;
    return [image(address("heat-map", params), signal), html("figcaption", {}, caption)];
  };
  return {
    name: "Heat map",
    render(signal) {
      const element = html("figure");
      draw(signal).then(
        (parts) => fill(element, ...parts),
        (e) => showFailure(element, e),
      );
      return element;
    },
  };
}
