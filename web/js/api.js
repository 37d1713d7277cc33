// Calls to the server. Addresses are relative, so each carries the token that the page's own has.

/** @import { Params } from "./types" */
import { regionText } from "./format.js";

/** @param {Params} params */
export function encode(params) {
  const pairs = Object.entries(params).flatMap(([name, value]) => {
    if (value === undefined || value === "") return [];
    if (Array.isArray(value)) return value.map((each) => [name, each]);
    return [[name, typeof value === "object" ? regionText(value) : String(value)]];
  });
  return new URLSearchParams(pairs).toString();
}

/** @param {string} route @param {Params} params */
export const address = (route, params) => `api/${route}?${encode(params)}`;

/** Fails with the server's own words. @param {string} url @param {RequestInit} init */
export async function request(url, init) {
  const response = await fetch(url, init).catch((error) => {
    if (init.signal?.aborted) throw error;
    throw new Error("The server does not answer. Start inpic serve again, and open its address.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server answered ${response.status}.`);
}

/** @param {string} route @param {Params} params @param {AbortSignal} [signal] */
export async function get(route, params = {}, signal) {
  return (await request(address(route, params), { signal })).json();
}

/** The requests that may take long. It sends "change" when their number does. */
export const work = Object.assign(new EventTarget(), { pending: 0 });

/** @param {number} step */
function count(step) {
  work.pending += step;
  work.dispatchEvent(new Event("change"));
}

/** @param {string} route @param {Params} params @param {RequestInit} init */
export async function post(route, params = {}, init = {}) {
  count(1);
  try {
    return await (await request(address(route, params), { ...init, method: "POST" })).json();
  } finally {
    count(-1);
  }
}
