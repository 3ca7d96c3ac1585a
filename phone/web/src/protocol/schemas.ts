/** Turns JSON from a host into the generated types. Kinds of a later version become "unknown". */

import * as v from "valibot";
import type * as wire from "../generated/protocol";
import {
  MAX_APPS,
  MAX_COMMAND_PARTS,
  MAX_CREDENTIAL_ID,
  MAX_GRANT_FLEETS,
  MAX_HOSTS,
  MAX_ICON,
  MAX_LISTED,
  MAX_MESSAGES_SHOWN,
  MAX_NETWORK,
  MAX_OFFERS,
  MAX_PROJECTS,
  MAX_RECORDS,
  MAX_REPORTED,
  MAX_RULES_SHOWN,
  MAX_RUNS_SHOWN,
  MAX_STARTS,
  MAX_TIES,
  RECORD_KINDS,
} from "../generated/protocol";
import { Violation } from "./bytes";
import { MAX_IROH_RELAYS } from "./routes";
import { upTo } from "./up-to";

export type Schema<T> = v.GenericSchema<unknown, T>;

export function parseJson<T>(schema: Schema<T>, text: string): T {
  try {
    return v.parse(schema, JSON.parse(text));
  } catch {
    throw new Violation("Malformed");
  }
}

type Kind = v.ObjectSchema<{ kind: v.LiteralSchema<string, undefined> }, undefined>;

export function kind<const Name extends string, const Fields extends v.ObjectEntries>(name: Name, fields: Fields) {
  return v.object({ kind: v.literal(name), ...fields });
}

/** A known kind with wrong fields is still refused. */
export function kinds<const Known extends (v.GenericSchema & Pick<Kind, "entries">)[]>(...known: Known) {
  const names = known.map((schema) => schema.entries.kind.literal);
  const later = v.pipe(
    v.object({ kind: v.pipe(v.string(), v.notValues(names)) }),
    v.transform(() => ({ kind: "unknown" as const })),
  );
  return v.union([...known, later]);
}

export function oneOf<const Known extends string, const Other extends string>(known: readonly Known[], other: Other) {
  return v.pipe(
    v.string(),
    v.transform((given): Known | Other => known.find((name) => name === given) ?? other),
  );
}

/** Room for a name in any script, or for an origin. */
const MAX_SHORT = 512;
/** Base64 takes four characters for three bytes, after a short prefix. */
const MAX_ICON_URL = 4 * Math.ceil(MAX_ICON / 3) + 32;

const string = v.string();
const short = v.pipe(string, v.maxLength(MAX_SHORT));
const guest = v.nullish(short);
const number = v.number();
const strings = v.array(string);
export const key = v.pipe(string, v.regex(/^[\w-]{43}$/));
const detail = v.object({ label: string, text: string });

export const signed: Schema<wire.Signed> = v.object({
  signer: key,
  body: string,
  signature: v.pipe(string, v.regex(/^[\w-]{86}$/)),
});

/** `full_name` is the name with the joiners and selectors of its emoji, if it has any. */
export const card: Schema<wire.Card & { full_name?: string }> = v.object({
  id: key,
  name: string,
  full_name: v.optional(string),
  noise_key: key,
  iroh_id: key,
  routes: v.array(
    kinds(
      kind("relay", { origin: string }),
      kind("iroh", { relays: upTo(MAX_IROH_RELAYS, string), direct: v.boolean() }),
    ),
  ),
  serial: number,
});

export const fileChange = v.object({
  path: string,
  creates: v.boolean(),
  deletes: v.boolean(),
  moves_to: v.nullable(string),
  diff: string,
});

export const action: Schema<wire.Action> = kinds(
  kind("command", { command: string }),
  kind("edit", { path: string, creates: v.boolean(), diff: string }),
  kind("patch", { files: v.array(fileChange) }),
  kind("deploy", { app: string, files: v.array(fileChange) }),
  kind("fetch", { url: string }),
  kind("connect", { host: string, port: number }),
  kind("tool", { name: string, input: string }),
  kind("confirm", { question: string }),
  kind("questions", {
    questions: v.array(v.object({ text: string, options: v.array(detail), multiple: v.boolean() })),
  }),
  kind("plan", { plan: string }),
  kind("finished", { message: string, no_reply: v.optional(v.boolean()) }),
  kind("at_desk", { reason: string }),
);

const flag: Schema<wire.Flag> = oneOf(
  [
    "hidden_characters",
    "deletes",
    "sends_data",
    "runs_downloaded_code",
    "rewrites_history",
    "uses_privilege",
    "writes_outside_project",
    "changes_system",
    "shows_secret",
    "leaves_sandbox",
    "possible_leak",
  ],
  "unknown",
);

