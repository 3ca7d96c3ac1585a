//! A passkey that makes assertions, honest or altered.

use data_encoding::BASE64URL_NOPAD;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wicket_phone::KnownHost;

pub(crate) struct Authenticator(EcdsaKeyPair);

/// What an authenticator signs, before it is encoded.
pub(crate) struct Claims {
    pub(crate) client: Value,
    pub(crate) rp_id: &'static str,
    pub(crate) flags: u8,
}

impl Authenticator {
    pub(crate) fn new() -> Self {
        Self::with_key(&Self::new_key())
    }

    pub(crate) fn new_key() -> Vec<u8> {
        EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &SystemRandom::new()).unwrap().as_ref().into()
    }

    pub(crate) fn with_key(pkcs8: &[u8]) -> Self {
        Self(EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, pkcs8, &SystemRandom::new()).unwrap())
    }

    pub(crate) fn credential(&self) -> Value {
        json!({"id": "AAAA", "key": encode(self.0.public_key()), "rp_id": "app.example", "origin": "https://app.example"})
    }

    pub(crate) fn vouch(&self, challenge: &[u8], request: &Value) -> Value {
        self.vouch_with(challenge, request, |_| {})
    }

    pub(crate) fn vouch_with(&self, challenge: &[u8], request: &Value, alter: impl FnOnce(&mut Claims)) -> Value {
        let client = json!({"type": "webauthn.get", "challenge": encode(challenge), "origin": "https://app.example"});
        let mut claims = Claims { client, rp_id: "app.example", flags: 0b101 };
        alter(&mut claims);
        let (data, client) =
            ([&Sha256::digest(claims.rp_id)[..], &[claims.flags, 0, 0, 0, 0]].concat(), claims.client.to_string());
        let signature = self.0.sign(&SystemRandom::new(), &[&data[..], &Sha256::digest(&client)].concat()).unwrap();
        let assertion =
            json!({"authenticator_data": encode(data), "client_data": encode(client), "signature": encode(signature)});
        json!({"kind": "vouched", "request": request.to_string(), "assertion": assertion})
    }
}

/// Written out, so that it also pins the layout.
pub(crate) fn challenge(host: &KnownHost, nonce: &Value, request: &Value) -> Vec<u8> {
    let nonce = BASE64URL_NOPAD.decode(nonce.as_str().unwrap_or_default().as_bytes()).unwrap();
    let (host, device, request) = (host.card.id.0, host.key.public().0, request.to_string());
    let fields = [&b"wicket/v1/passkey"[..], &host, &device, &nonce, request.as_bytes()];
    Sha256::digest(fields.map(|field| [&(field.len() as u64).to_be_bytes(), field].concat()).concat()).to_vec()
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64URL_NOPAD.encode(bytes.as_ref())
}
