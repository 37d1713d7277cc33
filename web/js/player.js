// Sound and video, played from where a result lies.

/** @import { Item } from "./types" */
import { address } from "./api.js";
import { fill, html, icon, svg } from "./dom.js";
import { during } from "./format.js";
import { SIDES, markResult, stage, stillOf } from "./stage.js";

/** The box of a result, shown over the video while it holds.
 * @param {HTMLVideoElement} video @param {Item} item */
function overlay(video, item) {
  const root = svg("svg", { class: "overlay" });
  video.addEventListener("loadedmetadata", () => {
    const { videoWidth: width, videoHeight: height } = video;
    root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    markResult({ root, width, height }, item);
  });
  video.addEventListener("timeupdate", () => {
    const { start, end } = item.time ?? { start: 0, end: Infinity };
    root.classList.toggle("past", video.currentTime < start - 0.05 || video.currentTime > end);
  });
  return root;
}

/** Where a result lies in the whole recording, and a button to hear it again.
 * @param {HTMLMediaElement} media @param {import("./types").Span} time */
function timeline(media, time) {
  const [span, head] = [html("i"), html("b")];
  const share = (/** @type {number} */ seconds) => `${(100 * seconds) / media.duration}%`;
  const draw = () => {
    Object.assign(span.style, { left: share(time.start), width: share(time.end - time.start) });
    head.style.left = share(media.currentTime);
  };
  media.addEventListener("durationchange", draw);
  media.addEventListener("timeupdate", draw);
  const replay = () => {
    media.currentTime = time.start;
    media.play().catch(() => media.pause());
  };
  const button = html("button", { click: replay }, icon("video"), during(time));
  return html("div", { class: "timeline" }, button, html("span", {}, span, head));
}

/**
 * @param {Item} item @param {AbortSignal} signal
 * @param {{ autoplay?: boolean, moved?: (time: number) => void }} options
 */
export function player(item, signal, { autoplay = false, moved } = {}) {
  const src = `${address("content", { id: item.id })}#t=${item.time?.start ?? 0}`;
  const attributes = { src, autoplay, controls: true, preload: "metadata" };
  const video = item.kind === "video" && html("video", { ...attributes, playsinline: true });
  const media = video || html("audio", attributes);
  const screen = video
    ? html("div", { class: "stage" }, video, overlay(video, item))
    : html("div", { class: "stage sound" }, icon("sound"), media);
  const element = html("div", { class: "player" }, screen, item.time && timeline(media, item.time));
  media.addEventListener("timeupdate", () => moved?.(media.currentTime));
  media.addEventListener("error", () => {
    const frame = video && stage(stillOf(item), SIDES.full, signal, (c) => markResult(c, item));
    const excuse = html("p", { class: "hint" }, "This browser cannot play this file.");
    fill(element, frame || html("div", { class: "stage sound" }, icon("sound")), excuse);
  });
  signal.addEventListener("abort", () => {
    media.removeAttribute("src");
    media.load();
  });
  return element;
}
