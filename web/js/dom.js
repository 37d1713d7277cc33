// Elements are built from nodes and text. Nothing is ever parsed as markup.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | (() => void)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens to the event of its name.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} name */
export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#i-${name}` }));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A form that is read as it changes, and never sent. @param {string} id */
export function form(id) {
  const element = /** @type {HTMLFormElement} */ (byId(id));
  element.addEventListener("submit", (event) => event.preventDefault());
  return element;
}

/** @param {HTMLFormElement} element */
export function values(element) {
  return /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(element)));
}

/** The rows of a `dl` that have a value. @param {[string, string | false | undefined][]} rows */
export function terms(rows) {
  return rows.flatMap(([name, value]) =>
    value ? [html("div", {}, html("dt", {}, name), html("dd", {}, value))] : [],
  );
}

/** Shows which of a row of buttons is chosen. @param {Element} row @param {number} chosen */
export function press(row, chosen) {
  [...row.children].forEach((button, n) => button.setAttribute("aria-pressed", `${n === chosen}`));
}

/**
 * What a view says when it has nothing else to show.
 * @param {string} symbol @param {string} title @param {string} text @param {Child[]} actions
 */
export function state(symbol, title, text, ...actions) {
  const words = [html("h2", {}, title), html("p", {}, text)];
  return html("div", { class: `state ${symbol}-state` }, icon(symbol), ...words, ...actions);
}

/** Gives signals, each of which aborts the one before. */
export function latest() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** Whether a key is meant as a shortcut, and not for a field or the browser.
 * @param {KeyboardEvent} event */
export function isShortcut({ target, ctrlKey, metaKey, altKey }) {
  const fields = "select, audio, video, input:not([type=checkbox])";
  return !(ctrlKey || metaKey || altKey || (target instanceof Element && target.matches(fields)));
}

/** @param {(file: File) => void} use */
export function pickFile(use) {
  const input = html("input", { type: "file" });
  input.addEventListener("change", () => input.files?.[0] && use(input.files[0]));
  input.click();
}

/** @param {string} name @param {BlobPart[]} parts */
export function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
