//! Makes an entry fit for the log: without secrets or a terminal's control codes, and within its limit.

use std::collections::VecDeque;

use wicket_api::follow::MAX_LOG_ID;
use wicket_api::run_files::file_name;
use wicket_api::secrets::{ends_in_private_key, mask_all};
use wicket_pairing::conversation::{Item, MAX_ENTRY_TEXT};
use wicket_pairing::prompt::Request;
use wicket_pairing::text;

/// The latest texts that came in pieces, oldest first. A secret can be split over pieces, so each is masked together with
/// the rest of its line.
#[derive(Default)]
pub(super) struct Texts(VecDeque<Text>);

#[derive(Default)]
struct Text {
    id: String,
    raw: String,
    /// What the log has.
    sent: String,
    /// The lengths of the whole lines in `raw` and in `sent` that no later piece can change.
    settled: (usize, usize),
}

/// An id within its limit. The same id always gives the same one.
pub(super) fn id(id: &str) -> String {
    if id.len() <= MAX_LOG_ID { id.into() } else { file_name(id) }
}

pub(super) fn prepare(item: Item) -> Item {
    match item {
        Item::Request { text } => Item::Request { text: start(&text, MAX_ENTRY_TEXT) },
        Item::Call { id: call, tool, action, cut } => {
            let mut request = Request { cut, ..Request::new(action) }.bounded_to(MAX_ENTRY_TEXT + MARGIN);
            for text in request.action.texts() {
                *text = mask_all(text);
            }
            let Request { action, cut, .. } = request.bounded_to(MAX_ENTRY_TEXT);
            Item::Call { id: id(&call), tool: start(&tool, MAX_LABEL), action, cut }
        }
        Item::Result { call, output, exit_code, failed, cut } => {
            let (output, left_out) =
                start_and_end(&anstream::adapter::strip_str(&output).to_string().replace("\r\n", "\n"));
            Item::Result { call: id(&call), output, exit_code, failed, cut: cut.saturating_add(left_out) }
        }
        Item::Subagent { id: subagent, name } => Item::Subagent { id: id(&subagent), name: start(&name, MAX_LABEL) },
        Item::Notice { text } => Item::Notice { text: start(&text, MAX_NOTICE) },
        Item::Skipped { reason } => Item::Skipped { reason: start(&reason, MAX_LABEL) },
        Item::Usage(usage) => Item::Usage(usage),
        // Words go through `Texts`, and only the host says what a device has sent.
        Item::Words { .. } | Item::Message { .. } | Item::Unknown => Item::Unknown,
    }
}

impl Texts {
    /// Returns the entry that brings the log up to date, if it is behind.
    pub(super) fn add(&mut self, id: String, piece: &str, is_whole: bool) -> Option<Item> {
        let is_known = self.0.iter().any(|text| text.id == id);
        let text = self.get(id);
        let piece = text::prefix(piece, MAX_ENTRY_TEXT + MARGIN);
        if !is_whole {
            text.raw.push_str(text::prefix(piece, (MAX_ENTRY_TEXT + MARGIN).saturating_sub(text.raw.len())));
        } else if text.raw != piece {
            (text.raw, text.settled) = (piece.into(), (0, 0));
        }
        // The log may have pieces of it from an earlier follower.
        text.update(is_whole, is_whole && !is_known)
    }

    pub(super) fn end(&mut self, id: String) -> Option<Item> {
        self.0.iter_mut().find(|text| text.id == id)?.update(true, false)
    }

    fn get(&mut self, id: String) -> &mut Text {
        let known = self.0.iter().position(|text| text.id == id).and_then(|at| self.0.remove(at));
        if self.0.len() >= MAX_TEXTS {
            self.0.pop_front();
        }
        self.0.push_back_mut(known.unwrap_or(Text { id, ..Text::default() }))
    }
}

impl Text {
    fn update(&mut self, is_complete: bool, must_replace: bool) -> Option<Item> {
        let (raw_settled, sent_settled) = self.settled;
        let open = &self.raw[raw_settled..];
        // A token is known for a secret only once it is whole. Scripts without spaces hold no tokens.
        let open = if is_complete { open } else { open.trim_end_matches(|it: char| it.is_ascii_graphic()) };
        if !is_complete && ends_in_private_key(open) {
            return None;
        }
        let lines = open.rfind('\n').map(|at| &open[..=at]).filter(|lines| !ends_in_private_key(lines));
        let lines = lines.unwrap_or_default();

        let mut masked = self.sent[..sent_settled].to_owned() + &mask_all(lines);
        let settled = (raw_settled + lines.len(), masked.len());
        masked += &mask_all(&open[lines.len()..]);
        if masked.len() <= MAX_ENTRY_TEXT {
            self.settled = settled;
        }
        let masked = text::start(&masked, MAX_ENTRY_TEXT);
        self.settled = if masked.get(..self.settled.1).is_some() { self.settled } else { (0, 0) };

        let (text, replaces) = match masked.strip_prefix(&self.sent).filter(|_| !must_replace) {
            Some(new) => (new.to_owned(), false),
            None => (masked.clone(), true),
        };
        let is_news = masked != self.sent;
        self.sent = masked;
        is_news.then(|| Item::Words { id: self.id.clone(), text, replaces })
    }
}

/// Masked first and cut afterwards, since half a secret is harder to find.
fn start(text: &str, bytes: usize) -> String {
    text::start(&mask_all(text::prefix(text, bytes + MARGIN)), bytes)
}

/// A failing test names its cause at the start or at the end. Also returns how many bytes are left out between.
fn start_and_end(output: &str) -> (String, u64) {
    if output.len() <= MAX_OUTPUT {
        return (text::start(&mask_all(output), MAX_ENTRY_TEXT), 0);
    }
    let end = |text: &str, bytes: usize| text.ceil_char_boundary(text.len().saturating_sub(bytes));
    let first = mask_all(text::prefix(output, MAX_OUTPUT / 4 + MARGIN));
    let last = mask_all(&output[end(output, MAX_OUTPUT * 3 / 4 + MARGIN)..]);
    let (first, last) = (text::prefix(&first, MAX_OUTPUT / 4), &last[end(&last, MAX_OUTPUT * 3 / 4)..]);
    (format!("{first}\n…\n{last}"), (output.len() - MAX_OUTPUT) as u64)
}

/// How far beyond a cut a secret is looked for: more than the longest private key.
const MARGIN: usize = 8 * 1024;
const MAX_OUTPUT: usize = MAX_ENTRY_TEXT / 2;
const MAX_NOTICE: usize = 2000;
const MAX_LABEL: usize = 200;
/// Subagents can speak at once, and a whole text can come a while after its pieces.
const MAX_TEXTS: usize = 32;
