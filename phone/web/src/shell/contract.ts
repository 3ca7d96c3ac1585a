/** What the build, the page and its service worker agree on. */

/** The files that are fetched, and kept, only once they are needed. */
export const PARTS = ["iroh.js", "iroh.wasm", "mini-apps.js", "scanner.js", "screens.js"] as const;
export type Part = (typeof PARTS)[number];

/** What a page tells a worker. */
export type ToWorker = { kind: "take_over" } | { kind: "keep"; part: Part };

/** What a worker tells a page: that a notification was tapped. */
export type FromWorker = { kind: "open"; prompt?: string; app?: string };

/** The prompt that a notification's address names. */
export function promptIn(address: string): string | undefined {
  return /#prompt=([\w-]{1,64})$/.exec(address)?.[1];
}

/** The fragment of the mini app that a notification's address names. */
export function appIn(address: string): string | undefined {
  return /#\/apps\?host=[\w-]{1,64}&name=[\w.-]{1,64}$/.exec(address)?.[0];
}

export const PAGE = "index.html";

/** One version of the app. Whoever serves it fills the app origins in here, as in the files themselves. */
export interface Version {
  stamp: string;
  files: BuiltFile[];
}

export interface BuiltFile {
  name: string;
  /** Of its bytes without the holes, in base64. */
  sha256: string;
  /** What was filled in, each after so many bytes of fixed content. */
  holes: { after: number; text: string }[];
}

/**
 * Chromium forgets a notification that is being shown while another caller lists them, and then nothing can take it
 * away. So they take turns, but never wait long, since a push must show something.
 */
export async function withNotifications<T>(work: () => Promise<T>): Promise<T> {
  let begun: Promise<T> | undefined;
  const begin = (): Promise<T> => {
    begun ??= work();
    return begun;
  };
  try {
    return await navigator.locks.request("notifications", { signal: AbortSignal.timeout(2000) }, begin);
  } catch {
    return begin();
  }
}
