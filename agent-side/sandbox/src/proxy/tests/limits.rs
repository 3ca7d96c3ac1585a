//! Input at the proxy's limits, and just past them.

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use rustls::ClientConnection;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tungstenite::Message;

use super::secrets::{api, with_key};
use super::world::{Internet, read_until};
use crate::proxy::limits::{MAX_CONNECTIONS, MAX_HEAD, MAX_HELLO, MAX_MESSAGE};
use crate::proxy::tunnel::checked_opening;
use crate::proxy::{Destination, Secret};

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

#[tokio::test]
async fn a_websocket_message_from_the_api() {
    let (world, _) = with_key(Internet::new().await, "https://api.test");
    let (mut socket, _) = tokio_tungstenite::client_async("wss://api.test/socket", api(&world).await).await.unwrap();
    for (size, is_passed_on) in [(MAX_MESSAGE, true), (MAX_MESSAGE + 1, false)] {
        // The server echoes it in two fragments, after the word for a missing key.
        socket.send(Message::text("x".repeat(size - "none ".len()))).await.unwrap();
        let echoed = matches!(socket.next().await, Some(Ok(Message::Text(text))) if text.len() == size);
        assert_eq!(echoed, is_passed_on, "{size}");
    }
}

#[tokio::test]
async fn a_tls_hello() {
    let destination = Destination::parse("api.test", 443).unwrap();
    for (size, is_passed_on) in [(MAX_HELLO - 1000, true), (MAX_HELLO, false)] {
        let mut config = wicket_relay::outbound::tls(Vec::new()).unwrap();
        // With its length byte, each name adds 128 bytes to the few hundred of an ordinary hello.
        config.alpn_protocols = vec![vec![b'x'; 127]; size / 128];
        let mut client = ClientConnection::new(Arc::new(config), "api.test".try_into().unwrap()).unwrap();
        let mut hello = Vec::new();
        while client.wants_write() {
            client.write_tls(&mut hello).unwrap();
        }
        let opening = checked_opening(&mut &hello[..], &destination).await.unwrap();
        assert_eq!(opening, is_passed_on.then_some(hello), "{size}");
    }
}

#[test]
fn a_keys_length() {
    let is_taken = |length| Secret::new(&"k".repeat(length), "https://api.test", &[0; 32]).is_ok();
    assert_eq!([0, 1, 4096, 4097].map(is_taken), [false, true, true, false]);
}
