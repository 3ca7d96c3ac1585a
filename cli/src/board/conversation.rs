//! A run's conversation on the screen. Only the blocks in sight are wrapped, so its length costs nothing.

use ratatui::crossterm::event::KeyCode;
use ratatui::style::Style;
use wicket_pairing::activity::RunId;

use super::dialog::Keys;
use super::feed::Daemon;
use super::log_reader::{Block, BlockKind, Excerpt, LogReader, Start};
use super::page::{BOLD, DANGER, DIM, PLAIN, Page, Rows, WARNING, sentence};

pub(super) struct Conversation {
    pub(super) run: RunId,
    /// None while the daemon is gone, and after a failure.
    reader: Option<LogReader>,
    /// None until the first page has come.
    excerpt: Option<Excerpt>,
    problem: Option<String>,
    /// The first row in sight. With none, the screen follows the end.
    top: Option<Anchor>,
    shows_all_output: bool,
    /// The size at which it was last drawn.
    width: u16,
    height: usize,
}

/// A row of the block of one entry, so that it stays in place when the log grows at either end.
#[derive(Clone, Copy)]
struct Anchor {
    /// 0 stands for the line above the first entry.
    seq: u64,
    row: usize,
}

/// A row of one of the sections that are held now. Section 0 is the line above the first entry, and the rest are blocks.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Place {
    section: usize,
    row: usize,
}

impl Conversation {
    pub(super) fn open(daemon: &Daemon, run: RunId) -> Self {
        let reader = Some(LogReader::start(daemon, run));
        Self { run, reader, excerpt: None, problem: None, top: None, shows_all_output: false, width: 0, height: 0 }
    }

    /// With no daemon, each reading would take the home's lock, and could keep the daemon from starting.
    pub(super) fn pause(&mut self) {
        self.reader = None;
    }

    pub(super) fn resume(&mut self, daemon: &Daemon) {
        self.reader.get_or_insert_with(|| LogReader::start(daemon, self.run));
    }

    /// Takes in what the reader has reported.
    pub(super) fn catch_up(&mut self) {
        while let Some(report) = self.reader.as_ref().and_then(LogReader::next) {
            match report {
                Ok(excerpt) => (self.excerpt, self.problem) = (Some(excerpt), None),
                Err(error) => (self.reader, self.problem) = (None, Some(error.to_string())),
            }
        }
    }

    pub(super) fn keys(&self) -> Keys {
        vec![("↑↓", "scroll"), ("o", if self.shows_all_output { "fold output" } else { "all output" })]
    }

