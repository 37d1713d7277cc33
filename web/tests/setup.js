// A running `inpic serve`, Chromium, and media to search.
//
// INPIC names the program, and CHROMIUM the browser if it is not `chromium` on the PATH.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../..");
export const INPIC = resolve(process.env.INPIC ?? join(ROOT, "target/debug/inpic"));
export const MARKUP_NAME = '<img src=x onerror="alert(1)">.jpg';

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Starts a server in the folder `cwd`, and gives its address and a way to stop it. */
export async function serve(cwd, ...args) {
  const child = spawn(INPIC, ["serve", ...args], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(child, "exit");
  const [address] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  if (typeof address !== "string") throw new Error(`inpic serve exited with ${address}`);
  const stop = async () => {
    child.kill();
    await ended;
  };
  return { address, stop };
}

const RATE = 8000;

/** Seeded notes, as 16-bit samples. */
function tune(seconds) {
  let seed = 1;
  const pitch = () => 200 + ((seed = (seed * 48271) % 2147483647) % 2800);
  const notes = Array.from({ length: 8 * seconds }, () => [pitch(), pitch(), pitch()]);
  return Int16Array.from({ length: seconds * RATE }, (_, n) => {
    const time = (n / RATE) % 0.125;
    const tones = notes[Math.floor((8 * n) / RATE)].map((hz) => Math.sin(2 * Math.PI * hz * time));
    return 10_000 * Math.exp(-12 * time) * (tones[0] + tones[1] + tones[2]);
  });
}

/** Fills `folder` with queries, and with the collection `media` to seek them in. */
export function makeMedia(folder) {
  const ffmpeg = (line) =>
    execFileSync("ffmpeg", ["-v", "error", ...line.split(" ")], { cwd: folder });
  const copy = (from, to) => cpSync(join(ROOT, "samples", from), join(folder, to));
  mkdirSync(join(folder, "media"));
  for (const name of ["astronaut", "cat", "coffee"]) {
    copy(`photos/${name}.jpg`, `media/${name}.jpg`);
  }
  copy("photos/cat.jpg", `media/${MARKUP_NAME}`);
  for (const name of ["galaxies", "rocket"]) copy(`photos/${name}.jpg`, `${name}.jpg`);
  copy("piece.jpg", "piece.jpg");
  ffmpeg("-i media/astronaut.jpg -vf crop=300:300:80:20 -q:v 3 media/portrait.jpg");
  ffmpeg("-i media/astronaut.jpg -vf crop=160:160:140:60 face.png");
  ffmpeg("-f lavfi -i color=blue:s=64x64 -frames:v 1 blank.png");
  const shots = "[0]scale=480:320,setsar=1[a];[1]scale=480:320,setsar=1[b];[a][b]concat";
  const stills = ["galaxies", "rocket"].map((name) => `-loop 1 -r 5 -t 4 -i ${name}.jpg`).join(" ");
  ffmpeg(`${stills} -filter_complex ${shots} -r 5 -c:v libvpx -b:v 1M media/launch.webm`);
  writeFileSync(join(folder, "tune.raw"), tune(30));
  ffmpeg(`-f s16le -ar ${RATE} -i tune.raw media/tune.wav`);
  ffmpeg("-ss 12 -t 4 -i media/tune.wav clip.wav");
}
