/** The apps that are opened on the link: generated files, and a server for them. */

import { createHash, randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { extname } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { WORDS } from "../../phone/web/src/generated/protocol";
import { listen } from "../../tests/support/ports";

export type Files = Map<string, Buffer>;

/** The number of files of each kind, and the bytes in each. The page names them all, so it uses every one. */
export interface Shape {
  text: number;
  styles: [count: number, size: number];
  scripts: [count: number, size: number];
  images: [count: number, size: number];
}

/** 40 files and 1 MB, of which 0.4 MB are pictures. */
export const FOLDER: Shape = { text: 20_000, styles: [4, 20_000], scripts: [15, 33_300], images: [20, 20_000] };
/** 7 files and 200 kB. */
export const SERVER_PAGE: Shape = { text: 15_000, styles: [1, 25_000], scripts: [2, 50_000], images: [3, 20_000] };

export function generate({ text, styles, scripts, images }: Shape): Files {
  const files: Files = new Map();
  const add = ([count, size]: [number, number], ending: string, make: (size: number) => string | Buffer) =>
    Array.from({ length: count }, (_, number) => {
      files.set(`/part-${number}.${ending}`, Buffer.from(make(size)));
      return `/part-${number}.${ending}`;
    });
  const page = [
    `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><script>(${reportShown})()</script>`,
    ...add(styles, "css", (size) => repeat(size, rule)).map((path) => `<link rel="stylesheet" href="${path}">`),
    ...add(scripts, "js", (size) => repeat(size, routine)).map((path) => `<script defer src="${path}"></script>`),
    ...add(images, "png", picture).map((path) => `<img src="${path}" width="80" height="80" alt="">`),
    repeat(text, () => `<p class="${name()}">${Array.from({ length: 30 }, word).join(" ")}.</p>\n`),
  ];
  return files.set("/index.html", Buffer.from(page.join("\n")));
}

/**
 * Serves them as frameworks do: with a validator, and to be checked before each use, so that a new version is noticed.
 * `isDynamic` makes the page one that is rendered for each request.
 */
export function serve(files: Files, isDynamic: boolean): Promise<number> {
  const written = new Date().toUTCString();
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    const path = request.url === "/" ? "/index.html" : (request.url ?? "");
    const body = files.get(path);
    if (!body) return void response.writeHead(404).end();
    const headers = { "content-type": TYPES[extname(path)], "cache-control": "no-cache" };
    const etag = `"${createHash("sha1").update(body).digest("hex")}"`;
    const hasValidator = !isDynamic || path !== "/index.html";
    // nginx weakens the validator of what it compresses.
    if (hasValidator && request.headers["if-none-match"]?.endsWith(etag)) response.writeHead(304, { etag }).end();
    else
      response
        .writeHead(200, {
          ...headers,
          "content-length": body.length,
          ...(hasValidator && { etag, "last-modified": written }),
        })
        .end(body);
  });
  return listen(server);
}

/** Runs in the app. It tells the top window when the loaded page was painted, and whether any file failed. */
function reportShown() {
  let failures = 0;
  addEventListener("error", () => failures++, true);
  const report = () => {
    const shown = { shownAt: Date.now(), failures };
    Object.assign(window, { shown });
    top?.postMessage(shown, "*");
  };
  addEventListener("load", () => requestAnimationFrame(() => setTimeout(report)));
}

function repeat(size: number, piece: () => string) {
  let text = "";
  while (text.length < size) text += piece();
  return text;
}

function rule() {
  const color = below(1 << 24).toString(16);
  return `.${name()} .${word()}{display:flex;margin:${below(40)}px ${below(40)}px;color:#${color};flex:${below(4)}}\n`;
}

/** Such code shrinks to about a third with gzip, as minified libraries do. */
function routine() {
  const test = `if(!e.${name()}||t.length>${below(500)})throw new Error("${word()} ${word()} ${word()}")`;
  const loop = `for(const n of t)e.${word()}.push({${word()}:n.${name()},${word()}:${below(9999)}})`;
  return `function ${name()}${below(999)}(e,t){${test};${loop};return e.${name()}(t)}\n`;
}

/** A PNG of noise, which no more compresses than a photo does. */
function picture(size: number) {
  const side = Math.round(Math.sqrt(size / 3));
  const header = Buffer.from([0, 0, 0, side, 0, 0, 0, side, 8, 2, 0, 0, 0]);
  const rows = Array.from({ length: side }, () => Buffer.concat([Buffer.of(0), randomBytes(3 * side)]));
  const chunks = Object.entries({ IHDR: header, IDAT: deflateSync(Buffer.concat(rows)), IEND: Buffer.alloc(0) });
  const framed = chunks.map(([kind, data]) => {
    const chunk = Buffer.concat([Buffer.alloc(4), Buffer.from(kind), data, Buffer.alloc(4)]);
    chunk.writeUInt32BE(data.length);
    chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4);
    return chunk;
  });
  return Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...framed]);
}

function name() {
  return `${word()}_${word()}`;
}

/** A few words are common and most are rare, as in real text. */
function word() {
  return VOCABULARY[below(1 + below(VOCABULARY.length))];
}

/** The same sequence in every run. */
function below(limit: number) {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed % limit;
}

let seed = 1;
const VOCABULARY = WORDS.split(" ");
const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css",
  ".js": "text/javascript",
  ".png": "image/png",
};
