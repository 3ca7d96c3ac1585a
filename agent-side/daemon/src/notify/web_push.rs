//! A notification for a phone: encrypted as RFC 8291 says, and signed for as RFC 8292 says.

use data_encoding::BASE64URL_NOPAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;
use web_push_native::p256::ecdsa::Signature;
use web_push_native::p256::ecdsa::signature::Signer;
use wicket_core::notify::{AppJob, Delivery, News, PushTarget, TIME_TO_LIVE};
use wicket_pairing::keys::HostId;
use wicket_pairing::push::Subscription;

use super::TEST;
use super::http::post;
use crate::now;

pub(super) async fn send(subscription: &Subscription, host: &HostId, news: Option<&News>, is_brief: bool) -> Delivery {
    let Some(parsed) = PushTarget::parse(subscription) else { return invalid() };
    let payload = payload(&parsed.web_url, host, news, subscription.shows_command && !is_brief);
    let topic = [&host.0[..], &[news.is_some().into()]].concat();
    deliver(parsed, &payload, &topic, is_brief).await
}

pub(super) async fn send_for_app(job: &AppJob) -> Delivery {
    let Some(parsed) = PushTarget::parse(&job.subscription) else { return invalid() };
    let (mut navigate, tag) = (parsed.web_url.clone(), format!("app {} {}", job.host, job.app));
    navigate.set_fragment(Some(&format!("/apps?host={}&name={}", job.host, job.app)));
    let notification = json!({
        "title": job.title,
        "body": job.text,
        "navigate": navigate.as_str(),
        "tag": tag,
        "data": { "host": job.host, "count": 0 },
    });
    deliver(parsed, &declarative(notification), tag.as_bytes(), false).await
}

fn invalid() -> Delivery {
    Delivery::Refused("the subscription is not valid".into())
}

/// A later notification of the same `topic` replaces this one while the phone is off.
async fn deliver(parsed: PushTarget, payload: &Value, topic: &[u8], is_brief: bool) -> Delivery {
    let mut plain = payload.to_string();
    // So that its size tells the service nothing.
    plain += &" ".repeat(if is_brief { 0 } else { PADDED.saturating_sub(plain.len()) });
    let Ok(body) = web_push_native::encrypt(plain.into(), &parsed.browser, &(*parsed.auth).into()) else {
        return invalid();
    };
    // Apple takes only what decodes as base64url.
    let topic = Sha256::new().chain_update(*parsed.auth).chain_update(topic);
    let headers = [
        ("Authorization", authorization(&parsed, now().wall.seconds())),
        ("Content-Encoding", "aes128gcm".into()),
        ("Content-Type", "application/octet-stream".into()),
        ("TTL", TIME_TO_LIVE.as_secs().to_string()),
        ("Urgency", "high".into()),
        ("Topic", BASE64URL_NOPAD.encode(&topic.finalize()[..24])),
    ];
    post(parsed.endpoint, |request| {
        headers.into_iter().fold(request, |it, (name, value)| it.header(name, value)).body(body)
    })
    .await
}

fn payload(web_url: &Url, host: &HostId, news: Option<&News>, shows_command: bool) -> Value {
    let mut navigate = web_url.clone();
    navigate.set_fragment(news.map(|news| format!("prompt={}", news.prompt)).as_deref());
    let notification = json!({
        "title": news.map_or(TEST.into(), News::summary),
        "body": news.filter(|_| shows_command).map_or("", |news| &news.gist),
        "navigate": navigate.as_str(),
        "tag": news.map_or(json!("test"), |_| json!(host)),
        "data": { "host": host, "count": news.map(|news| news.count) },
    });
    declarative(notification)
}

/// Safari shows this form even if the worker fails. It ends subscriptions that show nothing.
fn declarative(mut notification: Value) -> Value {
    // Safari looks for this here before 26.2, and above since.
    notification["mutable"] = true.into();
    json!({ "web_push": 8030, "mutable": true, "notification": notification })
}

/// The signature is deterministic and the expiry moves in steps, so a token stays the same for hours, as Apple asks.
fn authorization(PushTarget { endpoint, web_url, vapid, .. }: &PushTarget, seconds: u64) -> String {
    let claims = json!({
        "aud": endpoint.origin().ascii_serialization(),
        "exp": (seconds / TOKEN_STEP + 2) * TOKEN_STEP,
        "sub": subject(web_url),
    });
    let parts = [json!({ "typ": "JWT", "alg": "ES256" }), claims];
    let signed = parts.map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes())).join(".");
    let signature: Signature = vapid.sign(signed.as_bytes());
    let key = BASE64URL_NOPAD.encode(vapid.verifying_key().to_encoded_point(false).as_bytes());
    format!("vapid t={signed}.{}, k={key}", BASE64URL_NOPAD.encode(&signature.to_bytes()))
}

/// The web app's origin, which the service knows already. Apple refuses one that is not public.
fn subject(web_url: &Url) -> String {
    let ending = web_url.domain().and_then(|domain| domain.rsplit_once('.')).map(|(_, ending)| ending);
    let is_public = web_url.scheme() == "https" && ending.is_some_and(|ending| !PRIVATE_ENDINGS.contains(&ending));
    if is_public { web_url.origin().ascii_serialization() } else { "mailto:wicket@example.com".into() }
}

const PRIVATE_ENDINGS: [&str; 8] = ["", "localhost", "local", "internal", "lan", "arpa", "test", "invalid"];
/// Above any payload, and well under the 2,744 bytes that Mozilla's service passes on to a phone.
const PADDED: usize = 2048;
const TOKEN_STEP: u64 = 6 * 60 * 60;

#[cfg(test)]
mod tests {
    use web_push_native::p256::ecdsa::SigningKey;

    use super::*;

    #[test]
    fn the_subject_is_never_a_private_address() {
        let of = |url: &str| subject(&url.parse().unwrap());
        assert_eq!(of("https://app.example.com/w/"), "https://app.example.com");
        for url in
            ["https://localhost", "https://a.localhost", "https://localhost.", "https://10.0.0.1", "http://a.com"]
        {
            assert_eq!(of(url), "mailto:wicket@example.com", "{url}");
        }
    }

    #[test]
    fn a_token_is_kept_for_hours() {
        let vapid = SigningKey::from_slice(&[3; 32]).unwrap();
        let parsed = PushTarget {
            endpoint: "https://web.push.apple.com/a".parse().unwrap(),
            web_url: "https://app.example.com/".parse().unwrap(),
            browser: vapid.verifying_key().into(),
            auth: [2; 16].into(),
            vapid,
        };
        assert_eq!(authorization(&parsed, 0), authorization(&parsed, TOKEN_STEP - 1));
        assert_ne!(authorization(&parsed, 0), authorization(&parsed, TOKEN_STEP));
    }
}
