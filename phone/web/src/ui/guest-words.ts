/** A guest's sentences. They name no command and none of wicket's parts: all that a guest can do is wait, or ask. */

import type { Status } from "../client/connection";
import { type PairingWords, type Problem, whyNotPaired } from "./words";

export const INVITER = "the person who invited you";
const ASK_FOR_CODE = `Ask ${INVITER} for a new code.`;
const CHECK_INTERNET = "Check that Wi-Fi or mobile data is on.";
const DAMAGED = `That link is damaged. Copy all of it, or ask ${INVITER} to send it again.`;
const NOT_LOADED = `${CHECK_INTERNET} If it is, try Safari or Chrome outside Lockdown Mode, or tell ${INVITER}.`;

/** Nothing for a host that is online, or only connecting. */
export function guestProblem(status: Status): Problem | undefined {
  switch (status.is) {
    case "offline":
      return {
        title: "The computer is asleep",
        advice: "Your apps come from a computer that is asleep or switched off. They’ll work again when it wakes.",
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

export const GUEST_PAIRING: PairingWords = {
  title: "Welcome",
  opened: "Someone wants to share apps with you. If you know who sent you this, tap Pair.",
  relay: {
    label: "Address",
    example: "example.com",
    through: "This link connects through",
    throughIroh: "This link connects through",
  },
  safari: (carry) => `Is wicket on your Home Screen? Then open it from there and ${carry}, or it won’t have your apps.`,
  mistakes: {
    Length: "A code has 12 letters and numbers. Check that you have them all.",
    Character: "A code has only letters and numbers, and no U. Check what you typed.",
    NoCode: "That link has no code in it. Type the code instead.",
    ForHost: `That link isn’t meant for a phone. ${ASK_FOR_CODE}`,
    Route: `That address doesn’t look right. Ask ${INVITER} for it.`,
    Endpoint: DAMAGED,
    NeedsLink: `A code alone won’t work here. Paste the whole link from ${INVITER}.`,
  },
  failure(error) {
    switch (whyNotPaired(error)) {
      case "storage":
        return "This browser can’t remember anything. Leave private browsing, and try again.";
      case "wrong":
        return "That isn’t the right code. Check it, and try again.";
      case "spent":
        return `This code was already used. ${ASK_FOR_CODE}`;
      case "expired":
      case "turned_away":
        return `This code is too old. ${ASK_FOR_CODE}`;
      case "no_such_code":
        return `This code is mistyped, too old or already used. Check it, or ask ${INVITER} for a new one.`;
      case "failed":
      case "revoked":
        return `That didn’t work. ${ASK_FOR_CODE}`;
      case "offline":
        return `The computer is asleep. Ask ${INVITER} to wake it, and try again.`;
      case "no_wasm":
        return `Part of wicket didn’t load. ${NOT_LOADED}`;
      case "bad_endpoint":
        return DAMAGED;
      case "unreachable":
      case "no_iroh_relay":
        return `Can’t connect. ${CHECK_INTERNET} Then try again.`;
      case "version":
        return `Something needs an update. Please tell ${INVITER}.`;
      default:
        return "That didn’t get through. Try again in a moment.";
    }
  },
};
