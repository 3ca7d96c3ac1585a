//! Runs that devices start: who may, that each starts once, and what ends it.

use std::time::Duration;

use wicket_api::admin::Target;
use wicket_api::ask::{Report, RunEvent, Source, Thread};
use wicket_api::start::{Detached, OpenedProject, StartOrder};
use wicket_api::{Error, FleetName};
use wicket_pairing::activity::{RecordKind, RunId};
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::passkey::Requirement;
use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_pairing::right::Right;
use wicket_pairing::sandbox::LaunchId;
use wicket_pairing::start::{AgentChoice, MAX_STARTS, Projects, StartId, StartState, StartTarget};

use super::support::{Bench, Device, source};
use crate::{AskSocket, ChannelId, Output, RunnerOrder};

fn project(folder: &str) -> OpenedProject {
    let agents = vec![AgentChoice { id: "agent".into(), name: "Agent".into() }];
    OpenedProject { folder: folder.into(), agents, is_repository: false }
}

fn new_in(folder: &str) -> StartTarget {
    StartTarget::New { project: project(folder).id(), agent: "agent".into(), model: None, worktree: false }
}

fn process() -> Detached {
    serde_json::from_value(serde_json::json!({"process": {"pid": 7, "started": "1"}, "boot": ""})).unwrap()
}

fn reason(state: StartState) -> String {
    if let StartState::Failed { reason } = state { reason } else { panic!("{state:?}") }
}

/// The project `/a` is open, and the phone may start runs in it.
fn opened() -> (Bench, Device, ChannelId) {
    let mut bench = Bench::new();
    let phone = bench.pair(&["a", "b"]);
    bench.step().open_project(project("/a")).unwrap();
    bench.set_rights(&phone, &Right::ALL);
    let channel = bench.open(&phone);
    (bench, phone, channel)
}

impl Bench {
    fn start(&mut self, channel: ChannelId, number: u8, target: StartTarget, task: &str) -> StartState {
        let request = FromDevice::Start { id: StartId([number; 16]), target, task: task.into() };
        let mut heard = self.send(channel, request).into_iter().chain(self.read(channel));
        heard.find_map(|said| if let FromHost::Started(status) = said { Some(status.state) } else { None }).unwrap()
    }

    fn runner_orders(&mut self) -> Vec<RunnerOrder> {
        let order = |output| if let Output::Runner(order) = output { Some(order) } else { None };
        self.outputs().into_iter().filter_map(order).collect()
    }

    /// Does the driver's part for the one runner that was ordered.
    fn spawn(&mut self) -> StartOrder {
        let Ok([RunnerOrder::Spawn(order)]) = <[_; 1]>::try_from(self.runner_orders()) else { panic!() };
        assert!(self.host.note_spawned(order.launch, process()));
        *order
    }

    fn report_in(&mut self, order: &StartOrder, session: &str, event: RunEvent) -> RunId {
        let thread = Some(Thread { run: session.into(), subagent: None });
        let source = Source { launch: Some(order.launch), thread, ..source("a") };
        self.step().report(&AskSocket::Home.behind(&source), Report { source, event }, || false).unwrap();
        self.run().id
    }

    fn start_running(&mut self, channel: ChannelId) -> (StartOrder, RunId) {
        assert_eq!(self.start(channel, 1, new_in("/a"), "Mend it"), StartState::Starting);
        let order = self.spawn();
        let run = self.report_in(&order, "session-1", RunEvent::TurnBegan("Mend it".into()));
        (order, run)
    }

    fn projects(&mut self, channel: ChannelId) -> Projects {
        self.send(channel, FromDevice::Projects);
        self.told_of_projects(channel).unwrap()
    }

    fn told_of_projects(&mut self, channel: ChannelId) -> Option<Projects> {
        let projects = |said| if let FromHost::Projects(projects) = said { Some(projects) } else { None };
        self.read(channel).into_iter().filter_map(projects).next_back()
    }

    fn wait(&mut self, time: Duration) -> Vec<RunnerOrder> {
        self.step().tick();
        for _ in 0..time.as_secs() {
            self.pass(Duration::from_secs(1));
            self.step().tick();
        }
        self.runner_orders()
    }

    fn assert_ended(&mut self) {
        assert!(matches!(self.runner_orders()[..], [RunnerOrder::Terminate(_)]));
        assert!(self.run().stopping);
    }
}

