//! Puts stand-ins in place of the keys in a reply. Both have one length, so no length in the reply changes.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::body::{Body, Frame, Incoming};
use hyper::header::HeaderValue;
use memchr::memmem;

use super::Secret;

pub(super) struct Mask {
    secrets: Vec<Secret>,
    /// The end of the last chunk, if a key could begin there.
    held: Vec<u8>,
}

impl Mask {
    pub(super) fn new(secrets: &[Secret]) -> Self {
        let secrets = secrets.iter().filter(|secret| secret.expose().len() >= MIN_MASKED_LEN);
        Self { secrets: secrets.cloned().collect(), held: Vec::new() }
    }

    pub(super) fn whole(&self, bytes: &mut [u8]) {
        for secret in &self.secrets {
            let starts: Vec<_> = memmem::find_iter(bytes, secret.expose()).collect();
            for start in starts {
                bytes[start..][..secret.expose().len()].copy_from_slice(secret.stand_in().as_bytes());
            }
        }
    }

    pub(super) fn headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            let mut bytes = value.as_bytes().to_vec();
            self.whole(&mut bytes);
            *value = HeaderValue::from_bytes(&bytes).unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// What can be passed on now. No key holds a line break, so a server-sent event never waits for the next one.
    pub(super) fn chunk(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(chunk);
        self.whole(&mut bytes);
        let begun = |key: &[u8]| (1..key.len()).rev().find(|&length| bytes.ends_with(&key[..length]));
        let held = self.secrets.iter().filter_map(|secret| begun(secret.expose())).max().unwrap_or(0);
        self.held = bytes.split_off(bytes.len() - held);
        bytes
    }
}

/// A reply's body with its keys masked, and without its trailers.
pub(super) struct MaskedBody {
    body: Option<Incoming>,
    mask: Mask,
}

impl MaskedBody {
    pub(super) fn new(body: Incoming, mask: Mask) -> Self {
        Self { body: Some(body), mask }
    }
}

impl Body for MaskedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        while let Some(body) = &mut self.body {
            let bytes = match ready!(Pin::new(body).poll_frame(context)?) {
                Some(frame) => self.mask.chunk(&frame.into_data().unwrap_or_default()),
                None => {
                    self.body = None;
                    std::mem::take(&mut self.mask.held)
                }
            };
            if !bytes.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(bytes.into()))));
            }
        }
        Poll::Ready(None)
    }
}

/// A shorter key is a placeholder such as `ollama`. Replacing that word would garble replies, and so reveal it anyway.
const MIN_MASKED_LEN: usize = 12;

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(key: &str) -> Secret {
        Secret::new(key, "https://api.example.com", &[1; 32]).unwrap()
    }

    #[test]
    fn a_key_is_masked_wherever_the_chunks_end() {
        let key = "sk-sk-0123456789sk";
        let secret = secret(key);
        let text = format!("sk-{key}{key} sk-sk-01 and {key}\n\n");
        for size in 1..=text.len() {
            let mut mask = Mask::new(std::slice::from_ref(&secret));
            let passed: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| mask.chunk(chunk)).collect();
            assert_eq!(String::from_utf8(passed).unwrap(), text.replace(key, secret.stand_in()), "{size}");
        }
    }

    #[test]
    fn a_placeholder_is_left_in_replies() {
        assert_eq!(Mask::new(&[secret("ollama")]).chunk(b"run ollama"), b"run ollama");
    }
}
