// @generated from the pairing crate: WICKET_GENERATE=1 cargo test -p wicket-pairing typescript

export type HostId = string;

export type NoiseKey = string;

export type IrohId = string;

export type Signature = string;

export type Timestamp = number;

export type Signed = { 
/**
 * Who claims to have signed.
 */
signer: HostId, 
/**
 * JSON text.
 */
body: string, 
/**
 * Covers the label, the signer and the body.
 */
signature: Signature, };

export type Card = { 
/**
 * The host, which also signs the card.
 */
id: HostId, 
/**
 * What its owner calls it.
 */
name: string, 
/**
 * The static key of its handshakes.
 */
noise_key: NoiseKey, 
/**
 * Its iroh endpoint.
 */
iroh_id: IrohId, 
/**
 * Where to dial it.
 */
routes: Array<Route>, 
/**
 * Grows with each change. A phone takes only a higher one.
 */
serial: number, };

export type Route = { "kind": "relay", 
/**
 * The relay's origin, exactly as tickets are derived from it.
 */
origin: string, } | { "kind": "iroh", 
/**
 * The origins of the iroh relays, at one of which it waits.
 */
relays: Array<string>, 
/**
 * Whether it takes direct paths too.
 */
direct: boolean, } | { "kind": "unknown" };

export type PromptId = string;

export type PromptDigest = string;

export type PromptText = string;

export type Prompt = { 
/**
 * Its id.
 */
id: PromptId, 
/**
 * The fleet of the agent.
 */
fleet: string, 
/**
 * The agent's name.
 */
agent: string, 
/**
 * The folder that the agent is working in.
 */
folder: string, 
/**
 * When it asked.
 */
asked_at: Timestamp, 
/**
 * When it stops waiting.
 */
deadline: Timestamp | null, 
/**
 * What it asks for.
 */
request: Request, 
/**
 * What deserves a warning.
 */
flags: Array<Flag>, 
/**
 * The rules that "Allow always" adds if the answer names no offer. With none, it is not offered.
 */
always?: Array<string>, 
/**
 * The widths of "Allow always" to choose from, narrowest first. At most [`MAX_OFFERS`].
 */
offers?: Array<Offer>, 
/**
 * The folder of the project that rules for good would belong to. With none, they hold in the whole fleet.
 */
rule_project?: string | null, 
/**
 * Whether a denial can also stop the run.
 */
can_stop?: boolean, 
/**
 * What the host's parser found in a command of several parts. It only helps with reading the exact text.
 */
parts?: Array<Part>, 
/**
 * Where it comes from. It helps with judging the action, and is no part of it.
 */
context?: PromptContext | null, };

export type Part = { 
/**
 * Its first 200 characters, and `…` if there are more.
 */
text: string, 
/**
 * The warnings that it earns.
 */
flags: Array<Flag>, };

export type Request = { 
/**
 * The real action, never a model's summary of it.
 */
action: Action, 
/**
 * Whatever else changes what the action does.
 */
details: Array<Detail>, 
/**
 * How many bytes of text are left out.
 */
cut: number, };

export type Action = { "kind": "command", 
/**
 * The exact text.
 */
command: string, } | { "kind": "edit", 
/**
 * The file.
 */
path: string, 
/**
 * Whether it is new.
 */
creates: boolean, 
/**
 * The hunks of a unified diff.
 */
diff: string, } | { "kind": "patch", 
/**
 * In the order in which they are changed.
 */
files: Array<FileChange>, } | { "kind": "deploy", 
/**
 * The app's name.
 */
app: string, 
/**
 * How it differs from the deployed version.
 */
files: Array<FileChange>, } | { "kind": "fetch", 
/**
 * Its whole address.
 */
url: string, } | { "kind": "connect", 
/**
 * A name or an address.
 */
host: string, 
/**
 * The TCP port.
 */
port: number, } | { "kind": "tool", 
/**
 * Its name.
 */
name: string, 
/**
 * Its whole input, as indented JSON.
 */
input: string, } | { "kind": "confirm", 
/**
 * The question.
 */
question: string, } | { "kind": "questions", 
/**
 * Each needs a choice.
 */
questions: Array<Question>, } | { "kind": "plan", 
/**
 * Its text.
 */
plan: string, } | { "kind": "finished", 
/**
 * What it said last.
 */
message: string, 
/**
 * Whether nothing can reach the agent from here, so that this can only be dismissed.
 */
no_reply?: boolean, } | { "kind": "at_desk", 
/**
 * What it waits for, as a sentence.
 */
reason: string, } | { "kind": "unknown" };

export type Question = { 
/**
 * The question.
 */
text: string, 
/**
 * What can be chosen. The person may also write an answer.
 */
options: Array<Detail>, 
/**
 * Whether several can be chosen.
 */
multiple: boolean, };

export type Detail = { 
/**
 * The label.
 */
label: string, 
/**
 * The text.
 */
text: string, };

export type Flag = "hidden_characters" | "deletes" | "sends_data" | "runs_downloaded_code" | "rewrites_history" | "uses_privilege" | "writes_outside_project" | "changes_system" | "shows_secret" | "leaves_sandbox" | "possible_leak" | "unknown";

export type Decision = "allow" | "deny";

export type Answer = { 
/**
 * Yes or no.
 */
decision: Decision, 
/**
 * Words for the agent.
 */
feedback: string | null, 
/**
 * For questions: the chosen text for each, in order.
 */
choices: Array<string>, 
/**
 * That the person knows that part of the prompt was cut.
 */
accepts_cut: boolean, 
/**
 * With an allow: also add the rules that the prompt showed.
 */
always?: boolean, 
/**
 * With `always`: the index of the offer whose rules are added, in place of the prompt's `always`.
 */
offer?: number | null, 
/**
 * With `always`: the rules hold only in the prompt's run, until that ends.
 */
for_run?: boolean, 
/**
 * With a deny: also stop the run.
 */
stop?: boolean, };

export type RejectReason = "digest" | "cut" | "choices" | "too_long" | "not_offered" | "rule_not_added" | "no_text" | "passkey" | "unknown";

