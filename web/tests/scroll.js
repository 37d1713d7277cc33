// Measures how the page scrolls on a large index: node web/tests/scroll.js DB

import { launch, serve } from "./setup.js";

const FRAMES = 200;
const PIXELS_A_FRAME = 60;

const [server, browser] = await Promise.all([serve(".", "--db", process.argv[2]), launch()]);
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(600_000);
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busyMs = async () => {
    const { metrics } = await tools.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  const scroll = async (selector) => {
    const before = await busyMs();
    await page.locator(selector).evaluate(
      async (element, [frames, step]) => {
        for (let frame = 0; frame < frames; frame++) {
          element.scrollTop = element.scrollHeight / 2 + frame * step;
          await new Promise(requestAnimationFrame);
        }
      },
      [FRAMES, PIXELS_A_FRAME],
    );
    const perFrame = ((await busyMs()) - before) / FRAMES;
    const tiles = await page.locator(`${selector} .tile`).all();
    const count = await tiles[0].getAttribute("aria-setsize");
    console.log(`${count} files: ${perFrame.toFixed(1)} ms of CPU a frame, ${tiles.length} tiles`);
  };
  await page.goto(server.address);
  await page.locator(".tile .name").first().waitFor();
  await scroll("#library");
  await page.keyboard.press("g");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Similar" }).click();
  await page.locator("[name=limit]").selectOption("5000");
  await page.getByText("5,000 results").waitFor();
  await scroll("#similar > .content");
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
