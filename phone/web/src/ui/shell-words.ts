/** Sentences about the camera, the clipboard and storage. Guests see them too, so they name none of wicket's parts. */

import type { CameraTrouble } from "../scanner/camera";
import { isInstalled, isSafariTab } from "./platform";
import type { Problem } from "./words";

export const CAMERA_TROUBLES: Record<CameraTrouble, Problem> = {
  denied: {
    title: "The camera isn’t allowed",
    advice: "Allow it for wicket in this phone’s or browser’s settings, and try again. Typing or pasting works too.",
  },
  absent: { title: "No camera was found", advice: "This browser offers none. Typing or pasting works too." },
  busy: { title: "The camera is in use", advice: "Close the other app that has it, and try again." },
  dead: {
    title: "The camera shows nothing",
    advice: "That can happen after a break. Try again. If it stays dark, close wicket fully and open it again.",
  },
  no_decoder: {
    title: "The scanner didn’t load",
    advice: "Check that Wi-Fi or mobile data is on, and try again. If it is, close wicket and open it again.",
  },
};

export const NOT_OUR_QR = "That QR isn’t a wicket link for pairing.";
export const ONLY_INSTALLS = "That one is only for installing wicket. Ask for the next one, which holds your code.";
export const NOT_OUR_TEXT = "What you copied isn’t a wicket link or code. Copy all of it, and try again.";
export const NO_CLIPBOARD = "This browser didn’t hand over what you copied. Press and hold the box, and choose Paste.";

export function storageWarning(): Problem {
  const title = "This phone may forget its pairing";
  if (isSafariTab()) {
    return {
      title,
      advice: "Safari erases it after 7 days without a visit. Add wicket to your Home Screen, and pair there.",
    };
  }
  const risk = "If it gets short of space, you may need a new code.";
  return { title, advice: isInstalled() ? risk : `${risk} Adding wicket to your Home Screen helps.` };
}

/** Such as "at 9:41", or with the day if that is not today. */
export function when(time: number): string {
  const date = new Date(time);
  const clock = `at ${date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" })}`;
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `on ${date.toLocaleDateString([], { month: "short", day: "numeric" })} ${clock}`;
}
