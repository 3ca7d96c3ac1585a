use wicket_pairing::activity::{HistoryQuery, RuleId};
use wicket_pairing::app::Access;
use wicket_pairing::ledger::RemovalId;
use wicket_pairing::passkey::{Assertion, Credential, P256Key, Requirement};
use wicket_pairing::prompt::{Answer, Decision, PromptDigest, PromptId};
use wicket_pairing::start::{ProjectId, StartId};
use wicket_pairing::steering::MessageId;

use super::*;

const OWN: NoiseKey = NoiseKey([1; 32]);
const OTHER: NoiseKey = NoiseKey([2; 32]);
const HELD_RUN: RunId = RunId([1; 16]);
const HELD_PROJECT: ProjectId = ProjectId([1; 16]);
/// The device may start in its fleet, and do nothing else there.
const START_ONLY_RUN: RunId = RunId([3; 16]);
const ROLES: [Role; 3] = [Role::Owner, Role::Guest, Role::NotAdmitted];

#[derive(Default)]
struct Given {
    has_passkey: bool,
    is_linked_host: bool,
}

impl Facts for Given {
    fn may_answer_here(&self) -> bool {
        true
    }

    fn may_stop_run(&self, run: RunId) -> bool {
        run == HELD_RUN
    }

    fn may_send_to_run(&self, run: RunId) -> bool {
        run == HELD_RUN
    }

    fn may_start(&self, target: &StartTarget) -> bool {
        match target {
            StartTarget::New { project, .. } => *project == HELD_PROJECT,
            StartTarget::Resume { run } => [HELD_RUN, START_ONLY_RUN].contains(run),
        }
    }

    fn may_manage_app(&self, app: &str, right: Right) -> bool {
        app == "managed" || app == "answer-only" && right == Right::Answer
    }

    fn meets_passkey_terms(&self) -> bool {
        self.has_passkey
    }

    fn is_linked_host(&self, _: HostId) -> bool {
        self.is_linked_host
    }
}

/// For each of `ROLES`, then for the recovery key, and then for a linked host: y may, p may with a passkey, and - may not.
fn expected(request: &FromDevice) -> &'static str {
    match request {
        FromDevice::Hello | FromDevice::Ping | FromDevice::Subscribe { .. } => "yy---",
        FromDevice::Answer { .. } | FromDevice::Runs | FromDevice::History | FromDevice::Aftermath { .. } => "y----",
        FromDevice::Passkeys | FromDevice::Enrol { .. } => "y----",
        FromDevice::TestPush | FromDevice::Seen { .. } => "y----",
        FromDevice::AppSettings { app } | FromDevice::ShareApp { app, access: None, .. } if app != "other" => "y----",
        FromDevice::ShareApp { app, .. } | FromDevice::RollBackApp { app, .. } if app == "managed" => "p----",
        FromDevice::AppSettings { .. } | FromDevice::ShareApp { .. } | FromDevice::RollBackApp { .. } => "-----",
        FromDevice::Stop { run: HELD_RUN } => "y----",
        FromDevice::Stop { .. } => "-----",
        FromDevice::Send { run: HELD_RUN, .. } | FromDevice::InUse => "p----",
        FromDevice::Send { .. } => "-----",
        FromDevice::UnlockServers { run: HELD_RUN } => "p----",
        FromDevice::UnlockServers { .. } => "-----",
        FromDevice::HistoryPage { .. } | FromDevice::Rules | FromDevice::RemoveRule { .. } => "y----",
        FromDevice::Projects | FromDevice::End { run: HELD_RUN | START_ONLY_RUN } => "y----",
        FromDevice::Start { target: StartTarget::New { project: HELD_PROJECT, .. }, .. } => "p----",
        FromDevice::Start { target: StartTarget::Resume { run: HELD_RUN }, .. } => "p----",
        FromDevice::Start { .. } | FromDevice::End { .. } => "-----",
        FromDevice::Devices => "y----",
        FromDevice::Rename { .. } | FromDevice::Away { .. } => "p----",
        FromDevice::Revoke { device: OWN } => "yy---",
        FromDevice::Revoke { .. } => "y----",
        FromDevice::SignOut { .. } => "---y-",
        FromDevice::Vouched { .. } | FromDevice::Unknown => "-----",
    }
}

