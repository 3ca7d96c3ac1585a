/** Maps a request to a file of the copy, by the rules of the daemon's `apps/folder.rs`. */

export type Found = { file: string } | { redirect: string };

/** A page that is no file is taken for a client-side route, and gets the start page. */
export function findFile(files: ReadonlyMap<string, unknown>, target: string, wantsPage: boolean): Found | undefined {
  return find(files, target) ?? (wantsPage ? find(files, "/") : undefined);
}

/** The bytes from `start` up to `end`. Nothing if the header asks for no single range, which means the whole file. */
export function parseRange(header: string, size: number): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header) ?? [];
  if (first) return { start: Number(first), end: last ? Math.min(Number(last) + 1, size) : size };
  return last ? { start: Math.max(0, size - Number(last)), end: size } : undefined;
}

function find(files: ReadonlyMap<string, unknown>, target: string): Found | undefined {
  const [path = ""] = target.split("?");
  const name = nameOf(path);
  // A redirect to such a path would name another host.
  if (name === undefined || path.startsWith("//")) return undefined;
  const ifThere = (file: string): Found | undefined => (files.has(file) ? { file } : undefined);
  const hasSlash = path.endsWith("/");
  if (!hasSlash && files.has(name)) return { file: name };

  const isFolder = [...files.keys()].some((file) => file.startsWith(`${name}/`));
  if (!isFolder) return hasSlash || /[^/]\.[^/]*$/.test(name) ? undefined : ifThere(`${name}.html`);
  const index = ifThere(`${name}/index.html`);
  const pageBeside = ifThere(`${name}.html`);
  if (!index && pageBeside) return pageBeside;
  return hasSlash ? index : { redirect: `${path}/${target.slice(path.length)}` };
}

/** The top folder's name is empty. */
function nameOf(path: string): string | undefined {
  try {
    // A percent sign that starts no escape stands for itself.
    const decoded = path.replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
    return decoded.replace(/\/+/g, "/").replace(/\/$/, "");
  } catch {
    return undefined;
  }
}
