//! The answers that a prompt offers, and the steps between the first key and the sending.

use std::collections::BTreeSet;

use ratatui::crossterm::event::KeyCode;
use wicket_daemon::admin;
use wicket_pairing::message::Receipt;
use wicket_pairing::prompt::{Action, Answer, Decision, MAX_FEEDBACK, Prompt, Question, RejectReason};
use wicket_pairing::text;

use super::dialog::{Dialog, Keys, Next, moved};
use super::feed::Daemon;
use super::lists::first_line;
use super::page::{BOLD, PLAIN, Page};
use super::prompt::{self, Shown};
use crate::format::prompts::ending;
use crate::format::rules::place_of_offers;

/// An answer that is not complete yet.
struct Draft {
    shown: Shown,
    answer: Answer,
    step: Step,
}

enum Step {
    /// Feedback, an instruction, or the answer to the next question.
    Write(String),
    Choose {
        cursor: usize,
        ticked: BTreeSet<usize>,
    },
    /// The cursor is on one of the prompt's offers.
    Rules(usize),
    Cut,
}

pub(super) fn keys(prompt: &Prompt) -> Keys {
    let mut keys = match prompt.request.action {
        Action::Finished { no_reply: true, .. } | Action::AtDesk { .. } => return vec![("d", "dismiss")],
        Action::Finished { .. } => return vec![("r", "reply"), ("d", "dismiss")],
        Action::Questions { .. } => vec![("Enter", "answer"), ("d", "decline"), ("f", "decline with feedback")],
        Action::Plan { .. } => vec![("a", "approve"), ("d", "reject"), ("f", "reject with feedback")],
        Action::Confirm { .. } => vec![("a", "yes"), ("d", "no"), ("f", "no, with feedback")],
        Action::Unknown => vec![("d", "deny"), ("f", "deny with feedback")],
        _ => vec![("a", "allow"), ("d", "deny"), ("f", "deny with feedback")],
    };
    if !prompt.offers.is_empty() {
        keys.insert(1, ("A", "allow always"));
    }
    keys.extend(prompt.can_stop.then_some(("s", "deny and stop")));
    keys
}

/// Starts the answer that a key stands for, if the prompt offers it.
pub(super) fn begin(shown: &Shown, key: KeyCode, daemon: &Daemon) -> Next {
    let name = key.as_char().map(String::from).or_else(|| key.is_enter().then(|| "Enter".into()));
    let Some((name, _)) = keys(&shown.prompt).into_iter().find(|(offered, _)| name.as_deref() == Some(offered)) else {
        return Next::Stay;
    };
    let decision = if matches!(name, "d" | "f" | "s") { Decision::Deny } else { Decision::Allow };
    let answer = Answer { always: name == "A", stop: name == "s", ..Answer::new(decision) };
    let step = if answer.always { Step::Rules(0) } else { Step::Write(String::new()) };
    let mut draft = Draft { shown: shown.clone(), answer, step };
    if !matches!(name, "A" | "f" | "r") && matches!(draft.advance(daemon), Next::Answered) {
        return Next::Answered;
    }
    Next::Open(Box::new(draft))
}

impl Draft {
    fn questions(&self) -> &[Question] {
        match &self.shown.prompt.request.action {
            Action::Questions { questions } if self.answer.decision == Decision::Allow => questions,
            _ => &[],
        }
    }

    /// The first question that has no answer yet.
    fn question(&self) -> Option<&Question> {
        self.questions().get(self.answer.choices.len())
    }

    /// Goes to whatever the answer still lacks, or sends it.
    fn advance(&mut self, daemon: &Daemon) -> Next {
        self.step = match self.question() {
            Some(question) if question.options.is_empty() => Step::Write(String::new()),
            Some(_) => Step::Choose { cursor: 0, ticked: BTreeSet::new() },
            None if self.shown.prompt.fits(&self.answer) == Err(RejectReason::Cut) => Step::Cut,
            None => {
                self.send(daemon);
                return Next::Answered;
            }
        };
        Next::Turn
    }

