//! `board`: the desk's screen. It shows what the daemon reports and passes answers on, and holds no rules.

mod answer;
mod apps;
mod conversation;
mod dialog;
mod draw;
mod feed;
mod header;
mod keys;
mod lists;
mod log_reader;
mod page;
mod pairing;
mod prompt;
mod revoke;
mod screen;
mod state;

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, ensure};
use feed::{Daemon, Event};
use screen::Screen;
use state::Board;
use wicket_api::Home;
use wicket_daemon::admin;

use crate::output::Output;
use crate::process::project_unless_named;

pub(crate) fn run(home: Home, out: Output) -> Result<()> {
    ensure!(!out.json, "The board is a screen, and prints no JSON. For a script, use `wicket status --json`.");
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "The board needs a terminal. Run it in one, or use `wicket status`."
    );
    let project = project_unless_named(&[])?;
    let view = admin::board(&home, &project)?;
    let (daemon, events) = Daemon::watch(home, project)?;
    let mut screen = Screen::open()?;
    daemon.read_keys();
    let mut board = Board::new(daemon, view);
    loop {
        screen.draw(&mut board)?;
        let first = events.recv_timeout(if board.is_settling() { SHORT_TICK } else { TICK }).ok();
        // All that waits is taken before the next drawing, so that a held key cannot outrun the screen.
        for event in first.into_iter().chain(events.try_iter()) {
            match event {
                Event::Quit => return Ok(()),
                Event::Key(key) if board.quits_on(key) => return Ok(()),
                Event::Key(key) => board.press(key),
                Event::Paste(text) => board.paste(&text),
                Event::View(view) => board.show(*view),
                Event::Lost(why) => board.lose_daemon(why),
                Event::Notice(notice) => board.tell(notice),
                Event::Redraw => {}
            }
        }
        if let Some(dialog) = &mut board.dialog {
            dialog.catch_up();
        }
        if let Some(conversation) = &mut board.conversation {
            conversation.catch_up();
        }
    }
}

/// Countdowns show seconds.
const TICK: Duration = Duration::from_millis(500);
/// While the answer keys are off, so that they are shown as soon as they work.
const SHORT_TICK: Duration = Duration::from_millis(50);
