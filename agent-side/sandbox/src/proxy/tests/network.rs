use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::world::{Internet, fetch, listen, read_until};
use crate::proxy::limits::{IDLE_TIMEOUT, MAX_HEAD};
use crate::proxy::network::Stream;
use crate::proxy::{Config, Decision, Destination, Proxy};

#[tokio::test]
async fn a_denied_host_is_never_looked_up_and_the_refusal_says_why() {
    let world = Internet::new().await.proxy(&[], vec![]);
    for (head, host) in
        [("CONNECT No.test:443 HTTP/1.1", "no.test:443"), ("GET http://no.test/ HTTP/1.1", "no.test:80")]
    {
        let reply = fetch(world.dial().await, head).await;
        assert!(reply.starts_with("HTTP/1.1 403 Blocked by wicket's sandbox"), "{reply}");
        assert!(reply.contains(&format!("blocked {host}: the owner said no")), "{reply}");
        assert_eq!(world.events.take(), [format!("ask {host}")]);
    }
}

#[tokio::test]
async fn each_plain_request_is_checked_and_listed() {
    let world = Internet::new().await.proxy(&[], vec![]);
    let mut stream = world.dial().await;
    let head = "GET http://yes.test/a?b HTTP/1.1\r\nHost: no.test\r\nProxy-Authorization: x\r\n\r\n";
    stream.write_all(head.as_bytes()).await.unwrap();
    read_until(&mut stream, "your key is none, sk-").await;
    let request = r#"request /a?b {"host": "yes.test"}"#;
    assert_eq!(world.events.take(), ["ask yes.test:80", "resolve yes.test", "connect 93.184.216.34:80", request]);

    assert!(fetch(stream, "GET http://no.test/ HTTP/1.1").await.starts_with("HTTP/1.1 403"));
    let hosts = world.proxy.hosts().borrow().clone();
    let listed: Vec<_> = hosts.iter().map(|it| (it.destination.host(), it.reached, it.blocked)).collect();
    assert_eq!(listed, [("yes.test".into(), 1, 0), ("no.test".into(), 0, 1)]);
}

