//! Input at the proxy's limits, and just past them.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::world::{Internet, read_until};
use crate::proxy::Secret;
use crate::proxy::limits::{MAX_CONNECTIONS, MAX_HEAD};

#[tokio::test]
async fn a_requests_head() {
    let world = Internet::new().await.proxy(&["api.test"], vec![]);
    let start = "GET http://api.test/ HTTP/1.1\r\nConnection: close\r\nX: ";
    for (size, is_passed_on) in [(MAX_HEAD, true), (MAX_HEAD + 1, false)] {
        let head = format!("{start}{}\r\n\r\n", "x".repeat(size - start.len() - 4));
        let (mut stream, mut reply) = (world.dial().await, Vec::new());
        // The proxy may close before it has read it all.
        stream.write_all(head.as_bytes()).await.ok();
        stream.read_to_end(&mut reply).await.ok();
        assert_eq!(reply.starts_with(b"HTTP/1.1 200"), is_passed_on, "{size}");
        assert_eq!(world.events.take().is_empty(), !is_passed_on);
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_waits_until_another_has_closed() {
    let world = Internet::new().await.proxy(&["api.test"], vec![]);
    let request = |path: &str| format!("GET http://api.test/{path} HTTP/1.1\r\n\r\n");
    let mut held = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        held.push(world.dial().await);
    }
    let mut waiting = world.dial().await;
    waiting.write_all(request("waiting").as_bytes()).await.unwrap();
    let mut last = held.pop().unwrap();
    for _ in 0..3 {
        last.write_all(request("last").as_bytes()).await.unwrap();
        read_until(&mut last, "your key is none, sk-").await;
    }
    assert!(!world.events.take().concat().contains("/waiting"));
    drop(last);
    assert!(read_until(&mut waiting, "\r\n").await.starts_with("HTTP/1.1 200"));
}

#[test]
fn a_keys_length() {
    let is_taken = |length| Secret::new(&"k".repeat(length), "https://api.test", &[0; 32]).is_ok();
    assert_eq!([0, 1, 4096, 4097].map(is_taken), [false, true, true, false]);
}