    /// Returns whether the key was one of its own.
    pub(super) fn press(&mut self, key: KeyCode) -> bool {
        let page = self.height.saturating_sub(1).max(1);
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.scroll_up(1),
            KeyCode::PageUp => self.scroll_up(page),
            KeyCode::Down | KeyCode::Char('j') => self.scroll_down(1),
            KeyCode::PageDown => self.scroll_down(page),
            KeyCode::Home => self.top = Some(Anchor { seq: 0, row: 0 }),
            KeyCode::End => self.top = None,
            KeyCode::Char('o') => self.shows_all_output = !self.shows_all_output,
            _ => return false,
        }
        true
    }

    /// The rows in sight, and a label that says where they are.
    pub(super) fn window(&mut self, width: u16, height: usize) -> (Rows, (Style, String)) {
        (self.width, self.height) = (width, height);
        let top = self.top_place();
        if let Some(reader) = self.reader.as_ref().filter(|_| self.has_unread() && top.section <= READ_AHEAD) {
            reader.ask_for_earlier();
        }
        let rows = (top.section..=self.blocks().len()).flat_map(|section| self.rows_of(section));
        let label = match (&self.problem, &self.reader) {
            (Some(problem), _) => (DANGER, format!("Not live. {problem}")),
            (None, None) => (DANGER, "Not live, until the daemon is back".into()),
            _ if top < self.end_place() => (WARNING, "More below: PgDn End".into()),
            _ if top > Place::default() => (PLAIN, "Live. More above: PgUp Home".into()),
            _ => (PLAIN, "Live".into()),
        };
        (rows.skip(top.row).take(height).collect(), label)
    }

    fn scroll_up(&mut self, rows: usize) {
        // Resting on the line above the first entry would carry the screen to the very start.
        let first = Place { section: self.has_unread().into(), row: 0 };
        let place = self.above(self.top_place(), rows);
        self.move_to(if place < first { first } else { place });
    }

    fn scroll_down(&mut self, rows: usize) {
        let mut place = self.top_place();
        place.row += rows;
        while place.section < self.blocks().len()
            && let Some(row) = place.row.checked_sub(self.rows_of(place.section).len())
        {
            place = Place { section: place.section + 1, row };
        }
        self.move_to(place);
    }

    fn move_to(&mut self, place: Place) {
        let block = place.section.checked_sub(1).and_then(|index| self.blocks().get(index));
        let anchor = Anchor { seq: block.map_or(0, |block| block.seq), row: place.row };
        self.top = (place < self.end_place()).then_some(anchor);
    }

    fn top_place(&self) -> Place {
        let end = self.end_place();
        let Some(Anchor { seq, row }) = self.top else { return end };
        let section = self.blocks().partition_point(|block| block.seq <= seq);
        let place = Place { section, row: row.min(self.rows_of(section).len().saturating_sub(1)) };
        if place < end { place } else { end }
    }

    /// The first row in sight when the last is at the bottom.
    fn end_place(&self) -> Place {
        self.above(Place { section: self.blocks().len() + 1, row: 0 }, self.height)
    }

    fn above(&self, mut place: Place, rows: usize) -> Place {
        while place.row < rows && place.section > 0 {
            place.section -= 1;
            place.row += self.rows_of(place.section).len();
        }
        Place { row: place.row.saturating_sub(rows), ..place }
    }

    fn rows_of(&self, section: usize) -> Rows {
        if let Some(block) = section.checked_sub(1).and_then(|index| self.blocks().get(index)) {
            return page_of(block, self.shows_all_output).rows(self.width).0;
        }
        let text = match self.excerpt.as_ref().map(|excerpt| excerpt.start) {
            None | Some(Start::Unread) if self.reader.is_some() => "Reading…",
            None | Some(Start::Unread) => "This part could not be read.",
            Some(Start::NoLongerKept) => "! The start of this conversation is no longer kept.",
            Some(Start::Nothing) if self.blocks().is_empty() => "Nothing of this run's conversation is known.",
            Some(Start::Nothing) => "The start of the conversation.",
        };
        sentence(DIM, text, self.width)
    }

    fn blocks(&self) -> &[Block] {
        self.excerpt.as_ref().map_or(&[], |excerpt| &excerpt.blocks)
    }

    fn has_unread(&self) -> bool {
        self.excerpt.as_ref().is_some_and(|excerpt| excerpt.start == Start::Unread)
    }
}

fn page_of(Block { kind, heading, lines, .. }: &Block, shows_all_output: bool) -> Page {
    let mut page = Page::default();
    let text = |lines: &[String]| lines.iter().flat_map(|line| [line.as_str(), "\n"]).collect::<String>();
    match kind {
        BlockKind::Request => _ = page.gap().say(BOLD.cyan(), heading).prose(&text(lines)),
        BlockKind::Words => _ = page.say(BOLD, heading).prose(&text(lines)),
        BlockKind::Call => _ = page.say(BOLD, heading).exact(&text(lines)),
        BlockKind::Edit => _ = page.say(BOLD, heading).diff(&text(lines)),
        BlockKind::Other => _ = page.say(DIM, heading).prose(&text(lines)),
        BlockKind::Output { failed } => {
            page.say(if *failed { DANGER } else { DIM }, heading);
            let hidden = lines.len().saturating_sub(FOLDED_HEAD + FOLDED_TAIL);
            if shows_all_output || hidden <= 1 {
                page.exact(&text(lines));
            } else {
                page.exact(&text(&lines[..FOLDED_HEAD]))
                    .say(DIM, format!("… {hidden} more lines (o shows them)"))
                    .exact(&text(&lines[FOLDED_HEAD + hidden..]));
            }
        }
    }
    page
}

/// Earlier entries are read when the screen is this many blocks from the first, so that scrolling seldom waits.
const READ_AHEAD: usize = 10;
/// The lines that a folded output keeps. Its end usually says how the call went.
const FOLDED_HEAD: usize = 2;
const FOLDED_TAIL: usize = 5;
