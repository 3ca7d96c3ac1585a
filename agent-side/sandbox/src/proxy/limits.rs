//! The bounds on what a confined program, or a server that it reaches, can make the proxy hold.

use std::time::Duration;

/// Further connections wait. Each takes two of the 1,024 descriptors that a process usually has.
pub(super) const MAX_CONNECTIONS: usize = 256;
/// Questions that wait at once. More would only bury the one that matters.
pub(super) const MAX_QUESTIONS: usize = 16;
/// Answers kept for a retry, and hosts in the list.
pub(super) const MAX_HOSTS: usize = 100;
/// A request's or reply's first line and headers.
pub(super) const MAX_HEAD: usize = 64 << 10;
/// A TLS ClientHello with post-quantum key shares takes about 2 kB.
pub(super) const MAX_HELLO: usize = 16 << 10;
/// A WebSocket message from a secret's host, which is searched whole.
pub(super) const MAX_MESSAGE: usize = 16 << 20;
/// The addresses of one name that are tried.
pub(super) const MAX_ADDRESSES: usize = 8;

/// For a lookup and a connection together, and again for a TLS handshake.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The head start that each address has over the next, as in RFC 8305.
pub(super) const ATTEMPT_DELAY: Duration = Duration::from_millis(250);
/// How long a connection may carry nothing. A model can think for many minutes before its first byte.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long an Allow that came after its client gave up waits for the retry.
pub(super) const ALLOW_LIFETIME: Duration = Duration::from_secs(5 * 60);
/// How long a Deny also answers retries, which many tools make at once and by themselves.
pub(super) const DENY_LIFETIME: Duration = Duration::from_secs(15);
/// The pause after a failed accept, which usually means that descriptors have run out.
pub(super) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
