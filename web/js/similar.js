// Which files are most like the query: by one measure or two, with a pattern and with feedback.

/** @import { Query, View } from "./types" */
import { byId, form, values } from "./dom.js";
import { number } from "./format.js";
import { Measures } from "./measures.js";
import { Painter } from "./painter.js";
import { QueryPanel } from "./query.js";
import { Ranking } from "./ranking.js";
import { invitation } from "./results.js";
import { link } from "./route.js";
import { marksChanged } from "./tile.js";

/** A measure with a new tree or feature has to read every picture, so edits are left to settle. */
const SETTLE_MS = 250;

/** "like" or "unlike", by file. @type {Map<string, string>} */
const marks = new Map();
/** The marks that the rankings have learnt from. */
let taught = new Map(marks);
/** @type {Query | undefined} */
let query;
let timer = 0;

const [options, moves] = [form("similar-options"), form("moves")];
const measures = new Measures();
const painter = new Painter(measures, () => panel.choose(undefined));
const panel = new QueryPanel(byId("similar-query"), "similar", (canvas) => painter.attach(canvas));
const rankings = ["A", "B"].map((n) => new Ranking(byId(`ranking-${n.toLowerCase()}`), n, marks));
[rankings[0].rival, rankings[1].rival] = [rankings[1], rankings[0]];

/** @param {Map<string, string>} all @param {string} wanted */
const marked = (all, wanted) => [...all].filter(([, mark]) => mark === wanted).map(([id]) => id);

function drawFeedback() {
  const isTaught = marks.size === taught.size && [...marks].every(([k, v]) => taught.get(k) === v);
  const [good, bad] = ["like", "unlike"].map((mark) => number(marked(marks, mark).length));
  const counts = `${good} good and ${bad} bad`;
  byId("feedback").hidden = byId("measures").hidden || !query;
  byId("feedback-text").textContent =
    !marks.size && isTaught
      ? "Mark results good or bad, and search again."
      : isTaught
        ? `Ranked by what ${counts} results teach.`
        : `${counts} marked.`;
  byId("feedback-again").toggleAttribute("disabled", isTaught);
  byId("feedback-clear").hidden = !marks.size;
}

function search() {
  clearTimeout(timer);
  const isPicture = query?.kind === "picture";
  options.within.querySelector("[value=nodes]").disabled = !isPicture;
  if (!isPicture && options.within.value === "nodes") options.within.value = "";
  const byDelta = isPicture && options.within.value !== "exact";
  const takesPattern = byDelta && !options.within.value;
  options.filter.disabled = !byDelta;
  byId("measures").hidden = !byDelta;
  byId("pattern").hidden = !takesPattern;
  painter.allow(takesPattern);
  const isPattern = measures.used.some(({ painted }) => painted.size) || Boolean(query?.region);
  moves.hidden = !isPattern;
  drawFeedback();

  const drafts = byDelta ? measures.used : [];
  rankings[1].element.hidden = drafts.length < 2;
  if (drafts.length < 2) rankings[1].clear();
  if (!query) {
    const text = "Drop or paste a picture, sound or video to rank your files by likeness to it.";
    return rankings[0].clear(invitation("See what is similar", text));
  }
  if (!byDelta) return rankings[0].ask({ title: "Most alike", query, options: values(options) });
  const shared = {
    ...values(options),
    moves: takesPattern && isPattern ? new FormData(moves).getAll("move").join() : undefined,
    like: marked(taught, "like"),
    unlike: marked(taught, "unlike"),
  };
  for (const [n, { title: name, params }] of drafts.entries()) {
    const title = drafts.length > 1 ? `${rankings[n].letter}: ${name}` : `Most alike (${name})`;
    rankings[n].ask({ title, query, options: shared, measure: params });
  }
}

function teach() {
  taught = new Map(marks);
  marksChanged();
  search();
}

measures.addEventListener("change", () => {
  clearTimeout(timer);
  timer = setTimeout(search, SETTLE_MS);
});
options.addEventListener("change", search);
moves.addEventListener("change", search);
addEventListener("marks", drawFeedback);
byId("feedback-again").addEventListener("click", teach);
byId("feedback-clear").addEventListener("click", () => {
  marks.clear();
  teach();
});

/** @type {View} */
export const similar = {
  show(given) {
    if (link("", given) !== link("", query)) marks.clear();
    if (!marks.size) taught.clear();
    query = given;
    panel.show(query);
    search();
  },
};
