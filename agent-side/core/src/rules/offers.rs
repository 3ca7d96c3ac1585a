//! What "Allow always" can add for a call that has just been judged.

use wicket_api::secrets::holds_secret;
use wicket_pairing::prompt::MAX_OFFERS;
use wicket_policy::{Analysis, Offer, Scope};

use super::{CallFacts, Rules};

/// Where a call is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallPlace {
    Unconfined,
    InSandbox,
    /// It is a connection or a command that would leave the sandbox.
    AtBoundary,
}

#[derive(Default)]
pub(crate) struct Offered {
    /// Narrowest first.
    pub(crate) offers: Vec<Offer>,
    /// For an answer that names no offer. It is empty only if `offers` is.
    pub(crate) usual: Vec<String>,
}

impl Rules {
    /// `command` is the call's whole text, if it is a command.
    pub(crate) fn offer(
        &self,
        analysis: &Analysis,
        scope: Scope,
        facts: CallFacts,
        command: Option<&str>,
        place: CallPlace,
    ) -> Offered {
        // A rule has only one part of a command, where `echo SECRET | login` would not look like a secret.
        if !facts.may_become_rule() || self.file.problem().is_some() || command.is_some_and(holds_secret) {
            return Offered::default();
        }
        let policy = self.file.policy();
        let mut offers = match place {
            CallPlace::Unconfined => policy.offers(analysis, scope),
            CallPlace::InSandbox | CallPlace::AtBoundary => policy.sandboxed_offers(analysis, scope),
        };
        // Inside, ordinary work is not asked about, so a wider rule could only let more destructive steps through.
        offers.truncate(if place == CallPlace::InSandbox { 1 } else { MAX_OFFERS });
        // A masked rule would match nothing, and a wildcard too much.
        let is_showable = |rules: &[String]| !rules.iter().any(|rule| holds_secret(rule));
        offers.retain(|offer| is_showable(&offer.rules));
        let Some(narrowest) = offers.first() else { return Offered::default() };

        let routine = if place == CallPlace::Unconfined { policy.always(analysis, scope) } else { None };
        let usual = routine.filter(|rules| is_showable(rules)).unwrap_or_else(|| narrowest.rules.clone());
        Offered { offers, usual }
    }
}
