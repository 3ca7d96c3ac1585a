//! Explains the verdict on a call that the owner has typed, for `wicket policy check`.

use wicket_api::Error;
use wicket_api::admin::{Checked, SampleCall};
use wicket_pairing::text;
use wicket_policy::{JudgedPart, Judgement, Scope, Verdict};

use super::{CallFacts, CallPlace, CallVerdict, Offered, Rules};

impl Rules {
    pub(crate) fn check(&mut self, call: &SampleCall, scope: Scope) -> Result<Checked, Error> {
        self.require_readable()?;
        let mut judgement = self.judge(&call.analysis, scope);
        let facts = CallFacts { is_unclear: text::has_hidden(&call.subject), ..CallFacts::default() };
        let verdict = CallVerdict::of(&judgement, facts);
        let command = call.is_command.then_some(call.subject.as_str());
        let Offered { offers, usual: always } =
            self.offer(&call.analysis, scope, facts, command, CallPlace::Unconfined);
        let sandboxed_offers = self.offer(&call.analysis, scope, facts, command, CallPlace::AtBoundary).offers;
        for part in &mut judgement.parts {
            part.text = text::fix_truncation(&part.text);
        }
        if facts.is_unclear {
            explain_hidden_characters(&mut judgement, &call.subject);
        }
        Ok(Checked {
            fleet: scope.fleet.into(),
            judgement,
            guard: verdict.in_guard_mode(),
            always,
            offers,
            sandboxed_offers,
        })
    }
}

/// The rules do not look for hidden characters, so their explanation has to be brought in line with the verdict.
fn explain_hidden_characters(judgement: &mut Judgement, subject: &str) {
    let held = |text| JudgedPart { text, verdict: Verdict::Ask, rule: None, why: HOLDS_HIDDEN.into() };
    for part in &mut judgement.parts {
        if part.verdict == Verdict::Allow && text::has_hidden(&part.text) {
            *part = held(part.text.clone());
        }
    }
    // They may be in a comment, or in the end of a part that was shortened.
    if !judgement.parts.iter().any(|part| text::has_hidden(&part.text)) {
        judgement.parts.push(held(text::start(subject, MAX_SUBJECT)));
    }
    judgement.inside = judgement.inside.max(Verdict::Ask);
    judgement.sandboxed = judgement.sandboxed.max(Verdict::Ask);
    if judgement.verdict == Verdict::Allow {
        judgement.verdict = Verdict::Ask;
        judgement.rules.clear();
        judgement.reason = format!("The call needs approval: {HOLDS_HIDDEN}.");
    }
}

const HOLDS_HIDDEN: &str = "it holds hidden characters, which no rule allows";
/// About as much as the policy shows of a part.
const MAX_SUBJECT: usize = 200;
