//! What the fuzzer runs.

use std::fs;
use std::path::Path;

use serde_json::Value;
use wicket_api::ask::AnalysedCall;
use wicket_api::follow::{MAX_BATCH, MAX_LOG_ID};
use wicket_pairing::conversation::Item;
use wicket_pairing::message::MAX_HOST_MESSAGE;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_policy::Section;

use crate::acp::calls;
use crate::adapter::{Event, HookEvent, Reply};
use crate::call::ToolCall;
use crate::follow::screen::Screen;
use crate::follow::{Feed, typist};
use crate::{ADAPTERS, acp, claude, codex, confined, copilot, git, json, opencode};

/// A hook's input, for every agent, or a line of ACP. Returns whether any of them knew it.
pub fn hooks(bytes: &[u8]) -> bool {
    let Ok(payload) = json::parse(bytes) else { return false };
    let (mut is_known, denial) = (false, Answer::new(Decision::Deny));
    for adapter in ADAPTERS {
        let Some(HookEvent { cwd, event, .. }) = adapter.parse_event(&payload, Some("permissionRequest")) else {
            continue;
        };
        is_known = true;
        if let Event::PermissionRequest(call) | Event::BeforeCall { call, .. } = event {
            check(&call, &cwd);
            let [denied, allowed] =
                [denial.clone(), Answer::new(Decision::Allow)].map(|it| adapter.print(&payload, Reply::Answer(it)));
            assert!(denied != allowed || denied == Default::default(), "a denial reads as an allow");
        }
    }
    let (params, cwd) = (&payload["params"], Path::new("/fuzz/shop"));
    if params["toolCall"].is_object() {
        is_known = true;
        check(&calls::tool_call(&params["toolCall"], &params["options"], cwd), cwd);
        let chosen = calls::outcome(&params["options"], &denial)["outcome"].take();
        let rejects = |option: &Value| option["kind"] == "reject_once" && option["optionId"] == chosen["optionId"];
        let mut options = params["options"].as_array().into_iter().flatten();
        assert!(chosen["outcome"] == "cancelled" || options.any(rejects), "a denial picks another option");
    }
    is_known
}

/// What an ACP agent prints, or a request of Codex's daemon. Returns whether it asks for a call.
pub fn requests(bytes: &[u8]) -> bool {
    let cwd = Path::new("/fuzz/shop");
    let mut calls = acp::fuzz::output(bytes);
    calls.extend(json::parse(bytes).ok().and_then(|message| codex::fuzz::request(&message, cwd)));
    for call in &calls {
        check(call, cwd);
    }
    !calls.is_empty()
}

/// An object whose `records` are a conversation, in each agent's format. Returns whether any agent understood one.
pub fn transcripts(bytes: &[u8]) -> bool {
    let Ok(document) = json::parse(bytes) else { return false };
    let Some(records) = document["records"].as_array() else { return false };
    let readers = [
        acp::fuzz::transcript,
        claude::fuzz::transcript,
        codex::fuzz::transcript,
        copilot::fuzz::transcript,
        opencode::fuzz::transcript,
    ];
    let mut is_known = false;
    for read in readers {
        let mut feed = Feed::detached();
        read(records, &mut feed);
        for event in feed.take_pending() {
            assert!(serde_json::to_vec(&event).is_ok_and(|json| json.len() < MAX_BATCH), "the daemon would refuse it");
            check_entry(&event.item);
            is_known |= !matches!(event.item, Item::Skipped { .. });
        }
    }
    is_known
}

/// An agent's screen, whose last line is also a message to type. Returns whether it shows an input box.
pub fn screens(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let mut is_known = false;
    for row in 0..=text.lines().count().min(MAX_CURSOR_ROW) {
        let (screen, words) = (Screen::parse(&text, (2, row)), text.rsplit('\n').next().unwrap_or_default());
        is_known |= claude::fuzz::typing(&screen, words) | typist::fuzz::typing(&screen, words);
    }
    is_known
}

/// A skill, Codex's rules, or an agent's settings. Returns whether it is one of those.
pub fn user_files(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let settings = confined::parse_object(&text).map(|mut settings| {
        confined::object_at(&mut settings, "env")["PLANTED_TOKEN"] = "planted".into();
        confined::remove_secrets(&mut settings);
        assert!(settings["env"].get("PLANTED_TOKEN").is_none(), "the sandbox would get a secret");
    });
    claude::fuzz::skill(&text) | codex::fuzz::rules(&text) | (settings.is_ok() && text.contains("env"))
}

