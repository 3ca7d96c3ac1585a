//! How a host's costs grow with ten times the devices, and ten times the pending prompts.

use futures_util::future::join_all;
use tokio::sync::Mutex;
use wicket_pairing::message::{FromHost, Receipt};
use wicket_pairing::prompt::{Answer, Decision, PromptId};
use wicket_phone::{Connection, Phone};

use crate::gauge::{cpu_seconds, in_turns, resident_megabytes, seconds, side};
use crate::process::Running;
use crate::report::{Target, figure, judge};
use crate::world::World;
use crate::{crowd, sized};

struct Host {
    name: String,
    world: World,
    phones: Mutex<Vec<Connection>>,
    /// What its daemon held before it had these devices and prompts.
    empty: f64,
    _askers: Vec<Running>,
}

pub(crate) async fn run() {
    let ([few, many], [some, most]) = sized(([10, 100], [100, 1000]), ([1, 2], [1, 2]));
    let hosts = [Host::with(few, 0).await, Host::with(many, 0).await];
    // Each prompt goes to every device, and each device is told of all the others.
    measure(&hosts, "a tenth of the devices", [10.0, 10.0]).await;
    drop(hosts);
    // A phone that connects is sent every prompt, but one more prompt is the same work.
    measure(&[Host::with(1, some).await, Host::with(1, most).await], "a tenth of the prompts", [10.0, 1.2]).await;
}

/// `work` is how much more of it the larger host has, in connecting and in a prompt.
async fn measure(hosts: &[Host; 2], smaller: &str, work: [f64; 2]) {
    let judge_growth = |measure: &str, unit: &str, sides: &[(&str, Vec<f64>)], work| {
        let [small, large] = [0, 1].map(|index| figure(measure, sides[index].0, unit, &sides[index].1));
        judge(measure, smaller, large / small, Target::AtMost(work));
    };
    let added = hosts.each_ref().map(|host| (host.name.as_str(), vec![resident_megabytes(host.pid()) - host.empty]));
    judge_growth("daemon's added memory", "MB", &added, 10.0);
    let sides = hosts.iter().map(|host| side(&host.name, || host.prompt())).collect();
    judge_growth("daemon's CPU for a prompt and its answer", "µs", &in_turns(sized(100, 1), sides).await, work[1]);
    let sides = hosts.iter().map(|host| side(&host.name, || host.connect())).collect();
    judge_growth("connecting, until all prompts are listed", "ms", &in_turns(sized(100, 1), sides).await, work[0]);
}

impl Host {
    async fn with(devices: usize, prompts: usize) -> Self {
        let world = crowd::with_phone().await;
        let (empty, mut phones) = (resident_megabytes(world.daemon.as_ref().unwrap().pid()), Vec::new());
        let names: Vec<_> = (0..devices).map(|number| format!("phone-{number}")).collect();
        for name in &names {
            world.pair(name, &[]).await;
        }
        for name in &names {
            phones.push(world.connect(name).await);
        }
        let mut askers = Vec::new();
        for number in 0..prompts {
            askers.push(world.ask(&format!("make step-{number}")));
            next_prompt(&mut phones[0]).await;
        }
        let name = if prompts == 0 { format!("{devices} devices") } else { format!("{prompts} prompts") };
        Self { name, world, phones: Mutex::new(phones), empty, _askers: askers }
    }

    fn pid(&self) -> u32 {
        self.world.daemon.as_ref().unwrap().pid()
    }

    async fn connect(&self) -> f64 {
        let phone = Phone::at(&self.world.path("phone"));
        let host = phone.hosts().unwrap().remove(0);
        seconds(async { phone.connect(&host).await.unwrap() }).await * 1e3
    }

    async fn prompt(&self) -> f64 {
        let (mut phones, before) = (self.phones.lock().await, cpu_seconds(self.pid()));
        let asker = self.world.ask("cargo test");
        let id = join_all(phones.iter_mut().map(next_prompt)).await[0];
        assert_eq!(phones[0].answer(id, Answer::new(Decision::Allow)).await.unwrap(), Receipt::Accepted);
        asker.ok().await;
        (cpu_seconds(self.pid()) - before) * 1e6
    }
}

pub(crate) async fn next_prompt(phone: &mut Connection) -> PromptId {
    loop {
        if let FromHost::Prompt { text } = phone.next().await.unwrap() {
            return text.parse().unwrap().id;
        }
    }
}
