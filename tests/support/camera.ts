import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { onPath } from "./process";
import { type Host, WICKET, type World } from "./world";

/** Rows of square dots, each true where it is dark. */
export type Picture = boolean[][];

/** Runs `wicket pair` in an 80×24 terminal with dark or light colours of its own, and gives the whole screen. */
export async function pairingScreen({ world, name }: Host, theme: "dark" | "light", ...flags: string[]) {
  const tmux = (...args: string[]) =>
    execFileSync(onPath("tmux"), ["-f", "/dev/null", "-S", join(world.dir, "tmux"), ...args], {
      cwd: world.project,
      env: { ...world.env, LANG: "C.UTF-8" },
      encoding: "utf8",
    });
  const command = [WICKET, "--home", join(world.dir, name), "pair", ...flags];
  tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", '"$@"; exec cat', "sh", ...command);
  onTestFinished(() => void tmux("kill-server"));
  // A guest is first shown the link for installing, and Enter brings the code.
  if (flags.includes("--guest")) tmux("send-keys", "Enter");
  // The countdown is drawn last.
  await expect.poll(() => tmux("capture-pane", "-p")).toMatch(/Expires in \d/);
  return draw(tmux("capture-pane", "-p", "-e", "-N"), theme === "dark");
}

/** A character is two dots high. Letters come out as specks of ink. */
function draw(screen: string, isDark: boolean): Picture {
  let [ink, paper] = [!isDark, isDark];
  return screen.split("\n").flatMap((line) => {
    const [upper, lower] = [Array<boolean>(80).fill(isDark), Array<boolean>(80).fill(isDark)];
    let column = 0;
    for (const [character, style] of line.replaceAll("\x1b", "␛").matchAll(/␛\[([\d;]*)m|./gu)) {
      if (style === undefined) {
        upper[column] = "█▀".includes(character) ? ink : paper;
        lower[column++] = " ▀".includes(character) ? paper : ink;
      }
      if (style === "38;5;16") ink = true;
      if (style === "48;5;231") paper = false;
      if (style === "0" || style === "39") ink = !isDark;
      if (style === "0" || style === "49") paper = isDark;
    }
    return [upper, lower];
  });
}

/** Writes a film of the picture for Chromium's fake camera: a little askew, and with no true black or white. */
export function film(world: World, picture: Picture) {
  const [width, height, dot, tilt] = [960, 720, 9, 0.07];
  const luma = Buffer.alloc(width * height).map((_, index) => {
    const [x, y] = [((index % width) - width / 2) / dot, (index / width - height / 2) / dot];
    const row = picture[Math.floor(y + x * tilt + picture.length / 2)];
    const isDark = row?.[Math.floor(x - y * tilt + row.length / 2)];
    return isDark === undefined ? 110 : isDark ? 50 : 200;
  });
  const path = join(world.dir, `${crypto.randomUUID()}.y4m`);
  const header = `YUV4MPEG2 W${width} H${height} F10:1 Ip A1:1 C420jpeg\nFRAME\n`;
  writeFileSync(path, Buffer.concat([Buffer.from(header), luma, Buffer.alloc((width * height) / 2, 128)]));
  return path;
}
