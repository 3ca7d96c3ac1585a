//! Each tab's list, and the pages of a run, a fleet and a device.

use wicket_daemon::admin::{self, AppInfo, BoardView, DeviceInfo, FleetInfo, PersonInfo, RightsInfo};
use wicket_daemon::now;
use wicket_pairing::activity::{RunInfo, RunState};
use wicket_pairing::prompt::Prompt;
use wicket_pairing::text::{self, visible_line};
use wicket_pairing::time::Timestamp;

use super::dialog::{Confirm, Next};
use super::feed::Daemon;
use super::page::{BOLD, DIM, PLAIN, Page, WARNING};
use crate::format::{self, count};

/// A row of a tab's list.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Prompt(&'a super::prompt::Shown),
    Run(&'a RunInfo),
    Fleet(&'a FleetInfo),
    Device(&'a DeviceInfo),
    App(&'a AppInfo),
    Person(&'a PersonInfo),
}

impl Item<'_> {
    /// What the selection follows.
    pub(super) fn id(self) -> String {
        match self {
            Self::Prompt(shown) => shown.prompt.id.to_string(),
            Self::Run(run) => run.id.to_string(),
            Self::Fleet(fleet) => fleet.name.clone(),
            Self::Device(device) => device.id.clone(),
            Self::App(app) => app.label.clone(),
            Self::Person(person) => person.id.clone(),
        }
    }

    pub(super) fn needs_attention(self) -> bool {
        match self {
            Self::Prompt(shown) => !shown.prompt.flags.is_empty() || shown.prompt.request.cut > 0,
            Self::Run(_) => false,
            Self::Fleet(fleet) => fleet.devices.is_empty(),
            Self::Device(device) => !device_warnings(device).is_empty(),
            Self::App(app) => app.lacks_files,
            Self::Person(person) => person.devices.iter().any(|device| format::devices::advice(device).is_some()),
        }
    }

    pub(super) fn columns(self) -> [String; 3] {
        match self {
            Self::Prompt(shown) => {
                let Prompt { agent, fleet, request, context, .. } = &shown.prompt;
                let project = context.as_ref().map(|context| &context.project).filter(|project| !project.is_empty());
                [agent.clone(), project.unwrap_or(fleet).clone(), first_line(&request.action.gist())]
            }
            Self::Run(run) => {
                [run.agent.clone(), project(run), format!("{:9} {}", state(run), first_line(&run.request))]
            }
            Self::Fleet(fleet) => {
                [fleet.name.clone(), count(fleet.devices.len(), "device"), format::list(&folders(fleet))]
            }
            Self::Device(device) => [device.name.clone(), format::devices::access(device), seen(device)],
            Self::App(it) => [it.label.clone(), count(it.shares.len(), "guest"), format::apps::source_of(it)],
            Self::Person(person) => {
                [person.name.clone(), count(person.devices.len(), "device"), format::people::apps_of(person)]
            }
        }
    }

    pub(super) fn page(self, view: &BoardView) -> Page {
        match self {
            Self::Prompt(shown) => super::prompt::page(&shown.prompt),
            Self::Run(run) => run_page(run),
            Self::Fleet(fleet) => fleet_page(fleet, &view.devices),
            Self::Device(device) => device_page(device, pending(view)),
            Self::App(app) => super::apps::app_page(app),
            Self::Person(person) => super::apps::person_page(person),
        }
    }
}

/// The removals that some host has not confirmed.
pub(super) fn pending(view: &BoardView) -> Page {
    let mut page = Page::default();
    for [what, on] in view.status.pending.iter().map(format::status::pending_row) {
        page.say(WARNING, format!("! Pending: {what}, on {on}"));
    }
    page
}

pub(super) fn can_stop(run: &RunInfo) -> bool {
    run.state != RunState::Finished && !run.stopping
}

pub(super) fn confirm_stop(run: &RunInfo) -> Next {
    let (id, mut page) = (run.id, Page::default());
    page.say(BOLD, "Stop this run at its next tool call?").say(PLAIN, origin(run)).prose(&run.request);
    let then = move |daemon: &Daemon| {
        daemon.call(move |home| admin::stop_run(home, id).map(|()| Ok("The run stops at its next tool call.".into())));
        Next::Close
    };
    Next::Open(Box::new(Confirm { page, yes: "stop it", then }))
}

fn run_page(run: &RunInfo) -> Page {
    let mut page = Page::default();
    page.say(PLAIN, origin(run))
        .say(PLAIN, format!("Project {}", project(run)))
        .say(PLAIN, format!("It is {}, and was heard from {}.", state(run), ago(run.updated_at)));
    for (heading, text) in [("Request:", &run.request), ("Last message:", &run.message)] {
        if !text.is_empty() {
            page.say(BOLD, heading).prose(text);
        }
    }
    if !run.calls.is_empty() {
        page.say(BOLD, "Recent calls, newest first:");
    }
    for call in run.calls.iter().rev() {
        page.exact(&format!("{:7}{}", if call.denied { "denied" } else { "" }, visible_line(&call.what)));
    }
    page
}

fn fleet_page(fleet: &FleetInfo, devices: &[DeviceInfo]) -> Page {
    let mut page = Page::default();
    if fleet.devices.is_empty() {
        page.say(WARNING, format!("! {}", format::fleets::no_device_warning(&fleet.name)));
    }
    let holders = devices.iter().filter(|device| fleet.devices.contains(&device.id));
    let holders = holders.map(|device| format!("{} ({})", device.name, device.id)).collect();
    for (heading, lines) in [("Folders:", folders(fleet)), ("Devices:", holders)] {
        page.say(BOLD, heading).say(PLAIN, format!("  {}", lines.first().map_or("none", String::as_str)));
        for line in lines.iter().skip(1) {
            page.say(PLAIN, format!("  {line}"));
        }
    }
    page
}

fn device_page(device: &DeviceInfo, mut page: Page) -> Page {
    for advice in device_warnings(device) {
        page.say(WARNING, format!("! {advice}"));
    }
    page.say(BOLD, format!("Device     {} ({})", device.name, device.id))
        .say(PLAIN, format!("Access     {}", format::devices::access(device)))
        .say(PLAIN, format!("Holds      {}", format::devices::holdings(device)))
        .say(PLAIN, format!("Paired     {}", ago(device.paired_at)))
        .say(PLAIN, format!("Presence   {}", seen(device)));
    for (at, RightsInfo { fleet, rights, .. }) in device.rights.iter().flatten().enumerate() {
        let heading = if at == 0 { "Rights" } else { "" };
        page.say(PLAIN, format!("{heading:11}{fleet}: {}", format::devices::right_names(rights, ", ")));
    }
    if !device.fleets.is_empty() {
        page.say(DIM, format!("{:11}To change them: `wicket devices rights {} …`", "", device.id));
    }
    page
}

fn device_warnings(device: &DeviceInfo) -> Vec<String> {
    let pending = format::devices::pending_rights(&device.name, device.rights.iter().flatten());
    format::devices::advice(device).into_iter().chain(pending).collect()
}

fn origin(RunInfo { agent, fleet, folder, .. }: &RunInfo) -> String {
    format!("Run of {agent}, fleet {fleet}, in {folder}")
}

/// "shop (main)".
fn project(run: &RunInfo) -> String {
    let name = if run.project.is_empty() { &run.fleet } else { &run.project };
    run.branch.as_ref().map_or_else(|| name.clone(), |branch| format!("{name} ({branch})"))
}

fn state(run: &RunInfo) -> &'static str {
    match run.state {
        RunState::Finished if run.stopping => "stopped",
        RunState::Finished => "finished",
        _ if run.stopping => "stopping",
        RunState::Waiting => "waiting",
        RunState::Working => "working",
    }
}

fn folders(fleet: &FleetInfo) -> Vec<String> {
    let rest = (fleet.name == "default").then(|| "all others".to_owned());
    let socket = fleet.socket.as_ref().map(|socket| format!("through {}", socket.display()));
    fleet.folders.iter().cloned().chain(rest).chain(socket).collect()
}

fn seen(device: &DeviceInfo) -> String {
    let seen = format::devices::last_seen(device);
    match device.last_seen {
        _ if device.online => seen,
        Some(_) => format!("last seen {seen}"),
        None => "never seen".into(),
    }
}

pub(super) fn ago(time: Timestamp) -> String {
    format::ago(now().wall.since(time))
}

pub(super) fn first_line(text: &str) -> String {
    let text = text::start(text.trim(), MAX_ROW);
    text.split_once('\n').map_or_else(|| text.clone(), |(first, _)| format!("{first} …"))
}

/// More bytes than a row of a wide window shows.
const MAX_ROW: usize = 400;