export type Outcome = { "kind": "answered", 
/**
 * Its name.
 */
by: string, 
/**
 * Its id, or `desk`.
 */
device: string, 
/**
 * What it said.
 */
decision: Decision, } | { "kind": "desk" } | { "kind": "cancelled" } | { "kind": "timed_out" } | { "kind": "no_device" } | { "kind": "back" } | { "kind": "outdated" } | { "kind": "unknown" };

export type Introduction = { 
/**
 * What the device wants to be called.
 */
name: string, 
/**
 * That nobody chose the name. A device that the host knows then keeps the one that it has.
 */
is_default?: boolean, };

export type PairFromHost = { "kind": "cards", 
/**
 * The pairing host's own comes first.
 */
cards: Array<Signed>, 
/**
 * The grant names no fleet of the pairing host, so its card is not one to keep.
 */
others_only?: boolean, } | { "kind": "paired", 
/**
 * The device's name, as the host stored it.
 */
name: string, 
/**
 * The fleets that the code covered.
 */
fleets: Array<string>, 
/**
 * The guest whose device it is, unless it is the owner's.
 */
guest?: string | null, } | { "kind": "linked", 
/**
 * The link that its consent must name.
 */
link: LinkId, } | { "kind": "refused", 
/**
 * Why.
 */
reason: PairRefusal, } | { "kind": "unknown" };

export type PairFromDevice = { "kind": "stored" } | { "kind": "join", 
/**
 * Its card.
 */
card: Signed, } | { "kind": "unknown" };

export type PairRefusal = "spent" | "revoked" | "expired" | "failed";

export type FromDevice = { "kind": "hello" } | { "kind": "answer", 
/**
 * The prompt.
 */
prompt: PromptId, 
/**
 * The digest of what was shown.
 */
digest: PromptDigest, 
/**
 * What the person said.
 */
answer: Answer, } | { "kind": "devices" } | { "kind": "revoke", 
/**
 * Its key, which may be the sender's own.
 */
device: NoiseKey, } | { "kind": "rename", 
/**
 * Its key.
 */
device: NoiseKey, 
/**
 * Its new name.
 */
name: string, } | { "kind": "sign_out", 
/**
 * The same as in its letter.
 */
id: RemovalId, } | { "kind": "runs" } | { "kind": "stop", 
/**
 * The run.
 */
run: RunId, } | { "kind": "unlock_servers", 
/**
 * The run.
 */
run: RunId, } | { "kind": "send", 
/**
 * The run.
 */
run: RunId, 
/**
 * Drawn by the device.
 */
id: MessageId, 
/**
 * The words.
 */
text: string, 
/**
 * An image that was left on the run's channel.
 */
image?: ImageId | null, } | { "kind": "projects" } | { "kind": "start", 
/**
 * Drawn by the device.
 */
id: StartId, 
/**
 * What to start.
 */
target: StartTarget, 
/**
 * The agent's first request.
 */
task: string, } | { "kind": "end", 
/**
 * The run.
 */
run: RunId, } | { "kind": "in_use" } | { "kind": "away", 
/**
 * Whether away from the desk.
 */
away: boolean, } | { "kind": "history" } | { "kind": "history_page", 
/**
 * Which.
 */
query: HistoryQuery, } | { "kind": "rules" } | { "kind": "remove_rule", 
/**
 * The rule.
 */
rule: RuleId, } | { "kind": "aftermath", 
/**
 * That device.
 */
device: NoiseKey, 
/**
 * First remove the rules that it added there. This works only once it is revoked.
 */
remove_rules: boolean, } | { "kind": "app_settings", 
/**
 * Its name.
 */
app: string, } | { "kind": "share_app", 
/**
 * Its name.
 */
app: string, 
/**
 * The guest's id.
 */
person: string, 
/**
 * None unshares it.
 */
access: Access | null, } | { "kind": "roll_back_app", 
/**
 * Its name.
 */
app: string, 
/**
 * The version to leave, so that sending this again changes nothing.
 */
version: string, 
/**
 * Whether its data returns too.
 */
with_data: boolean, } | { "kind": "passkeys" } | { "kind": "enrol", 
/**
 * The passkey.
 */
credential: Credential, 
/**
 * The least that is to take it.
 */
requirement: Requirement, } | { "kind": "vouched", 
/**
 * Its exact text.
 */
request: string, 
/**
 * Its challenge covers that text.
 */
assertion: Assertion, } | { "kind": "subscribe", 
/**
 * None turns notifications off.
 */
subscription: Subscription | null, } | { "kind": "test_push" } | { "kind": "seen", 
/**
 * The newest.
 */
prompt: PromptId, } | { "kind": "ping" } | { "kind": "unknown" };

export type FromHost = { "kind": "welcome" } & Welcome | { "kind": "prompt", 
/**
 * Its exact text.
 */
text: PromptText, } | { "kind": "current" } | { "kind": "ended", 
/**
 * The prompt.
 */
prompt: PromptId, 
/**
 * Why.
 */
outcome: Outcome, } | { "kind": "receipt", 
/**
 * The prompt that it named.
 */
prompt: PromptId, 
/**
 * The result.
 */
receipt: Receipt, } | { "kind": "ties", 
/**
 * The device's other hosts whose word about this one it may take.
 */
linked: Array<HostId>, 
/**
 * Its hosts that have been unlinked, and that it should forget.
 */
unlinked: Array<HostId>, } | { "kind": "devices", 
/**
 * Those that hold a fleet come first.
 */
devices: Array<ListedDevice>, } | { "kind": "report", 
/**
 * The revoked key, or none for a sign-out.
 */
device: NoiseKey | null, 
/**
 * It always has a line for this host.
 */
fleets: Array<FleetReport>, } | { "kind": "runs", 
/**
 * The one heard from last comes last.
 */
runs: Array<RunInfo>, } | { "kind": "run", 
/**
 * As it is now.
 */
run: RunInfo, } | { "kind": "sent", 
/**
 * The message.
 */
id: MessageId, 
/**
 * How it stands.
 */
state: MessageState, } | { "kind": "projects" } & Projects | { "kind": "started" } & StartStatus | { "kind": "words", 
/**
 * The prompt.
 */
prompt: PromptId, 
/**
 * The end of the model's own words, which may be wrong.
 */
words: string, } | { "kind": "away", 
/**
 * Whether away from the desk.
 */
away: boolean, } | { "kind": "history", 
/**
 * Newest first.
 */
records: Array<Record>, } | { "kind": "history_page", 
/**
 * What was asked.
 */
query: HistoryQuery, 
/**
 * Newest first.
 */
records: Array<Record>, 
/**
 * The `before` of the next page, unless this is the last.
 */
earlier: number | null, } | { "kind": "rules", 
/**
 * Those that people added come first, the latest first.
 */
rules: Array<ShownRule>, 
/**
 * How many further ones there was no room for.
 */
more: number, 
/**
 * Why the rules cannot be read, or why one was not removed.
 */
problem: string | null, } | { "kind": "aftermath", 
/**
 * That device.
 */
device: NoiseKey, 
/**
 * What it did.
 */
aftermath: Aftermath, } | { "kind": "apps", 
/**
 * By name.
 */
apps: Array<ListedApp>, } | { "kind": "app_settings" } & AppSettings | { "kind": "hosts", 
/**
 * Their cards.
 */
cards: Array<Signed>, } | { "kind": "passkeys" } & PasskeyTerms | { "kind": "push", 
/**
 * The state.
 */
state: PushState, } | { "kind": "refused", 
/**
 * Why.
 */
reason: Refusal, } | { "kind": "pong" } | { "kind": "unknown" };