/// A file from which an agent's rules are imported, or a `.env` file. Returns whether it has a rule or a variable.
pub fn imports(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let (user, nowhere) = (folder.path(), Path::new("/nonexistent"));
    fs::create_dir(user.join("rules")).expect("it can be written");
    for name in ["settings.json", "rules/own.rules", "opencode.json", ".env"] {
        fs::write(user.join(name), bytes).expect("it can be written");
    }
    let found =
        [claude::import::rules(user, nowhere), codex::import::rules(user), opencode::import::rules(user, nowhere)];
    let rules: Vec<_> = found.into_iter().flatten().flatten().collect();
    for imported in rules.iter().filter(|rule| rule.left_out.is_none()) {
        let rule = std::slice::from_ref(&imported.rule);
        let text = wicket_policy::add_rules("deny = []\n", Section::All, imported.verdict, rule, "desk");
        let (_, listed) =
            text.and_then(|text| wicket_policy::remove_rules(&text, |_| true)).expect("the policy takes it");
        assert!(matches!(&listed[..], [one] if one.verdict == imported.verdict), "{imported:?} became {listed:?}");
        assert!(!imported.rule.contains(PLANTED), "a secret is imported");
    }
    let variables = confined::read_dotenv(&user.join(".env")).unwrap_or_default();
    !rules.is_empty() || variables.get("API_KEY").is_some()
}

/// An object whose `messages` come from Codex's daemon. Returns whether they passed on any news of the run.
pub fn codex_daemon(bytes: &[u8]) -> bool {
    json::parse(bytes).is_ok_and(|document| document["messages"].as_array().is_some_and(|it| codex::fuzz::daemon(it)))
}

/// What git prints, or a command that pushes.
pub fn git(bytes: &[u8]) -> bool {
    git::fuzz::output(bytes) | git::fuzz::push(&String::from_utf8_lossy(bytes))
}

fn check_entry(item: &Item) {
    assert!(!matches!(item, Item::Message { .. }), "an agent has spoken as a device");
    if let Item::Result { output, .. } = item {
        assert!(!output.contains('\x1b'), "an output keeps a terminal's codes");
    }
    let mut shown = serde_json::to_value(item).expect("plain data serialises");
    for id in ["id", "call"] {
        assert!(shown[id].take().as_str().is_none_or(|id| id.len() <= MAX_LOG_ID));
    }
    assert!(!shown.to_string().contains(PLANTED), "a secret is kept in {shown}");
}

fn check(call: &ToolCall, cwd: &Path) {
    let shown = serde_json::to_vec(&call.request(cwd).bounded()).expect("plain data serialises");
    assert!(shown.len() < MAX_HOST_MESSAGE);
    let analysed = call.analysed(&wicket_api::call_context_of(cwd, cwd));
    let sent = serde_json::to_vec(&analysed).expect("plain data serialises");
    assert_eq!(
        serde_json::from_slice::<AnalysedCall>(&sent).ok(),
        Some(analysed),
        "the daemon would judge something else"
    );
}

/// The seeds have this token in their texts.
pub(crate) const PLANTED: &str = " ghp_Pl4ntedPl4ntedPl4ntedPl4ntedPl4nted0 ";
const MAX_CURSOR_ROW: usize = 8;

#[test]
fn the_targets_take_their_seeds() {
    let seeds: Value = serde_json::from_str(include_str!("../../../tests/fuzz/seeds.json")).unwrap();
    for (name, target) in [
        ("transcripts", transcripts as fn(&[u8]) -> bool),
        ("requests", requests),
        ("screens", screens),
        ("user_files", user_files),
        ("imports", imports),
        ("codex_daemon", codex_daemon),
        ("git", git),
    ] {
        for seed in seeds[name].as_array().unwrap() {
            assert!(target(json::text(seed).unwrap_or(seed.to_string()).as_bytes()), "{seed}");
        }
        assert!(!target(br#"{"records": [1]}"#));
    }
}

#[test]
fn the_target_tells_input_from_rubbish() {
    assert!(hooks(include_bytes!("../../../tests/agents/payloads/claude/permission-request-edit.json")));
    assert!(hooks(include_bytes!("../../../tests/agents/payloads/acp/request-permission-execute.json")));
    assert!(!hooks(br#"{"hook_event_name": 1}"#));
}
