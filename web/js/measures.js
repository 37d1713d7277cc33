// The form that edits the two measures, A and B.

/** @import { Choices, Measure, Params } from "./types" */
import { get } from "./api.js";
import { byId, download, fill, form, html, latest, pickFile, press } from "./dom.js";
import { fileName, message } from "./format.js";
import { raise } from "./status.js";

const MAX_FILE_BYTES = 20_000;

/** A preset or a file, and what the user has changed in it. */
export class Draft {
  /** @type {Params} */
  changes = {};
  /** The weight of each painted node. @type {Map<string, number>} */
  painted = new Map();

  /** @param {string} name @param {string} [toml] The text of a file; without it, a preset. */
  constructor(name, toml) {
    this.name = name;
    this.toml = toml;
  }

  /** @returns {Params} */
  get params() {
    const base = this.toml === undefined ? { preset: this.name } : { measure: this.toml };
    const cells = [...this.painted].map(([id, weight]) => `${id}=${weight}`).join();
    return { ...base, ...this.changes, ...(cells && { weights: cells }) };
  }

  get title() {
    const edited = this.painted.size || Object.values(this.changes).some(Boolean);
    return edited ? `${this.name}, edited` : this.name;
  }
}

/** Sends "change" when a ranking must be made again, and "tree" when `shown` is new. */
export class Measures extends EventTarget {
  drafts = [new Draft("default"), new Draft("jomier")];
  /** The measure that the form shows, as the server makes it out. @type {Measure | undefined} */
  shown;
  #form = form("measure");
  #compare = /** @type {HTMLInputElement} */ (byId("compare"));
  #next = latest();
  #slot = 0;
  /** @type {Choices | undefined} */
  #choices;

  constructor() {
    super();
    this.#form.addEventListener("change", ({ target }) => {
      if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
        this.#edit(target.name, target.value);
      }
    });
    this.#compare.addEventListener("change", () => {
      byId("slots").hidden = !this.#compare.checked;
      this.#turnTo(Number(this.#compare.checked));
      this.dispatchEvent(new Event("change"));
    });
    [...byId("slots").children].forEach((button, slot) =>
      button.addEventListener("click", () => this.#turnTo(slot)),
    );
    byId("measure-save").addEventListener("click", () => this.#save().catch(raise));
    byId("measure-load").addEventListener("click", () => pickFile((file) => this.#load(file)));
    this.#draw();
  }

  /** The one that the form edits. */
  get draft() {
    return this.drafts[this.#slot];
  }

  /** Those that are searched by. */
  get used() {
    return this.drafts.slice(0, this.#compare.checked ? 2 : 1);
  }

  /** To be called after any change to `draft`. */
  changed() {
    this.#draw();
    this.dispatchEvent(new Event("change"));
  }

  /** @param {number} slot */
  #turnTo(slot) {
    this.#slot = slot;
    press(byId("slots"), slot);
    this.#draw();
  }

  /** @param {string} name @param {string} value */
  #edit(name, value) {
    const { changes, painted } = this.draft;
    if (name === "preset") {
      this.drafts[this.#slot] = new Draft(value);
    } else if (name === "feature") {
      const features = new FormData(this.#form).getAll(name).map(String);
      if (features.length) changes.feature = features;
    } else {
      changes[name] = value;
      if (name !== "metric") painted.clear();
    }
    if (name === "tree") {
      const most = this.#choices?.trees.find((tree) => tree.name === value)?.max_depth ?? 0;
      if (Number(this.#form.depth.value) > most) changes.depth = most;
    }
    // Weights by cell belong to one tree.
    if ((name === "tree" || name === "depth") && !this.#form.weights.value)
      changes.weights = "area";
    this.changed();
  }

  async #draw() {
    const signal = this.#next();
    try {
      this.#choices ??= this.#offer(await get("choices", {}, signal));
      this.shown = await get("measure", this.draft.params, signal);
      if (this.shown) this.#fill(this.shown, this.#choices);
      this.dispatchEvent(new Event("tree"));
    } catch (error) {
      if (!signal.aborted) byId("measure-summary").textContent = message(error);
    }
  }

  /** @param {Choices} choices */
  #offer(choices) {
    const option = (/** @type {{ name: string }} */ { name }) => html("option", {}, name);
    const file = html("option", { value: "", disabled: true }, "a file");
    fill(this.#form.preset, ...choices.presets.map(option), file);
    fill(this.#form.tree, ...choices.trees.map(option));
    const chips = choices.features.map(({ name: value, summary: title }) =>
      html("label", { title }, html("input", { type: "checkbox", name: "feature", value }), value),
    );
    fill(byId("features"), ...chips);
    return choices;
  }

  /** @param {Measure} shown @param {Choices} choices */
  #fill({ measure }, { presets, trees }) {
    const [fields, { name, toml, changes }] = [this.#form, this.draft];
    const most = trees.find((tree) => tree.name === measure.tree)?.max_depth ?? 0;
    fill(fields.depth, ...Array.from({ length: most + 1 }, (_, n) => html("option", {}, `${n}`)));
    fields.preset.value = toml === undefined ? name : "";
    fields.tree.value = measure.tree;
    fields.depth.value = measure.depth;
    fields.metric.value = changes.metric ?? "";
    fields.weights.value = /^\d/.test(measure.weights) ? "" : measure.weights;
    for (const chip of fields.feature) {
      chip.checked = measure.features.some((feature) => feature.name === chip.value);
    }
    const summary = presets.find((preset) => preset.name === name)?.summary;
    byId("measure-summary").textContent = summary ?? name;
  }

  async #save() {
    download("measure.toml", [(await get("measure", this.draft.params)).toml]);
  }

  /** @param {File} file */
  #load(file) {
    if (file.size > MAX_FILE_BYTES) return raise(`${file.name}: too large to be a measure`);
    // Unlike `file.text()`, a FileReader obeys the byte order mark of UTF-16.
    const reader = new FileReader();
    reader.addEventListener("load", async () => {
      try {
        const { toml } = await get("measure", { measure: `${reader.result}\n` });
        this.drafts[this.#slot] = new Draft(fileName(file.name), toml);
        this.changed();
      } catch (error) {
        raise(`${file.name}: ${message(error)}`);
      }
    });
    reader.addEventListener("error", () => raise(`${file.name}: ${message(reader.error)}`));
    reader.readAsText(file);
  }
}