export type Welcome = { 
/**
 * The host's current card.
 */
card: Signed, 
/**
 * The device's id.
 */
device: string, 
/**
 * The device's name.
 */
name: string, 
/**
 * The fleets that it holds here.
 */
fleets: Array<string>, 
/**
 * What it may do in each. A host that leaves this out lets it answer, and knows no other right.
 */
rights?: Array<FleetRights>, 
/**
 * The guest whose device it is, unless it is the owner's.
 */
guest?: string | null, 
/**
 * When the first of those ends, or a guest's grant does.
 */
expires_at: Timestamp, 
/**
 * The host's clock. Ages and countdowns use it, since a phone's may be hours off.
 */
now: Timestamp, };

export type Receipt = { "kind": "accepted" } | { "kind": "late", 
/**
 * How.
 */
outcome: Outcome, } | { "kind": "misfit", 
/**
 * Why.
 */
reason: RejectReason, } | { "kind": "unknown" };

export type Refusal = "revoked" | "expired" | "signed_out" | "suspended" | "unknown";

export type LinkId = string;

export type RemovalId = string;

export type ListedDevice = { 
/**
 * Its key.
 */
key: NoiseKey, 
/**
 * Its id.
 */
id: string, 
/**
 * Its name.
 */
name: string, 
/**
 * `owner`, or a guest's name.
 */
person: string, 
/**
 * Whether it is admitted.
 */
standing: DeviceStatus, 
/**
 * Its fleets, each as `HOST/NAME`.
 */
fleets: Array<string>, 
/**
 * Whether it has the right `start` in any of them.
 */
may_start?: boolean, 
/**
 * When it first paired.
 */
paired_at: Timestamp, 
/**
 * When it last had a channel open.
 */
last_seen: Timestamp | null, 
/**
 * When the first of its fleets ends.
 */
expires_at: Timestamp, };

export type DeviceStatus = "active" | "suspended" | "expired" | "revoked" | "signed_out";

export type FleetReport = { 
/**
 * The name of the fleet's host.
 */
host_name: string, 
/**
 * That host.
 */
host: HostId, 
/**
 * None for a host with no fleet that is known to be concerned. It may have made a grant that is still on its way.
 */
fleet: string | null, 
/**
 * How it stands there.
 */
state: Progress, 
/**
 * Whether it is pending, and that host's relay has taken a letter that holds it.
 */
mailed?: boolean, };

export type Progress = "confirmed" | "unlinked" | "pending";

export type FileChange = { 
/**
 * The file.
 */
path: string, 
/**
 * Whether it is new.
 */
creates: boolean, 
/**
 * Whether it goes.
 */
deletes: boolean, 
/**
 * Its new path, if it moves.
 */
moves_to: string | null, 
/**
 * The hunks of a unified diff.
 */
diff: string, };

export type RunId = string;

export type RunInfo = { 
/**
 * Its id.
 */
id: RunId, 
/**
 * Its fleet.
 */
fleet: string, 
/**
 * The agent's name.
 */
agent: string, 
/**
 * The folder where it began.
 */
folder: string, 
/**
 * What it is doing.
 */
state: RunState, 
/**
 * Whether it will be stopped at its next tool call.
 */
stopping: boolean, 
/**
 * The start of the user's last request.
 */
request: string, 
/**
 * Its latest tool calls, oldest first.
 */
calls: Array<RunCall>, 
/**
 * The start of what the agent said at the end of its turn.
 */
message: string, 
/**
 * When it was last heard from. A killed agent gives no sign.
 */
updated_at: Timestamp, 
/**
 * The name of its project's folder.
 */
project?: string, 
/**
 * The git branch that it is on.
 */
branch?: string | null, 
/**
 * How a message would reach it. A host that takes no messages leaves this out.
 */
steering?: Steering | null, 
/**
 * The latest messages that it was sent, oldest first.
 */
messages?: Array<MessageStatus>, 
/**
 * Only for a run in wicket's sandbox.
 */
sandbox?: SandboxInfo | null, };

export type RunState = "waiting" | "finished" | "working";

export type RunCall = { 
/**
 * The start of what it does.
 */
what: string, 
/**
 * Whether wicket refused it.
 */
denied: boolean, };

export type Record = { 
/**
 * When it happened.
 */
at: Timestamp, 
/**
 * What kind of thing happened.
 */
kind: RecordKind, 
/**
 * The start of the action, or the device, host or rule concerned.
 */
what: string, 
/**
 * The fleet, for what happened in one.
 */
fleet: string | null, 
/**
 * The agent that asked.
 */
agent: string | null, 
/**
 * A device's or a host's name, `desk`, `policy`, `guard` or `recovery link`; for no answer, the reason.
 */
by: string, 
/**
 * The id of the device that did it.
 */
device: string | null, 
/**
 * The rules that decided it or, where a person did, that "Allow always" offered.
 */
rules: Array<string>, 
/**
 * The start of the words that the agent was given with a denial or an allow.
 */
feedback?: string | null, 
/**
 * The run that it happened in.
 */
run?: RunId | null, 
/**
 * The name of that run's project.
 */
project?: string | null, };

