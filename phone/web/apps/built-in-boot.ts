/** How a boot page knows that it came from the worker, with the worker's policy, and not from the server. */

/** Only the worker has a script at this path, and only its own boot page names it. */
export const BUILT_IN_BOOT_PATH = "/wicket-boot-built-in.js";

export function isBuiltInBoot(): boolean {
  // The worker shares this file, and has no types for a document.
  const { document } = globalThis as { document?: { querySelector(selector: string): unknown } };
  return Boolean(document?.querySelector(`script[src="${BUILT_IN_BOOT_PATH}"]`));
}
