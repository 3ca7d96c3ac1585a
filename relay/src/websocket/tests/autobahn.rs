//! The Autobahn test suite, against an echo over the real framing, in both roles. `scripts/check-websockets` runs this.
//!
//! Most of its cases send text, which wicket refuses. So they run twice: as written, and with text sent as binary.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use futures_util::SinkExt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tungstenite::handshake::client::generate_key;
use tungstenite::handshake::derive_accept_key;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::mux::Side;
use crate::websocket::WebSocket;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Text {
    AsWritten,
    AsBinary,
}

/// Ended when dropped.
struct Suite(Child);

#[tokio::test]
#[ignore = "needs Autobahn: scripts/check-websockets"]
async fn as_the_relay() {
    for text in [Text::AsWritten, Text::AsBinary] {
        let (folder, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("ws://{}", listener.local_addr().unwrap());
        let spec = json!({ "servers": [{ "agent": AGENT, "url": url }] });
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(accept(stream));
            }
        });
        let mut suite = Suite::start(folder.path(), spec, text);
        tokio::task::spawn_blocking(move || assert!(suite.0.wait().unwrap().success())).await.unwrap();
        server.abort();
        judge(folder.path(), "relay", text);
    }
}

#[tokio::test]
#[ignore = "needs Autobahn: scripts/check-websockets"]
async fn as_a_client() {
    for text in [Text::AsWritten, Text::AsBinary] {
        let folder = tempfile::tempdir().unwrap();
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut suite = Suite::start(folder.path(), json!({ "url": format!("ws://{address}") }), text);
        let count = loop {
            assert_eq!(suite.0.try_wait().unwrap(), None, "Autobahn has ended");
            match fs::read_to_string(folder.path().join("count")).ok().and_then(|count| count.parse::<u32>().ok()) {
                Some(count) => break count,
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        };
        for case in 1..=count {
            dial(&address, &format!("/runCase?case={case}&agent={AGENT}")).await.unwrap();
        }
        dial(&address, &format!("/updateReports?agent={AGENT}")).await.unwrap();
        judge(folder.path(), "client", text);
    }
}

impl Suite {
    fn start(folder: &Path, mut spec: Value, text: Text) -> Self {
        // Section 6 is about UTF-8, 10 counts the text frames that were sent, and 12 and 13 are about compression.
        let excluded: &[&str] = if text == Text::AsBinary { &["6.*", "10.*", "12.*", "13.*"] } else { &[] };
        (spec["cases"], spec["exclude-cases"], spec["outdir"]) = (json!(["*"]), json!(excluded), json!("reports"));
        let mut python = Command::new(env::var_os("WICKET_AUTOBAHN").expect("WICKET_AUTOBAHN names its Python"));
        python.args(["-c", include_str!("autobahn.py2"), &spec.to_string(), &format!("{text:?}")]);
        Self(python.current_dir(folder).stdout(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Suite {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

async fn accept(stream: TcpStream) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head = read_head(&mut stream).await?;
    let key = head.lines().find_map(|line| line.strip_prefix("Sec-WebSocket-Key: ")).unwrap();
    let key = derive_accept_key(key.as_bytes());
    let reply = format!("HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}Sec-WebSocket-Accept: {key}\r\n\r\n");
    stream.write_all(reply.as_bytes()).await?;
    echo(stream, Side::Relay).await
}

async fn dial(address: &str, target: &str) -> io::Result<()> {
    let mut stream = BufReader::new(TcpStream::connect(address).await?);
    let headers = format!("Host: {address}\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {}\r\n", generate_key());
    stream.write_all(format!("GET {target} HTTP/1.1\r\n{UPGRADE}{headers}\r\n").as_bytes()).await?;
    assert!(read_head(&mut stream).await?.starts_with("HTTP/1.1 101"));
    echo(stream, Side::Client).await
}

async fn read_head(stream: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
    Ok(head)
}

/// Drops the connection at the first error, as the relay and its clients do.
async fn echo(stream: BufReader<TcpStream>, side: Side) -> io::Result<()> {
    stream.get_ref().set_nodelay(true)?;
    let mut socket = WebSocket::new(stream, side);
    while let Ok(message) = poll_fn(|context| socket.poll_message(context)).await {
        if socket.queue(OpCode::Data(Data::Binary), [&message, &[]]).is_err() || socket.flush().await.is_err() {
            break;
        }
    }
    Ok(())
}

fn judge(folder: &Path, role: &str, text: Text) {
    let read = |name: &str| {
        let json = fs::read_to_string(folder.join("reports").join(name)).unwrap();
        // A report quotes its case's invalid text, and serde_json refuses half a surrogate pair.
        serde_json::from_str::<Value>(&json.replace("\\ud", "\\u0"))
    };
    let mut outcomes = BTreeMap::<String, Vec<String>>::new();
    for (id, case) in read("index.json").unwrap()[AGENT].as_object().unwrap() {
        let report = read(case["reportfile"].as_str().unwrap()).unwrap();
        let failure =
            || format!("FAILED: {} {} {}", report["result"], report["resultClose"], report["remoteCloseCode"]);
        outcomes.entry(outcome(id, &report, text).map_or_else(failure, String::from)).or_default().push(id.clone());
    }
    for (outcome, ids) in &outcomes {
        let listed =
            if ids.len() <= MAX_LISTED || outcome.starts_with("FAILED") { ids.join(" ") } else { String::new() };
        println!("{role}, text {text:?}: {} {outcome} {listed}", ids.len());
    }
    assert!(outcomes.contains_key(PASSED) && !outcomes.keys().any(|outcome| outcome.starts_with("FAILED")));
}

/// Nothing for a case that has failed with no reason in wicket's design.
fn outcome(id: &str, report: &Value, text: Text) -> Option<&'static str> {
    let is_good = |field: &str| ["OK", "NON-STRICT", "INFORMATIONAL"].iter().any(|good| report[field] == *good);
    let closed_with = |code: u16| report["remoteCloseCode"] == code;
    let was_reset = report["remoteCloseCode"].is_null() && report["droppedByMe"] == false;
    let is_oversized = ("9.1.2".."9.7").contains(&id) && id != "9.2.1";
    let section = id.split('.').next()?;
    match () {
        () if text == Text::AsWritten && closed_with(1003) => Some("by design: no text messages, closed with 1003"),
        () if is_good("behavior") && is_good("behaviorClose") => Some(PASSED),
        () if ["12", "13"].contains(&section)
            && report["behavior"] == "UNIMPLEMENTED"
            && report["wasClean"] == true =>
        {
            Some("by design: no compression, closed cleanly")
        }
        () if is_oversized && closed_with(1009) => Some("by design: over the size limit, closed with 1009"),
        // The rest of the message is never read, so the system resets the connection, which can overtake the close.
        () if is_oversized && was_reset => Some("by design: over the size limit, reset while the peer was sending"),
        // RFC 6455, 5.5.3, allows this.
        () if ["2.10", "2.11"].contains(&id) && report["wasClean"] == true => {
            Some("by design: of several pings at once only the last is answered, closed cleanly")
        }
        () => None,
    }
}

const AGENT: &str = "wicket";
const PASSED: &str = "passed";
const UPGRADE: &str = "Upgrade: websocket\r\nConnection: Upgrade\r\n";
const MAX_LISTED: usize = 8;
