// A query from outside: dropped, pasted or picked.

import { post } from "./api.js";
import { byId, pickFile } from "./dom.js";
import { current, go } from "./route.js";
import { raise, server } from "./status.js";
import { closeViewer } from "./viewer.js";

/** @param {File} file */
async function search(file) {
  const limit = server.status?.max_upload_bytes ?? Infinity;
  if (file.size > limit) {
    raise(`${file.name}: an upload may have at most ${limit / 2 ** 20} MiB; use inpic find.`);
    return;
  }
  try {
    const { id } = await post("upload", { name: file.name }, { body: file });
    raise();
    closeViewer();
    go(current().view === "similar" ? "similar" : "find", { id });
  } catch (error) {
    raise(error);
  }
}

export const pickQuery = () => pickFile(search);

export function acceptQueries() {
  const veil = byId("drop");
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("[data-pick]")) pickQuery();
  });
  addEventListener("paste", (event) => {
    const file = event.clipboardData?.files[0];
    if (!file) return;
    event.preventDefault();
    search(file);
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    veil.hidden = !event.dataTransfer?.types.includes("Files");
  });
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) veil.hidden = true;
  });
  addEventListener("drop", (event) => {
    event.preventDefault();
    veil.hidden = true;
    const item = [...(event.dataTransfer?.items ?? [])].find(({ kind }) => kind === "file");
    const file = item?.getAsFile();
    if (!file || item?.webkitGetAsEntry()?.isDirectory) raise("Drop one file to search for.");
    else search(file);
  });
}
