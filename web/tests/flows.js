// The main flows of the page, in Chromium against a real server.
//
// With SCREENSHOTS set to a folder, each view is also saved there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { INPIC, MARKUP_NAME, launch, makeMedia, serve } from "./setup.js";

const folder = mkdtempSync(join(tmpdir(), "inpic-web-"));
makeMedia(folder);
const [server, browser] = await Promise.all([serve(folder, "media", "--db", "db"), launch()]);
after(async () => {
  await Promise.all([browser.close(), server.stop()]);
  rmSync(folder, { recursive: true });
});

/** A test on a new page, which must raise no error and ask no other server for anything. */
function flow(name, steps, options = {}) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    const faults = [];
    // Playwright takes a moment to begin catching file dialogs, so it is asked to now.
    page.on("filechooser", () => {});
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
    page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
    page.on("response", (response) => {
      const isPicture = /api\/(picture|aligned)/.test(response.url());
      if (isPicture && !response.ok()) faults.push(`${response.status()} ${response.url()}`);
    });
    page.on("request", (request) => {
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) faults.push(request.url());
    });
    try {
      await page.goto(server.address);
      await tiles(page).first().waitFor({ timeout: 120_000 });
      await steps(page);
    } catch (error) {
      await shot(page, `failed, ${name}`);
      throw error;
    } finally {
      await page.close();
    }
    assert.deepEqual(faults, []);
  });
}

async function shot(page, name) {
  if (!process.env.SCREENSHOTS) return;
  await page.waitForTimeout(1500);
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

const tiles = (page, within = ".view:not([hidden])") => page.locator(`${within} .tile:has(.name)`);
const names = (page, within) => tiles(page, within).locator(".name").allTextContents();
const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();
const click = (page, name) => page.getByRole("button", { name, exact: true }).click();
const fact = (page, name) => page.locator(`#viewer-facts dt:text-is("${name}") + dd`).textContent();

/** The file names in the command line's answer. */
function printed(...args) {
  const lines = execFileSync(INPIC, [...args, "--db", "db", "-l"], { cwd: folder, stdio: "pipe" });
  return String(lines)
    .trim()
    .split("\n")
    .map((path) => path.replace("media/", ""));
}

async function pick(page, name) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.keyboard.press("o")]);
  await chooser.setFiles(join(folder, name));
}

/** Sends the "drop" or "paste" event of a file. */
function deliver(page, type, name) {
  return page.evaluate(
    ([kind, fileName, bytes]) => {
      const data = new DataTransfer();
      data.items.add(new File([new Uint8Array(bytes)], fileName));
      const dropped = new DragEvent(kind, { dataTransfer: data });
      dispatchEvent(kind === "drop" ? dropped : new ClipboardEvent(kind, { clipboardData: data }));
    },
    [type, name, [...readFileSync(join(folder, name))]],
  );
}

/** Drags between two places, which are given in the picture's own pixels. */
async function drag(page, picture, ...places) {
  const [from, to] = await page.locator(picture).evaluate((root, points) => {
    return points.map((at) => new DOMPoint(...at).matrixTransform(root.getScreenCTM()).toJSON());
  }, places);
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 8 });
  await page.mouse.up();
}

async function saved(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, button)]);
  return download.path();
}

/** Does something that makes a ranking, and waits until that is shown. */
async function ranked(page, action) {
  const [response] = await Promise.all([page.waitForResponse(/api\/similar/), action()]);
  await page.locator("#ranking-a[aria-busy=false]").waitFor();
  return new URL(response.url()).searchParams;
}

async function similarTo(page, name) {
  await tiles(page).filter({ hasText: name }).click();
  await ranked(page, () => click(page, "Similar"));
}

flow("the library lists and filters files, whose names stay text", async (page) => {
  const all = ["astronaut.jpg", "cat.jpg", "coffee.jpg", "launch.webm", "portrait.jpg", "tune.wav"];
  assert.deepEqual(await names(page), [MARKUP_NAME, ...all]);
  await shot(page, "library");
  await page.keyboard.press("/");
  await page.locator("#library-filter:focus").pressSequentially("ONERROR");
  await see(page, /^1 file$/);
  await tiles(page).click();
  await page.getByRole("heading", { name: MARKUP_NAME }).waitFor();
  assert.equal(await page.locator("img[onerror]").count(), 0);
  await page.keyboard.press("Escape");
  await page.locator("#library-filter").fill("nothing");
  await see(page, "No file matches");
});