#[test]
fn a_start_is_launched_once_however_often_it_is_asked_for_and_across_a_restart() {
    let (mut bench, phone, channel) = opened();
    bench.projects(channel);
    for _ in 0..2 {
        assert_eq!(bench.start(channel, 1, new_in("/a"), " Mend it "), StartState::Starting);
    }
    let order = bench.spawn();
    assert_eq!((order.project.to_str(), order.task.as_str()), (Some("/a"), "Mend it"));

    bench.restart().unwrap();
    bench.connect();
    let channel = bench.open(&phone);
    bench.projects(channel);
    assert_eq!(bench.start(channel, 1, new_in("/a"), "Mend it"), StartState::Starting);
    let run = bench.report_in(&order, "session-1", RunEvent::TurnBegan("Mend it".into()));
    assert_eq!(bench.told_of_projects(channel).unwrap().starts[0].state, StartState::Running { run });
    assert_eq!(bench.start(channel, 1, new_in("/a"), "Mend it"), StartState::Running { run });
    assert!(bench.runner_orders().is_empty());

    let records = bench.disk.contents().records.clone();
    let starts: Vec<_> = records.iter().map(|it| &it.record).filter(|it| it.kind == RecordKind::Start).collect();
    let told: Vec<_> = starts.iter().map(|it| (it.what.as_str(), it.device.clone(), it.fleet.as_deref())).collect();
    assert_eq!(told, [("Mend it", Some(phone.key.device_id()), Some("a"))]);
}

#[test]
fn the_task_does_not_count_as_typing_at_the_desk_and_a_later_request_does() {
    let (mut bench, _, channel) = opened();
    let (order, _) = bench.start_running(channel);
    assert!(bench.host.is_away());
    bench.report_in(&order, "session-1", RunEvent::TurnBegan("Typed after attaching".into()));
    assert!(!bench.host.is_away());
}

#[test]
fn starting_takes_the_right_an_opened_project_and_the_passkey() {
    let (mut bench, phone, channel) = opened();
    let (plain, elsewhere, guest) = (bench.pair(&["a"]), bench.pair(&["b"]), bench.pair_guest("Grandma"));
    bench.set_rights(&elsewhere, &Right::ALL);
    let no_right = reason(bench.start(channel, 1, new_in("/b"), "Mend it"));
    for (device, projects) in [(plain, 1), (elsewhere, 0)] {
        let channel = bench.open(&device);
        assert_eq!(reason(bench.start(channel, 1, new_in("/a"), "Mend it")), no_right);
        assert_eq!(bench.projects(channel).projects.len(), projects);
    }
    let guests = bench.open(&guest);
    for request in
        [FromDevice::Projects, FromDevice::Start { id: StartId([1; 16]), target: new_in("/a"), task: "Go".into() }]
    {
        assert_eq!((bench.send(guests, request), bench.read(guests)), (None, Vec::new()));
    }

    bench.step().require_passkey(None, Requirement::Flagged).unwrap();
    let channel = bench.open(&phone);
    assert!(reason(bench.start(channel, 1, new_in("/a"), "Mend it")).contains("passkey"));
    bench.step().require_passkey(None, Requirement::Never).unwrap();
    bench.step().close_project("/a").unwrap();
    assert_eq!(reason(bench.start(channel, 1, new_in("/a"), "Mend it")), no_right);
    assert!(bench.runner_orders().is_empty());
}

#[test]
fn pairing_never_gives_start_and_does_not_bring_it_back() {
    let (mut bench, phone, _) = opened();
    let may_start = |bench: &mut Bench| !bench.step().projects().unwrap()[0].devices.is_empty();
    bench.pair_again(&phone, &["a"]);
    assert!(may_start(&mut bench), "it has never lost the fleet");

    bench.remove(&Target::Device { device: phone.key.device_id(), fleets: vec!["a".to_owned().into()] });
    bench.pair_again(&phone, &["a"]);
    assert!(!may_start(&mut bench));
    bench.pair_again(&phone, &["a"]);
    assert!(!may_start(&mut bench));
    bench.set_rights(&phone, &Right::ALL);
    assert!(may_start(&mut bench));
}

#[test]
fn text_that_could_pass_for_an_option_or_is_too_long_starts_nothing() {
    let (mut bench, _, channel) = opened();
    let project = project("/a").id();
    let with = |agent: &str, model: &str, worktree| StartTarget::New {
        project,
        agent: agent.into(),
        model: Some(model.into()),
        worktree,
    };
    for (target, task, words) in [
        (with("sh", "opus", false), "Go".into(), "this agent"),
        (with("agent", "--help", false), "Go".into(), "model's name"),
        (with("agent", "opus --help", false), "Go".into(), "model's name"),
        (with("agent", &"o".repeat(101), false), "Go".into(), "model's name"),
        (with("agent", "opus", true), "Go".into(), "not a git repository"),
        (new_in("/a"), " \n".into(), "empty"),
        (new_in("/a"), "a\0b".into(), "control character"),
        (new_in("/a"), "a".repeat(MAX_FEEDBACK + 1), "too long"),
    ] {
        assert!(reason(bench.start(channel, 1, target, &task)).contains(words), "{words}");
    }
    assert!(bench.runner_orders().is_empty());
    bench.start(channel, 1, with("agent", "vendor/opus-4.1[1m]", false), &"a".repeat(MAX_FEEDBACK));
    assert_eq!(bench.spawn().model.unwrap(), "vendor/opus-4.1[1m]");
}

