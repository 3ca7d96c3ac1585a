/** A guest's sentences. They name no command and none of wicket's parts: all that a guest can do is wait, or ask. */

import type { Status } from "../client/connection";
import type { Problem } from "./status";

export const INVITER = "the person who invited you";
export const ASK_FOR_CODE = `Ask ${INVITER} for a new code.`;
export const CHECK_INTERNET = "Check that Wi-Fi or mobile data is on.";
export const NOT_LOADED = `${CHECK_INTERNET} If it is, try Safari or Chrome outside Lockdown Mode, or tell ${INVITER}.`;

/** Nothing for a host that is online, or only connecting. */
export function guestProblem(status: Status): Problem | undefined {
  switch (status.is) {
    case "offline":
      return {
        title: "The computer is asleep",
        advice: "Your apps come from a computer that is asleep or switched off. Some won’t work until it wakes.",
      };
    case "no_relay":
    case "no_iroh_relay":
      return {
        title: navigator.onLine ? "Can’t connect" : "No internet",
        advice: `${CHECK_INTERNET} Your apps will come back by themselves.`,
      };
    case "no_wasm":
      return { title: "Part of wicket didn’t load", advice: NOT_LOADED };
    case "turned_away":
      return {
        title: "The computer isn’t letting this phone in",
        advice: `This phone keeps trying. If that goes on, ask ${INVITER} for a new link.`,
      };
    case "trouble":
      return { title: "Can’t connect just now", advice: "There’s nothing you need to do. This phone keeps trying." };
    case "refused":
      return REFUSALS[status.reason];
    default:
      return undefined;
  }
}

const REFUSALS = {
  expired: { title: "Your invitation has expired", advice: `It wasn’t used for a long time. ${ASK_FOR_CODE}` },
  signed_out: { title: "This phone was signed out", advice: ASK_FOR_CODE },
  suspended: { title: "Your apps are paused", advice: `Ask ${INVITER} to switch them back on.` },
  revoked: { title: "This phone was removed", advice: ASK_FOR_CODE },
  unknown: { title: "This phone isn’t set up", advice: ASK_FOR_CODE },
};
