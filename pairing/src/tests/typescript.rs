//! Generates the web app's types and constants, so that each is written once.

use serde_json::json;
use ts_rs::{Config, TS};

use crate::activity::*;
use crate::app::*;
use crate::card::*;
use crate::conversation::*;
use crate::keys::*;
use crate::ledger::{
    DeviceStatus, EXPIRY_WARNING, FleetReport, LinkId, MAX_GRANT_FLEETS, MAX_HOSTS, Progress, RemovalId,
};
use crate::mail::MAX_LETTER_DEVICES;
use crate::message::*;
use crate::pair::words;
use crate::passkey::*;
use crate::prompt::*;
use crate::push::*;
use crate::right::*;
use crate::sandbox::{HostUse, SandboxInfo};
use crate::start::*;
use crate::steering::*;
use crate::time::Timestamp;
use crate::{MAX_PLAINTEXT, Signed, VERSION, code, label, text};

#[test]
fn the_generated_typescript_is_fresh() {
    for (name, fresh) in [("protocol.ts", generate()), ("text-samples.ts", super::text_pattern::samples())] {
        let path = format!("{}/../phone/web/src/generated/{name}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("WICKET_GENERATE").is_some() {
            std::fs::write(&path, &fresh).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == fresh, "run this test with WICKET_GENERATE=1");
    }
}

fn generate() -> String {
    let config = Config::new().with_large_int("number");
    macro_rules! declare {
        ($($name:ty),*) => { [$(<$name>::decl(&config)),*] };
    }
    let types = declare!(
        HostId,
        NoiseKey,
        IrohId,
        Signature,
        Timestamp,
        Signed,
        Card,
        Route,
        PromptId,
        PromptDigest,
        PromptText,
        Prompt,
        Part,
        Request,
        Action,
        Question,
        Detail,
        Flag,
        Decision,
        Answer,
        RejectReason,
        Outcome,
        Introduction,
        PairFromHost,
        PairFromDevice,
        PairRefusal,
        FromDevice,
        FromHost,
        Welcome,
        Receipt,
        Refusal,
        LinkId,
        RemovalId,
        ListedDevice,
        DeviceStatus,
        FleetReport,
        Progress,
        FileChange,
        RunId,
        RunInfo,
        RunState,
        RunCall,
        Record,
        RecordKind,
        Aftermath,
        AddedRule,
        Offer,
        Access,
        ListedApp,
        Icon,
        AppSettings,
        AppPerson,
        OpenApp,
        AppOpening,
        RequestHead,
        ResponseHead,
        ScriptCookie,
        P256Key,
        Nonce,
        Requirement,
        Credential,
        Assertion,
        PasskeyTerms,
        FleetTerms,
        Subscription,
        SecretText,
        PushState,
        HistoryQuery,
        RuleId,
        ShownRule,
        PromptContext,
        Right,
        FleetRights,
        MessageId,
        ImageId,
        Steering,
        SandboxInfo,
        HostUse,
        Arrival,
        MessageState,
        MessageStatus,
        ProjectId,
        StartId,
        ListedProject,
        AgentChoice,
        ResumableRun,
        StartTarget,
        StartState,
        StartStatus,
        Projects,
        LogEntry,
        Item,
        Usage,
        Changes,
        ChangedFile,
        Commit,
        ToRun,
        FromRun
    );
    let limits = json!({
        "MAX_APPS": MAX_APPS,
        "MAX_HEAD": MAX_HEAD,
        "MAX_ICON": MAX_ICON,
        "MAX_NETWORK": MAX_NETWORK,
        "MAX_PIECE": MAX_PIECE,
        "MAX_STREAMS": MAX_STREAMS,
        "MAX_COMMAND_PARTS": MAX_COMMAND_PARTS,
        "MAX_OFFERS": MAX_OFFERS,
        "MAX_CREDENTIAL_ID": MAX_CREDENTIAL_ID,
        "MAX_FEEDBACK": MAX_FEEDBACK,
        "MAX_GRANT_FLEETS": MAX_GRANT_FLEETS,
        "MAX_HOST_MESSAGE": MAX_HOST_MESSAGE,
        "MAX_HOSTS": MAX_HOSTS,
        "MAX_LETTER_DEVICES": MAX_LETTER_DEVICES,
        "MAX_LISTED": MAX_LISTED.0,
        "MAX_MODEL": MAX_MODEL,
        "MAX_PROJECTS": MAX_PROJECTS,
        "MAX_STARTS": MAX_STARTS,
        "MAX_NAME": text::MAX_NAME,
        "MAX_PENDING": MAX_PENDING,
        "MAX_PLAINTEXT": MAX_PLAINTEXT,
        "MAX_RELAYS": MAX_RELAYS,
        "MAX_REPORTED": MAX_REPORTED,
        "MAX_RECORDS": MAX_RECORDS,
        "MAX_RUNS_SHOWN": MAX_RUNS_SHOWN,
        "MAX_ENTRY_TEXT": MAX_ENTRY_TEXT,
        "MAX_PAGE": MAX_PAGE,
        "MAX_IMAGE": MAX_IMAGE,
        "MAX_MESSAGES_SHOWN": MAX_MESSAGES_SHOWN,
        "MAX_RULES_SHOWN": MAX_RULES_SHOWN,
        "MAX_TIES": MAX_TIES,
    });
    let constants = json!({
        "VERSION": VERSION,
        "ALPHABET": String::from_utf8_lossy(code::ALPHABET),
        "CODE_LEN": code::CODE_LEN,
        "NAMEPLATE_LEN": code::NAMEPLATE_LEN,
        "EXPIRY_WARNING_MS": EXPIRY_WARNING.as_millis(),
        "HEARTBEAT_MS": HEARTBEAT.as_millis(),
        "USUAL_DELAY": USUAL_DELAY,
        "LABEL": {
            "card": label::CARD, "channel": label::CHANNEL, "checkWords": label::CHECK_WORDS, "letter": label::LETTER,
            "pair": label::PAIR, "pairHost": label::PAIR_HOST, "pairJoiner": label::PAIR_JOINER, "passkey": label::PASSKEY, "prompt": label::PROMPT, "ticket": label::TICKET,
        },
        "RECORD_KINDS": RecordKind::NAMES,
        "INVISIBLE_STEPS": super::text_pattern::steps(text::tables::INVISIBLE),
        "SELECTOR_BASE_STEPS": super::text_pattern::steps(text::tables::SELECTOR_BASES),
        "SEQUENCE": super::text_pattern::sequence(),
        "WORDS": words::WORDS.join(" "),
    });
    let mut file =
        "// @generated from the pairing crate: WICKET_GENERATE=1 cargo test -p wicket-pairing typescript\n\n"
            .to_owned();
    for declaration in types {
        file += &format!("export {declaration}\n\n");
    }
    for (name, value) in [limits, constants].iter().flat_map(|it| it.as_object().unwrap()) {
        file += &format!("export const {name} = {} as const;\n", super::text_pattern::escape(&value.to_string()));
    }
    file
}