    fn send(&self, daemon: &Daemon) {
        let (Shown { prompt, digest }, answer) = (self.shown.clone(), self.answer.clone());
        let done = match (&prompt.request.action, answer.decision) {
            (Action::Finished { .. }, Decision::Allow) => "Replied to",
            (Action::Finished { .. } | Action::AtDesk { .. }, Decision::Deny) => "Dismissed",
            (Action::Questions { .. }, Decision::Allow) => "Answered",
            _ if answer.for_run => "Allowed for this run",
            _ if answer.always => "Allowed always",
            _ if answer.stop => "Denied and stopped",
            (_, Decision::Allow) => "Allowed",
            (_, Decision::Deny) => "Denied",
        };
        let gist = first_line(&prompt.request.action.gist());
        daemon.call(move |home| {
            Ok(match admin::answer(home, prompt.id, digest, answer)? {
                Receipt::Accepted => Ok(format!("{done}: {}", text::start(&gist, MAX_SUMMARY))),
                Receipt::Late { outcome } => Err(format!("The prompt had already ended. {}", ending(&outcome))),
                Receipt::Rejected { reason } => Err(format!("The prompt still waits, because {reason}.")),
                Receipt::Unknown => Err("The prompt had already ended.".into()),
            })
        });
    }

    fn finish_writing(&mut self, text: String, daemon: &Daemon) -> Next {
        if text.is_empty() && self.answer.decision == Decision::Allow {
            return Next::Stay;
        }
        if self.question().is_some() {
            self.answer.choices.push(text);
        } else {
            self.answer.feedback = Some(text).filter(|text| !text.is_empty());
        }
        self.advance(daemon)
    }

    fn choose(&mut self, key: KeyCode, daemon: &Daemon) -> Next {
        let (Some(Question { options, multiple, .. }), Step::Choose { cursor, ticked }) =
            (self.question().cloned(), &mut self.step)
        else {
            return Next::Stay;
        };
        // The line after the options is for a written answer.
        *cursor = moved(*cursor, options.len() + 1, key);
        let is_option = *cursor < options.len();
        if key == KeyCode::Char(' ') && multiple && is_option && !ticked.remove(cursor) {
            ticked.insert(*cursor);
        }
        if key != KeyCode::Enter {
            return Next::Stay;
        }
        if ticked.is_empty() {
            ticked.insert(*cursor);
        }
        let labels = ticked.iter().filter_map(|at| options.get(*at)).map(|option| option.label.as_str());
        if !is_option {
            self.step = Step::Write(labels.flat_map(|label| [label, BETWEEN_CHOICES]).collect());
            return Next::Turn;
        }
        self.answer.choices.push(labels.collect::<Vec<_>>().join(BETWEEN_CHOICES));
        self.advance(daemon)
    }
}

impl Dialog for Draft {
    fn page(&self) -> Page {
        let prompt = &self.shown.prompt;
        let mut page = prompt::warnings(prompt);
        if let Some(question) = self.question() {
            let (number, all) = (self.answer.choices.len() + 1, self.questions().len());
            page.say(BOLD, format!("Question {number} of {all}, from {}:", prompt.agent)).prose(&question.text).gap();
        }
        match (&self.step, self.question()) {
            (Step::Choose { cursor, ticked }, Some(Question { options, multiple, .. })) => {
                for (at, option) in options.iter().enumerate() {
                    let tick = if ticked.contains(&at) { "[x]" } else { "[ ]" };
                    let mark = if *multiple { tick } else { "-" };
                    page.option(at == *cursor, &format!("{mark} {}", option.label)).prose(&option.text);
                }
                page.option(*cursor == options.len(), "Write an answer");
            }
            (Step::Rules(cursor), _) => {
                page.say(BOLD, format!("Allow this, and add these rules to {}?", place_of_offers(prompt)));
                for (at, offer) in prompt.offers.iter().enumerate() {
                    page.option(at == *cursor, &offer.label);
                    for rule in &offer.rules {
                        page.exact(rule);
                    }
                }
                page.gap().say(PLAIN, "Calls that they match are then allowed unasked. `wicket policy` removes them.");
            }
            (Step::Cut, _) => _ = page.say(BOLD, "Allow all of it, with the part that you have not seen?"),
            (_, Some(_)) => {}
            (_, None) => return prompt::page(prompt),
        }
        page
    }

