//! Delivers messages to Claude Code, by the best of three routes.
//!
//! Only typing counts as the user's own words. It must never answer a dialog or reach a shell, and no check can rule that
//! out for the moment after it. So what is typed holds neither Enter nor a line feed: see [`typing`].

mod input_box;
mod pause;
mod typing;

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wicket_api::follow::{Delivery, Message, RunStatus};
use wicket_pairing::steering::{Arrival, MessageId, Steering};
use wicket_pairing::text;

use self::input_box::InputBox;
use self::pause::Pauses;
use self::typing::Draft;
use super::config::{Config, Run, read_text};
use super::requests::PREFACE;
use super::session::{Activity, Session};
use crate::adapter::{MessageCarrier, Printed};
use crate::follow::spawn::Start;
use crate::follow::tmux::Pane;
use crate::follow::{Feed, image};

pub(super) struct Messenger {
    route: Route,
    pane: Option<Pane>,
    looked_at: Instant,
    /// Since when the input box has not been free, for another reason than a dialog.
    taken_since: Option<Instant>,
    inbox: Option<Inbox>,
    pauses: Option<Pauses>,
    flight: Option<Flight>,
}

/// What the transcript shows of Claude Code's input.
#[derive(Default)]
pub(super) struct Inputs {
    /// The latest texts that it has taken or queued.
    texts: Vec<String>,
    mode: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Route {
    /// Typed into its tmux pane.
    Terminal,
    /// Its socket for messages from other sessions.
    Inbox,
    /// A hook's context after a tool call, or the reply to a finished turn.
    Hooks,
}

struct Inbox {
    socket: String,
    token: String,
    /// Whether its settings take messages in every mode.
    takes_all: bool,
    may_skip_prompts: bool,
    /// While it skips its prompts, Claude Code asks at the desk before it takes a message.
    would_ask: bool,
}

/// A message that has been handed over, and is not confirmed.
struct Flight {
    id: MessageId,
    /// As in [`letters`].
    letters: String,
    /// What was typed, if the terminal is its route.
    draft: Option<Draft>,
    submits: u32,
    /// When its last step was made.
    since: Instant,
}

/// What the hook after a batch of calls does about a queued message. Where the follower delivers it, the hook only waits
/// for that, so that the model gets the message before its next step.
pub(super) fn carrier(payload: &Value) -> Option<MessageCarrier> {
    let is_boundary = payload["hook_event_name"] == "PostToolBatch";
    (is_boundary && !pause::wait_for_follower(payload["session_id"].as_str()?)).then_some(as_context)
}

impl Messenger {
    pub(super) fn new(start: &Start, run: &Run, session: &Session) -> Self {
        let is_interactive = !start.source.is_scripted;
        let has_chord = session.version().is_some_and(|version| version[..] >= FIRST_TYPED_VERSION[..])
            && run.user_folder.as_deref().is_some_and(has_default_keys);
        let pane = (is_interactive && has_chord).then(|| Pane::of(&start.agent)).flatten();
        let mut inbox = is_interactive.then(|| Inbox::of(&run.config())).flatten();
        if let Some(inbox) = &mut inbox {
            inbox.note_mode(start.payload["permission_mode"].as_str().unwrap_or_default());
        }
        let pauses =
            start.source.thread.as_ref().filter(|_| is_interactive).and_then(|thread| Pauses::listen(&thread.run));
        let mut messenger = Self {
            route: Route::Hooks,
            pane,
            looked_at: Instant::now(),
            taken_since: None,
            inbox,
            pauses,
            flight: None,
        };
        messenger.route = messenger.best_route();
        messenger
    }

    pub(super) fn steering(&self) -> Steering {
        match self.route {
            Route::Terminal => Steering { arrives: Arrival::AnyTime, as_user: true, takes_images: true },
            Route::Inbox => Steering { arrives: Arrival::AnyTime, as_user: false, takes_images: true },
            Route::Hooks => Steering { arrives: Arrival::NextCall, as_user: false, takes_images: false },
        }
    }

    pub(super) fn poll(&mut self, inputs: Inputs, activity: &Activity, feed: &mut Feed) {
        if let Some((inbox, mode)) = self.inbox.as_mut().zip(inputs.mode.as_deref()) {
            inbox.note_mode(mode);
        }
        if let Some(mut flight) = self.flight.take() {
            match flight.advance(&inputs, self.pane.as_ref(), activity) {
                Some(delivery) => feed.settle(flight.id, delivery),
                None => self.flight = Some(flight),
            }
        }
        let status = feed.status();
        let interval = if status.has_messages { EAGER_LOOK_INTERVAL } else { LOOK_INTERVAL };
        if self.flight.is_none() && self.looked_at.elapsed() >= interval {
            self.look(activity);
        }
        self.route = self.best_route();

        let is_blocked = status.is_waiting || matches!(activity, Activity::Waiting(_));
        let has_work = self.flight.is_some() || (status.has_messages && !is_blocked);
        if let Some(pauses) = &mut self.pauses {
            pauses.poll(self.route != Route::Hooks, has_work);
        }
    }