export type RecordKind = "allow" | "deny" | "unanswered" | "reply" | "stop" | "rule_added" | "rule_removed" | "pairing" | "revocation" | "link" | "unlink" | "app" | "start" | "project" | "unknown";

export type Aftermath = { 
/**
 * Its latest answers, newest first.
 */
answered: Array<Record>, 
/**
 * The rules that it added, and that are still in force.
 */
rules: Array<AddedRule>, };

export type AddedRule = { 
/**
 * The fleet that it holds in, or none for all.
 */
fleet: string | null, 
/**
 * The folder of the one project that it is for.
 */
project?: string | null, 
/**
 * The one run that it is for.
 */
run?: RunId | null, 
/**
 * The rule.
 */
rule: string, };

export type Offer = { 
/**
 * What it covers, in a few words.
 */
label: string, 
/**
 * The rules that it adds.
 */
rules: Array<string>, };

export type Access = "view" | "interact";

export type ListedApp = { 
/**
 * Its name on its host.
 */
name: string, 
/**
 * Tells it from a removed app of the same name, whose storage on the phone it must not get.
 */
id: string, 
/**
 * Changes with each deployment.
 */
version: string, 
/**
 * What its tile says.
 */
title: string, 
/**
 * What its tile shows.
 */
icon: Icon | null, 
/**
 * What this device may do with it.
 */
access: Access, 
/**
 * The outside origins that its pages may reach.
 */
network: Array<string>, 
/**
 * Whether it is only files and the shared store, so that a phone can keep a copy.
 */
is_folder?: boolean, 
/**
 * Whether its host takes [`Purpose::AppV2`](crate::channel::Purpose::AppV2), and checks [`OpenApp::id`].
 */
channel_v2?: boolean, };

export type Icon = { "kind": "text", 
/**
 * The characters.
 */
text: string, } | { "kind": "image", 
/**
 * A `data:` URL, in base64.
 */
url: string, } | { "kind": "unknown" };

export type AppSettings = { 
/**
 * The app's name.
 */
app: string, 
/**
 * Its deployed version.
 */
version: string, 
/**
 * When that was deployed.
 */
deployed_at: Timestamp, 
/**
 * When the version was deployed that a rollback would return to.
 */
previous_at: Timestamp | null, 
/**
 * The guests, by name.
 */
people: Array<AppPerson>, 
/**
 * Why the request that this answers changed nothing.
 */
problem: string | null, };

export type AppPerson = { 
/**
 * Their id.
 */
id: string, 
/**
 * Their name.
 */
name: string, 
/**
 * None unless it is shared with them.
 */
access: Access | null, };

export type OpenApp = { 
/**
 * The app's name, or that of a [`DevServer`](crate::sandbox::DevServer).
 */
app: string, 
/**
 * The [`ListedApp::id`] that the device means. The host then opens no other app of that name, so the device can
 * send its requests without waiting for the reply.
 */
id?: string | null, };

export type AppOpening = { "kind": "opened", 
/**
 * The app, as it is now.
 */
app: ListedApp, } | { "kind": "refused", 
/**
 * Why.
 */
reason: Refusal, } | { "kind": "no_app" };

export type RequestHead = { "kind": "http", method: string, target: string, headers: Array<[string, string]>, length: number | null, } | { "kind": "socket", target: string, protocols: Array<string>, } | { "kind": "cookie", target: string, cookie: string, };

export type ResponseHead = { 
/**
 * As in HTTP.
 */
status: number, 
/**
 * Names are in lower case, and each character of a value stands for one byte.
 */
headers: Array<[string, string]>, 
/**
 * All of the jar that a script may read, as it is now.
 */
cookies: Array<ScriptCookie>, };

export type ScriptCookie = { 
/**
 * Its name.
 */
name: string, 
/**
 * Its value.
 */
value: string, 
/**
 * The path beneath which it applies.
 */
path: string, };

export type P256Key = string;

export type Nonce = string;

export type Requirement = "never" | "flagged" | "all";

export type Credential = { 
/**
 * Its id, in base64url.
 */
id: string, 
/**
 * Its public key.
 */
key: P256Key, 
/**
 * The web app's exact host.
 */
rp_id: string, 
/**
 * The web app's origin.
 */
origin: string, };

export type Assertion = { 
/**
 * WebAuthn's `authenticatorData`.
 */
authenticator_data: string, 
/**
 * WebAuthn's `clientDataJSON`.
 */
client_data: string, 
/**
 * Over the first and the hash of the second, in DER.
 */
signature: string, };

export type PasskeyTerms = { 
/**
 * For each of its fleets. A request other than an answer has to meet them all.
 */
fleets: Array<FleetTerms>, 
/**
 * Whether it may enrol a passkey now.
 */
may_enrol: boolean, 
/**
 * For its next request other than an answer.
 */
nonce: Nonce, };

export type FleetTerms = { 
/**
 * The fleet's name.
 */
fleet: string, 
/**
 * The strictest that applies.
 */
requirement: Requirement, 
/**
 * Any of these will do.
 */
credentials: Array<Credential>, };

export type Subscription = { 
/**
 * Its address at the push service.
 */
endpoint: SecretText, 
/**
 * The browser's public key.
 */
p256dh: P256Key, 
/**
 * The browser's secret, in base64url.
 */
auth: SecretText, 
/**
 * The secret half of the VAPID key, in base64url. The phone makes it, so that one subscription serves all hosts.
 */
vapid: SecretText, 
/**
 * Where a notification leads.
 */
web_url: string, 
/**
 * Whether a notification says what is asked.
 */
shows_command: boolean, 
/**
 * This host's fleets that notify of nothing.
 */
muted: Array<string>, 
/**
 * The seconds during which the desk may answer first.
 */
delay: number, 
/**
 * The ids of this host's apps that may notify.
 */
apps?: Array<string>, };