    fn keys(&self) -> Keys {
        let mut keys = match &self.step {
            Step::Write(text) if is_too_long(text) => Vec::new(),
            Step::Write(_) => vec![("Enter", "send")],
            Step::Choose { .. } if self.question().is_some_and(|question| question.multiple) => {
                vec![("↑↓", "move"), ("Space", "tick"), ("Enter", "choose")]
            }
            Step::Choose { .. } => vec![("↑↓", "move"), ("Enter", "choose")],
            Step::Rules(_) => {
                let prompt = &self.shown.prompt;
                let choose = (prompt.offers.len() > 1).then_some(("↑↓", "move"));
                let for_run = prompt.offers_run_rules().then_some(("r", "only for this run"));
                choose.into_iter().chain([("y", "allow and add them")]).chain(for_run).collect()
            }
            // Not `y`, which may just have confirmed the rules.
            Step::Cut => vec![("U", "allow it unseen")],
        };
        keys.push(("Esc", "cancel"));
        keys
    }

    fn press(&mut self, key: KeyCode, daemon: &Daemon) -> Next {
        match (&mut self.step, key) {
            (Step::Write(_), KeyCode::Char(character)) => self.paste(character.encode_utf8(&mut [0; 4])),
            (Step::Write(text), KeyCode::Backspace) => _ = text.pop(),
            (Step::Write(text), KeyCode::Enter) if !is_too_long(text) => {
                let text = text.trim().to_owned();
                return self.finish_writing(text, daemon);
            }
            (Step::Choose { .. }, _) => return self.choose(key, daemon),
            (Step::Rules(_), KeyCode::Char('r')) if !self.shown.prompt.offers_run_rules() => {}
            (Step::Rules(cursor), KeyCode::Char(letter @ ('y' | 'r'))) => {
                self.answer.offer = u8::try_from(*cursor).ok();
                self.answer.for_run = letter == 'r';
                return self.advance(daemon);
            }
            (Step::Rules(cursor), _) => *cursor = moved(*cursor, self.shown.prompt.offers.len(), key),
            (Step::Cut, KeyCode::Char('U')) => {
                self.answer.accepts_cut = true;
                return self.advance(daemon);
            }
            _ => {}
        }
        Next::Stay
    }

    fn field(&self) -> Option<(&'static str, &str)> {
        let Step::Write(text) = &self.step else { return None };
        let label = match self.answer.decision {
            _ if is_too_long(text) => "Too long to send. Shorten it, or press Esc",
            _ if self.question().is_some() => "Your answer",
            Decision::Allow => "Next instruction",
            Decision::Deny => "Feedback for the agent",
        };
        Some((label, text))
    }

    fn paste(&mut self, pasted: &str) {
        if let Step::Write(text) = &mut self.step {
            // Terminals paste a line feed as a carriage return.
            text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }

    fn answers_prompt(&self) -> bool {
        true
    }
}

/// A text over the limit is neither cut nor sent, since its end may be what matters.
fn is_too_long(text: &str) -> bool {
    text.trim().len() > MAX_FEEDBACK
}

/// How the phone joins several choices too.
const BETWEEN_CHOICES: &str = ", ";
/// What fits in one row beside the longest verb.
const MAX_SUMMARY: usize = 56;
