// Dragging a rectangle over a picture.

/** @import { Canvas, Rect } from "./types" */
import { fill, svg } from "./dom.js";
import { cornersOf, onDrag, pointerAt, spotlight } from "./stage.js";

/** A shorter drag, in pixels of the screen, is a click, which selects the whole picture again. */
const LEAST_DRAG = 5;

/**
 * @param {Canvas} canvas
 * @param {(region: Rect | undefined) => void} chosen Called when a drag ends.
 * @returns {(region: Rect | undefined) => void} Shows a region that was chosen in another way.
 */
export function selectRegion(canvas, chosen) {
  const layer = canvas.root.appendChild(svg("g", { class: "region" }));
  const show = (/** @type {Rect | undefined} */ region) => {
    canvas.root.classList.toggle("has-region", Boolean(region));
    fill(layer, region && spotlight(canvas, cornersOf(region)));
  };
  onDrag(canvas, (down) => {
    if (canvas.root.classList.contains("painting")) return undefined;
    const from = pointerAt(canvas, down).map(Math.round);
    /** @type {Rect | undefined} */
    let region;
    return {
      move(event) {
        const to = pointerAt(canvas, event).map(Math.round);
        const [x, y] = [0, 1].map((axis) => Math.min(from[axis], to[axis]));
        const [width, height] = [0, 1].map((axis) => Math.abs(from[axis] - to[axis]));
        const far = Math.hypot(event.x - down.x, event.y - down.y) >= LEAST_DRAG;
        region = far && width && height ? { x, y, width, height } : undefined;
        show(region);
      },
      end() {
        show(region);
        chosen(region);
      },
    };
  });
  return show;
}
