//! Keys, codes and tokens are planted, used and misused, and then looked for in all that others may get to see.

mod runs_and_apps;

use std::fs;

use data_encoding::{BASE64URL_NOPAD, HEXLOWER};
use rustix::process::Signal;
use serde_json::Value;
use wicket_api::Home;
use wicket_daemon::{Invite, admin};
use wicket_pairing::link::Link;
use wicket_relay::frame::{Frame, Secret, Target};

use crate::support::inspect::{files_in, reveals};
use crate::support::process::{Running, text, until};
use crate::support::raw_channel::RawChannel;
use crate::support::relay::get;
use crate::support::world::World;

#[derive(Default)]
struct Watch {
    secrets: Vec<Vec<u8>>,
    seen: String,
}

impl Watch {
    fn plant<'a>(&mut self, secret: &'a str) -> &'a str {
        self.secrets.push(secret.into());
        secret
    }

    fn plant_key(&mut self, base64: &str) {
        self.secrets.push(BASE64URL_NOPAD.decode(base64.as_bytes()).unwrap());
    }

    fn plant_code(&mut self, offer: &Value) {
        self.plant(&text(&offer["code"])[5..]);
        self.plant(&text(&offer["code"])[5..].replace('-', ""));
    }

    /// Its arguments, which every user of the computer can read, and then all that it prints.
    async fn observe(&mut self, running: Running, code: i32) {
        self.note_arguments(&running);
        let finished = running.finish().await;
        assert_eq!(finished.code, Some(code), "{finished:?}");
        self.seen += &(finished.stdout + &finished.stderr);
    }

    /// A process that has exited has no arguments to read, so they are noted before the signal.
    async fn stop_and_observe(&mut self, server: Running) {
        self.note_arguments(&server);
        server.signal(Signal::TERM);
        self.observe(server, 0).await;
    }

    fn note_arguments(&mut self, running: &Running) {
        self.seen += &fs::read_to_string(format!("/proc/{}/cmdline", running.pid())).unwrap();
    }

    fn note_files(&mut self, world: &World, folders: &[&str]) {
        for file in folders.iter().flat_map(|folder| files_in(&world.path(folder))) {
            self.seen += &format!("{file:?} {}", String::from_utf8_lossy(&fs::read(&file).unwrap()));
        }
    }

    /// The expected texts show that the right things were watched.
    #[track_caller]
    fn check(&self, expected: &[&str]) {
        for expected in expected {
            assert!(self.seen.contains(expected), "what was watched lacks {expected:?}");
        }
        for secret in &self.secrets {
            let leaks: Vec<_> = self.seen.lines().filter(|line| reveals(line.as_bytes(), secret)).collect();
            assert_eq!(leaks, [""; 0]);
        }
    }
}

