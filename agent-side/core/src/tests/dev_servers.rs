//! Who may open a confined run's server.

use std::time::Duration;

use wicket_api::ask::RunEvent;
use wicket_pairing::activity::RunId;
use wicket_pairing::app::OpenApp;
use wicket_pairing::message::{FromDevice, Refusal};
use wicket_pairing::right::Right;
use wicket_pairing::sandbox::{DevServer, LaunchId, SandboxInfo};

use super::passkeys::{enrolled, terms, vouched};
use super::support::{Bench, Device, report};
use crate::apps::{OpenError, Setter};
use crate::{AskSocket, ChannelId};

const PORT: u16 = 5173;

fn tell(bench: &mut Bench, launch: u8, event: RunEvent) -> RunId {
    let mut report = report("a", event);
    report.source.launch = Some(LaunchId([launch; 9]));
    bench.step().report(&AskSocket::Home.behind(&report.source), report, || false).unwrap();
    bench.run().id
}

fn listens(ports: &[u16]) -> RunEvent {
    RunEvent::Sandbox(SandboxInfo { ports: ports.into(), ..SandboxInfo::default() })
}

fn open(bench: &mut Bench, device: &Device, run: RunId, port: u16) -> Result<ChannelId, OpenError> {
    bench
        .step()
        .open_app(device.key, &OpenApp { app: DevServer { run, port }.to_string(), id: None })
        .map(|(channel, _)| channel)
}

#[test]
fn only_a_listed_port_opens_and_only_with_both_rights_in_the_runs_fleet() {
    let mut bench = Bench::new();
    let (phone, outsider, guest) = (bench.pair(&["a"]), bench.pair(&["b"]), bench.pair_guest("Ada"));
    let (stranger, run) = (bench.stranger(), tell(&mut bench, 1, listens(&[PORT])));
    assert_eq!(open(&mut bench, &phone, run, PORT + 1), Err(OpenError::NoApp));
    assert_eq!(open(&mut bench, &outsider, run, PORT), Err(OpenError::NoApp));
    assert_eq!(open(&mut bench, &guest, run, PORT), Err(OpenError::NoApp));
    assert_eq!(open(&mut bench, &stranger, run, PORT), Err(OpenError::Refused(Refusal::Unknown)));

    for rights in [[Right::Answer, Right::Read], [Right::Answer, Right::Send]] {
        let phone = bench.pair(&["a"]);
        let channel = open(&mut bench, &phone, run, PORT).unwrap();
        bench.set_rights(&phone, &rights);
        assert_eq!(bench.closed(), [(channel, None)]);
        assert_eq!(open(&mut bench, &phone, run, PORT), Err(OpenError::NoApp));
    }

    bench.tell(listens(&[PORT]));
    let unconfined = bench.run().id;
    assert_eq!(open(&mut bench, &phone, unconfined, PORT), Err(OpenError::NoApp));
}

#[test]
fn a_channel_closes_with_the_device_the_port_the_run_or_the_launch() {
    let ends: [fn(&mut Bench, &Device); 4] = [
        |bench, phone| bench.revoke(phone),
        |bench, _| _ = tell(bench, 1, listens(&[])),
        |bench, _| _ = tell(bench, 1, RunEvent::RunEnded),
        |bench, _| _ = tell(bench, 2, listens(&[PORT])),
    ];
    for end in ends {
        let mut bench = Bench::new();
        let (phone, run) = (bench.pair(&["a"]), tell(&mut bench, 1, listens(&[PORT])));
        let channel = open(&mut bench, &phone, run, PORT).unwrap();
        tell(&mut bench, 1, RunEvent::TurnEnded("It runs".into()));
        assert_eq!(bench.host.authorize_dev_server_request(channel).unwrap().port(), PORT);
        end(&mut bench, &phone);
        assert_eq!(bench.closed(), [(channel, None)]);
        assert_eq!(bench.host.authorize_dev_server_request(channel), None);
    }
}

#[test]
fn each_device_and_port_has_its_own_cookies() {
    let mut bench = Bench::new();
    let (phone, tablet, run) = (bench.pair(&["a"]), bench.pair(&["a"]), tell(&mut bench, 1, listens(&[PORT, 8000])));
    let now = bench.clocks.now.wall;
    let grants = [(&phone, PORT), (&phone, PORT), (&phone, 8000), (&tablet, PORT)].map(|(device, port)| {
        let channel = open(&mut bench, device, run, port).unwrap();
        bench.host.authorize_dev_server_request(channel).unwrap()
    });
    bench.step().dev_server_jar(&grants[0]).set("a=1", "/", Setter::Server, now);
    let has_cookie = grants.map(|grant| bench.step().dev_server_jar(&grant).header("/", now).is_some());
    assert_eq!(has_cookie, [true, true, false, false]);
}

#[test]
fn where_a_message_takes_the_passkey_so_does_a_server_and_for_an_hour() {
    let (mut bench, phone, control) = enrolled();
    let nonce = terms(&mut bench, control).unwrap().nonce;
    let run = tell(&mut bench, 1, listens(&[PORT]));
    bench.send(control, FromDevice::UnlockServers { run });
    assert_eq!(open(&mut bench, &phone, run, PORT), Err(OpenError::NoApp));

    let request = vouched(&bench, &phone, Some(nonce), &FromDevice::UnlockServers { run });
    bench.send(control, request);
    for (pause, expected) in [(3599, Ok(())), (1, Err(OpenError::NoApp))] {
        bench.sleep(Duration::from_secs(pause));
        bench.connect();
        assert_eq!(open(&mut bench, &phone, run, PORT).map(drop), expected);
    }
}