flow("a picked piece is found, boxed, and aligned with the query", async (page) => {
  await pick(page, "piece.jpg");
  await see(page, "1 hit in 1 file");
  assert.deepEqual(await names(page), ["coffee.jpg"]);
  await page.locator("#find-results .outline").waitFor();
  await shot(page, "find");
  await tiles(page).click();
  assert.match(await fact(page, "Pose"), /mirrored, turned/);
  await shot(page, "hit");
  for (const tab of ["Side by side", "Flicker", "Difference"]) {
    await click(page, tab);
    await page.waitForFunction(() => {
      const [a, b] = document.querySelectorAll("#viewer-body img");
      return b?.naturalWidth && a.naturalWidth === b.naturalWidth;
    });
    await shot(page, tab);
  }
});

flow("a query is dropped or pasted, and Back returns to the one before", async (page) => {
  await deliver(page, "drop", "face.png");
  await see(page, "2 hits in 2 files");
  assert.deepEqual(await names(page), printed("find", "face.png", "media"));
  await deliver(page, "paste", "piece.jpg");
  await see(page, "1 hit in 1 file");
  await page.goBack();
  await see(page, "2 hits in 2 files");
});

flow("a region that is dragged on a picture becomes the query", async (page) => {
  await tiles(page).filter({ hasText: "portrait.jpg" }).click();
  await drag(page, "#viewer-body .draggable", [60, 40], [220, 200]);
  await click(page, "Find this region");
  await see(page, "2 hits in 2 files");
  await tiles(page).filter({ hasText: "astronaut.jpg" }).click();
  assert.equal(await fact(page, "Box"), "160×160 at 140,60");
});

flow("sound and video play from the moment that was found", async (page) => {
  for (const [query, tag, start] of [
    ["clip.wav", "audio", 12],
    ["rocket.jpg", "video", 4],
  ]) {
    await pick(page, query);
    await tiles(page)
      .filter({ hasText: tag === "audio" ? "tune.wav" : "launch.webm" })
      .waitFor();
    await see(page, "1 hit in 1 file");
    await shot(page, `find ${tag}`);
    await tiles(page).click();
    const played = await page.waitForFunction((selector) => {
      const ranges = document.querySelector(selector)?.played;
      return ranges?.length && [ranges.start(0)];
    }, `#viewer-body ${tag}`);
    const [from] = await played.jsonValue();
    assert.ok(Math.abs(from - start) < 0.5, `${tag} played from ${from}`);
    await shot(page, tag);
    await page.keyboard.press("Escape");
  }
});

flow("a part of a video's frame becomes the query", async (page) => {
  await tiles(page).filter({ hasText: "launch.webm" }).click();
  await click(page, "Frame");
  await drag(page, "#viewer-body .draggable", [100, 60], [380, 260]);
  await click(page, "Find this region");
  await see(page, "1 hit in 1 file");
  await tiles(page).click();
  assert.match(await fact(page, "Time"), /^0:00.0 – 0:0[34]/);
  await click(page, "Side by side");
  await page.locator("#viewer-body img").nth(1).waitFor();
});

flow("a painted pattern ranks as its saved measure does on the command line", async (page) => {
  await similarTo(page, "coffee.jpg");
  assert.deepEqual(await names(page), printed("similar", "media/coffee.jpg", "media"));
  await see(page, "Past level 1");
  await shot(page, "similar");
  await tiles(page).nth(1).click();
  await page.locator(".heat rect").first().waitFor();
  await shot(page, "heat map");
  await page.keyboard.press("Escape");

  await page.getByLabel("Paint a pattern on the grid").check();
  await page.locator("#paint [name=level]").selectOption("1");
  const params = await ranked(page, () => drag(page, "aside .painting", [50, 50], [450, 50]));
  assert.equal(params.get("weights"), "00=1,01=1");
  await shot(page, "pattern");
  const measure = await saved(page, "Save measure");
  assert.match(readFileSync(measure, "utf8"), /00=1,01=1/);
  const expected = printed("similar", "media/coffee.jpg", "media", "--measure", measure);
  assert.deepEqual(await names(page), expected);
});

flow("two measures stand side by side", async (page) => {
  await similarTo(page, "astronaut.jpg");
  await page.getByLabel("Compare two").check();
  await page.getByLabel("Start from").selectOption("lu");
  await see(page, "B: lu");
  const expected = printed("similar", "media/astronaut.jpg", "media", "--preset", "lu");
  assert.deepEqual(await names(page, "#ranking-b"), expected);
  await see(page, "#1 in B");
  await shot(page, "two measures");
});

flow("marks teach the next search", async (page) => {
  await similarTo(page, "astronaut.jpg");
  await tiles(page).filter({ hasText: "cat.jpg" }).getByLabel("Good result").click();
  await tiles(page).filter({ hasText: "portrait.jpg" }).locator(".open").press("-");
  await shot(page, "marks");
  await ranked(page, () => click(page, "Search again"));
  const marks = ["--like", "media/cat.jpg", "--unlike", "media/portrait.jpg"];
  assert.deepEqual(await names(page), printed("similar", "media/astronaut.jpg", "media", ...marks));
});

