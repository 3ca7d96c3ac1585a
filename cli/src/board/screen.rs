//! Takes the terminal over, and gives it back however the board ends.

use std::io::{Stdout, stdout};

use anyhow::Result;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute, style};

use super::draw;
use super::state::Board;

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<Stdout>>,
    wants_colour: bool,
}

impl Screen {
    pub(super) fn open() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // After a panic on another thread, the board would go on drawing over the shell.
            std::process::exit(PANICKED);
        }));
        let wants_colour = crate::output::wants_colour();
        let screen = Self { terminal: Terminal::new(CrosstermBackend::new(stdout()))?, wants_colour };
        terminal::enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, terminal::Clear(terminal::ClearType::All))?;
        Ok(screen)
    }

    pub(super) fn draw(&mut self, board: &mut Board) -> Result<()> {
        // Without its colours, a QR is inverted on a dark terminal.
        style::force_color_output(self.wants_colour || board.dialog.as_ref().is_some_and(|it| it.qr().is_some()));
        self.terminal.draw(|frame| draw::board(frame, board))?;
        board.drawn();
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// A terminal that has gone needs nothing back, so errors are dropped.
fn restore() {
    let _ = execute!(stdout(), style::ResetColor, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

/// Rust's own exit code for a panic.
const PANICKED: i32 = 101;
