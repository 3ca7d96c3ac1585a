//! Judges a call that is about to run: by the daemon, or by the stored rules where that fails.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use wicket_pairing::prompt::{Answer, Decision, Outcome};
use wicket_policy::{Judgement, Verdict};

use super::{HookClient, RESTART_TIME_LIMIT, denial};
use crate::call::ToolCall;
use wicket_api::Error;
use wicket_api::ask::{AnalysedCall, AskMode, Ruling, RunEvent, note_denial};
use wicket_api::policy::offline;

/// How long a call is held for an answer, unless guard mode has been given another deadline.
pub const HOLD_DEADLINE: Duration = Duration::from_hours(1);

/// What is to happen to a call.
pub(crate) enum Screened {
    Passed,
    Denied(Answer),
    /// Guard mode caught it, so it must be held.
    Caught,
    /// It must not run unasked. It can be held only if the daemon answers.
    MustAsk {
        reason: String,
        can_hold: bool,
    },
}

impl HookClient<'_> {
    /// Never waits for a person.
    pub(crate) fn screen(&self, call: &AnalysedCall, guarded: bool) -> Screened {
        if guarded {
            // Agents wait long for this hook, and it may have to wait out a restart.
            self.set_time_limit(Some(RESTART_TIME_LIMIT));
        }
        match self.report(RunEvent::CallBegan { call: Box::new(call.clone()), guarded, saw_stop: self.is_stopped() }) {
            Ok(Ruling::Pass) => Screened::Passed,
            Ok(Ruling::Deny(reason)) => Screened::Denied(denial(reason)),
            Ok(Ruling::Stop) => Screened::Denied(stop()),
            Ok(Ruling::Caught) => Screened::Caught,
            Ok(Ruling::MustAsk(reason)) => Screened::MustAsk { reason, can_hold: true },
            Err(_) if self.is_stopped() => Screened::Denied(stop()),
            Err(error) if guarded => {
                note_denial(self.home, &self.source, call, None, &error);
                Screened::Denied(unchecked(&error))
            }
            Err(error) => self.screen_offline(call, &error),
        }
    }

    /// Asks the phones and the board. The answer is a denial, unless a person allows the call by the deadline.
    pub(crate) fn hold(
        &self,
        call: &ToolCall,
        analysed: AnalysedCall,
        deadline: Duration,
        cancel_fd: Option<BorrowedFd<'_>>,
    ) -> Answer {
        match self.submit(self.ask(call, analysed, AskMode::Guard, Some(deadline)), cancel_fd) {
            Ok(resolution) => resolution.answer.unwrap_or_else(|| unanswered(&resolution.outcome)),
            Err(error) => unchecked(&error),
        }
    }

    pub(crate) fn stored_denial(&self, call: &AnalysedCall) -> Option<Answer> {
        if self.is_stopped() {
            return Some(stop());
        }
        let judgement = offline::judge(self.home, &call.analysis, &self.source.project)?;
        (judgement.verdict == Verdict::Deny).then(|| denial(judgement.reason))
    }

    fn screen_offline(&self, call: &AnalysedCall, error: &Error) -> Screened {
        let must_ask = |reason| Screened::MustAsk { reason, can_hold: false };
        // The runner answers for a daemon that is away, so a sandbox's hook that got no answer has nothing to go by.
        let is_rejected = matches!(error, Error::Daemon(_) | Error::Payload(_)) || self.home.is_in_sandbox();
        match offline::judge(self.home, &call.analysis, &self.source.project) {
            Some(Judgement { verdict: Verdict::Deny, reason, rules, .. }) => {
                note_denial(self.home, &self.source, call, Some(&rules), error);
                Screened::Denied(denial(reason))
            }
            Some(Judgement { must_ask: true, reason, .. }) => must_ask(format!("{reason} {error}")),
            Some(_) if !is_rejected => Screened::Passed,
            _ => must_ask(format!("wicket could not check this call against the user's rules. {error}")),
        }
    }
}

/// For a call that must not run unasked, where nobody can be asked.
pub(crate) fn refusal(reason: &str) -> Answer {
    denial(format!("{reason} wicket cannot ask the user here, so it refused the call. {NO_WORKAROUND_ADVICE}"))
}

fn stop() -> Answer {
    Answer { stop: true, ..Answer::new(Decision::Deny) }
}

fn unanswered(outcome: &Outcome) -> Answer {
    let why = if *outcome == Outcome::NoDevice { "no phone can be asked" } else { "nobody answered" };
    denial(format!(
        "This call needs the user's approval, and {why}, so wicket's guard denied it. {NO_WORKAROUND_ADVICE}"
    ))
}

fn unchecked(error: &Error) -> Answer {
    denial(format!("wicket's guard denies every call that it cannot check. Stop, and tell the user: {error}"))
}

pub(crate) const NO_WORKAROUND_ADVICE: &str = "Do not work around it. \
    If the call is large or broad, try smaller or narrower ones. \
                       Otherwise ask the user to run it.";
