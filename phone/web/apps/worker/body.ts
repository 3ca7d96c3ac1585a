/** A request's body. WebKit loses it when it follows a worker's 307 or 308, so it is kept for that moment. */

export interface Body {
  size: number;
  whole: Blob | ArrayBuffer;
  read(from: number, to: number): Promise<ArrayBuffer>;
}

interface Kept {
  method: string;
  url: string;
  body: Body;
}

let kept: Kept[] = [];

export async function bodyOf(request: Request): Promise<Body> {
  // Asking the browser for even an empty blob takes a trip to another process.
  if (["GET", "HEAD"].includes(request.method)) return toBody(new ArrayBuffer(0));
  const given = await gather(request);
  const earlier = kept.find(({ method, url }) => method === request.method && url === withoutFragment(request.url));
  forget(earlier);
  return earlier && given.size === 0 ? earlier.body : given;
}

export function keepForRedirect({ method }: Request, body: Body, { status, headers }: Response): void {
  const next = headers.get("location");
  if (!next || ![307, 308].includes(status) || body.size === 0) return;
  const entry = { method, url: withoutFragment(next), body };
  kept.push(entry);
  setTimeout(() => forget(entry), KEPT_MS);
}

export function toBody(whole: Blob | ArrayBuffer): Body {
  if (whole instanceof Blob)
    return { size: whole.size, whole, read: (from, to) => whole.slice(from, to).arrayBuffer() };
  return { size: whole.byteLength, whole, read: async (from, to) => whole.slice(from, to) };
}

/** Whole, since many servers cannot read one of unknown length. A browser keeps a large blob on the disk. */
async function gather(request: Request): Promise<Body> {
  return toBody((await readsBlobs) ? await request.blob() : await request.arrayBuffer());
}

/** WebKit's workers cannot, in a frame of another origin. */
const readsBlobs = new Request(location.origin, { method: "POST", body: "ab" })
  .blob()
  .then((blob) => blob.slice(1).text())
  .then(
    (text) => text === "b",
    () => false,
  );

function forget(entry?: Kept): void {
  kept = kept.filter((other) => other !== entry);
}

export function withoutFragment(url: string): string {
  return url.replace(/#.*/, "");
}

/** A browser follows a redirect at once, or never. */
export const KEPT_MS = 5000;
