// Follows the server: the state of the index, and the progress of whatever it is doing.

/** @import { Activity, Status } from "./types" */
import { get, post, work } from "./api.js";
import { byId, fill, html, terms } from "./dom.js";
import { counted, duration, inert, message, number } from "./format.js";

const POLL_MS = 300;
const LEAST_UPDATE_GAP_MS = 5000;

/** The latest status. It sends "change" when the index becomes ready, or its files change. */
export const server = Object.assign(new EventTarget(), {
  status: /** @type {Status | undefined} */ (undefined),
});

let timer = 0;
let nextUpdate = 0;

/** Shows a fault that belongs to no view, or with no argument takes it away.
 * @param {unknown} [error] */
export function raise(error) {
  byId("alert").hidden = error === undefined;
  byId("alert-text").textContent = error === undefined ? "" : message(error);
}

/** A progress bar that keeps up with the server. */
export function activityBar() {
  return html("div", { class: "activity" }, html("progress"), html("span"));
}

/** @param {Activity} activity */
function words({ stage, done, total, seconds }) {
  const name = stage[0].toUpperCase() + stage.slice(1);
  if (!total) return done ? `${name}: ${number(done)}` : name;
  const left = done && seconds > 2 ? (seconds * (total - done)) / done : 0;
  const estimate = left >= 1 ? `, ${duration(Math.round(left) * 1000)} left` : "";
  return `${name}: ${number(done)} of ${number(total)}${estimate}`;
}

/** @param {Status} status */
function draw({ ready, files, paths, activities, notices, summary }) {
  const activity = activities.find(({ total }) => total) ?? activities.at(0);
  for (const [bar, label] of [...document.querySelectorAll(".activity")].map((e) => e.children)) {
    if (activity?.total) bar.setAttribute("value", String(activity.done / activity.total));
    else bar.removeAttribute("value");
    label.textContent = activity ? words(activity) : "";
  }
  const slow = activity && activity.seconds > 0.5;
  const total = ready ? counted(files.picture + files.sound + files.video, "file") : "Starting";
  byId("status").classList.toggle("busy", !ready || Boolean(slow));
  byId("status-text").textContent = slow ? words(activity) : total;
  const leftOut = Object.entries(summary?.left_out ?? {});
  const causes = leftOut.map(([cause, n]) => `${number(n)} ${cause.replace(/[-_]/g, " ")}`);
  const rows = terms([
    ["Serving", paths.length ? inert(paths.join(", ")) : "the whole index"],
    ["Pictures", number(files.picture)],
    ["Sound", number(files.sound)],
    ["Video", number(files.video)],
    ["Offline", summary?.offline ? number(summary.offline) : false],
    ["Left out", causes.join(", ")],
  ]);
  fill(byId("index-facts"), ...rows);
  fill(byId("index-notices"), ...notices.map((notice) => html("li", {}, inert(notice))));
}

/** @param {Status} status */
function accept(status) {
  const before = server.status;
  if (before && before.revision > status.revision) return;
  server.status = status;
  draw(status);
  if (status.ready !== before?.ready || status.revision !== before.revision) {
    server.dispatchEvent(new Event("change"));
  }
}

async function poll() {
  try {
    const status = await get("status");
    accept(status);
    timer = 0;
    if (!status.ready || work.pending || status.activities.length) pollSoon();
  } catch (error) {
    timer = 0;
    raise(error);
  }
}

function pollSoon() {
  timer ||= setTimeout(poll, POLL_MS);
}

/** Looks for changed files, and spends at most a twentieth of the time on that unasked. */
async function update() {
  const started = performance.now();
  nextUpdate = Infinity;
  await post("update").then(accept, raise);
  const now = performance.now();
  nextUpdate = now + Math.max(LEAST_UPDATE_GAP_MS, 20 * (now - started));
}

export function followServer() {
  nextUpdate = performance.now() + LEAST_UPDATE_GAP_MS;
  work.addEventListener("change", pollSoon);
  byId("alert-close").addEventListener("click", () => raise());
  byId("index-update").addEventListener("click", update);
  addEventListener("focus", () => {
    if (server.status?.ready && performance.now() > nextUpdate) update();
  });
  poll();
}
