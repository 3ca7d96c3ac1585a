use serde_json::json;

use super::World;
use crate::message::{FromDevice, FromHost, MAX_HOST_MESSAGE, Refusal};
use crate::prompt::*;
use crate::time::Timestamp;

fn command(text: &str) -> Request {
    Request::new(Action::Command { command: text.into() })
}

fn edit(diff: &str) -> Request {
    Request::new(Action::Edit { path: "/a".into(), creates: false, diff: diff.into() })
}

#[test]
fn text_is_cut_only_past_the_limit_and_the_cut_is_counted() {
    assert_eq!(command(&"a".repeat(MAX_SHOWN)).bounded().cut, 0);
    assert_eq!(command(&"a".repeat(MAX_SHOWN + 1)).bounded().cut, 1);
    let cut_inside_a_character = command(&format!("{}€", "a".repeat(MAX_SHOWN - 1))).bounded();
    assert_eq!(cut_inside_a_character.cut, 3);
    assert_eq!(cut_inside_a_character.clone().bounded(), cut_inside_a_character);
}

#[test]
fn lines_past_the_limit_are_cut() {
    assert_eq!(command(&"\n".repeat(MAX_LINES)).bounded().cut, 0);
    assert_eq!(command(&("\n".repeat(MAX_LINES + 1) + "rm")).bounded().cut, 3);
}

#[test]
fn a_huge_text_does_not_push_out_its_details() {
    let details = vec![Detail::new("dangerouslyDisableSandbox", "true")];
    let request = Request { details: details.clone(), ..command(&"a".repeat(5_000_000)) };
    assert_eq!(request.bounded().details, details);
}

#[test]
fn parts_past_the_limit_count_as_cut() {
    let with = |count| Request { details: vec![Detail::new("a", "b"); count], ..command("ls") }.bounded();
    assert_eq!((with(MAX_PARTS).cut, with(MAX_PARTS + 1).cut), (0, 2));
}

#[test]
fn files_past_the_limit_count_as_cut() {
    let file = FileChange { path: "/a".into(), creates: false, deletes: false, moves_to: None, diff: "+b".into() };
    let patch = |count| Action::Patch { files: vec![file.clone(); count] };
    assert_eq!([200, 201].map(|count| Request::new(patch(count)).bounded().cut), [0, 4]);
}

#[test]
fn all_texts_share_one_limit() {
    let with = |text: &str| Request { details: vec![Detail::new("", text)], ..command(text) }.bounded().cut;
    assert_eq!([with(&"a".repeat(MAX_SHOWN / 2 + 1)), with(&"\n".repeat(MAX_LINES / 2 + 1))], [2, 2]);
}

fn worst_prompt() -> Prompt {
    Prompt {
        always: vec![],
        offers: vec![],
        rule_project: None,
        can_stop: false,
        parts: Vec::new(),
        context: None,
        id: PromptId::generate(&mut World::from_seed(1).rng),
        fleet: "f".repeat(64),
        agent: "a".repeat(64),
        folder: "\x01".repeat(4096),
        asked_at: Timestamp(u64::MAX),
        deadline: Some(Timestamp(u64::MAX)),
        request: command(&"\x01".repeat(MAX_SHOWN * 2)).bounded(),
        flags: vec![Flag::HiddenCharacters],
    }
}

#[test]
fn the_worst_prompt_fits_a_message() {
    let message = serde_json::to_vec(&FromHost::Prompt { text: PromptText::new(&worst_prompt()) }).unwrap();
    assert!(message.len() <= MAX_HOST_MESSAGE);
}

#[test]
fn only_an_allow_adds_rules_and_only_a_deny_stops_and_only_where_that_was_offered() {
    let plain = Prompt { request: command("ls"), ..worst_prompt() };
    let offering = Prompt { always: vec!["Bash(ls)".into()], can_stop: true, ..plain.clone() };
    for (decision, always, stop, is_offered) in [
        (Decision::Allow, true, false, true),
        (Decision::Deny, false, true, true),
        (Decision::Deny, true, false, false),
        (Decision::Allow, false, true, false),
    ] {
        let answer = Answer { always, stop, ..Answer::new(decision) };
        assert_eq!((plain.fits(&answer), offering.fits(&answer).is_ok()), (Err(RejectReason::NotOffered), is_offered));
        assert_eq!(plain.fits(&Answer::new(decision)), Ok(()));
    }
}

