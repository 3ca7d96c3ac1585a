//! What the fuzzer runs. Each returns whether its input was taken, and panics if a rule is broken.

mod entries;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

pub use self::entries::entries;
use crate::app::{AppOpening, OpenApp, RequestHead, ResponseHead};
use crate::card::Card;
use crate::code::Code;
use crate::conversation::{FromRun, ToRun};
use crate::encoding::to_json;
use crate::ledger::SyncMessage;
use crate::link::Link;
use crate::mail::Letter;
use crate::message::{FromDevice, FromHost, PairFromDevice, PairFromHost};
use crate::prompt::{Answer, Decision, Prompt};
use crate::text;

/// A link, a code or a name.
pub fn links(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let web_url = Url::parse("https://app.example/").expect("it is a URL");
    let code = text.parse().inspect(|code: &Code| assert_eq!(code.expose().parse().as_ref(), Ok(code)));
    let link = Link::parse(&text).inspect(|link| assert_eq!(Link::parse(&link.expose(&web_url)).as_ref(), Ok(link)));
    assert!(!text::has_hidden(&text::visible(&text)) && !text::visible_line(&text).contains(char::is_control));
    // The ledger refuses a name that this would still change.
    let name = text::name(&text);
    assert_eq!(name.as_deref().and_then(text::name), name);
    code.is_ok() || link.is_ok()
}

/// Any JSON that a peer sends.
pub fn messages(bytes: &[u8]) -> bool {
    let prompt = read::<Prompt>(bytes).inspect(|prompt| {
        let request = prompt.request.clone().bounded();
        assert!(request.cut >= prompt.request.cut && request.clone().bounded() == request);
        assert!(prompt.fits(&Answer::new(Decision::Deny)).is_ok(), "any prompt can be denied");
        let _shown = (request.flags(), request.action.gist());
    });
    let from_device = read(bytes).inspect(|message| {
        if let FromDevice::Enrol { credential, .. } = message {
            let _checked = credential.is_well_formed();
        }
    });
    [
        prompt.is_some(),
        from_device.is_some_and(|message| message != FromDevice::Unknown),
        read(bytes).is_some_and(|message: FromHost| message != FromHost::Unknown),
        read(bytes).is_some_and(|message: PairFromDevice| message != PairFromDevice::Unknown),
        read(bytes).is_some_and(|message: PairFromHost| message != PairFromHost::Unknown),
        read(bytes).is_some_and(|message: SyncMessage| message != SyncMessage::Unknown),
        read(bytes).is_some_and(|message: ToRun| message != ToRun::Unknown),
        read(bytes).is_some_and(|message: FromRun| message != FromRun::Unknown),
        read::<Letter>(bytes).is_some(),
        read::<Card>(bytes).is_some(),
        read::<OpenApp>(bytes).is_some(),
        read::<AppOpening>(bytes).is_some(),
        read::<RequestHead>(bytes).is_some(),
        read::<ResponseHead>(bytes).is_some(),
    ]
    .contains(&true)
}

fn read<T: DeserializeOwned + Serialize + PartialEq + Debug>(bytes: &[u8]) -> Option<T> {
    let message = serde_json::from_slice(bytes).ok()?;
    assert_eq!(serde_json::from_str::<T>(&to_json(&message)).ok().as_ref(), Some(&message));
    Some(message)
}

#[test]
fn the_targets_tell_input_from_rubbish() {
    assert!(links(b"https://relay.example/#c=7K3M0Q1ZHV9X") && !links(b"https://relay.example/#c=7K3M"));
    assert!(links(b"https://a+b&c/#c=7K3M0Q1ZHV9X"));
    assert!(messages(br#"{"kind": "ping"}"#) && !messages(br#"{"kind": 1.5}"#));
}
