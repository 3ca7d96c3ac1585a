//! A key that stays outside the sandbox, and the stand-in that the confined program gets.

use std::fmt;

use hkdf::Hkdf;
use hyper::header::HeaderValue;
use hyper::{HeaderMap, Method};
use sha2::Sha256;
use url::Url;
use zeroize::Zeroizing;

use super::Destination;

/// A key, its stand-in, and the one destination towards which they are swapped.
#[derive(Clone)]
pub struct Secret {
    value: Zeroizing<String>,
    stand_in: String,
    destination: Destination,
    uses_tls: bool,
    /// With none, any request may use it.
    requests: Option<&'static [&'static str]>,
}

/// Why a key cannot be kept outside. Neither the key nor the URL is shown, since a URL may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SecretError {
    /// It cannot go in a header.
    #[error("the key must be 1 to {MAX_LEN} ASCII characters, with no space or line break")]
    Value,
    /// Its API's address.
    #[error("the API's address must look like https://api.example.com or http://127.0.0.1:4000")]
    Url,
}

impl Secret {
    /// A key for the API at `url`, of which only the scheme, host and port count.
    ///
    /// The same `seed` and key give the same stand-in, which matters to agents that remember an approved key. The seed
    /// must be random and stay outside the sandbox, or a stand-in would confirm a guess at a weak key.
    pub fn new(value: &str, url: &str, seed: &[u8; 32]) -> Result<Self, SecretError> {
        let fits_header = (1..=MAX_LEN).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_graphic());
        if !fits_header {
            return Err(SecretError::Value);
        }
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(SecretError::Url)?;
        let (host, port) = url.host_str().zip(url.port_or_known_default()).ok_or(SecretError::Url)?;
        Ok(Self {
            value: Zeroizing::new(value.into()),
            stand_in: stand_in(value, seed)?,
            destination: Destination::parse(host, port).map_err(|_| SecretError::Url)?,
            uses_tls: url.scheme() == "https",
            requests: None,
        })
    }

    /// Limits its destination to these requests. Each is a path, which may follow a method, as in `GET /user`. A path that
    /// ends in `/` stands for all below it.
    #[must_use]
    pub fn only_for(self, requests: Option<&'static [&'static str]>) -> Self {
        Self { requests, ..self }
    }

    /// What the confined program gets: random text of the key's length, with its vendor's prefix.
    pub fn stand_in(&self) -> &str {
        &self.stand_in
    }

    /// The same for a key alone, since its destination makes no difference.
    pub fn stand_in_for(value: &str, seed: &[u8; 32]) -> Result<String, SecretError> {
        stand_in(value, seed)
    }

    /// The only destination that gets the key.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.uses_tls
    }

    pub(super) fn permits(&self, method: &Method, path: &str) -> bool {
        let Some(requests) = self.requests else { return true };
        // A server could read dot segments, escapes or parameters as another path than the one that is compared here.
        let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
        let matches = |request: &&str| {
            let (only_method, pattern) = request.split_once(' ').unwrap_or((method.as_str(), request));
            only_method == method && if pattern.ends_with('/') { path.starts_with(pattern) } else { path == pattern }
        };
        is_plain && !path.contains("..") && requests.iter().any(matches)
    }

    pub(super) fn expose(&self) -> &[u8] {
        self.value.as_bytes()
    }

    /// Swaps the key in where the stand-in is a whole credential. Anywhere else, the server might store or echo it.
    pub(super) fn authenticate(&self, headers: &mut HeaderMap) {
        let credentials = headers.iter_mut().filter(|(name, _)| CREDENTIAL_HEADERS.contains(&name.as_str()));
        for (_, header) in credentials {
            let Some(scheme) = header.as_bytes().strip_suffix(self.stand_in.as_bytes()) else { continue };
            if !SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known.as_bytes())) {
                continue;
            }
            if let Ok(swapped) = HeaderValue::from_bytes(&Zeroizing::new([scheme, self.expose()].concat())) {
                *header = swapped;
                header.set_sensitive(true);
            }
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret(<redacted> for {})", self.destination)
    }
}

fn stand_in(value: &str, seed: &[u8; 32]) -> Result<String, SecretError> {
    let is_prefix = |prefix: &&&str| value.starts_with(**prefix) && value.len() >= prefix.len() + MIN_RANDOM_LEN;
    let prefix = PREFIXES.iter().find(is_prefix).copied().unwrap_or_default();
    let mut random = vec![0; value.len() - prefix.len()];
    Hkdf::<Sha256>::new(Some(seed), value.as_bytes()).expand(LABEL, &mut random).map_err(|_| SecretError::Value)?;
    let letters = random.iter().map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]));
    Ok(prefix.chars().chain(letters).collect())
}

/// Long enough for a signed token.
const MAX_LEN: usize = 4096;
const MIN_RANDOM_LEN: usize = 8;
const LABEL: &[u8] = b"wicket/v1/stand-in";
const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const SCHEMES: [&str; 3] = ["", "Bearer ", "token "];
/// Agents tell the kind of a key from these. A list, since a guess at where a prefix ends could give away part of a key.
/// Each comes before any that it starts with.
const PREFIXES: [&str; 15] = [
    "sk-ant-api03-",
    "sk-ant-oat01-",
    "sk-ant-",
    "sk-proj-",
    "sk-svcacct-",
    "sk-or-v1-",
    "sk-",
    "github_pat_",
    "gho_",
    "ghp_",
    "ghu_",
    "gsk_",
    "xai-",
    "hf_",
    "AIza",
];

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-ant-api03-abc-0123456789abcdefghij";
    const URL: &str = "https://api.example.com/v1";

    #[test]
    fn a_stand_in_keeps_the_length_and_prefix_and_is_stable_for_a_seed() {
        let of = |key, seed| Secret::new(key, URL, &[seed; 32]).unwrap().stand_in;
        let stand_in = of(KEY, 1);
        assert_eq!(stand_in.len(), KEY.len());
        assert!(stand_in.starts_with("sk-ant-api03-") && !stand_in.contains("abc-"));
        assert_eq!(stand_in, of(KEY, 1));
        assert_ne!(stand_in, of(KEY, 2));
        assert_ne!(stand_in, of(&KEY.replace('j', "k"), 1));
    }

    #[test]
    fn only_a_whole_credential_is_swapped() {
        let secret = Secret::new(KEY, URL, &[1; 32]).unwrap();
        assert!(!format!("{secret:?}").contains(KEY));
        for (name, value, is_swapped) in [
            ("x-api-key", "@", true),
            ("authorization", "bearer @", true),
            ("authorization", "Bearer x@", false),
            ("x-api-key", "@x", false),
            ("user-agent", "@", false),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.replace('@', secret.stand_in()).parse().unwrap());
            secret.authenticate(&mut headers);
            assert_eq!(headers[name], value.replace('@', if is_swapped { KEY } else { secret.stand_in() }));
        }
    }

    #[test]
    fn a_bad_key_or_address_is_refused() {
        for key in ["", "two words", "line\n", &"k".repeat(MAX_LEN + 1)] {
            assert_eq!(Secret::new(key, URL, &[1; 32]).unwrap_err(), SecretError::Value);
        }
        assert!(Secret::new(&"k".repeat(MAX_LEN), URL, &[1; 32]).is_ok());
        assert_eq!(Secret::new(KEY, "localhost:4000", &[1; 32]).unwrap_err(), SecretError::Url);
    }
}
