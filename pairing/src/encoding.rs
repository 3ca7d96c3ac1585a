//! Fixed-size byte strings, written in JSON as unpadded base64url.

use data_encoding::BASE64URL_NOPAD;
use serde::{Deserialize, Deserializer, Serializer, de};
use zeroize::Zeroizing;

/// Declares a public, copyable name for `$len` bytes.
macro_rules! public_bytes {
    ($(#[$doc:meta])* $name:ident, $len:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
        pub struct $name(#[serde(with = "crate::encoding")] pub [u8; $len]);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                data_encoding::BASE64URL_NOPAD.encode_write(&self.0, f)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

pub(crate) fn serialize<S: Serializer, const N: usize>(bytes: &[u8; N], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&Zeroizing::new(BASE64URL_NOPAD.encode(bytes)))
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>, const N: usize>(from: D) -> Result<[u8; N], D::Error> {
    // The text may be a secret key, so it is wiped and kept out of the error.
    let text = Zeroizing::new(String::deserialize(from)?);
    let bytes = Zeroizing::new(BASE64URL_NOPAD.decode(text.as_bytes()).unwrap_or_default());
    bytes.as_slice().try_into().map_err(|_| de::Error::custom(format_args!("expected {N} bytes in base64url")))
}

/// JSON for this crate's own types, whose keys are all strings.
pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data serialises")
}

/// For leaving a field out, so that a message which does not use it stays as it was.
pub(crate) fn is_false(value: &bool) -> bool {
    !value
}
