/** The bounds of what a phone keeps for one folder app. */

/** Enough for an app with its pictures, and little enough to download on mobile data. A larger app gets no copy. */
export const MAX_COPY_BYTES = 25 * 1024 * 1024;
/** Each file costs a request and a write. */
export const MAX_COPY_FILES = 2000;
/** Far more taps than a week without the host brings. */
export const MAX_CHANGES = 1000;
/** In characters, for all unsent changes together. It is the size of the host's store. */
export const MAX_CHANGE_TEXT = 1024 * 1024;
/** Longer than a holiday. A phone that stays away from the host cannot be told that an app was unshared. */
export const COPY_LIFETIME_MS = 30 * 24 * 60 * 60_000;
