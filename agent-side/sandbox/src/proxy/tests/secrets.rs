use futures_util::{SinkExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::Command;
use tungstenite::Message;
use tungstenite::client::IntoClientRequest;

use super::world::{Internet, KEY, World, fetch, listen, read_until};
use crate::proxy::Secret;
use crate::proxy::network::Stream;

/// A proxy with a key for the API at `url`, and the key's stand-in.
pub(super) fn with_key(internet: Internet, url: &str) -> (World, String) {
    let secret = Secret::new(KEY, url, &[7; 32]).unwrap();
    let stand_in = secret.stand_in().to_owned();
    (internet.proxy(&["other.test", "api.test"], vec![secret]), stand_in)
}

pub(super) async fn api(world: &World) -> Stream {
    world.tls("api.test:443", "api.test").await.unwrap()
}

#[tokio::test]
async fn the_server_gets_the_key_and_the_client_never_does() {
    let (world, stand_in) = with_key(Internet::new().await, "https://api.test");
    let head = format!("GET /{stand_in} HTTP/1.1\r\nHost: api.test\r\nx-api-key: {stand_in}\r\nAccept-Encoding: gzip");
    let reply = fetch(api(&world).await, &head).await;
    assert!(reply.contains(&format!("x-echo: {stand_in}\r\n")), "{reply}");
    assert!(reply.ends_with(&format!("\r\n\r\nyour key is {stand_in}, sk-")), "{reply}");
    let request = world.events.take().pop().unwrap();
    assert!(request.starts_with(&format!("request /{stand_in} ")) && request.contains(KEY), "{request}");
    assert!(request.contains(r#""accept-encoding": "identity""#));

    let reply = fetch(api(&world).await, &head.replacen(&stand_in, "gzip", 1)).await;
    assert!(reply.starts_with("HTTP/1.1 502") && !reply.contains(KEY), "{reply}");
}

#[tokio::test]
async fn an_accounts_login_is_used_for_the_named_requests_only() {
    let secret = Secret::new(KEY, "https://api.test", &[7; 32]).unwrap().only_for(Some(&["GET /user", "/models/"]));
    let login = format!("Authorization: Bearer {}", secret.stand_in());
    let world = Internet::new().await.proxy(&["api.test"], vec![secret]);
    for (request, status) in [
        ("GET /user", 200),
        ("GET /user?a=%2e", 200),
        ("DELETE /models/gpt-5.5", 200),
        ("PATCH /user", 403),
        ("GET /user/repos", 403),
        ("GET /models", 403),
        ("GET /models/../gists", 403),
        ("GET /models/%2e%2e/gists", 403),
        ("GET /models/.;/gists", 403),
    ] {
        let reply = fetch(api(&world).await, &format!("{request} HTTP/1.1\r\nHost: api.test\r\n{login}")).await;
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{request}: {reply}");
        assert_eq!(world.events.take().concat().contains(KEY), status == 200, "{request}");
    }
}

#[tokio::test]
async fn no_other_host_or_port_gets_the_key() {
    let (world, stand_in) = with_key(Internet::new().await, "https://api.test");
    for hosts in ["Host: other.test", "Host: api.test\r\nHost: other.test", "X: no host"] {
        let reply = fetch(api(&world).await, &format!("GET / HTTP/1.1\r\n{hosts}\r\nx-api-key: {stand_in}")).await;
        assert!(reply.starts_with("HTTP/1.1 403"), "{reply}");
    }
    for host in ["other.test", "api.test"] {
        let reply = fetch(world.dial().await, &format!("GET http://{host}/ HTTP/1.1\r\nx-api-key: {stand_in}")).await;
        assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    }
    assert!(!world.events.take().concat().contains(KEY));
}

#[tokio::test]
async fn a_server_that_cannot_prove_its_name_gets_no_request() {
    let mut internet = Internet::new().await;
    internet.authorities = Internet::new().await.authorities;
    let (world, stand_in) = with_key(internet, "https://other.test");
    let stream = world.tls("other.test:443", "other.test").await;
    let reply = fetch(stream.unwrap(), &format!("GET / HTTP/1.1\r\nHost: other.test\r\nx-api-key: {stand_in}")).await;
    assert!(reply.starts_with("HTTP/1.1 502") && reply.contains("WICKET_CA_FILE"), "{reply}");
    assert!(!world.events.take().concat().contains("request"));
}

#[tokio::test]
async fn an_event_arrives_masked_while_its_stream_stays_open() {
    let (world, stand_in) = with_key(Internet::new().await, "https://api.test");
    let mut stream = api(&world).await;
    let head = format!("GET /events HTTP/1.1\r\nHost: api.test\r\nx-api-key: {stand_in}\r\n\r\n");
    stream.write_all(head.as_bytes()).await.unwrap();
    let reply = read_until(&mut stream, "\n\n").await;
    assert!(reply.ends_with(&format!("{stand_in}\n\n")), "{reply}");
}

#[tokio::test]
async fn a_websocket_gets_the_key_and_its_messages_are_masked() {
    let (world, stand_in) = with_key(Internet::new().await, "https://api.test");
    let mut request = "wss://api.test/socket".into_client_request().unwrap();
    request.headers_mut().insert("x-api-key", stand_in.parse().unwrap());
    let (mut socket, _) = tokio_tungstenite::client_async(request, api(&world).await).await.unwrap();
    for text in ["hello", "sk-"] {
        socket.send(Message::text(text)).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::text(format!("{stand_in} {text}")));
    }
    assert!(world.events.take().concat().contains(KEY));
}

#[tokio::test]
async fn a_gateway_on_loopback_gets_the_key() {
    let (world, stand_in) = with_key(Internet::new().await, "http://127.0.0.1:4000/v1");
    let (listener, address) = listen();
    let proxy = world.proxy.clone();
    tokio::spawn(async move { proxy.forward(listener, proxy.loopback_destinations().remove(0)).await });
    let stream = Box::new(TcpStream::connect(address).await.unwrap());
    let reply = fetch(stream, &format!("GET / HTTP/1.1\r\nHost: localhost:4000\r\nx-api-key: {stand_in}")).await;
    assert!(reply.ends_with(&format!("your key is {stand_in}, sk-")), "{reply}");
    assert!(world.events.take().concat().contains(KEY));
}

#[tokio::test]
async fn curl_python_and_node_accept_the_authority() {
    const PYTHON: &str = "import os, ssl, urllib.request as r
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(r.urlopen(r.Request('https://api.test/', headers={'x-api-key': os.environ['KEY']}), context=context).read())";
    // Before version 22, Node leaves the tunnel to the program.
    const NODE: &str = "const { HTTPS_PROXY, KEY } = process.env;
http.request(HTTPS_PROXY, { method: 'CONNECT', path: 'api.test:443', agent: new http.Agent() }).on('connect', (_, socket) =>
  https.get('https://api.test/', {
    headers: { 'x-api-key': KEY, host: 'api.test' },
    createConnection: () => tls.connect({ socket, servername: 'api.test' }),
  }, (reply) => reply.pipe(process.stdout))).end()";

    let (world, stand_in) = with_key(Internet::new().await, "https://api.test");
    let bundle = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&bundle, world.proxy.ca_bundle()).unwrap();
    let header = format!("x-api-key: {stand_in}");
    let curl = ["-qsS", "-H", &header, "https://api.test/"];
    for (program, arguments) in [("curl", &curl[..]), ("python3", &["-c", PYTHON]), ("node", &["-e", NODE])] {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("KEY", &stand_in);
        let output = command.envs(world.proxy.environment(world.address.port(), bundle.path())).output().await.unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(&format!("your key is {stand_in}")), "{output:?}");
        assert!(world.events.take().concat().contains(KEY), "{program}");
    }
}