export const prompt: Schema<wire.Prompt> = v.object({
  id: string,
  fleet: string,
  agent: string,
  folder: string,
  asked_at: number,
  deadline: v.nullable(number),
  request: v.object({ action, details: v.array(detail), cut: number }),
  flags: v.array(flag),
  always: v.optional(strings),
  offers: v.optional(upTo(MAX_OFFERS, v.object({ label: string, rules: strings }))),
  rule_project: v.nullish(string),
  can_stop: v.optional(v.boolean()),
  parts: v.optional(upTo(MAX_COMMAND_PARTS, v.object({ text: string, flags: v.array(flag) }))),
  context: v.nullish(
    v.object({
      project: string,
      branch: v.nullable(string),
      run: v.nullable(string),
      subagent: v.nullable(string),
      request: string,
    }),
  ),
});

const outcome: Schema<wire.Outcome> = kinds(
  kind("answered", { by: string, device: string, decision: v.picklist(["allow", "deny"]) }),
  kind("desk", {}),
  kind("cancelled", {}),
  kind("timed_out", {}),
  kind("no_device", {}),
  kind("back", {}),
  kind("outdated", {}),
);

const receipt: Schema<wire.Receipt> = kinds(
  kind("accepted", {}),
  kind("late", { outcome }),
  kind("misfit", {
    reason: oneOf(
      ["digest", "cut", "choices", "too_long", "not_offered", "rule_not_added", "no_text", "passkey"],
      "unknown",
    ),
  }),
);

export const listedDevice: Schema<wire.ListedDevice> = v.object({
  key,
  id: string,
  name: string,
  person: string,
  standing: oneOf(["active", "suspended", "expired", "revoked"], "signed_out"),
  fleets: strings,
  may_start: v.optional(v.boolean()),
  paired_at: number,
  last_seen: v.nullable(number),
  expires_at: number,
});

export const fleetReport: Schema<wire.FleetReport> = v.object({
  host_name: string,
  host: key,
  fleet: v.nullable(string),
  state: oneOf(["confirmed", "unlinked"], "pending"),
  mailed: v.optional(v.boolean()),
});

/** A state of a later version counts as queued, as it does for a host. */
export const messageState: Schema<wire.MessageState> = v.fallback(
  v.union([kind("queued", {}), kind("delivered", {}), kind("failed", { reason: string })]),
  { kind: "queued" },
);

const steering: Schema<wire.Steering> = v.object({
  arrives: oneOf(["any_time", "between_turns", "next_call", "never"], "turn_end"),
  as_user: v.boolean(),
  takes_images: v.boolean(),
});

const sandbox: Schema<wire.SandboxInfo> = v.object({
  hosts: v.array(v.object({ host: string, reached: number, blocked: number })),
  ports: v.array(number),
  warnings: v.array(string),
});

const run: Schema<wire.RunInfo> = v.object({
  id: string,
  fleet: string,
  agent: string,
  folder: string,
  state: oneOf(["waiting", "finished"], "working"),
  stopping: v.boolean(),
  request: string,
  calls: v.array(v.object({ what: string, denied: v.boolean() })),
  message: string,
  updated_at: number,
  project: v.optional(string),
  branch: v.nullish(string),
  steering: v.nullish(steering),
  messages: v.optional(upTo(MAX_MESSAGES_SHOWN, v.object({ id: string, state: messageState }))),
  sandbox: v.nullish(sandbox),
});

const listedProject: Schema<wire.ListedProject> = v.object({
  id: string,
  name: string,
  folder: string,
  fleet: string,
  agents: v.array(v.object({ id: string, name: string })),
  is_repository: v.boolean(),
  resumable: v.array(v.object({ id: string, agent: string, request: string, updated_at: number })),
});

/** A state of a later version counts as starting, as it does for a host. */
const startState: Schema<wire.StartState> = v.fallback(
  v.union([
    kind("starting", {}),
    kind("running", { run: string }),
    kind("ended", { run: string }),
    kind("failed", { reason: string }),
  ]),
  { kind: "starting" },
);

const record: Schema<wire.Record> = v.object({
  at: number,
  kind: oneOf(RECORD_KINDS, "unknown"),
  what: string,
  fleet: v.nullable(string),
  agent: v.nullable(string),
  by: string,
  device: v.nullable(string),
  rules: strings,
  feedback: v.nullish(string),
  run: v.nullish(string),
  project: v.nullish(string),
});

const historyQuery: Schema<wire.HistoryQuery> = v.object({
  automatic: v.boolean(),
  kinds: v.array(oneOf(RECORD_KINDS, "unknown")),
  search: string,
  run: v.nullable(string),
  before: v.nullable(number),
});

const scopedRule = { fleet: v.nullable(string), project: v.nullish(string), run: v.nullish(string), rule: string };

