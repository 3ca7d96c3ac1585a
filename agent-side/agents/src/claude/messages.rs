//! Delivers messages to Claude Code, by the best of three routes.
//!
//! Only typing counts as the user's own words. It must never answer a dialog or run in a shell, and no check can rule
//! those out for the moment after it. So what is typed holds neither Enter nor a line feed: see [`typing`].

mod flight;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod inbox;
mod input_box;
mod typing;
mod waiting_hooks;

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wicket_api::follow::{Delivery, Message, RunStatus};
use wicket_pairing::steering::{Arrival, Steering};

use self::flight::Flight;
pub(super) use self::flight::Inputs;
use self::inbox::Inbox;
use self::input_box::InputBox;
pub(super) use self::typing::Draft;
use self::waiting_hooks::{Point, WaitingHook};
use super::config::{Run, read_json};
use super::requests::PREFACE;
use super::session::Activity;
use crate::adapter::{MessageCarrier, Printed};
use crate::follow::spawn::Start;
use crate::follow::terminal::Terminal;
use crate::follow::typed::NOTHING_TO_TYPE;
use crate::follow::{Feed, image};

pub(super) struct Messenger {
    route: Route,
    terminal: Option<Terminal>,
    looked_at: Instant,
    /// Since when the input box has not been free, for another reason than a dialog.
    taken_since: Option<Instant>,
    inbox: Option<Inbox>,
    at_boundary: Option<WaitingHook>,
    at_turn_end: Option<WaitingHook>,
    flight: Option<Flight>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Route {
    /// Typed into its tmux pane, or the terminal of `wicket run`.
    Terminal,
    Inbox,
    /// A hook's context after a batch of calls, or its reply to a finished turn.
    Hooks,
}

/// What the hook after a batch of calls does about a queued message. Where the follower delivers it, the hook only waits.
pub(super) fn carrier(payload: &Value) -> Option<MessageCarrier> {
    wait_at_boundary(payload).then_some(as_context)
}

/// After a batch of calls, holds Claude Code until the follower has done its part. Returns whether that is left to the hook.
pub(super) fn wait_at_boundary(payload: &Value) -> bool {
    let run = payload["session_id"].as_str().filter(|_| payload["hook_event_name"] == "PostToolBatch");
    run.is_some_and(|run| waiting_hooks::wait(run, Point::Boundary, None).unwrap_or(true))
}

/// Keeps the hook of a finished turn waiting, if the follower has no other way to wake the run.
pub(super) fn await_message(payload: &Value, cancel_fd: BorrowedFd<'_>) -> Option<MessageCarrier> {
    waiting_hooks::wait(payload["session_id"].as_str()?, Point::TurnEnd, Some(cancel_fd))?.then_some(as_alarm)
}

impl Messenger {
    pub(super) fn new(start: &Start, run: &Run) -> Self {
        let record = run.session_file().and_then(|file| read_json(&file).ok()).filter(|_| !start.source.is_scripted);
        let record = record.unwrap_or_default();
        let can_submit = run.user_folder.as_ref().is_some_and(|folder| typing::has_submit_keys(&record, folder));
        let mut inbox = Inbox::of(&record, &run.config());
        if let Some((inbox, mode)) = inbox.as_mut().zip(start.payload["permission_mode"].as_str()) {
            inbox.note_mode(mode);
        }
        let listen = |point| WaitingHook::listen(record["sessionId"].as_str()?, point);
        let at_boundary = listen(Point::Boundary);
        let mut messenger = Self {
            route: Route::Hooks,
            terminal: (can_submit && at_boundary.is_some()).then(|| Terminal::of(&start.agent)).flatten(),
            looked_at: Instant::now(),
            taken_since: None,
            inbox,
            at_boundary,
            at_turn_end: listen(Point::TurnEnd),
            flight: None,
        };
        messenger.route = messenger.best_route();
        messenger
    }

    pub(super) fn steering(&self) -> Steering {
        let can_wake = self.route != Route::Hooks || self.at_turn_end.as_ref().is_some_and(WaitingHook::is_there);
        let arrives = if can_wake { Arrival::AnyTime } else { Arrival::NextCall };
        Steering { arrives, as_user: self.route == Route::Terminal, takes_images: can_wake }
    }

