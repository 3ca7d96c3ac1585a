//! JSON that a host signed, kept as the exact bytes that the signature covers.

use ed25519_dalek::VerifyingKey;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::keys::{HostId, HostKeys, Signature};
use crate::{Violation, encoding, label};

/// A signed body. It is never serialised anew, so fields that this version does not know survive.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Signed {
    /// Who claims to have signed.
    pub signer: HostId,
    /// JSON text.
    pub body: String,
    /// Covers the label, the signer and the body.
    pub signature: Signature,
}

impl Signed {
    pub(crate) fn new(keys: &HostKeys, label: &str, value: &impl Serialize) -> Self {
        let (signer, body) = (keys.id(), encoding::to_json(value));
        Self { signer, signature: keys.sign(label, &[&signer.0, body.as_bytes()]), body }
    }

    /// Its size in a JSON list.
    pub(crate) fn encoded_len(&self) -> usize {
        encoding::to_json(self).len() + 1
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, label: &str) -> Result<T, Violation> {
        if self.body.len() > MAX_SIGNED_BODY {
            return Err(Violation::Malformed);
        }
        let bytes = label::transcript(label, &[&self.signer.0, self.body.as_bytes()]);
        let signature = ed25519_dalek::Signature::from_bytes(&self.signature.0);
        VerifyingKey::from_bytes(&self.signer.0)
            .and_then(|key| key.verify_strict(&bytes, &signature))
            .map_err(|_| Violation::Signature)?;
        serde_json::from_str(&self.body).map_err(|_| Violation::Malformed)
    }
}

/// Several times the largest card or entry that this version writes.
pub(crate) const MAX_SIGNED_BODY: usize = 8 * 1024;