const shownRule: Schema<wire.ShownRule> = v.object({
  ...scopedRule,
  id: string,
  verdict: string,
  added_by: v.nullable(string),
  may_remove: v.boolean(),
});

const aftermath: Schema<wire.Aftermath> = v.object({
  answered: upTo(MAX_RECORDS, record),
  rules: upTo(MAX_RECORDS, v.object(scopedRule)),
});

/** An image that is not part of the message itself could tell a third party when the phone is in use. */
const embeddedImage = v.pipe(
  string,
  v.maxLength(MAX_ICON_URL),
  v.regex(/^data:image\/(png|jpeg|webp|svg\+xml);base64,[A-Za-z0-9+/]+={0,2}$/),
);

/** An icon that cannot be shown costs a tile its picture, and the phone nothing else. */
const icon: Schema<wire.Icon> = v.fallback(
  kinds(kind("text", { text: short }), kind("image", { url: embeddedImage })),
  { kind: "unknown" },
);

export const listedApp: Schema<wire.ListedApp> = v.object({
  name: short,
  id: short,
  version: short,
  title: short,
  icon: v.nullable(icon),
  access: oneOf(["interact"], "view"),
  network: upTo(MAX_NETWORK, short),
  is_folder: v.optional(v.boolean()),
  channel_v2: v.optional(v.boolean()),
});

const base64Url = (most: number) => v.pipe(string, v.maxLength(most), v.regex(/^[\w-]+$/));

const fleetTerms: Schema<wire.FleetTerms> = v.object({
  fleet: string,
  requirement: oneOf(["never", "flagged"], "all"),
  // The host's own, and its desk's.
  credentials: upTo(2, v.object({ id: base64Url(MAX_CREDENTIAL_ID), key: short, rp_id: short, origin: short })),
});

const pushState: Schema<wire.PushState> = kinds(
  kind("off", {}),
  kind("ready", {}),
  kind("accepted", {}),
  kind("gone", {}),
  kind("unknown_service", { service: string }),
  kind("failed", { cause: string }),
);

export const fromHost: Schema<wire.FromHost> = kinds(
  kind("welcome", {
    card: signed,
    device: string,
    name: string,
    fleets: strings,
    rights: v.optional(
      v.array(v.object({ fleet: string, rights: v.array(oneOf(["answer", "read", "send", "start"], "unknown")) })),
    ),
    guest,
    expires_at: number,
    now: number,
  }),
  kind("prompt", { text: string }),
  kind("current", {}),
  kind("ended", { prompt: string, outcome }),
  kind("receipt", { prompt: string, receipt }),
  kind("ties", { linked: upTo(MAX_TIES, key), unlinked: upTo(MAX_TIES, key) }),
  kind("devices", { devices: upTo(MAX_LISTED, listedDevice) }),
  kind("report", { device: v.nullable(key), fleets: upTo(MAX_REPORTED, fleetReport) }),
  kind("runs", { runs: upTo(MAX_RUNS_SHOWN, run) }),
  kind("run", { run }),
  kind("sent", { id: string, state: messageState }),
  kind("projects", {
    projects: upTo(MAX_PROJECTS, listedProject),
    starts: upTo(MAX_STARTS, v.object({ id: string, state: startState })),
  }),
  kind("started", { id: string, state: startState }),
  kind("words", { prompt: string, words: string }),
  kind("away", { away: v.boolean() }),
  kind("history", { records: upTo(MAX_RECORDS, record) }),
  kind("history_page", { query: historyQuery, records: upTo(MAX_RECORDS, record), earlier: v.nullable(number) }),
  kind("rules", { rules: upTo(MAX_RULES_SHOWN, shownRule), more: number, problem: v.nullable(string) }),
  kind("aftermath", { device: key, aftermath }),
  kind("apps", { apps: upTo(MAX_APPS, listedApp) }),
  kind("app_settings", {
    app: short,
    version: short,
    deployed_at: number,
    previous_at: v.nullable(number),
    people: v.array(v.object({ id: short, name: short, access: v.nullable(oneOf(["interact"], "view")) })),
    problem: v.nullable(string),
  }),
  kind("hosts", { cards: upTo(MAX_HOSTS, signed) }),
  kind("refused", { reason: oneOf(["revoked", "expired", "signed_out", "suspended"], "unknown") }),
  kind("passkeys", { fleets: v.array(fleetTerms), may_enrol: v.boolean(), nonce: base64Url(MAX_SHORT) }),
  kind("push", { state: pushState }),
  kind("pong", {}),
);

export const pairFromHost: Schema<wire.PairFromHost> = kinds(
  kind("cards", { cards: upTo(MAX_GRANT_FLEETS + 1, signed), others_only: v.optional(v.boolean()) }),
  kind("paired", { name: string, fleets: strings, guest }),
  kind("refused", { reason: oneOf(["spent", "revoked", "expired"], "failed") }),
);