    pub(super) fn poll(&mut self, inputs: Inputs, activity: &Activity, feed: &mut Feed) {
        if let Some((inbox, mode)) = self.inbox.as_mut().zip(inputs.mode.as_deref()) {
            inbox.note_mode(mode);
        }
        if let Some(mut flight) = self.flight.take() {
            match flight.advance(&inputs, self.terminal.as_ref(), activity) {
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
        self.direct_hooks(activity, status);
    }

    pub(super) fn is_ready(&mut self, activity: &Activity, status: RunStatus) -> bool {
        match self.route {
            _ if self.flight.is_some() => false,
            Route::Hooks => false,
            Route::Inbox => *activity != Activity::Suspended,
            Route::Terminal => {
                // At any other moment, the submit keys would cut the model short or send a command to the background.
                let is_paused = self.at_boundary.as_ref().is_some_and(WaitingHook::is_there);
                let is_between_steps = (is_paused || !status.is_in_turn) && !status.is_waiting;
                let is_good_moment = *activity == Activity::Idle || is_between_steps;
                is_good_moment && self.taken_since.is_none() && self.look(activity)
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
        if let Some(terminal) = self.terminal.as_ref().filter(|_| self.route == Route::Terminal) {
            let photo = message.image.as_ref().map(image::save).transpose().map_err(Delivery::Failed)?;
            let draft = Draft::new(&message.text, photo.as_deref());
            let draft = draft.ok_or_else(|| Delivery::Failed(NOTHING_TO_TYPE.into()))?;
            return match terminal.write(&draft.keys()) {
                Some(false) => Err(Delivery::Returned),
                _ => Ok(Flight::typed(message.id, draft)),
            };
        }
        let words = passed_on(message).map_err(Delivery::Failed)?;
        self.inbox = self.inbox.take().filter(|inbox| inbox.send(&words).is_ok());
        if self.inbox.is_some() { Ok(Flight::sent(message.id, &words)) } else { Err(Delivery::Returned) }
    }

    /// A new hook is kept until the next poll, since the news of its message may not have been read yet.
    fn direct_hooks(&mut self, activity: &Activity, status: RunStatus) {
        let (is_by_hooks, has_inbox) = (self.route == Route::Hooks, self.has_inbox());
        let is_blocked = status.is_waiting || matches!(activity, Activity::Waiting(_));
        let has_work = self.flight.is_some() || (status.has_messages && !is_blocked);
        if let Some(hook) = &mut self.at_boundary {
            if is_by_hooks {
                hook.tell_to_carry();
            } else if !has_work {
                hook.release();
            }
            hook.accept();
        }
        if let Some(hook) = &mut self.at_turn_end {
            if has_inbox {
                hook.release();
            } else if is_by_hooks && status.has_messages && !status.is_in_turn {
                hook.tell_to_carry();
            }
            hook.accept();
        }
    }

    /// Returns whether the input box is empty, and would take what is typed.
    fn look(&mut self, activity: &Activity) -> bool {
        self.looked_at = Instant::now();
        // A dialog is no reason to take a lesser route, since nothing arrives until it closes.
        if matches!(activity, Activity::Waiting(_) | Activity::Suspended) {
            self.taken_since = self.taken_since.filter(|since| since.elapsed() >= TAKEN_TIME);
            return false;
        }
        let terminal = self.terminal.as_ref().filter(|_| matches!(activity, Activity::Idle | Activity::Busy));
        let is_free =
            terminal.and_then(Terminal::screen).and_then(|screen| InputBox::on(&screen)) == Some(InputBox::Empty);
        self.taken_since = if is_free { None } else { self.taken_since.or(Some(self.looked_at)) };
        is_free
    }

    fn best_route(&self) -> Route {
        let is_taken = self.taken_since.is_some_and(|since| self.looked_at.duration_since(since) >= TAKEN_TIME);
        if self.terminal.is_some() && !is_taken {
            Route::Terminal
        } else if self.has_inbox() {
            Route::Inbox
        } else {
            Route::Hooks
        }
    }

    fn has_inbox(&self) -> bool {
        self.inbox.as_ref().is_some_and(|inbox| !inbox.would_ask())
    }
}

fn as_context(_: &Value, message: &Message) -> Result<Printed, String> {
    let output = json!({ "hookEventName": "PostToolBatch", "additionalContext": passed_on(message)? });
    Ok(Printed::json(json!({ "hookSpecificOutput": output })))
}

fn as_alarm(_: &Value, message: &Message) -> Result<Printed, String> {
    Ok(Printed { json: None, alarm: Some(passed_on(message)?) })
}

/// A message for a route that takes only text.
fn passed_on(message: &Message) -> Result<String, String> {
    let photo = message.image.as_ref().map(image::save).transpose()?;
    let mention = |path: &Path| format!("\n\nThey attached an image. Read it at {}", path.display());
    Ok(format!("{PREFACE}{}{}", message.text, photo.as_deref().map(mention).unwrap_or_default()))
}

/// In tmux, each look starts a client.
const LOOK_INTERVAL: Duration = Duration::from_secs(3);
const EAGER_LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// A draft or another view that lasts this long may have been left for good, so messages take another route.
const TAKEN_TIME: Duration = Duration::from_secs(5);

#[cfg(test)]
mod tests;
