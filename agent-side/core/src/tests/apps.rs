//! Who may open a mini app.

use wicket_api::apps::{Deployment, Manifest, Source};
use wicket_pairing::app::{Access, OpenApp};
use wicket_pairing::message::{FromHost, Refusal};

use super::support::{Bench, Device, kinds};
use crate::ChannelId;
use crate::apps::{OpenError, Setter};
use crate::audit::Decider;

fn deploy(bench: &mut Bench, name: &str, version: &str) {
    let (source, deployed_at) = (Source::Folder("/app".into()), bench.clocks.now.wall);
    let deployment =
        Deployment { name: name.into(), version: version.into(), source, manifest: Manifest::default(), deployed_at };
    bench.step().deploy(&deployment, None, &Decider::Desk, false).unwrap();
}

fn open(bench: &mut Bench, device: &Device, name: &str) -> Result<ChannelId, OpenError> {
    bench.step().open_app(device.key, &OpenApp { app: name.into(), id: None }).map(|(channel, _)| channel)
}

#[test]
fn an_app_that_has_taken_the_name_of_the_one_that_a_device_means_is_not_opened() {
    let mut bench = Bench::new();
    let owner = bench.pair(&["a"]);
    deploy(&mut bench, "list", "1");
    let (_, first) = bench.step().open_app(owner.key, &OpenApp { app: "list".into(), id: None }).unwrap();
    let request = OpenApp { app: "list".into(), id: Some(first.id) };
    deploy(&mut bench, "list", "2");
    assert!(bench.step().open_app(owner.key, &request).is_ok());

    bench.step().remove_app("list").unwrap();
    deploy(&mut bench, "list", "3");
    assert_eq!(bench.step().open_app(owner.key, &request), Err(OpenError::NoApp));
}

#[test]
fn a_guest_opens_only_what_is_shared_and_cannot_tell_another_app_from_none() {
    let mut bench = Bench::new();
    let (owner, guest, stranger) = (bench.pair(&["a"]), bench.pair_guest("Ada"), bench.stranger());
    let control = bench.open(&guest);
    for name in ["list", "diary"] {
        deploy(&mut bench, name, name);
    }
    assert_eq!(bench.read(control), []);
    bench.step().share("list", "Ada", Some(Access::View), &Decider::Desk).unwrap();
    let [FromHost::Apps { apps }] = &bench.read(control)[..] else { panic!() };
    assert_eq!(apps.iter().map(|app| (app.name.as_str(), app.access)).collect::<Vec<_>>(), [("list", Access::View)]);
    let (late, state) = bench.try_open(&guest).unwrap();
    assert_eq!(kinds(&state), ["welcome", "apps", "current"]);
    deploy(&mut bench, "diary", "2");
    assert_eq!(bench.read(late), []);

    assert!(open(&mut bench, &guest, "list").is_ok() && open(&mut bench, &owner, "diary").is_ok());
    assert_eq!(["diary", "nothing"].map(|name| open(&mut bench, &guest, name)), [const { Err(OpenError::NoApp) }; 2]);
    assert_eq!(open(&mut bench, &stranger, "list"), Err(OpenError::Refused(Refusal::Unknown)));
}

#[test]
fn an_app_channel_closes_when_its_deployment_or_its_access_changes_and_at_a_catch_up() {
    let mut bench = Bench::new();
    let (owner, guest) = (bench.pair(&["a"]), bench.pair_guest("Ada"));
    deploy(&mut bench, "list", "1");
    bench.step().share("list", "Ada", Some(Access::Interact), &Decider::Desk).unwrap();
    let [owners, guests] = [&owner, &guest].map(|device| open(&mut bench, device, "list").unwrap());
    assert_eq!(bench.host.authorize_app_request(guests).unwrap().proof().guest().unwrap().name, "Ada");

    bench.step().share("list", "Ada", Some(Access::View), &Decider::Desk).unwrap();
    assert_eq!(bench.closed(), [(guests, None)]);
    assert!(bench.host.authorize_app_request(guests).is_none() && bench.host.authorize_app_request(owners).is_some());
    deploy(&mut bench, "list", "2");
    assert_eq!(bench.closed(), [(owners, None)]);

    let last = open(&mut bench, &owner, "list").unwrap();
    bench.sleep(std::time::Duration::from_secs(60));
    assert_eq!(open(&mut bench, &owner, "list"), Err(OpenError::TryAgain));
    assert_eq!(bench.closed(), [(last, None)]);
}

#[test]
fn a_fifth_app_channel_of_one_device_replaces_its_oldest() {
    let mut bench = Bench::new();
    let (device, other) = (bench.pair(&["a"]), bench.pair(&["a"]));
    deploy(&mut bench, "list", "1");
    open(&mut bench, &other, "list").unwrap();
    let channels: Vec<_> = (0..4).map(|_| open(&mut bench, &device, "list").unwrap()).collect();
    assert_eq!(bench.closed(), []);
    open(&mut bench, &device, "list").unwrap();
    assert_eq!(bench.closed(), [(channels[0], None)]);
    assert!(bench.host.authorize_app_request(channels[0]).is_none());
    assert!(bench.host.authorize_app_request(channels[1]).is_some());
}

#[test]
fn each_device_has_its_own_cookies_until_the_app_is_unshared() {
    let mut bench = Bench::new();
    let (one, other) = (bench.pair_guest("Ada"), bench.pair_guest("Ada"));
    deploy(&mut bench, "list", "1");
    let now = bench.clocks.now.wall;
    let cookies = |bench: &mut Bench, device: &Device, set: &str| {
        bench.step().share("list", "Ada", Some(Access::Interact), &Decider::Desk).unwrap();
        let channel = open(bench, device, "list").unwrap();
        let grant = bench.host.authorize_app_request(channel).unwrap();
        bench.host.with_jar(&grant, |jar| {
            jar.set(set, "/", Setter::Server, now);
            jar.header("/", now)
        })
    };
    cookies(&mut bench, &one, "session=1");
    deploy(&mut bench, "list", "2");
    assert_eq!([&one, &other].map(|device| cookies(&mut bench, device, "")), [Some("session=1".into()), None]);
    bench.step().share("list", "Ada", None, &Decider::Desk).unwrap();
    assert_eq!(cookies(&mut bench, &one, ""), None);
}

#[test]
fn a_guest_is_introduced_to_the_host_of_an_app_that_the_desk_shares_and_the_owner_is_not() {
    let (mut desk, mut server) = Bench::linked();
    deploy(&mut server, "list", "1");
    server.step().offer_apps(vec!["list".into()]).unwrap();
    server.sync(&mut desk).unwrap();
    let (owner, guest) = (desk.pair(&["a"]), desk.pair_guest("Ada"));
    let channels = [&owner, &guest].map(|device| desk.open(device));
    desk.step().share("server/list", "Ada", Some(Access::View), &Decider::Desk).unwrap();
    assert_eq!(channels.map(|channel| kinds(&desk.read(channel)).join(" ")), ["", "hosts"]);
}
