//! What the fuzzer runs.

use url::Url;
use wicket_core::apps::{Jar, Setter};
use wicket_pairing::app::{Access, RequestHead};
use wicket_pairing::time::Timestamp;

use super::{headers, target};

/// The head of a device's request. Returns whether it would be passed on.
pub fn requests(bytes: &[u8]) -> bool {
    match serde_json::from_slice(bytes) {
        Ok(RequestHead::Http { target, headers: sent, .. }) => {
            let (Ok(uri), Ok(mut headers)) = (target::parse(&target), headers::from_device(sent, "app")) else {
                return false;
            };
            let below = Url::parse(&format!("http://app/root{uri}")).expect("a target is part of a URL");
            assert!(below.path().starts_with("/root/"), "{uri} leaves its folder");
            headers::add_identity(&mut headers, "app", "Grandma", Access::View, true);
            for own in ["host", "origin", "wicket-person", "wicket-access"] {
                assert_eq!(headers.iter().filter(|(name, _)| name.as_str().replace('_', "-") == own).count(), 1);
            }
            assert!(headers::to_device(headers, "app").iter().all(|(name, _)| name != "set-cookie"));
            true
        }
        Ok(RequestHead::Cookie { target, cookie }) => {
            let (mut jar, now) = (Jar::default(), Timestamp(1_800_000_000_000));
            jar.set("session=real; Path=/; HttpOnly", "/", Setter::Server, now);
            jar.set(&cookie, &target, Setter::Script, now);
            let sent = jar.header("/", now).unwrap_or_default();
            assert!(sent.starts_with("session=real") && sent.matches(';').count() <= 1, "a script has made it {sent}");
            !jar.for_scripts(now).is_empty()
        }
        _ => false,
    }
}

/// Operations on an app's shared data.
pub fn operations(bytes: &[u8]) -> bool {
    crate::app_data::fuzz::operations(bytes)
}

#[test]
fn the_target_tells_input_from_rubbish() {
    let get = |target: &str| format!(r#"{{"kind":"http","method":"GET","target":"{target}","headers":[]}}"#);
    assert!(requests(get("/a").as_bytes()) && !requests(get("/../a").as_bytes()));
    assert!(operations(br#"{"add": 1}"#) && !operations(br#"{"update": 1}"#));
}
