//! The agent's words as Codex's daemon streams them. The rollout has a text only once it is complete.

use std::collections::VecDeque;

use wicket_pairing::conversation::{Item, MAX_ENTRY_TEXT};
use wicket_pairing::text;

use super::server::{News, Server};
use crate::follow::Feed;

/// The latest texts, oldest first.
#[derive(Default)]
pub(super) struct Streams(VecDeque<Stream>);

struct Stream {
    id: String,
    thread: String,
    unsent: String,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Open,
    /// No further piece will come.
    Complete,
    /// The log has all of it.
    Logged,
}

impl Streams {
    pub(super) fn take(&mut self, news: &News, server: &Server) {
        let (thread, method, params) = match news {
            News::Notification { thread, method, params } => (thread, method, params),
            News::Idle(thread) => return self.complete(thread),
            _ => return,
        };
        if !server.thread(thread).is_some_and(|thread| thread.has_text_ids) {
            return;
        }
        match (method.as_str(), params["item"]["id"].as_str().or(params["itemId"].as_str())) {
            ("item/started", Some(id)) if params["item"]["type"] == "agentMessage" => {
                // A message can cut a text short, which then gets no end of its own.
                self.complete(thread);
                self.get(id, thread, "");
            }
            ("item/agentMessage/delta", Some(id)) => {
                // If its start was missed, the rollout's whole text takes its place later.
                let stream = self.get(id, thread, "…");
                let room = if stream.stage == Stage::Open { MAX_UNSENT.saturating_sub(stream.unsent.len()) } else { 0 };
                stream.unsent += text::prefix(params["delta"].as_str().unwrap_or_default(), room);
            }
            _ => {}
        }
    }

    /// The log has the whole of this text from the rollout, so pieces that come later are repeats.
    pub(super) fn note_logged(&mut self, id: &str) {
        let stream = self.get(id, "", "");
        (stream.unsent, stream.stage) = (String::new(), Stage::Logged);
    }

    /// Adds the new pieces to the feed. Those of a subagent wait until `is_announced` says that the log knows it.
    pub(super) fn flush(&mut self, run: &str, is_announced: impl Fn(&str) -> bool, feed: &mut Feed) {
        for stream in self.0.iter_mut().filter(|stream| stream.stage != Stage::Logged) {
            let subagent = Some(stream.thread.as_str()).filter(|thread| *thread != run);
            if !subagent.is_none_or(&is_announced) {
                continue;
            }
            feed.set_origin(subagent, None);
            if !stream.unsent.is_empty() {
                let text = std::mem::take(&mut stream.unsent);
                feed.push(Item::Words { id: stream.id.clone(), text, replaces: false });
            }
            if stream.stage == Stage::Complete {
                feed.end_words(&stream.id);
                stream.stage = Stage::Logged;
            }
        }
        feed.set_origin(None, None);
    }

    fn complete(&mut self, thread: &str) {
        for stream in self.0.iter_mut().filter(|stream| stream.thread == thread && stream.stage == Stage::Open) {
            stream.stage = Stage::Complete;
        }
    }

    fn get(&mut self, id: &str, thread: &str, start: &str) -> &mut Stream {
        if let Some(at) = self.0.iter().rposition(|stream| stream.id == id) {
            return &mut self.0[at];
        }
        if self.0.len() >= MAX_STREAMS {
            self.0.pop_front();
        }
        self.0.push_back_mut(Stream { id: id.into(), thread: thread.into(), unsent: start.into(), stage: Stage::Open })
    }
}

/// More texts than the daemon and the rollout can be apart.
const MAX_STREAMS: usize = 256;
/// In bytes. The log keeps no more of a text.
const MAX_UNSENT: usize = 2 * MAX_ENTRY_TEXT;