#[tokio::test]
async fn no_log_error_metric_argument_or_debug_output_holds_a_secret() {
    let (mut world, mut watch) = (World::empty(), Watch::default());
    let metrics = world.serve(1024, &[]).await;
    let (invite, topic) = (world.invite().await, watch.plant("planted-topic"));
    watch.secrets.push(HEXLOWER.decode(invite.as_bytes()).unwrap());
    let init = |world: &World, home: &str, args: &[&str], invite: &str| {
        Running::start(world.command(home, &[&["init"], args].concat()).env("WICKET_INVITE", invite))
    };
    let relay = ["--relay", &world.relay_url.clone()];
    watch.observe(init(&world, "host", &["--help"], &invite), 0).await;
    watch.observe(init(&world, "host", &relay, &format!("{invite}0")), 1).await;
    watch.observe(init(&world, "host", &relay, &invite), 0).await;
    watch.observe(init(&world, "second", &relay, &invite), 1).await;
    for proxy in ["http://me:planted-password@127.0.0.1:1", "socks5://me:planted-password@127.0.0.1:1"] {
        let mut behind_proxy = world.command("second", &["init", "--relay", "https://127.0.0.1:1"]);
        watch.observe(Running::start(behind_proxy.env("HTTPS_PROXY", proxy)), 1).await;
    }
    watch.plant("planted-password");
    world.host(&["notify", "add", "--delay", "0", "--ntfy", &format!("http://127.0.0.1:1/{topic}")]).ok().await;
    world.start_daemon(world.command("host", &["up"]).env("WICKET_LOG", "trace")).await;

    let (desk, offer) = world.offer(&[]).await;
    let link = text(&offer["link"]);
    watch.plant_code(&offer);
    let with_input = |world: &World, home: &str, args: &[&str], input: &str| {
        Running::with_input(&mut world.command(home, args), input.into())
    };
    for damaged in [format!("{link}0"), format!("{link}&r=ftp://"), format!("{link}&i=x"), link.replace("#c=", "#")] {
        watch.observe(with_input(&world, "a", &["phone", "pair", "-"], &damaged), 1).await;
    }
    watch.observe(with_input(&world, "a", &["phone", "pair", "-", "--name", "a"], link), 0).await;
    watch.observe(with_input(&world, "b", &["phone", "pair", "-"], link), 1).await;
    watch.observe(with_input(&world, "host", &["link", "join", "-"], link), 1).await;
    watch.seen += &desk.finish().await.stderr;
    let recovery = world.host(&["recovery"]).one().await;
    watch.plant_key(text(&recovery["link"]).rsplit_once('=').unwrap().1);
    let backup = ["backup", "backup.age", "--passphrase-file", "-"];
    watch.observe(with_input(&world, "host", &backup, "planted passphrase"), 0).await;
    let restore = ["restore", "backup.age", "--passphrase-file", "-"];
    watch.observe(with_input(&world, "third", &restore, "planted passphrase, mistyped"), 1).await;
    watch.plant("planted passphrase");

    let (asker, known) = (world.ask("ls"), RawChannel::host_of(&world, "a"));
    let id = world.prompt_on("a").await;
    until(async || world.host(&["notify", "test"]).finish().await.stdout.contains("failed")).await;
    watch.observe(world.phone("a", &["answer", &id, "allow"]), 0).await;
    watch.observe(asker, 0).await;
    for args in
        [&["status"][..], &["devices"], &["audit"], &["notify"], &["link", "list"], &["doctor"], &["notify", "test"]]
    {
        for mut command in [world.command("host", args), world.plain("host", args)] {
            watch.seen += &format!("{:?}", Running::start(&mut command).finish().await);
        }
    }
    let ticket = known.key.ticket(&known.card.noise_key, &world.relay_url).unwrap();
    watch.secrets.push(ticket.expose().into());
    let dial =
        Frame::Dial { version: 1, target: Target::Host([0; 32], Secret::new(ticket.expose())), first: "".into() };
    let config = admin::status(&Home::locate(Some(&world.path("host"))).unwrap()).unwrap().config;
    let parsed = (Link::parse(link).unwrap(), invite.parse::<Invite>().unwrap());
    watch.seen += &format!("{known:?} {ticket:?} {dial:?} {config:?} {parsed:?}");
    watch.seen += &get(&metrics).await.1;
    for server in [world.daemon.take().unwrap(), world.relay.take().unwrap()] {
        watch.stop_and_observe(server).await;
    }

    // A parser's own complaint would quote what it could not read.
    let [keys, phone] = ["host/keys.json", "a/phone.json"].map(|file| fs::read_to_string(world.path(file)).unwrap());
    let [stored, keyring] = [&keys, &phone].map(|json| serde_json::from_str::<Value>(json).unwrap());
    for key in stored["keys"].as_object().unwrap().values().chain([&keyring["key"]]) {
        watch.plant_key(text(key));
    }
    for (file, key, args) in [
        ("host/keys.json", &stored["keys"]["noise"], &["up"][..]),
        ("a/phone.json", &keyring["key"], &["phone", "status"]),
    ] {
        fs::write(world.path(file), format!(r#"{{"format": {key}}}"#)).unwrap();
        watch.observe(Running::start(&mut world.command(file.split('/').next().unwrap(), args)), 1).await;
    }
    for via in [
        format!("'http://a/{topic}'"),
        format!("{{ program = 'notify {topic}' }}"),
        format!("{{ ntfy = 'a/{topic}' }}"),
    ] {
        fs::write(world.path("host/config.toml"), format!("name = 'a'\nrelay = 'a'\n[[notify.to]]\nvia = {via}"))
            .unwrap();
        watch.observe(world.host(&["up"]), 1).await;
    }

    watch.note_files(&world, &["relay", "host/audit"]);
    watch.check(&["a host is admitted", "connected to", "hosts_online", "--metrics", "<redacted>", "pairing"]);
}
