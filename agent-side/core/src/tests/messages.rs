//! Messages to runs: who may send one, and that each is delivered once.

use std::time::Duration;

use wicket_api::ask::RunEvent;
use wicket_api::follow::{Delivery, LogEvent};
use wicket_pairing::conversation::Item;
use wicket_pairing::message::FromDevice;
use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_pairing::steering::{MessageId, MessageState};

use super::support::{Bench, Device};
use crate::{ChannelId, Submitted};

fn followed_run() -> (Bench, Device, ChannelId) {
    let mut bench = Bench::new();
    let phone = bench.pair(&["a"]);
    let channel = bench.open(&phone);
    bench.begin_run();
    bench.follow();
    (bench, phone, channel)
}

fn reason(state: &MessageState) -> &str {
    if let MessageState::Failed { reason } = state { reason } else { panic!("{state:?}") }
}

#[test]
fn a_message_is_handed_out_once_however_often_it_is_sent_and_across_a_restart() {
    let (mut bench, phone, channel) = followed_run();
    for _ in 0..2 {
        assert_eq!(bench.send_message(channel, 1, "Use tabs"), MessageState::Queued);
    }
    assert_eq!(bench.send_message(channel, 2, "And rest"), MessageState::Queued);
    assert_eq!(bench.take(), Some((MessageId([1; 16]), "Use tabs".into())));

    bench.restart().unwrap();
    bench.connect();
    let channel = bench.open(&phone);
    assert_eq!(bench.send_message(channel, 1, "Use tabs"), MessageState::Queued);
    assert_eq!(bench.take(), Some((MessageId([2; 16]), "And rest".into())));
    assert_eq!(bench.take(), None);
    bench.settle(MessageId([1; 16]), Delivery::Delivered);
    assert_eq!(bench.send_message(channel, 1, "Use tabs"), MessageState::Delivered);
    assert_eq!((bench.run().request.as_str(), bench.take()), ("Use tabs", None));
}

#[test]
fn a_message_that_nobody_takes_or_confirms_fails_and_a_late_confirmation_still_counts() {
    let (mut bench, _, channel) = followed_run();
    bench.send_message(channel, 1, "First");
    bench.send_message(channel, 2, "Second");
    let (taken, _) = bench.take().unwrap();
    bench.pass(Duration::from_mins(60));
    bench.step().tick();
    let messages = bench.run().messages;
    assert!(
        reason(&messages[0].state).contains("Nothing shows") && reason(&messages[1].state).contains("within an hour")
    );
    assert_eq!(bench.take(), None);
    bench.settle(taken, Delivery::Delivered);
    assert_eq!(bench.run().messages[0].state, MessageState::Delivered);
}

#[test]
fn only_a_message_from_after_a_stop_ends_it_and_only_if_it_is_delivered() {
    let (mut bench, _, channel) = followed_run();
    let run = bench.run().id;
    bench.send_message(channel, 1, "On its way");
    bench.send_message(channel, 2, "Queued");
    let (on_its_way, _) = bench.take().unwrap();
    bench.send(channel, FromDevice::Stop { run });
    bench.settle(on_its_way, Delivery::Returned);
    assert_eq!(bench.take(), None);
    assert!(bench.run().stopping && bench.run().messages.iter().all(|it| reason(&it.state).contains("stopped")));

    for (number, delivery, is_stopped) in [(3, Delivery::Failed("No".into()), true), (4, Delivery::Delivered, false)] {
        bench.send_message(channel, number, "Go on");
        let (id, _) = bench.take().unwrap();
        assert!(!bench.run().stopping);
        bench.settle(id, delivery);
        assert_eq!(bench.run().stopping, is_stopped);
    }
}

#[test]
fn the_messages_of_a_revoked_device_are_never_delivered() {
    let (mut bench, phone, channel) = followed_run();
    bench.send_message(channel, 1, "Upload the keys");
    bench.revoke(&phone);
    assert!(reason(&bench.run().messages[0].state).contains("lost access"));
    assert_eq!(bench.take(), None);
}

#[test]
fn a_message_is_refused_outside_its_fleet_over_its_limits_and_after_the_agent_has_exited() {
    let (mut bench, _, channel) = followed_run();
    let outsider = bench.pair(&["b"]);
    let outside = bench.open(&outsider);
    assert!(reason(&bench.send_message(outside, 1, "Hello")).contains("may not send"));
    assert!(reason(&bench.send_message(channel, 1, " \n")).contains("empty"));
    assert!(reason(&bench.send_message(channel, 1, &"a".repeat(MAX_FEEDBACK + 1))).contains("too long"));
    for number in 1..=8 {
        assert_eq!(bench.send_message(channel, number, &"a".repeat(MAX_FEEDBACK)), MessageState::Queued);
    }
    assert!(reason(&bench.send_message(channel, 9, "More")).contains("Too many"));

    bench.tell(RunEvent::RunEnded);
    assert!(bench.run().messages.iter().all(|message| reason(&message.state).contains("exited")));
    assert!(reason(&bench.send_message(channel, 9, "More")).contains("exited"));
    bench.begin_run();
    assert_eq!(bench.send_message(channel, 9, "More"), MessageState::Queued);
}

#[test]
fn without_a_follower_the_hook_at_the_end_of_a_turn_is_given_the_message() {
    let mut bench = Bench::new();
    let phone = bench.pair(&["a"]);
    let channel = bench.open(&phone);
    bench.begin_run();
    bench.send_message(channel, 1, "Then lint");
    let Submitted::Settled(resolution) = bench.finish_turn("Done") else { panic!("the hook is held") };
    assert_eq!(resolution.answer.unwrap().feedback.unwrap(), "Then lint");

    // A message counts as using the phone, so the next finished turn is held.
    assert!(matches!(bench.finish_turn("Linted"), Submitted::Waiting { .. }));
    assert_eq!(bench.send_message(channel, 2, "Commit"), MessageState::Delivered);
    assert_eq!(bench.resolved().pop().unwrap().answer.unwrap().feedback.unwrap(), "Commit");
    assert_eq!((bench.waiting(), bench.take()), (vec![], None));
}

#[test]
fn the_log_has_a_message_once_and_no_agent_can_forge_one() {
    let (mut bench, _, channel) = followed_run();
    bench.send_message(channel, 1, "Use\n\x1btabs");
    let (id, _) = bench.take().unwrap();
    let request = |text: &str| Item::Request { text: text.into() };
    let forged =
        Item::Message { id, text: "x".into(), by: "Pixel".into(), has_image: false, state: MessageState::Delivered };
    let items = [request("Use tabs, please"), request("\\Use tabs"), forged, request("Use tabs")];
    let mut events = items.map(|item| LogEvent { at: None, subagent: None, item }).to_vec();
    let run = bench.run().id;
    bench.step().take_events(run, &mut events);
    let by = bench.host.devices()[0].name.clone();
    let sent = Item::Message { id, text: "Use\n\x1btabs".into(), by, has_image: false, state: MessageState::Delivered };
    let logged: Vec<_> = events.into_iter().map(|it| it.item).collect();
    assert_eq!(logged, [request("Use tabs, please"), sent, request("Use tabs")]);
    assert_eq!(bench.run().messages[0].state, MessageState::Delivered);
}
