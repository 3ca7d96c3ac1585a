//! A real terminal to test in.

use std::process::Command;

use super::process::until;
use super::world::{WICKET, World};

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

    pub(crate) fn pairing(world: &World, columns: u32, rows: u32, extra: &str) -> Self {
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

    /// One capture could hold half of a redraw, so this waits for two that agree.
    pub(crate) async fn showing(&self, text: &str) -> String {
        let mut screen = String::new();
        until(async || {
            screen = self.screen();
            screen.contains(text) && screen == self.screen()
        })
        .await;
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

    /// Presses a key, and returns the screen once it shows the text. The text must be new, or it would prove nothing.
    pub(crate) async fn press(&self, key: &str, text: &str) -> String {
        assert!(!self.screen().contains(text), "{text:?} was shown before {key} was pressed");
        self.tmux(&["send-keys", key]);
        self.showing(text).await
    }

    /// Without `marked`, as a terminal that knows no bracketed paste would.
    pub(crate) async fn paste(&self, pasted: &str, marked: bool, text: &str) {
        self.tmux(&["set-buffer", pasted]);
        self.tmux(&["paste-buffer", if marked { "-dp" } else { "-d" }]);
        self.showing(text).await;
    }

    pub(crate) async fn shows(&self, texts: &[&str]) {
        for text in texts {
            self.showing(text).await;
        }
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

pub(crate) async fn board(world: &World) -> Terminal {
    let terminal = Terminal::running(world, 80, 24, r#""$WICKET" board"#);
    terminal.showing("q quit").await;
    terminal
}