flow("duplicates are reviewed by group, and the marked ones listed", async (page) => {
  await page.getByRole("link", { name: "Duplicates" }).click();
  await see(page, "2 groups");
  await page.locator("#groups .row").filter({ hasText: "astronaut.jpg" }).click();
  await see(page, "is a part of");
  assert.deepEqual(await names(page), ["astronaut.jpg", "portrait.jpg"]);
  await tiles(page).last().locator(".open").press("x");
  await shot(page, "duplicates");
  assert.equal(readFileSync(await saved(page, "Save the list"), "utf8"), "media/portrait.jpg\0");
  await page.locator("#pairs .row").click();
  await page.locator("#viewer-body img").nth(1).waitFor();
  await shot(page, "pair");
});

flow("empty states and failures say what is wrong", async (page) => {
  await page.keyboard.press("2");
  await see(page, "Find a piece");
  await shot(page, "no query");
  await pick(page, "blank.png");
  await see(page, "too little detail");
  await pick(page, "tune.raw");
  await page.getByRole("alert").getByText("tune.raw").waitFor();
  await shot(page, "failures");
  await page.goto(`${server.address}#find?id=0`);
  await see(page, "no such file");
});

flow("indexing is followed until the files are ready", async (page) => {
  const activities = [{ stage: "indexing", done: 1200, total: 4800, seconds: 10 }];
  await page.route(/api\/status/, async (route) => {
    const status = await (await route.fetch()).json();
    await route.fulfill({ json: { ...status, ready: false, activities } });
  });
  await page.reload();
  await page.locator("#indexing").getByText("Indexing: 1,200 of 4,800, 30 s left").waitFor();
  await shot(page, "indexing");
  await page.unrouteAll({ behavior: "wait" });
  await tiles(page).first().waitFor();
});

flow(
  "an empty folder says so, takes up new files, and a stopped server is noticed",
  async (page) => {
    mkdirSync(join(folder, "empty"));
    const other = await serve(folder, "empty", "--db", "other");
    try {
      await page.goto(other.address);
      await see(page, "Nothing to search yet");
      cpSync(join(folder, "rocket.jpg"), join(folder, "empty/rocket.jpg"));
      await page.locator("#status").click();
      await click(page, "Look for changes");
      await see(page, "rocket.jpg");
      await shot(page, "index");
      await page.keyboard.press("Escape");
      await pick(page, "face.png");
      await see(page, "No match");
      await shot(page, "no match");
    } finally {
      await other.stop();
    }
    await pick(page, "piece.jpg");
    await see(page, "The server does not answer");
  },
);

flow("of 5,000 hits only those in sight exist, and the keys reach the last", async (page) => {
  await page.route(/api\/find/, async (route) => {
    const answer = await (await route.fetch()).json();
    const hit = (_, n) => ({ ...answer.results[0], path: `${n + 1}.jpg` });
    await route.fulfill({ json: { ...answer, results: Array.from({ length: 5000 }, hit) } });
  });
  await pick(page, "piece.jpg");
  await see(page, "5,000 hits");
  for (const key of ["g", "End", "Enter"]) await page.keyboard.press(key);
  await see(page, "5,000 of 5,000");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(":focus .name").textContent(), "4999.jpg");
  assert.ok((await tiles(page).count()) < 50);
  await page.keyboard.press("?");
  await see(page, "Go to the results");
  await shot(page, "keys");
});

flow(
  "the theme follows the system until it is switched",
  async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const dark = await background();
    await similarTo(page, "cat.jpg");
    await shot(page, "dark");
    await click(page, "Switch between light and dark");
    await page.reload();
    assert.deepEqual([dark, await background()], ["rgb(17, 19, 23)", "rgb(245, 246, 248)"]);
  },
  { colorScheme: "dark" },
);

flow(
  "every view fits a narrow window",
  async (page) => {
    const fits = async (name) => {
      await shot(page, `narrow ${name}`);
      const tooWide = await page.locator("html, .top, .view, dialog").evaluateAll((all) => {
        return all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id || e.tagName);
      });
      assert.deepEqual(tooWide, [], name);
    };
    await fits("library");
    await pick(page, "face.png");
    await see(page, "2 hits");
    await fits("find");
    await tiles(page).first().click();
    await click(page, "Side by side");
    await fits("hit");
    await ranked(page, () => click(page, "Similar"));
    await fits("similar");
    await page.keyboard.press("4");
    await see(page, "2 groups");
    await fits("duplicates");
  },
  { viewport: { width: 380, height: 760 } },
);