    pub(super) fn is_ready(&mut self, activity: &Activity, status: RunStatus) -> bool {
        match self.route {
            _ if self.flight.is_some() => false,
            Route::Hooks => false,
            Route::Inbox => *activity != Activity::Suspended,
            Route::Terminal => {
                // At any other moment, the submit keys would cut the model short or send a command to the background.
                let is_paused = self.pauses.as_ref().is_some_and(Pauses::is_paused);
                let is_between_steps = *activity == Activity::Idle || !status.is_in_turn || is_paused;
                let is_worth_a_look = self.taken_since.is_none() && !status.is_waiting;
                is_between_steps && is_worth_a_look && self.look(activity)
            }
        }
    }

    pub(super) fn deliver(&mut self, message: &Message, feed: &mut Feed) {
        match self.hand_over(message) {
            Ok(flight) => self.flight = Some(flight),
            Err(delivery) => feed.settle(message.id, delivery),
        }
    }

    fn hand_over(&mut self, message: &Message) -> Result<Flight, Delivery> {
        let photo = message.image.as_ref().map(image::save).transpose().map_err(Delivery::Failed)?;
        let flight = |text: &str, draft| Flight {
            id: message.id,
            letters: letters(text),
            draft,
            submits: 0,
            since: Instant::now(),
        };
        if let Some(pane) = self.pane.as_ref().filter(|_| self.route == Route::Terminal) {
            let draft = Draft::new(&message.text, photo.as_deref());
            let draft = draft.ok_or_else(|| Delivery::Failed("It has no characters that can be typed.".into()))?;
            if pane.write(draft.keys().as_bytes()) == Some(false) {
                return Err(Delivery::Returned);
            }
            return Ok(flight(&draft.text().to_owned(), Some(draft)));
        }
        let words = passed_on(&message.text, photo.as_deref());
        let Some(mut connection) = self.inbox.as_ref().and_then(Inbox::connect) else {
            self.inbox = None;
            return Err(Delivery::Returned);
        };
        // If this fails, so does the confirmation.
        let _ = writeln!(connection, "{}", json!({ "type": "user", "message": { "role": "user", "content": words } }));
        Ok(flight(&words, None))
    }

    /// Returns whether the input box is empty, and would take what is typed.
    fn look(&mut self, activity: &Activity) -> bool {
        self.looked_at = Instant::now();
        // A dialog is no reason to take a lesser route, since nothing arrives until it closes.
        if matches!(activity, Activity::Waiting(_) | Activity::Suspended) {
            self.taken_since = self.taken_since.filter(|since| since.elapsed() >= TAKEN_TIME);
            return false;
        }
        let screen = self.pane.as_ref().filter(|_| *activity != Activity::Unknown).and_then(Pane::screen);
        let is_free = screen.and_then(|screen| InputBox::on(&screen)) == Some(InputBox::Empty);
        self.taken_since = if is_free { None } else { self.taken_since.or(Some(self.looked_at)) };
        is_free
    }

    fn best_route(&self) -> Route {
        let is_taken = self.taken_since.is_some_and(|since| self.looked_at.duration_since(since) >= TAKEN_TIME);
        if self.pane.is_some() && !is_taken {
            Route::Terminal
        } else if self.inbox.as_ref().is_some_and(|inbox| !inbox.would_ask) {
            Route::Inbox
        } else {
            Route::Hooks
        }
    }
}

impl Inputs {
    pub(super) fn note_text(&mut self, text: &str) {
        if self.texts.len() >= MAX_INPUTS {
            self.texts.remove(0);
        }
        self.texts.push(text::prefix(text, MAX_INPUT).into());
    }

    pub(super) fn note_mode(&mut self, mode: &str) {
        self.mode = Some(text::start(mode, text::MAX_NAME));
    }
}

impl Inbox {
    /// `None` if Claude Code has none, or its settings keep messages out.
    fn of(config: &Config) -> Option<Self> {
        let choices: Vec<_> = config.settings.iter().filter_map(|it| it["crossSessionInbound"].as_str()).collect();
        if choices.contains(&"hold") || choices.contains(&"refuse") {
            return None;
        }
        Some(Self {
            socket: std::env::var("CLAUDE_CODE_MESSAGING_SOCKET").ok()?,
            token: std::env::var("CLAUDE_CODE_MESSAGING_TOKEN").ok()?,
            takes_all: choices.contains(&"accept"),
            may_skip_prompts: false,
            would_ask: false,
        })
    }