#[test]
fn launches_are_bounded_at_once_and_in_an_hour() {
    let (mut bench, phone, channel) = opened();
    let mut launch = |number| {
        assert_eq!(bench.start(channel, number, new_in("/a"), "Go"), StartState::Starting);
        bench.spawn().launch
    };
    let live: Vec<_> = (0..8).map(&mut launch).collect();
    assert!(reason(bench.start(channel, 8, new_in("/a"), "Go")).contains("still open"));
    for launch in live {
        bench.host.note_runner_exit(launch, None);
    }
    for number in 8..u8::try_from(MAX_STARTS).unwrap() {
        bench.start(channel, number, new_in("/a"), "Go");
        let launch = bench.spawn().launch;
        bench.host.note_runner_exit(launch, None);
    }
    assert!(reason(bench.start(channel, 100, new_in("/a"), "Go")).contains("last hour"));
    bench.pass(Duration::from_hours(1));
    bench.connect();
    let channel = bench.open(&phone);
    assert_eq!(bench.start(channel, 100, new_in("/a"), "Go"), StartState::Starting);
}

#[test]
fn a_start_that_cannot_be_stored_or_is_cut_off_by_a_crash_runs_nothing() {
    let (mut bench, phone, channel) = opened();
    bench.disk.contents().is_full = true;
    assert!(reason(bench.start(channel, 1, new_in("/a"), "Go")).contains("disk"));
    assert!(bench.runner_orders().is_empty());

    bench.disk.contents().is_full = false;
    bench.start(channel, 2, new_in("/a"), "Go");
    let [RunnerOrder::Spawn(order)] = &bench.runner_orders()[..] else { panic!() };
    bench.disk.contents().is_full = true;
    assert!(!bench.host.note_spawned(order.launch, process()));

    bench.disk.contents().is_full = false;
    bench.restart().unwrap();
    bench.connect();
    let channel = bench.open(&phone);
    assert!(reason(bench.start(channel, 2, new_in("/a"), "Go")).contains("restarted"));
}

#[test]
fn a_runner_that_exits_or_stays_silent_has_failed_and_one_that_does_not_end_is_killed() {
    let (mut bench, _, channel) = opened();
    bench.start(channel, 1, new_in("/a"), "Go");
    let order = bench.spawn();
    bench.report_in(&order, "session-1", RunEvent::RunEnded);
    bench.host.note_runner_exit(order.launch, Some("Install bubblewrap."));
    assert_eq!(reason(bench.start(channel, 1, new_in("/a"), "Go")), "Install bubblewrap.");

    bench.start(channel, 2, new_in("/a"), "Go");
    bench.spawn();
    assert!(bench.wait(Duration::from_secs(119)).is_empty());
    assert!(matches!(bench.wait(Duration::from_secs(1))[..], [RunnerOrder::Terminate(_)]));
    assert!(reason(bench.start(channel, 2, new_in("/a"), "Go")).contains("did not begin"));
    assert!(matches!(bench.wait(Duration::from_secs(10))[..], [RunnerOrder::Kill(_)]));
}

#[test]
fn a_launch_ends_when_its_device_is_revoked_or_loses_the_fleet_or_the_right() {
    let losses: [fn(&mut Bench, &Device); 5] = [
        |bench, phone| bench.revoke(phone),
        |bench, phone| bench.set_rights(phone, &Right::PAIRED),
        |bench, _| bench.remove(&Target::Fleet("a".to_owned().into())),
        |bench, _| drop(bench.step().remove_fleet(&FleetName::new("a").unwrap())),
        |bench, phone| {
            bench.restart().unwrap();
            bench.revoke(phone);
        },
    ];
    for (index, lose) in losses.into_iter().enumerate() {
        let (mut bench, phone, channel) = opened();
        let other = bench.pair(&["a"]);
        bench.start_running(channel);
        bench.revoke(&other);
        assert!(bench.runner_orders().is_empty());

        lose(&mut bench, &phone);
        assert!(matches!(bench.runner_orders()[..], [RunnerOrder::Terminate(_)]), "{index}");
        let records = bench.disk.contents().records.clone();
        assert!(records.iter().any(|it| it.record.kind == RecordKind::Stop), "{index}");
    }
}