export type SecretText = string;

export type PushState = { "kind": "off" } | { "kind": "ready" } | { "kind": "accepted" } | { "kind": "gone" } | { "kind": "unknown_service", 
/**
 * Its origin.
 */
service: string, } | { "kind": "failed", 
/**
 * Why.
 */
cause: string, } | { "kind": "unknown" };

export type HistoryQuery = { 
/**
 * What rules and guard mode decided and what nobody answered, in place of what people decided.
 */
automatic: boolean, 
/**
 * Only these kinds. With none, all.
 */
kinds: Array<RecordKind>, 
/**
 * Only records whose action, feedback, agent, project or decider holds this text, in any case.
 */
search: string, 
/**
 * Only this run's.
 */
run: RunId | null, 
/**
 * Only those before this number, which the last page gave as `earlier`.
 */
before: number | null, };

export type RuleId = string;

export type ShownRule = { 
/**
 * Its id.
 */
id: RuleId, 
/**
 * The fleet that it holds in, or none for all.
 */
fleet: string | null, 
/**
 * The folder of the one project that it is for.
 */
project?: string | null, 
/**
 * The one run that it is for.
 */
run?: RunId | null, 
/**
 * `allow`, `ask` or `deny`.
 */
verdict: string, 
/**
 * The start of the rule.
 */
rule: string, 
/**
 * A device's name, `desk`, or `wicket` for a default that an update added. None for any other line of the file.
 */
added_by: string | null, 
/**
 * Whether this device may remove it. A device can remove only allows, since that never lets an agent do more.
 */
may_remove: boolean, };

export type PromptContext = { 
/**
 * The name of the project's folder.
 */
project: string, 
/**
 * The git branch.
 */
branch: string | null, 
/**
 * The run, unless a script asks.
 */
run: RunId | null, 
/**
 * The name of the subagent that asks, unless the main conversation does.
 */
subagent: string | null, 
/**
 * The start of the user's last request, or nothing.
 */
request: string, };

export type Right = "answer" | "read" | "send" | "start" | "unknown";

export type FleetRights = { 
/**
 * The fleet's name.
 */
fleet: string, 
/**
 * Its rights there.
 */
rights: Array<Right>, };

export type MessageId = string;

export type ImageId = string;

export type Steering = { 
/**
 * When it arrives.
 */
arrives: Arrival, 
/**
 * Whether the model takes it as the user's own words. If not, it is told that a program passed them on.
 */
as_user: boolean, 
/**
 * Whether an image can go with it.
 */
takes_images: boolean, };

export type SandboxInfo = { 
/**
 * The hosts that it has tried to reach, the latest last.
 */
hosts: Array<HostUse>, 
/**
 * The ports on which it listens, on the sandbox's own loopback.
 */
ports: Array<number>, 
/**
 * A sentence for each file in its project that was set aside or could not be checked, the latest last.
 */
warnings: Array<string>, };

export type HostUse = { 
/**
 * Its name or address, with the port unless that is 80 or 443.
 */
host: string, 
/**
 * Connections that were made.
 */
reached: number, 
/**
 * Connections that were refused.
 */
blocked: number, };

export type Arrival = "any_time" | "between_turns" | "next_call" | "never" | "turn_end";

export type MessageState = { "kind": "delivered" } | { "kind": "failed", 
/**
 * Why, as a sentence.
 */
reason: string, } | { "kind": "queued" };

export type MessageStatus = { 
/**
 * Its id.
 */
id: MessageId, 
/**
 * How far it has come.
 */
state: MessageState, };

export type ProjectId = string;

export type StartId = string;

export type ListedProject = { 
/**
 * Its id.
 */
id: ProjectId, 
/**
 * The name of its folder.
 */
name: string, 
/**
 * The start of its path.
 */
folder: string, 
/**
 * Its fleet.
 */
fleet: string, 
/**
 * The agents that can be started in it.
 */
agents: Array<AgentChoice>, 
/**
 * Whether a run can be given a new git worktree.
 */
is_repository: boolean, 
/**
 * Its confined runs whose agent has exited, newest first.
 */
resumable: Array<ResumableRun>, };

export type AgentChoice = { 
/**
 * As `wicket run` takes it.
 */
id: string, 
/**
 * As its runs show it.
 */
name: string, };

export type ResumableRun = { 
/**
 * Its id.
 */
id: RunId, 
/**
 * The agent's name.
 */
agent: string, 
/**
 * The start of its last request.
 */
request: string, 
/**
 * When it was last heard from.
 */
updated_at: Timestamp, };

export type StartTarget = { "kind": "new", 
/**
 * Where.
 */
project: ProjectId, 
/**
 * The id of one of the project's agents.
 */
agent: string, 
/**
 * In place of the agent's usual one.
 */
model?: string | null, 
/**
 * Whether it gets a new git worktree and branch.
 */
worktree: boolean, } | { "kind": "resume", 
/**
 * The run.
 */
run: RunId, };

export type StartState = { "kind": "running", 
/**
 * The run.
 */
run: RunId, } | { "kind": "ended", 
/**
 * The run.
 */
run: RunId, } | { "kind": "failed", 
/**
 * Why, in sentences.
 */
reason: string, } | { "kind": "starting" };

export type StartStatus = { 
/**
 * Its id.
 */
id: StartId, 
/**
 * How far it has come.
 */
state: StartState, };

export type Projects = { 
/**
 * The opened projects in its fleets, by path.
 */
projects: Array<ListedProject>, 
/**
 * Its own latest starts, and those of other devices that are running in its fleets.
 */
starts: Array<StartStatus>, };

