//! How soon a stopped app's server answers a phone, beside the same server started by hand.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wicket_pairing::app::{RequestHead, ResponseHead};
use wicket_pairing::channel::Purpose;

use crate::process::Running;
use crate::report::{Target, figure, judge};
use crate::sized;
use crate::world::World;

pub(crate) async fn run() {
    let world = World::new().await;
    world.pair("own", &[]).await;
    let programs = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("venv/bin");
    for (name, code) in [("Flask", FLASK), ("http.server", BARE)] {
        let (app, folder) = (name.to_lowercase(), world.folder(name));
        fs::write(Path::new(&folder).join("server.py"), code).unwrap();
        fs::write(Path::new(&folder).join("app.toml"), "[server]\ncommand = ['python', 'server.py']\nidle = 1")
            .unwrap();
        let mut deploy = world.command("host", &["app", "deploy", &app, &folder, "--yes"]);
        Running::start(deploy.env("PATH", &programs)).ok().await;

        let (mut by_hand, mut confined, mut idle_processes) = (Vec::new(), Vec::new(), 0);
        let connection = world.connect("own").await;
        let channel = wicket_phone::Phone::at(&world.path("own"))
            .open_app(connection.host(), &app, Purpose::AppV2)
            .await
            .unwrap();
        for _ in 0..sized(15, 1) {
            by_hand.push(start_by_hand(&programs, &folder));
            let began = Instant::now();
            let get =
                RequestHead::Http { method: "GET".into(), target: "/".into(), headers: Vec::new(), length: Some(0) };
            let mut stream = channel.start(&get).await.unwrap();
            assert_eq!(stream.reader.head::<ResponseHead>().await.unwrap().status, 200);
            confined.push(began.elapsed().as_secs_f64() * 1e3);
            drop(stream);
            let stops = async || world.host(&["app", "logs", &app, "-n", "1"]).one().await["text"].to_string();
            crate::process::until(async || stops().await.contains("has stopped the server")).await;
            idle_processes += children_of(world.daemon.as_ref().unwrap().pid());
        }
        let measure = format!("a stopped {name} server's first answer");
        let ratio = figure(&measure, "wicket", "ms", &confined) / figure(&measure, "by hand", "ms", &by_hand);
        judge(&measure, "its own start-up", ratio, Target::AtMost(1.3));
        judge(&format!("processes of an idle {name} app"), "", idle_processes as f64, Target::AtMost(0.0));
    }
}

/// In ms, from the start of its process until it has answered.
fn start_by_hand(programs: &Path, folder: &str) -> f64 {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new(programs.join("python"));
    command.arg("server.py").current_dir(folder).env_clear().env("PORT", address.port().to_string());
    let began = Instant::now();
    let mut server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut stream = loop {
        assert!(server.try_wait().unwrap().is_none());
        match TcpStream::connect(address) {
            Ok(stream) => break stream,
            Err(_) => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    stream.read_exact(&mut [0; 12]).unwrap();
    let time = began.elapsed().as_secs_f64() * 1e3;
    server.kill().unwrap();
    server.wait().unwrap();
    time
}

fn children_of(process: u32) -> usize {
    let statuses =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read_to_string(it.path().join("status")).ok());
    statuses.filter(|status| status.contains(&format!("\nPPid:\t{process}\n"))).count()
}

const FLASK: &str = "import os, sqlite3, flask
app = flask.Flask(__name__)
app.get('/')(lambda: str(sqlite3.connect('notes.db').execute('select 1').fetchall()))
app.run(port=int(os.environ['PORT']))";
/// About the quickest start that Python has, so the sandbox's share is at its largest.
const BARE: &str = "import os, http.server as web
web.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), web.SimpleHTTPRequestHandler).serve_forever()";
