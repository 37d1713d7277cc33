// The part of a view that answers: a heading, warnings and a grid, or else why there is none.

/** @import { Child } from "./dom.js" */
/** @import { Render, Shape } from "./grid.js" */
import { fill, html, icon, latest, state } from "./dom.js";
import { counted, inert, message } from "./format.js";
import { Grid } from "./grid.js";
import { activityBar } from "./status.js";

/** An answer that comes sooner replaces the one before with nothing shown in between. */
const PATIENCE_MS = 400;

export class Results {
  #element;
  #top = html("div", { role: "status" });
  #next = latest();

  /** @param {HTMLElement} element @param {string} label @param {Shape} shape */
  constructor(element, label, shape) {
    this.#element = element;
    this.grid = new Grid(label, shape);
    fill(element, this.#top, this.grid.element);
  }

  /** @param {Child[]} top @param {number} count @param {Render} [render] */
  show(top, count = 0, render) {
    fill(this.#top, ...top);
    this.grid.show(count, render);
  }

  /** Abandons any request, and shows `top` alone. @param {Child[]} top */
  stop(...top) {
    this.#next();
    this.#element.ariaBusy = "false";
    this.show(top);
  }

  /**
   * Waits for an answer in place of any earlier one, and shows the wait and any failure.
   * @template T
   * @param {string} title
   * @param {(signal: AbortSignal) => Promise<T>} ask
   * @param {(answer: T) => void} use
   */
  async load(title, ask, use) {
    const signal = this.#next();
    const again = html("button", { click: () => this.load(title, ask, use) }, "Try again");
    const stopped = () => this.stop(state("search", "Stopped", "The work so far is kept.", again));
    const waiting = html("div", { class: "state" }, html("h2", {}, title), activityBar());
    waiting.append(html("button", { click: stopped }, "Stop"));
    const timer = setTimeout(() => signal.aborted || this.show([waiting]), PATIENCE_MS);
    this.#element.ariaBusy = "true";
    try {
      const answer = await ask(signal);
      if (signal.aborted) return;
      this.#element.ariaBusy = "false";
      use(answer);
    } catch (error) {
      if (!signal.aborted) this.stop(state("alert", "That did not work", message(error), again));
    } finally {
      clearTimeout(timer);
    }
  }
}

/** @param {string} title @param {Child[]} rest */
export const heading = (title, ...rest) =>
  html("div", { class: "bar" }, html("h2", {}, title), ...rest);

/** @param {string} text @param {Child[]} actions */
export const warning = (text, ...actions) =>
  html("p", { class: "warning" }, icon("alert"), html("span", {}, text), ...actions);

/** Why an answer may be incomplete. @param {{ undescribed: number, warnings?: string[] }} answer */
export function warnings({ undescribed, warnings: given = [] }) {
  const missed = `${counted(undescribed, "file")} could not be searched; inpic info says why.`;
  const more = given.length > 3 ? [`${counted(given.length - 3, "more warning")}.`] : [];
  const lines = [...(undescribed ? [missed] : []), ...given.slice(0, 3).map(inert), ...more];
  return lines.map((line) => warning(line));
}

/** What a search shows before it has a query. @param {string} title @param {string} text */
export function invitation(title, text) {
  const pick = html("button", { class: "primary", "data-pick": true }, "Choose a file");
  const browse = html("a", { class: "button", href: "#library" }, "Browse the library");
  return state("upload", title, text, html("div", { class: "buttons" }, pick, browse));
}