#[test]
fn an_answer_adds_the_rules_of_the_offer_that_it_names_and_is_for_a_run_only_where_the_host_knows_of_that() {
    let offer = |rule: &str| Offer { label: rule.into(), rules: vec![rule.into()] };
    let run = Some(crate::activity::RunId([1; 16]));
    let context = PromptContext { project: "shop".into(), branch: None, run, subagent: None, request: String::new() };
    let released =
        Prompt { request: command("ls"), always: vec!["Usual".into()], context: Some(context), ..worst_prompt() };
    let current = Prompt { offers: vec![offer("Narrow"), offer("Wide")], ..released.clone() };
    let runless = Prompt { context: None, ..current.clone() };
    for (prompt, always, offer, for_run, added) in [
        (&current, true, None, false, Some("Usual")),
        (&current, true, Some(0), true, Some("Narrow")),
        (&current, true, Some(1), false, Some("Wide")),
        (&current, true, Some(2), false, None),
        (&current, false, Some(0), false, None),
        (&current, false, None, true, None),
        (&runless, true, Some(0), true, None),
        (&released, true, None, false, Some("Usual")),
        (&released, true, Some(0), false, None),
        (&released, true, None, true, None),
    ] {
        let answer = Answer { always, offer, for_run, ..Answer::new(Decision::Allow) };
        assert_eq!(prompt.rules_for(&answer).map(|rules| rules[0].as_str()), added, "{answer:?}");
        assert_eq!(prompt.fits(&answer).err(), added.is_none().then_some(RejectReason::NotOffered), "{answer:?}");
    }
}

#[test]
fn a_reply_needs_words() {
    let finished = Request::new(Action::Finished { message: "Done.".into(), no_reply: false });
    let reply = |text: Option<&str>| Answer { feedback: text.map(String::from), ..Answer::new(Decision::Allow) };
    let fits = [None, Some(" "), Some("Go on.")].map(|text| finished.fits(&reply(text)));
    assert_eq!(fits, [Err(RejectReason::NoText), Err(RejectReason::NoText), Ok(())]);
}

#[test]
fn a_cut_or_unknown_prompt_can_be_denied_but_not_simply_allowed() {
    let (allow, deny) = (Answer::new(Decision::Allow), Answer::new(Decision::Deny));
    let (cut, unknown) = (Request { cut: 1, ..command("ls") }, Request::new(Action::Unknown));
    assert_eq!((cut.fits(&allow), unknown.fits(&allow)), (Err(RejectReason::Cut), Err(RejectReason::Unknown)));
    assert_eq!((cut.fits(&deny), unknown.fits(&deny)), (Ok(()), Ok(())));
    assert_eq!(cut.fits(&Answer { accepts_cut: true, ..allow }), Ok(()));
}

#[test]
fn each_question_needs_a_choice() {
    let question = Question { text: "Which?".into(), options: vec![], multiple: false };
    let request = Request::new(Action::Questions { questions: vec![question; 2] });
    let choose = |choices: &[&str]| Answer {
        choices: choices.iter().map(|c| c.to_string()).collect(),
        ..Answer::new(Decision::Allow)
    };
    assert_eq!(request.fits(&choose(&["a", "b"])), Ok(()));
    for bad in [&[][..], &["a"], &["a", " "], &["a", "b", "c"]] {
        assert_eq!(request.fits(&choose(bad)), Err(RejectReason::Choices));
    }
    assert_eq!(command("ls").fits(&choose(&["a"])), Err(RejectReason::Choices));
}

#[test]
fn feedback_has_a_limit() {
    let with = |len| Answer { feedback: Some("a".repeat(len)), ..Answer::new(Decision::Deny) };
    assert_eq!(command("ls").fits(&with(MAX_FEEDBACK)), Ok(()));
    assert_eq!(command("ls").fits(&with(MAX_FEEDBACK + 1)), Err(RejectReason::TooLong));
}

#[test]
fn hidden_characters_are_flagged_wherever_they_are() {
    let in_a_detail = Request { details: vec![Detail::new("x", "\u{200B}")], ..command("ls") };
    for hiding in [command("ls \u{202E}"), command("\x1b[2K"), command("ls\r\nrm"), edit("+a\rb\n"), in_a_detail] {
        assert_eq!(hiding.flags(), [Flag::HiddenCharacters], "{hiding:?}");
    }
    for plain in [command("echo 'héllo 世界'\n\tls"), edit("+a\r\n")] {
        assert_eq!(plain.flags(), []);
    }
}

#[test]
fn later_kinds_and_fields_are_ignored_but_a_later_decision_is_no_allow() {
    let from_host = |value| serde_json::from_value::<FromHost>(value).unwrap();
    assert_eq!(from_host(json!({"kind": "later", "x": 1})), FromHost::Unknown);
    assert_eq!(from_host(json!({"kind": "pong", "x": 1})), FromHost::Pong);
    assert_eq!(
        from_host(json!({"kind": "refused", "reason": "later"})),
        FromHost::Refused { reason: Refusal::Unknown }
    );

    let id = PromptId::generate(&mut World::from_seed(1).rng);
    let parses = |answer| {
        let message = json!({"kind": "answer", "prompt": id, "digest": PromptDigest([0; 32]), "answer": answer});
        serde_json::from_value::<FromDevice>(message).is_ok()
    };
    assert!(parses(json!({"decision": "allow"})));
    assert!(!parses(json!({"decision": "later"})) && !parses(json!({})));
}