#[test]
fn a_revocation_from_a_linked_host_ends_the_launch() {
    let (mut desk, mut server) = Bench::linked();
    let phone = desk.pair(&["server/a"]);
    desk.set_rights(&phone, &Right::ALL);
    desk.sync(&mut server).unwrap();
    server.step().open_project(project("/a")).unwrap();
    server.connect();
    let channel = server.open(&phone);
    server.start_running(channel);

    desk.revoke(&phone);
    desk.sync(&mut server).unwrap();
    server.assert_ended();
}

#[test]
fn a_run_that_appears_after_its_device_was_revoked_is_stopped() {
    let (mut bench, phone, channel) = opened();
    bench.start(channel, 1, new_in("/a"), "Go");
    let order = bench.spawn();
    bench.revoke(&phone);
    bench.report_in(&order, "session-1", RunEvent::TurnBegan("Go".into()));
    bench.assert_ended();
}

#[test]
fn only_a_started_launch_can_be_ended_and_an_idle_one_ends_by_itself() {
    let (mut bench, _, channel) = opened();
    let at_desk = bench.begin_run();
    assert!(matches!(bench.step().end_run(at_desk), Err(Error::NotStarted)));
    let (_, run) = bench.start_running(channel);
    bench.send(channel, FromDevice::End { run });
    bench.assert_ended();

    for (event, hours) in [(RunEvent::TurnEnded("Done".into()), 4), (RunEvent::TurnResumed, 24)] {
        let (mut bench, _, channel) = opened();
        let (order, _) = bench.start_running(channel);
        bench.report_in(&order, "session-1", event);
        bench.pass(Duration::from_secs(hours * 3600 - 2));
        assert!(bench.wait(Duration::from_secs(1)).is_empty());
        assert!(matches!(bench.wait(Duration::from_secs(1))[..], [RunnerOrder::Terminate(_)]));
    }
}

#[test]
fn a_confined_run_is_resumed_once_its_agent_has_exited_and_only_once() {
    let (mut bench, _, channel) = opened();
    let unconfined = bench.begin_run();
    bench.tell(RunEvent::RunEnded);
    assert!(reason(bench.start(channel, 2, StartTarget::Resume { run: unconfined }, "Go on")).contains("sandbox"));

    let (order, run) = bench.start_running(channel);
    let target = StartTarget::Resume { run };
    assert!(reason(bench.start(channel, 2, target.clone(), "Go on")).contains("has not exited"));
    let as_option = bench.report_in(&order, "--help", RunEvent::RunEnded);
    assert!(
        reason(bench.start(channel, 2, StartTarget::Resume { run: as_option }, "Go on")).contains("no conversation")
    );

    bench.host.note_runner_exit(order.launch, None);
    let resumable: Vec<_> = bench.projects(channel).projects[0].resumable.iter().map(|it| it.id).collect();
    assert_eq!(resumable, [run]);
    assert_eq!(bench.start(channel, 2, target.clone(), "Go on"), StartState::Starting);
    assert!(reason(bench.start(channel, 3, target.clone(), "Go on")).contains("already"));
    let order = bench.spawn();
    assert_eq!((order.resume.as_deref(), order.resume_in.clone()), (Some("session-1"), Some("/a".into())));
    bench.report_in(&order, "session-1", RunEvent::TurnBegan("Go on".into()));
    assert_eq!(bench.start(channel, 2, target, "Go on"), StartState::Running { run });
}

#[test]
fn a_run_from_a_folder_inside_an_opened_project_is_resumed_unless_that_is_in_another_fleet() {
    let (mut bench, _, channel) = opened();
    bench.step().add_fleet(&FleetName::new("b").unwrap(), vec!["/a/private".into()]).unwrap();
    for (number, folder, is_resumed) in [(1, "a/src", true), (2, "a/private", false)] {
        let thread = Some(Thread { run: "session-1".into(), subagent: None });
        let source = Source { launch: Some(LaunchId([number; 9])), thread, ..source(folder) };
        let socket = AskSocket::Home.behind(&source);
        bench.step().report(&socket, Report { source, event: RunEvent::RunEnded }, || false).unwrap();
        let target = StartTarget::Resume { run: bench.run().id };
        assert_eq!(bench.start(channel, number, target, "Go on") == StartState::Starting, is_resumed, "{folder}");
    }
}
