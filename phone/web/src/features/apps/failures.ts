/** Why a mini app did not open, and what to do, for the owner and for a guest. */

import type { FrameState } from "../../apps/frame";
import type { Host } from "../../client/host";
import { INVITER } from "../../text/guest-status";
import { hostProblem } from "../../text/host-problem";
import type { Problem } from "../../text/status";
import { NOT_SET_UP } from "./text";

type Failure = Extract<FrameState, { is: "failed" }>["why"];

export function appProblem(why: Failure, host: Host): Problem {
  const cause = why === "unreachable" ? hostProblem(host) : undefined;
  return cause ?? (host.isOwn ? FOR_OWNER : FOR_GUEST)[why];
}

/** Until the host's status tells why. That status names the phone's network if the relay cannot be reached. */
const NO_ANSWER = {
  title: "The computer isn’t answering",
  advice: "It may be asleep. This app will open by itself when the computer is back.",
};

const FOR_OWNER: Record<Failure, Problem> = {
  not_set_up: NOT_SET_UP,
  no_worker: {
    title: "This browser can’t open apps",
    advice: "Leave private browsing or Lockdown Mode, allow third-party cookies, or update your browser.",
  },
  no_origin: {
    title: "The app’s address didn’t answer",
    advice:
      "Close wicket’s other tabs, and try again. If that doesn’t help, run “wicket doctor” on your computer to check the apps’ web addresses.",
  },
  unreachable: NO_ANSWER,
  gone: {
    title: "This app isn’t there any more",
    advice: "To see which apps you have, run “wicket app list” on the computer.",
  },
};

const FOR_GUEST: Record<Failure, Problem> = {
  not_set_up: { title: "Apps aren’t set up yet", advice: `It’s nothing you did. Please tell ${INVITER}.` },
  no_worker: {
    title: "This browser can’t open apps",
    advice: `Open wicket in Safari or Chrome, in a tab that isn’t private, and allow third-party cookies in its settings. If that doesn’t help, please tell ${INVITER}.`,
  },
  no_origin: {
    title: "This app didn’t open",
    advice: `If wicket is open in other tabs, close them and try again. If that doesn’t help, please tell ${INVITER}.`,
  },
  unreachable: NO_ANSWER,
  gone: { title: "This app isn’t available", advice: `If you still need this app, ask ${INVITER}.` },
};
