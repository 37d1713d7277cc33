// The answer of one measure: the nearest files, and how its filter thinned the rest.

/** @import { Answer, Params, Query } from "./types" */
import { encode, post } from "./api.js";
import { fill, html, state } from "./dom.js";
import { counted, duration, number } from "./format.js";
import { heatTab } from "./heat.js";
import { Results, heading, warnings } from "./results.js";
import { asQuery } from "./route.js";
import { server } from "./status.js";
import { ownTabs } from "./tabs.js";
import { fillTile, markable, thumbnail, tile, tileShape } from "./tile.js";
import { openViewer } from "./viewer.js";

const VERDICTS = [
  { mark: "like", symbol: "check", label: "Good result (+)", keys: "+=" },
  { mark: "unlike", symbol: "close", label: "Bad result (-)", keys: "-" },
];

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Query} query
 * @property {Params} options
 * @property {Params} [measure] Only in a search by Δ.
 */

/** @param {NonNullable<Answer["work"]>} work */
function funnel({ pictures, survivors }) {
  const bars = [pictures, ...survivors].map((count, n) => {
    const label = ["Pictures", "Past root"][n] ?? `Past level ${n - 1}`;
    const meter = html("meter", { value: count, max: Math.max(pictures, 1), "aria-hidden": true });
    return html("div", {}, html("dt", {}, label), html("dd", {}, number(count), meter));
  });
  const title = "How many pictures the filter still kept after each level of the tree";
  return html("dl", { class: "funnel", title, "aria-label": "Survivors by level" }, ...bars);
}

export class Ranking {
  /** The ranking that it stands beside. @type {Ranking | undefined} */
  rival;
  /** The rank of each file, by id. @type {Map<string, number> | undefined} */
  ranks;
  #results;
  #marks;
  #asked = "";

  /** @param {HTMLElement} element @param {string} letter @param {Map<string, string>} marks */
  constructor(element, letter, marks) {
    this.element = element;
    this.letter = letter;
    this.#marks = marks;
    this.#results = new Results(element, `Ranking ${letter}`, tileShape(150, 54));
  }

  /** @param {import("./dom.js").Child[]} instead */
  clear(...instead) {
    this.#asked = "";
    this.#setRanks(undefined);
    this.#results.stop(...instead);
  }

  /** @param {Question} question */
  ask(question) {
    const params = { ...asQuery(question.query), ...question.measure, ...question.options };
    const before = this.#asked;
    this.#asked = `${server.status?.revision} ${question.title} ${encode(params)}`;
    if (this.#asked === before) return;
    this.#setRanks(undefined);
    const ask = (/** @type {AbortSignal} */ signal) => post("similar", params, { signal });
    this.#results.load("Searching", ask, (answer) => this.#draw(question, answer));
  }

  /** @param {Map<string, number> | undefined} ranks */
  #setRanks(ranks) {
    this.ranks = ranks;
    dispatchEvent(new Event("ranks"));
  }

  /** Where the rival puts a file. @param {string} id @param {AbortSignal} signal */
  #elsewhere(id, signal) {
    const element = html("span");
    const draw = () => {
      const { ranks, letter } = this.rival ?? {};
      const rank = ranks?.get(id);
      element.classList.toggle("alone", !rank);
      fill(element, ranks && (rank ? `#${rank} in ${letter}` : `not in ${letter}`));
    };
    addEventListener("ranks", draw, { signal });
    draw();
    return element;
  }

  /** @param {Question} question @param {Answer} answer */
  #draw({ title, query, measure, options }, answer) {
    const { results: found, work, milliseconds } = answer;
    this.#setRanks(new Map(found.map(({ id }, n) => [id, n + 1])));
    const summary = `${counted(found.length, "result")} · ${duration(milliseconds)}`;
    const bar = heading(title, html("span", { class: "hint" }, summary));
    const text = `No ${query.kind} is within the threshold, or there is none to compare with.`;
    const none = !found.length && state("search", "Nothing that close", text);
    const at = (/** @type {number} */ index) => {
      const item = found[index];
      const inside = Boolean(item.box) && !options.moves;
      // A moved pattern pairs other nodes than those that lie alike.
      const canMap = measure && !options.moves;
      return {
        item,
        tabs: [...(canMap ? [heatTab(item, query, measure, inside)] : []), ...ownTabs(item)],
      };
    };
    const list = { grid: this.#results.grid, count: found.length, at };
    const top = [bar, work && funnel(work), ...warnings(answer), none];
    this.#results.show(top, found.length, (index, signal) => {
      const [item, marks] = [found[index], this.#marks];
      const element = tile(() => openViewer(list, index));
      const rank = html("span", { class: "rank" }, `#${index + 1}`);
      const distance = html("b", { title: "Distance" }, item.distance?.toFixed(3));
      const details = [rank, this.#elsewhere(item.id, signal), distance];
      fillTile(element, item, thumbnail(item, signal), ...details);
      const write = (/** @type {string | undefined} */ mark) =>
        mark ? marks.set(item.id, mark) : marks.delete(item.id);
      if (measure) markable(element, VERDICTS, () => marks.get(item.id), write, signal);
      return element;
    });
  }
}
