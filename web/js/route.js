// The view and the query live in the address, so that Back and Reload work.

/** @import { Selection } from "./types" */
import { encode } from "./api.js";
import { parseRegion } from "./format.js";

export const VIEWS = ["library", "find", "similar", "dupes"];

/** @returns {{ view: string, selection: Selection | undefined }} */
export function current() {
  const [name, rest] = location.hash.slice(1).split("?");
  const params = new URLSearchParams(rest);
  const [page, time] = ["page", "time"].map((key) =>
    params.has(key) ? Number(params.get(key)) : undefined,
  );
  const id = params.get("id");
  const region = parseRegion(params.get("region") ?? "");
  return {
    view: VIEWS.includes(name) ? name : VIEWS[0],
    selection: id ? { id, page, time, region } : undefined,
  };
}

/** @param {string} view @param {Selection | undefined} selection */
export function link(view, selection) {
  if (!selection) return `#${view}`;
  const { id, page, time, region } = selection;
  return `#${view}?${encode({ id, page, time, region })}`;
}

/** @param {string} view @param {Selection | undefined} selection */
export function go(view, selection) {
  location.hash = link(view, selection);
}

/** A query as the options of a search. @param {Selection} selection */
export function asQuery({ id, page, time, region }) {
  return { query: id, page, time, region };
}