    fn note_mode(&mut self, mode: &str) {
        let skips_prompts = mode == "bypassPermissions";
        self.may_skip_prompts |= skips_prompts;
        self.would_ask = !self.takes_all && (skips_prompts || (mode == "plan" && self.may_skip_prompts));
    }

    fn connect(&self) -> Option<UnixStream> {
        let mut connection = UnixStream::connect(&self.socket).ok()?;
        connection.set_write_timeout(Some(WRITE_TIMEOUT)).ok()?;
        writeln!(connection, "{}", json!({ "type": "auth", "token": self.token })).ok()?;
        Some(connection)
    }
}

impl Flight {
    /// Returns what has become of the message, once that is known.
    fn advance(&mut self, inputs: &Inputs, pane: Option<&Pane>, activity: &Activity) -> Option<Delivery> {
        if inputs.texts.iter().any(|text| letters(text).contains(&self.letters)) {
            return Some(Delivery::Delivered);
        }
        if matches!(activity, Activity::Waiting(_) | Activity::Suspended) {
            self.since = Instant::now();
            return None;
        }
        // Claude Code can show a text for review once more, after it has removed characters from it.
        let is_due = self.submits == 0 || (self.submits < MAX_SUBMITS && self.since.elapsed() >= RESUBMIT_TIME);
        if let Some((draft, pane)) = self.draft.as_ref().zip(pane).filter(|_| is_due) {
            let shown = pane.screen().and_then(|screen| InputBox::on(&screen));
            if shown.is_some_and(|shown| draft.is_all_of(&shown)) && pane.write(typing::SUBMIT) != Some(false) {
                (self.submits, self.since) = (self.submits + 1, Instant::now());
            }
        }
        let is_unsent = self.draft.is_some() && self.submits == 0;
        let reason = if is_unsent { NOT_SUBMITTED } else { UNCONFIRMED };
        (self.since.elapsed() >= CONFIRM_TIME).then(|| Delivery::Failed(reason.into()))
    }
}

fn as_context(_: &Value, message: &Message) -> Result<Printed, String> {
    let photo = message.image.as_ref().map(image::save).transpose()?;
    let output =
        json!({ "hookEventName": "PostToolBatch", "additionalContext": passed_on(&message.text, photo.as_deref()) });
    Ok(Printed::json(json!({ "hookSpecificOutput": output })))
}

/// A message for a route that takes only text.
fn passed_on(words: &str, photo: Option<&Path>) -> String {
    let photo = photo.map(|path| format!("\n\nThey attached an image. Read it at {}", path.display()));
    format!("{PREFACE}{words}{}", photo.unwrap_or_default())
}

/// What is left of a text however Claude Code tidies it.
fn letters(text: &str) -> String {
    text.chars().filter(|it| it.is_alphanumeric() || it.is_ascii_graphic()).collect()
}

/// Whether the submit keys surely mean what they do by default.
fn has_default_keys(user_folder: &Path) -> bool {
    match read_text(&user_folder.join("keybindings.json")) {
        Ok(bindings) => typing::keeps_submit_keys(&serde_json::from_str(&bindings).unwrap_or_default()),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}

const NOT_SUBMITTED: &str =
    "It was typed at the desk but not sent, because the input box showed something else. It may still be there.";
const UNCONFIRMED: &str = "Claude Code has not recorded it. Read the conversation before you send it again.";
/// The release in which the submit keys were tried against dialogs.
const FIRST_TYPED_VERSION: [u32; 3] = [2, 1, 358];
/// Each look starts a tmux client.
const LOOK_INTERVAL: Duration = Duration::from_secs(3);
const EAGER_LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// A draft or another view that lasts this long may have been left for good, so messages take another route.
const TAKEN_TIME: Duration = Duration::from_secs(5);
const RESUBMIT_TIME: Duration = Duration::from_secs(3);
const MAX_SUBMITS: u32 = 2;
/// Claude Code records its input at once, so this is for an overloaded machine.
const CONFIRM_TIME: Duration = Duration::from_secs(30);
const WRITE_TIMEOUT: Duration = Duration::from_secs(2);
/// Between two polls.
const MAX_INPUTS: usize = 32;
/// The longest message, with all that is added to it.
const MAX_INPUT: usize = 16 * 1024;

#[cfg(test)]
mod tests;