export type LogEntry = { 
/**
 * Its number. The first is 1, and there are no gaps.
 */
seq: number, 
/**
 * When it happened.
 */
at: Timestamp, 
/**
 * The id of the subagent that it belongs to, unless it is of the main conversation.
 */
subagent?: string | null, } & ({ "kind": "request", 
/**
 * The words.
 */
text: string, } | { "kind": "message", 
/**
 * Its id.
 */
id: MessageId, 
/**
 * The words.
 */
text: string, 
/**
 * The name of the device, or `desk`.
 */
by: string, 
/**
 * Whether an image went with it.
 */
has_image: boolean, 
/**
 * How far it has come.
 */
state: MessageState, } | { "kind": "words", 
/**
 * The id of the text.
 */
id: string, 
/**
 * The piece.
 */
text: string, 
/**
 * Whether this takes the place of the earlier pieces.
 */
replaces?: boolean, } | { "kind": "call", 
/**
 * The agent's id for it.
 */
id: string, 
/**
 * The agent's name for the tool.
 */
tool: string, 
/**
 * What it does. An edit has its diff.
 */
action: Action, 
/**
 * How many bytes of text are left out.
 */
cut: number, } | { "kind": "result", 
/**
 * The call's id.
 */
call: string, 
/**
 * What it printed or returned. A long output keeps its start and its end.
 */
output: string, 
/**
 * A command's exit code, where the agent gives it.
 */
exit_code: number | null, 
/**
 * Whether it failed or was refused.
 */
failed: boolean, 
/**
 * How many bytes are left out of the middle.
 */
cut: number, } | { "kind": "subagent", 
/**
 * Its id.
 */
id: string, 
/**
 * Its kind or its task, in a few words.
 */
name: string, } | { "kind": "usage" } & Usage | { "kind": "notice", 
/**
 * The news.
 */
text: string, } | { "kind": "skipped", 
/**
 * Why.
 */
reason: string, } | { "kind": "unknown" });

export type Item = { "kind": "request", 
/**
 * The words.
 */
text: string, } | { "kind": "message", 
/**
 * Its id.
 */
id: MessageId, 
/**
 * The words.
 */
text: string, 
/**
 * The name of the device, or `desk`.
 */
by: string, 
/**
 * Whether an image went with it.
 */
has_image: boolean, 
/**
 * How far it has come.
 */
state: MessageState, } | { "kind": "words", 
/**
 * The id of the text.
 */
id: string, 
/**
 * The piece.
 */
text: string, 
/**
 * Whether this takes the place of the earlier pieces.
 */
replaces?: boolean, } | { "kind": "call", 
/**
 * The agent's id for it.
 */
id: string, 
/**
 * The agent's name for the tool.
 */
tool: string, 
/**
 * What it does. An edit has its diff.
 */
action: Action, 
/**
 * How many bytes of text are left out.
 */
cut: number, } | { "kind": "result", 
/**
 * The call's id.
 */
call: string, 
/**
 * What it printed or returned. A long output keeps its start and its end.
 */
output: string, 
/**
 * A command's exit code, where the agent gives it.
 */
exit_code: number | null, 
/**
 * Whether it failed or was refused.
 */
failed: boolean, 
/**
 * How many bytes are left out of the middle.
 */
cut: number, } | { "kind": "subagent", 
/**
 * Its id.
 */
id: string, 
/**
 * Its kind or its task, in a few words.
 */
name: string, } | { "kind": "usage" } & Usage | { "kind": "notice", 
/**
 * The news.
 */
text: string, } | { "kind": "skipped", 
/**
 * Why.
 */
reason: string, } | { "kind": "unknown" };

export type Usage = { 
/**
 * Sent to the model, those read from its cache included.
 */
input: number, 
/**
 * Written by the model.
 */
output: number, };

export type Changes = { 
/**
 * By path. It covers changes that are committed and those that are not.
 */
files: Array<ChangedFile>, 
/**
 * Newest first.
 */
commits: Array<Commit>, 
/**
 * How many further files have changed, for which there was no room.
 */
more_files: number, 
/**
 * The same for commits.
 */
more_commits: number, 
/**
 * How many changed files are hidden because the policy denies reading them.
 */
hidden_files: number, 
/**
 * Why the changes cannot be told, such as that the folder is in no repository. The lists are then empty.
 */
problem: string | null, };

export type ChangedFile = { 
/**
 * Lines added.
 */
added: number, 
/**
 * Lines removed.
 */
removed: number, 
/**
 * Whether it is no text, and so has no diff.
 */
is_binary: boolean, 
/**
 * Whether some or all of its diff is left out.
 */
is_cut: boolean, 
/**
 * The file.
 */
path: string, 
/**
 * Whether it is new.
 */
creates: boolean, 
/**
 * Whether it goes.
 */
deletes: boolean, 
/**
 * Its new path, if it moves.
 */
moves_to: string | null, 
/**
 * The hunks of a unified diff.
 */
diff: string, };

export type Commit = { 
/**
 * Its short hash.
 */
id: string, 
/**
 * The first line of its message.
 */
subject: string, 
/**
 * When it was made.
 */
at: Timestamp, };

export type ToRun = { "kind": "open", 
/**
 * The run.
 */
run: RunId, } | { "kind": "follow", 
/**
 * The last entry that the device has. With none, it is sent the latest page.
 */
after: number | null, } | { "kind": "earlier", 
/**
 * The first entry that the device has.
 */
before: number, } | { "kind": "changes" } | { "kind": "image", 
/**
 * A JPEG, PNG, GIF or WebP file, in unpadded base64url.
 */
data: string, } | { "kind": "ping" } | { "kind": "unknown" };

export type FromRun = { "kind": "latest", 
/**
 * Oldest first.
 */
entries: Array<LogEntry>, 
/**
 * Whether entries before these are kept. If not, and the first is not 1, retention has dropped them.
 */
has_earlier: boolean, 
/**
 * The tokens used so far, if the agent tells.
 */
usage: Usage | null, } | { "kind": "later", 
/**
 * Oldest first.
 */
entries: Array<LogEntry>, 
/**
 * Whether further ones follow at once.
 */
has_later: boolean, } | { "kind": "earlier", 
/**
 * Oldest first.
 */
entries: Array<LogEntry>, 
/**
 * Whether entries before these are kept.
 */
has_earlier: boolean, } | { "kind": "changes", 
/**
 * What has changed.
 */
changes: Changes, 
/**
 * When that was read from the repository.
 */
at: Timestamp, 
/**
 * Whether it was read for this request. Once the agent has exited, only the last reading is left.
 */
is_current: boolean, } | { "kind": "image", 
/**
 * Its id, or none if it is too large, is no image, or could not be stored.
 */
image: ImageId | null, } | { "kind": "pong" } | { "kind": "no_run" } | { "kind": "refused", 
/**
 * Why.
 */
reason: Refusal, } | { "kind": "unknown" };

