//! The one place where the verdict on a call is worked out: before it runs, when its agent asks, and for
//! `wicket policy check`.

use wicket_api::ask::AnalysedCall;
use wicket_policy::{Judgement, Verdict};

/// What becomes of a call, from the strictest to the mildest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CallVerdict {
    /// The owner has stopped its run.
    Stopped,
    /// A rule denies it.
    Denied,
    /// It never runs unasked, even when prompts are skipped and guard mode is off.
    MustAsk,
    /// Guard mode holds it for a person.
    Caught,
    /// Nothing is against it, but no rule answers for it. It reaches a person only if its agent asks.
    Unmatched,
    /// A rule allows it.
    Allowed,
}

/// What counts besides the rules.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CallFacts {
    pub(crate) is_stopped: bool,
    /// It holds hidden characters, or something else that no rule has seen.
    pub(crate) is_unclear: bool,
    /// It is a question or a plan, or for another reason wants a person's own answer.
    pub(crate) needs_person: bool,
    /// It can send out what its run has read.
    pub(crate) may_leak: bool,
    /// It comes from wicket's sandbox, whose own verdict applies.
    pub(crate) is_sandboxed: bool,
}

impl CallVerdict {
    pub(crate) fn of(judgement: &Judgement, facts: CallFacts) -> Self {
        if facts.is_stopped {
            return Self::Stopped;
        }
        if facts.is_sandboxed {
            return match judgement.inside {
                Verdict::Deny => Self::Denied,
                // The agent is told to ask, since it may run with its prompts skipped.
                Verdict::Ask => Self::MustAsk,
                Verdict::Allow if facts.is_unclear => Self::MustAsk,
                Verdict::Allow if facts.needs_person => Self::Unmatched,
                Verdict::Allow => Self::Allowed,
            };
        }
        match judgement.verdict {
            Verdict::Deny => Self::Denied,
            _ if judgement.must_ask => Self::MustAsk,
            _ if facts.is_unclear => Self::Caught,
            Verdict::Ask if judgement.caught || facts.may_leak => Self::Caught,
            Verdict::Ask => Self::Unmatched,
            Verdict::Allow if facts.needs_person => Self::Unmatched,
            Verdict::Allow => Self::Allowed,
        }
    }

    /// What guard mode does: refuse the call, hold it for a person, or let it run.
    pub(crate) fn in_guard_mode(self) -> Verdict {
        match self {
            Self::Stopped | Self::Denied => Verdict::Deny,
            Self::MustAsk | Self::Caught => Verdict::Ask,
            Self::Unmatched | Self::Allowed => Verdict::Allow,
        }
    }
}

impl CallFacts {
    pub(crate) fn of(call: &AnalysedCall, is_stopped: bool, may_leak: bool) -> Self {
        let (is_unclear, needs_person) = (call.is_unclear || call.has_hidden, call.needs_person);
        Self { is_stopped, is_unclear, needs_person, may_leak, is_sandboxed: false }
    }

    /// The sandbox bounds what an unknown field can do, and nothing leaks but through a way out, which is asked about.
    pub(crate) fn inside(call: &AnalysedCall, is_stopped: bool) -> Self {
        Self {
            is_stopped,
            is_unclear: call.has_hidden,
            needs_person: call.needs_person,
            may_leak: false,
            is_sandboxed: true,
        }
    }

    /// Whether "Allow always" may be offered. A rule for a possible leak would let the next one through unseen.
    pub(crate) fn may_become_rule(self) -> bool {
        !self.is_unclear && !self.needs_person && !self.may_leak
    }
}

#[cfg(test)]
mod tests {
    use super::CallVerdict::*;
    use super::*;

    fn judged(verdict: Verdict, caught: bool, must_ask: bool) -> Judgement {
        Judgement {
            verdict,
            caught,
            must_ask,
            inside: verdict,
            sandboxed: verdict,
            rules: Vec::new(),
            reason: String::new(),
            parts: Vec::new(),
        }
    }

    #[test]
    fn each_judgement_and_fact_gives_its_verdict() {
        let none = CallFacts::default();
        let facts = [
            none,
            CallFacts { is_stopped: true, ..none },
            CallFacts { is_unclear: true, ..none },
            CallFacts { needs_person: true, ..none },
            CallFacts { may_leak: true, ..none },
        ];
        for (judgement, expected) in [
            (judged(Verdict::Deny, false, false), [Denied, Stopped, Denied, Denied, Denied]),
            (judged(Verdict::Ask, true, true), [MustAsk, Stopped, MustAsk, MustAsk, MustAsk]),
            (judged(Verdict::Ask, true, false), [Caught, Stopped, Caught, Caught, Caught]),
            (judged(Verdict::Ask, false, false), [Unmatched, Stopped, Caught, Unmatched, Caught]),
            (judged(Verdict::Allow, false, false), [Allowed, Stopped, Caught, Unmatched, Allowed]),
        ] {
            assert_eq!(facts.map(|facts| CallVerdict::of(&judgement, facts)), expected, "{judgement:?}");
        }
        assert_eq!(facts.map(CallFacts::may_become_rule), [true, true, false, false, false]);
        let in_guard_mode = [Stopped, Denied, MustAsk, Caught, Unmatched, Allowed].map(CallVerdict::in_guard_mode);
        assert_eq!(in_guard_mode.map(Verdict::as_str), ["deny", "deny", "ask", "ask", "allow", "allow"]);
    }

    #[test]
    fn in_a_sandbox_only_its_own_verdict_and_hidden_characters_hold_a_call() {
        let plain = crate::tests::call("Deploy");
        let calls = [
            AnalysedCall { is_unclear: true, needs_person: true, ..plain.clone() },
            AnalysedCall { has_hidden: true, ..plain.clone() },
            plain,
        ];
        for (inside, expected) in [
            (Verdict::Deny, [Denied, Denied, Denied]),
            (Verdict::Ask, [MustAsk, MustAsk, MustAsk]),
            (Verdict::Allow, [Unmatched, MustAsk, Allowed]),
        ] {
            let judgement = Judgement { inside, ..judged(Verdict::Ask, true, true) };
            let verdict = |call, is_stopped| CallVerdict::of(&judgement, CallFacts::inside(call, is_stopped));
            assert_eq!(calls.each_ref().map(|call| verdict(call, false)), expected);
            assert_eq!(verdict(&calls[2], true), Stopped);
        }
    }

    #[test]
    fn hidden_characters_make_a_call_unclear() {
        for (is_unclear, has_hidden) in [(false, false), (true, false), (false, true)] {
            let call = AnalysedCall { is_unclear, has_hidden, ..crate::tests::call("Deploy") };
            assert_eq!(CallFacts::of(&call, false, false).is_unclear, is_unclear || has_hidden);
        }
    }
}
