//! A real terminal to test in, and `wicket pair` as it looks there.

use std::process::Command;

use crate::process::until;
use crate::world::{WICKET, World};

/// A tmux server of the test's own, with one window.
pub(crate) struct Terminal(std::path::PathBuf);

impl Terminal {
    /// Runs a shell command in the project's folder, with `$WICKET` as the binary and the host's home.
    pub(crate) fn running(world: &World, columns: u32, rows: u32, command: &str) -> Self {
        // A server that is still ending would take the next one's session with it, if they shared a socket.
        let terminal = Self(world.path(&format!("tmux-{}", rand::random::<u32>())));
        let (project, user) = (world.folder("project"), world.folder("user"));
        let setup = format!("cd '{project}'; export HOME='{user}' WICKET='{WICKET}' WICKET_HOME=../host");
        let (columns, rows, command) = (columns.to_string(), rows.to_string(), format!("{setup}; {command}; exec cat"));
        terminal.tmux(&["new-session", "-d", "-x", &columns, "-y", &rows, "sh", "-c", &command]);
        terminal
    }

    fn pairing(world: &World, columns: u32, rows: u32, extra: &str) -> Self {
        Self::running(world, columns, rows, &format!(r#""$WICKET" pair {extra}"#))
    }

    pub(crate) fn tmux(&self, args: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("LANG", "C.UTF-8");
        String::from_utf8(command.args(["-f", "/dev/null", "-S"]).arg(&self.0).args(args).output().unwrap().stdout)
            .unwrap()
    }

    pub(crate) fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    pub(crate) async fn showing(&self, text: &str) -> String {
        until(async || self.screen().contains(text)).await;
        let screen = self.screen();
        println!("{screen}");
        screen
    }

    /// Reads the visible QR as a camera would, on a terminal whose own colours are dark or light.
    pub(crate) fn scan(&self, dark: bool) -> String {
        let (mut ink_is_dark, mut paper_is_dark) = (!dark, dark);
        let mut rows: Vec<Vec<[bool; 2]>> = Vec::new();
        for line in self.tmux(&["capture-pane", "-p", "-e", "-N"]).lines() {
            let row = rows.push_mut(Vec::new());
            let mut characters = line.chars();
            while let Some(character) = characters.next() {
                if character != '\x1b' {
                    let inked = [matches!(character, '█' | '▀'), matches!(character, '█' | '▄')];
                    row.push(inked.map(|inked| if inked { ink_is_dark } else { paper_is_dark }));
                    continue;
                }
                match characters.by_ref().take_while(|next| *next != 'm').collect::<String>().as_str() {
                    "[38;5;16" => ink_is_dark = true,
                    "[48;5;231" => paper_is_dark = false,
                    "[39" => ink_is_dark = !dark,
                    "[49" => paper_is_dark = dark,
                    _ => (ink_is_dark, paper_is_dark) = (!dark, dark),
                }
            }
        }
        const SCALE: usize = 4;
        let is_dark = |x: usize, y: usize| rows.get(y / 2).and_then(|row| row.get(x)).map_or(dark, |cell| cell[y % 2]);
        let pixel = |x: usize, y: usize| if is_dark(x / SCALE, y / SCALE) { 0 } else { 255 };
        let mut image = rqrr::PreparedImage::prepare_from_greyscale(80 * SCALE, 48 * SCALE, pixel);
        let grid = image.detect_grids().remove(0);
        let corner = grid.bounds[0];
        let [left, top] = [corner.x, corner.y].map(|at| (usize::try_from(at).unwrap() + SCALE / 2) / SCALE);
        let size = rqrr::BitGrid::size(&grid.grid);
        for (x, y) in (0..size + 8).flat_map(|x| (0..size + 8).map(move |y| (x, y))) {
            let in_code = (4..size + 4).contains(&x) && (4..size + 4).contains(&y);
            assert!(in_code || !is_dark(left + x - 4, top + y - 4), "the quiet zone is not whole");
        }
        grid.decode().unwrap().1
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}

#[tokio::test]
async fn the_qr_of_a_long_link_scans_at_80_by_24_beside_its_code_fleets_and_countdown() {
    let mut world = World::new().await;
    world.kill_daemon().await;
    world.host(&["init", "--web-url", "https://a-rather-long-name.pages.example.com/wicket-app-files/"]).ok().await;
    world.host(&["fleet", "add", "billing"]).ok().await;
    world.up().await;
    let terminal = Terminal::pairing(&world, 80, 24, "--fleet billing --fleet default");

    let screen = terminal.showing("Expires in 4:5").await;
    let link = terminal.scan(true);
    assert!(link.len() > 100 && link == terminal.scan(false), "{link}");
    let code = wicket_pairing::link::Link::parse(&link).unwrap().code.expose();
    assert!([code.as_str(), "billing", "default"].iter().all(|fact| screen.contains(fact)), "{screen}");

    let paired = world.phone("a", &["pair", &link, "--name", "Pixel"]).one().await;
    let screen = terminal.showing("If it does not").await;
    assert!(screen.contains("Paired Pixel") && screen.contains(paired["check_words"].as_str().unwrap()), "{screen}");
}

#[tokio::test]
async fn a_terminal_that_is_too_small_gets_no_broken_qr_but_the_offer_of_an_image() {
    let world = World::new().await;
    for (columns, rows) in [(80, 15), (36, 40)] {
        let screen = Terminal::pairing(&world, columns, rows, "").showing("Ctrl-C").await.replace('\n', "");
        assert!(screen.contains("--qr-image") && !screen.contains('▀'), "{screen}");
    }
    std::fs::write(world.path("project/qr.svg"), "left by a cancelled run").unwrap();
    let terminal = Terminal::pairing(&world, 80, 16, "--qr-image qr.svg");
    terminal.showing("Expires in").await;
    assert!(std::fs::read_to_string(world.path("project/qr.svg")).unwrap().contains("<svg"));
}

#[tokio::test]
async fn with_no_color_the_qr_has_none_and_scans_on_a_dark_terminal() {
    let world = World::new().await;
    let terminal = Terminal::running(&world, 80, 24, r#"NO_COLOR=1 "$WICKET" pair"#);
    terminal.showing("Expires in").await;
    assert!(!terminal.tmux(&["capture-pane", "-p", "-e"]).contains('\x1b'));
    world.phone("a", &["pair", &terminal.scan(true)]).ok().await;
}

#[tokio::test]
async fn a_command_that_waits_says_so_until_it_ends() {
    let (world, mute) = (World::empty(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let init = format!(r#""$WICKET" init --relay http://{}"#, mute.local_addr().unwrap());
    let terminal = Terminal::running(&world, 80, 24, &init);
    terminal.showing("Connecting (").await;
    drop(mute);
    assert!(!terminal.showing("wicket: ").await.contains("Connecting"));
}