export const MAX_APPS = 32 as const;
export const MAX_HEAD = 65536 as const;
export const MAX_ICON = 16384 as const;
export const MAX_NETWORK = 16 as const;
export const MAX_PIECE = 1048576 as const;
export const MAX_STREAMS = 32 as const;
export const MAX_COMMAND_PARTS = 32 as const;
export const MAX_OFFERS = 8 as const;
export const MAX_CREDENTIAL_ID = 1364 as const;
export const MAX_FEEDBACK = 4096 as const;
export const MAX_GRANT_FLEETS = 8 as const;
export const MAX_HOST_MESSAGE = 1048576 as const;
export const MAX_HOSTS = 16 as const;
export const MAX_LETTER_DEVICES = 256 as const;
export const MAX_LISTED = 256 as const;
export const MAX_MODEL = 100 as const;
export const MAX_PROJECTS = 64 as const;
export const MAX_STARTS = 64 as const;
export const MAX_NAME = 64 as const;
export const MAX_PENDING = 1024 as const;
export const MAX_PLAINTEXT = 65519 as const;
export const MAX_RELAYS = 3 as const;
export const MAX_REPORTED = 1024 as const;
export const MAX_RECORDS = 50 as const;
export const MAX_RUNS_SHOWN = 32 as const;
export const MAX_ENTRY_TEXT = 32768 as const;
export const MAX_PAGE = 100 as const;
export const MAX_IMAGE = 1048576 as const;
export const MAX_MESSAGES_SHOWN = 8 as const;
export const MAX_RULES_SHOWN = 2000 as const;
export const MAX_TIES = 64 as const;
export const VERSION = 1 as const;
export const ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ" as const;
export const CODE_LEN = 12 as const;
export const NAMEPLATE_LEN = 4 as const;
export const EXPIRY_WARNING_MS = 604800000 as const;
export const HEARTBEAT_MS = 25000 as const;
export const USUAL_DELAY = 15 as const;
export const LABEL = {"card":"wicket/v1/card","channel":"wicket/v1/channel","checkWords":"wicket/v1/check-words","letter":"wicket/v1/letter","pair":"wicket/v1/pair","pairHost":"wicket/v1/pair/host","pairJoiner":"wicket/v1/pair/joiner","passkey":"wicket/v1/passkey","prompt":"wicket/v1/prompt","ticket":"wicket/v1/ticket"} as const;
export const RECORD_KINDS = ["allow","deny","unanswered","reply","stop","rule_added","rule_removed","pairing","revocation","link","unlink","app","start","project"] as const;
export const INVISIBLE_STEPS = [0,8,3,20,96,33,13,0,674,0,717,0,2883,1,1312,0,308,1,86,4,2033,15,25,7,48,16,1937,0,2048,0,356,0,52380,15,240,0,161,0,80,12,48292,3,5328,7,798342,4095] as const;
export const SELECTOR_BASE_STEPS = [169,0,5,0,8078,0,13,0,217,0,23,0,91,5,16,1,368,1,13,0,167,0,26,10,5,2,200,0,232,1,11,0,10,0,59,3,2,4,10,0,3,0,3,1,3,0,5,0,3,0,2,1,3,0,4,0,4,1,9,2,6,0,2,0,6,11,12,1,3,0,2,1,2,0,19,0,3,1,19,5,2,0,2,1,4,1,6,0,3,1,5,1,12,1,6,1,3,0,6,1,2,0,2,1,21,1,6,5,2,3,3,0,5,0,3,0,3,5,2,0,3,0,2,0,2,0,7,0,4,0,7,0,11,1,16,0,3,0,5,0,2,0,5,2,2,0,12,1,49,2,10,0,15,0,15,0,373,1,464,2,20,1,52,0,5,0,1243,0,13,0,602,0,2,0,114027,0,364,1,13,1,131,0,24,0,21,0,8,0,214,2,6,0,7,0,5,0,3,8,10,0,66,0,5,0,22,0,3,1,2,2,3,1,8,0,5,2,20,0,2,0,2,0,4,4,6,12,13,0,6,0,2,0,2,0,17,0,13,0,10,0,7,0,25,0,2,1,4,3,4,1,5,0,23,0,19,0,38,0,13,0,3,0,8,0,4,0,12,0,15,0,5,0,5,2,4,3,10,0,2,2,2,0,11,0,5,0,5,1,54,1,6,23,8,1,3,6,14,0,3,3,3,0,21,0,3,0,9,1,10,0,6,2,13,2,9,2,3,0,2,0,5,0,7,0,4,0,7,0,22,0,119,0,6,0,4,0,3,0,4,0,21,0,5,0,7,1,2,0,15,0,2,2,17,5,4,0,7,0,3,0] as const;
export const SEQUENCE = "[👨👩🧑][🏻-🏿]?\u{200d}(?:❤\u{fe0f}|❤[🏻-🏿]?)\u{200d}💋[🏻-🏿]?\u{200d}[👨👩🧑][🏻-🏿]?|[👨👩🧑][🏻-🏿]?\u{200d}[👨👩🧑][🏻-🏿]?\u{200d}[👦👧🧒][🏻-🏿]?\u{200d}[👦👧🧒][🏻-🏿]?|[👨👩🧑][🏻-🏿]?\u{200d}[👨👩🧑][🏻-🏿]?\u{200d}[👦👧🧒][🏻-🏿]?|[👨👩🧑][🏻-🏿]?\u{200d}[👦👧🧒][🏻-🏿]?\u{200d}[👦👧🧒][🏻-🏿]?|[👨👩🧑][🏻-🏿]?\u{200d}(?:❤\u{fe0f}|[❤🤝🐰🫯][🏻-🏿]?)\u{200d}[👨👩🧑][🏻-🏿]?|[👨👩🧑][🏻-🏿]?\u{200d}[🦯🦼🦽][🏻-🏿]?\u{200d}(?:➡\u{fe0f}|➡[🏻-🏿]?)|[🏃🚶🧎][🏻-🏿]?\u{200d}(?:[♀♂]\u{fe0f}|[♀♂][🏻-🏿]?)\u{200d}(?:➡\u{fe0f}|➡[🏻-🏿]?)|[🏃🚶🧎][🏻-🏿]?\u{200d}(?:➡\u{fe0f}|➡[🏻-🏿]?)|[👨👩🧑][🏻-🏿]?\u{200d}[👦👧🧒][🏻-🏿]?|[👨👩🧑][🏻-🏿]?\u{200d}(?:[⚕⚖✈🎓🏭💻]\u{fe0f}|[⚕⚖✈🌾🍳🍼🎄🎓🎤🎨🏫🏭💻💼🔧🔬🚀🚒🦯-🦳🦼🦽🩰][🏻-🏿]?)|(?:[⛹🏄🏊-🏌🕵]\u{fe0f}|[⛹🏃🏄🏊-🏌👮-👱👳👷💁💂💆💇🕵🙅-🙇🙋🙍🙎🚣🚴-🚶🤦🤵🤷-🤹🤼-🤾🦸🦹🧍-🧏🧔🧖-🧟][🏻-🏿]?)\u{200d}(?:[♀♂]\u{fe0f}|[♀♂][🏻-🏿]?)|(?:⛓\u{fe0f}|⛓[🏻-🏿]?)\u{200d}💥[🏻-🏿]?|(?:❤\u{fe0f}|❤[🏻-🏿]?)\u{200d}[🔥🩹][🏻-🏿]?|🍄[🏻-🏿]?\u{200d}🟫[🏻-🏿]?|🍋[🏻-🏿]?\u{200d}🟩[🏻-🏿]?|(?:🏳\u{fe0f}|🏳[🏻-🏿]?)\u{200d}(?:⚧\u{fe0f}|[⚧🌈][🏻-🏿]?)|🏴[🏻-🏿]?\u{200d}(?:☠\u{fe0f}|☠[🏻-🏿]?)|(?:[🐈🐦]\u{fe0f}|[🐈🐦][🏻-🏿]?)\u{200d}(?:⬛\u{fe0f}|⬛[🏻-🏿]?)|(?:🐕\u{fe0f}|🐕[🏻-🏿]?)\u{200d}🦺[🏻-🏿]?|(?:🐦\u{fe0f}|🐦[🏻-🏿]?)\u{200d}🔥[🏻-🏿]?|🐻[🏻-🏿]?\u{200d}(?:❄\u{fe0f}|❄[🏻-🏿]?)|(?:👁\u{fe0f}|👁[🏻-🏿]?)\u{200d}(?:🗨\u{fe0f}|🗨[🏻-🏿]?)|😮[🏻-🏿]?\u{200d}💨[🏻-🏿]?|😵[🏻-🏿]?\u{200d}💫[🏻-🏿]?|😶[🏻-🏿]?\u{200d}(?:🌫\u{fe0f}|🌫[🏻-🏿]?)|🙂[🏻-🏿]?\u{200d}(?:[↔↕]\u{fe0f}|[↔↕][🏻-🏿]?)|🫱[🏻-🏿]?\u{200d}🫲[🏻-🏿]?|🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}|🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}|🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}|[#*0-9]\u{fe0f}⃣|[ئبت-خس-ؿف-هىيٸ-ڇښ-ڿہۂیێېۑ]\u{200c}(?=[آ-ؿف-يٱ-ۓە])|्[\u{200c}\u{200d}](?=[अ-ह])|্[\u{200c}\u{200d}](?=[অ-হ])|੍[\u{200c}\u{200d}](?=[ਅ-ਹ])|્[\u{200c}\u{200d}](?=[અ-હ])|୍[\u{200c}\u{200d}](?=[ଅ-ହ])|்[\u{200c}\u{200d}](?=[அ-ஹ])|్[\u{200c}\u{200d}](?=[అ-హ])|್[\u{200c}\u{200d}](?=[ಅ-ಹ])|്[\u{200c}\u{200d}](?=[അ-ഹ])|්[\u{200c}\u{200d}](?=[ක-ෆ])|র\u{200d}(?=্)|ರ\u{200d}(?=್)" as const;
export const WORDS = "acorn album almond anchor apple apron arrow atlas autumn bacon badge bagel bamboo banana banjo barn barrel basil basket beach beaver bell bench berry bicycle biscuit blanket boat bottle branch bread brick bridge broom bubble bucket butter button cabin cactus camel candle canoe canyon carpet carrot castle chair chalk cheese cherry chimney circus cliff clock cloud clover coconut coffee comet compass copper coral cotton cradle crayon cricket crown curtain daisy desert diamond dolphin donkey dragon drum eagle elbow engine falcon feather fence ferry fiddle flag flute forest fossil fountain fox frog garden garlic giraffe ginger glacier glove goat grape guitar hammer harbor harp hazel hedge helmet heron honey horse igloo iron island ivory jacket jelly jigsaw jungle kayak kettle kitten kiwi koala ladder lagoon lamp lantern lemon lentil lily lion lizard lobster magnet mango maple marble meadow melon mirror mitten monkey moon mountain muffin mushroom napkin needle nest noodle nutmeg ocean olive onion orange orchid otter oven owl oyster paddle panda paper parrot peach peanut pebble pencil penguin pepper piano pickle pigeon pillow planet plum pocket pony poppy potato pretzel pumpkin puppy puzzle quilt rabbit radio radish rainbow raisin raven ribbon river robin rocket saddle salmon sandal scarf shadow shell shovel silver sled snail sofa spider sponge spoon squirrel stamp statue stone sugar summer sunset swan table teapot temple tent thimble thunder tiger toast tomato torch towel tower tractor train trumpet tulip tunnel turnip turtle umbrella valley velvet village violin volcano waffle wagon walnut walrus whale whistle willow window winter wizard wolf yarn yogurt zebra zipper" as const;