fn every_request() -> Vec<FromDevice> {
    let prompt = PromptId::generate(&mut crate::tests::rng(0));
    let text = String::new;
    let credential = Credential { id: text(), key: P256Key([4; 65]), rp_id: text(), origin: text() };
    let assertion = Assertion { authenticator_data: text(), client_data: text(), signature: text() };
    let start = |target| FromDevice::Start { id: StartId([0; 16]), target, task: text() };
    let new = |project| StartTarget::New { project, agent: text(), model: None, worktree: false };
    let about_apps = ["managed", "answer-only", "other"].into_iter().flat_map(|app| {
        [
            FromDevice::AppSettings { app: app.into() },
            FromDevice::ShareApp { app: app.into(), person: text(), access: None },
            FromDevice::ShareApp { app: app.into(), person: text(), access: Some(Access::View) },
            FromDevice::RollBackApp { app: app.into(), version: text(), with_data: false },
        ]
    });
    let others = [
        FromDevice::Hello,
        FromDevice::Ping,
        FromDevice::Answer { prompt, digest: PromptDigest([0; 32]), answer: Answer::new(Decision::Allow) },
        FromDevice::Runs,
        FromDevice::History,
        FromDevice::HistoryPage { query: HistoryQuery::default() },
        FromDevice::Rules,
        FromDevice::RemoveRule { rule: RuleId([0; 16]) },
        FromDevice::Aftermath { device: OTHER, remove_rules: true },
        FromDevice::Passkeys,
        FromDevice::Enrol { credential, requirement: Requirement::All },
        FromDevice::Subscribe { subscription: None },
        FromDevice::TestPush,
        FromDevice::Seen { prompt },
        FromDevice::Stop { run: HELD_RUN },
        FromDevice::Stop { run: RunId([2; 16]) },
        FromDevice::Send { run: HELD_RUN, id: MessageId([0; 16]), text: text(), image: None },
        FromDevice::Send { run: RunId([2; 16]), id: MessageId([0; 16]), text: text(), image: None },
        FromDevice::Projects,
        start(new(HELD_PROJECT)),
        start(new(ProjectId([2; 16]))),
        start(StartTarget::Resume { run: HELD_RUN }),
        start(StartTarget::Resume { run: START_ONLY_RUN }),
        start(StartTarget::Resume { run: RunId([2; 16]) }),
        FromDevice::End { run: HELD_RUN },
        FromDevice::End { run: START_ONLY_RUN },
        FromDevice::End { run: RunId([2; 16]) },
        FromDevice::UnlockServers { run: HELD_RUN },
        FromDevice::UnlockServers { run: RunId([2; 16]) },
        FromDevice::InUse,
        FromDevice::Devices,
        FromDevice::Rename { device: OWN, name: "Pixel".into() },
        FromDevice::Away { away: true },
        FromDevice::Revoke { device: OWN },
        FromDevice::Revoke { device: OTHER },
        FromDevice::SignOut { id: RemovalId([0; 16]) },
        FromDevice::Vouched { request: text(), assertion },
        FromDevice::Unknown,
    ];
    others.into_iter().chain(about_apps).collect()
}

/// What `authorize` says of each kind of sender, in the notation of `expected`.
fn marks<R: Request + std::fmt::Debug>(request: impl Fn() -> R) -> String {
    let stranger = Principal { key: OWN, role: Role::NotAdmitted, is_recovery_key: false };
    let devices = ROLES.map(|role| (Principal { role, ..stranger }, false));
    let others = [(Principal { is_recovery_key: true, ..stranger }, false), (stranger, true)];
    let mark = |(sender, is_linked_host)| {
        let denial = |has_passkey| authorize(sender, request(), &Given { has_passkey, is_linked_host }).err();
        match (denial(false), denial(true)) {
            (None, None) => 'y',
            (Some(Denied::NeedsPasskey), None) => 'p',
            (Some(Denied::NoRight), Some(Denied::NoRight)) => '-',
            other => panic!("{other:?}"),
        }
    };
    devices.into_iter().chain(others).map(mark).collect()
}

#[test]
fn each_kind_of_sender_may_send_exactly_its_requests() {
    for request in every_request() {
        assert_eq!(marks(|| request.clone()), expected(&request), "{request:?}");
    }
    assert_eq!(marks(|| SyncAs(HostId([3; 32]))), "----y");
}

#[test]
fn a_phone_that_is_named_as_the_recovery_key_can_still_revoke() {
    let sender = Principal { key: OWN, role: Role::Owner, is_recovery_key: true };
    assert!(authorize(sender, FromDevice::Revoke { device: OTHER }, &Given::default()).is_ok());
}