#[tokio::test]
async fn a_private_host_is_refused_without_a_question_unless_it_is_named() {
    let world = Internet::new().await.proxy(&["10.0.0.7:8080", "*.corp.internal"], vec![]);
    for host in ["localhost:8080", "0x7f.1", "[::ffff:10.0.0.8]:8080", "10.0.0.7", "93.184.216.99", "a.corp.internal"] {
        let reply = fetch(world.dial().await, &format!("GET http://{host}/ HTTP/1.1")).await;
        assert!(reply.starts_with("HTTP/1.1 403 Private address"), "{host}: {reply}");
        assert_eq!(world.events.take(), [""; 0]);
    }
    assert!(fetch(world.dial().await, "GET http://10.0.0.7:8080/ HTTP/1.1").await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_name_with_a_private_address_needs_more_than_an_answer_or_a_wildcard() {
    let world = Internet::new().await.proxy(&["*.wild.test", "inner.named.test"], vec![]);
    for (host, status) in [("yes-inner.test", 403), ("inner.wild.test", 403), ("inner.named.test", 200)] {
        let reply = fetch(world.dial().await, &format!("GET http://{host}/ HTTP/1.1")).await;
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{host}: {reply}");
        assert_eq!(world.events.take().iter().any(|event| event.starts_with("connect")), status == 200);
    }
}

#[tokio::test]
async fn a_tunnel_reaches_only_the_host_that_it_names() {
    let world = Internet::new().await.proxy(&["api.test", "other.test"], vec![]);
    let head = "GET / HTTP/1.1\r\nHost: api.test";
    assert!(fetch(world.tls("api.test:443", "api.test").await.unwrap(), head).await.starts_with("HTTP/1.1 200"));
    assert!(fetch(world.tunnel("api.test:80").await, head).await.starts_with("HTTP/1.1 200"));
    world.events.take();

    // The server would answer each of these as api.test.
    assert!(world.tls("other.test:443", "api.test").await.is_err());
    assert_eq!(fetch(world.tunnel("other.test:443").await, head).await, "");
    assert!(fetch(world.tunnel("other.test:80").await, head).await.starts_with("HTTP/1.1 403"));
    assert!(!world.events.take().iter().any(|event| event.starts_with("request")));
}

#[tokio::test]
async fn a_bad_request_goes_nowhere() {
    let world = Internet::new().await.proxy(&["api.test"], vec![]);
    let long = format!("GET http://api.test/ HTTP/1.1\r\nX: {}", "x".repeat(2 * MAX_HEAD));
    for head in ["GET / HTTP/1.1", "GET ftp://api.test/ HTTP/1.1", "CONNECT api.test@no.test:443 HTTP/1.1", "?", &long]
    {
        let mut stream = world.dial().await;
        // The proxy may close before it has read all of the long one.
        stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n").as_bytes()).await.ok();
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply).await.ok();
        assert!(reply.starts_with(b"HTTP/1.1 4") || reply.is_empty() && head == long);
        assert_eq!(world.events.take(), [""; 0]);
    }
}

#[tokio::test]
async fn the_users_own_proxy_is_used_and_the_server_may_speak_first() {
    let upstream = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut internet = Internet::new().await;
    internet.upstream = Some(format!("http://me:p%40ss@{}", upstream.local_addr().unwrap()).parse().unwrap());
    let world = internet.proxy(&[], vec![]);
    let serve = async {
        let mut stream: Stream = Box::new(upstream.accept().await.unwrap().0);
        let head = read_until(&mut stream, "\r\n\r\n").await;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nSSH-2.0\n").await.unwrap();
        head
    };
    let (head, mut tunnel) = tokio::join!(serve, world.tunnel("yes.test:22"));
    assert!(head.starts_with("CONNECT yes.test:22 ") && head.contains("Basic bWU6cEBzcw=="), "{head}");
    assert_eq!(read_until(&mut tunnel, "\n").await, "SSH-2.0\n");
    assert_eq!(world.events.take(), ["ask yes.test:22"]);
}

#[tokio::test]
async fn a_named_loopback_port_is_forwarded() {
    let server = Internet::new().await.server;
    let config = Config { allowed: vec![format!("localhost:{}", server.port()).parse().unwrap()], secrets: vec![] };
    let proxy = Proxy::new(config, |_, _| async { Decision::Deny(String::new()) }).unwrap();
    let destination = Destination::loopback(server.port());
    assert_eq!(proxy.loopback_destinations(), std::slice::from_ref(&destination));
    let (listener, address) = listen();
    tokio::spawn(async move { proxy.forward(listener, destination).await });
    let stream = Box::new(TcpStream::connect(address).await.unwrap());
    assert!(fetch(stream, "GET / HTTP/1.1").await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_client_that_gives_up_leaves_the_answer_to_its_retry() {
    let (asked, mut questions) = tokio::sync::mpsc::channel(2);
    let gate = move |_, _| {
        let (answer, answered) = tokio::sync::oneshot::channel();
        asked.try_send(answer).unwrap();
        async { answered.await.unwrap() }
    };
    let proxy = Proxy::on(Internet::new().await, Config::default(), gate).unwrap();
    let (listener, address) = listen();
    tokio::spawn(async move { proxy.serve(listener).await });

    let mut first = TcpStream::connect(address).await.unwrap();
    first.write_all(b"CONNECT slow.test:443 HTTP/1.1\r\n\r\n").await.unwrap();
    let answer = questions.recv().await.unwrap();
    first.shutdown().await.unwrap();
    assert_eq!(first.read(&mut [0]).await.unwrap(), 0);
    answer.send(Decision::Allow).unwrap();

    let mut retry: Stream = Box::new(TcpStream::connect(address).await.unwrap());
    retry.write_all(b"CONNECT slow.test:443 HTTP/1.1\r\n\r\n").await.unwrap();
    tokio::select! {
        head = read_until(&mut retry, "\r\n\r\n") => assert!(head.starts_with("HTTP/1.1 200")),
        _ = questions.recv() => panic!("the gate was asked again"),
    }
}

#[tokio::test]
async fn an_idle_tunnel_is_closed() {
    let world = Internet::new().await.proxy(&["api.test"], vec![]);
    let mut tunnel = world.tunnel("api.test:443").await;
    tokio::time::pause();
    tokio::time::advance(IDLE_TIMEOUT).await;
    assert_eq!(tunnel.read(&mut [0]).await.unwrap(), 0);
}
