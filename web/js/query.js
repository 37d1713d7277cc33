// The query, at the top of a search's side panel.

/** @import { Canvas, Query, Rect } from "./types" */
import { fill, html, latest } from "./dom.js";
import { clock, fileName, inert, parseRegion, regionText } from "./format.js";
import { player } from "./player.js";
import { selectRegion } from "./region.js";
import { go, link } from "./route.js";
import { SIDES, stage } from "./stage.js";

export class QueryPanel {
  #element;
  #view;
  #loaded;
  #next = latest();
  #field = html("input", { placeholder: "drag, or type x,y,w,h", autocomplete: "off" });
  /** @type {Query | undefined} */
  #query;
  /** @type {((region: Rect | undefined) => void) | undefined} */
  #showRegion;

  /**
   * @param {HTMLElement} element @param {string} view
   * @param {(canvas: Canvas) => void} [loaded] Called with each new picture.
   */
  constructor(element, view, loaded) {
    this.#element = element;
    this.#view = view;
    this.#loaded = loaded;
    this.#field.addEventListener("input", () => this.#field.setCustomValidity(""));
    this.#field.addEventListener("change", () => {
      const region = parseRegion(this.#field.value);
      if (region || !this.#field.value.trim()) return this.choose(region);
      this.#field.setCustomValidity("Give four whole numbers: x, y, width and height.");
      this.#field.reportValidity();
    });
  }

  /** @param {Rect | undefined} region */
  choose(region) {
    if (this.#query) go(this.#view, { ...this.#query, region });
  }

  /** @param {Query | undefined} query */
  show(query) {
    const [before, now] = [this.#query, query].map(
      (q) => q && link("", { ...q, region: undefined }),
    );
    this.#query = query;
    this.#element.closest("aside")?.toggleAttribute("hidden", !query);
    if (before !== now) this.#build();
    this.#field.value = query?.region ? regionText(query.region) : "";
    this.#showRegion?.(query?.region);
  }

  #build() {
    const [query, signal] = [this.#query, this.#next()];
    this.#showRegion = undefined;
    if (!query) return fill(this.#element);
    const draw = (/** @type {Canvas} */ canvas) => {
      this.#showRegion = selectRegion(canvas, (region) => this.choose(region));
      this.#showRegion(this.#query?.region);
      this.#loaded?.(canvas);
    };
    const { path, page, time, kind } = query;
    const moment = time !== undefined ? ` at ${clock(time)}` : page ? `, page ${page}` : "";
    const name = html("h2", { class: "name", title: inert(path) }, fileName(path) + moment);
    const isPicture = kind === "picture";
    fill(
      this.#element,
      html("div", { class: "heading" }, name, html("button", { "data-pick": true }, "Change")),
      isPicture
        ? stage(query, SIDES.panel, signal, draw)
        : player({ ...query, time: undefined }, signal),
      isPicture && html("div", { class: "fields" }, html("label", {}, "Region", this.#field)),
    );
  }
}
