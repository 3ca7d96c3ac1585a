//! The owner's commands about agents: where the owner is, the board, the rules and confined fleets.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wicket_api::{Error, FleetName, Home};
use wicket_pairing::activity::{AddedRule, Aftermath, RunId};
use wicket_pairing::message::Receipt;
use wicket_pairing::prompt::{Answer, PromptDigest, PromptId};
use wicket_policy::Verdict;

use super::{AdminCall, BoardView, Checked, FleetInfo, HeldRule, Query, Request, Returns, RulePlace, SampleCall};

/// An open board. While one exists, prompts wait for it even in fleets that no device holds.
pub struct Watch(AdminCall);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum AgentQuery {
    Away(bool, Returns<()>),
    Board(String, Returns<BoardView>),
    Answer(PromptId, PromptDigest, Answer, Returns<Receipt>),
    Stop(RunId, Returns<()>),
    Rules(Returns<Vec<HeldRule>>),
    Check { call: Box<SampleCall>, fleet: Option<FleetName>, project: String, returns: Returns<Checked> },
    AddRules { place: RulePlace, verdict: Verdict, rules: Vec<String>, returns: Returns<()> },
    RemoveRule { place: RulePlace, rule: String, returns: Returns<Vec<HeldRule>> },
    RemoveRunRule { run: String, rule: String, returns: Returns<Vec<HeldRule>> },
    Suggestions(Returns<Vec<(AddedRule, usize)>>),
    Aftermath { device: String, remove_rules: bool, returns: Returns<Aftermath> },
    Confine { fleet: FleetName, folder: Option<PathBuf>, returns: Returns<FleetInfo> },
}

/// Says where the owner is. Coming back gives agents that hold their dialog back that dialog.
pub fn set_away(home: &Home, away: bool) -> Result<(), Error> {
    query(home, |returns| AgentQuery::Away(away, returns))
}

/// All that the board shows. `project` decides which fleet is the current one.
pub fn board(home: &Home, project: &str) -> Result<BoardView, Error> {
    query(home, |returns| AgentQuery::Board(project.into(), returns))
}

/// Answers a prompt as a phone would.
pub fn answer(home: &Home, id: PromptId, digest: PromptDigest, answer: Answer) -> Result<Receipt, Error> {
    query(home, |returns| AgentQuery::Answer(id, digest, answer, returns))
}

/// Stops a run at its next tool call.
pub fn stop_run(home: &Home, run: RunId) -> Result<(), Error> {
    query(home, |returns| AgentQuery::Stop(run, returns))
}

/// Every rule.
pub fn rules(home: &Home) -> Result<Vec<HeldRule>, Error> {
    query(home, AgentQuery::Rules)
}

/// What policy makes of a call in `fleet` or, with none named, in the fleet of `project`.
pub fn check(home: &Home, call: SampleCall, fleet: Option<String>, project: String) -> Result<Checked, Error> {
    let fleet = fleet.as_deref().map(FleetName::existing).transpose()?;
    query(home, |returns| AgentQuery::Check { call: Box::new(call), fleet, project, returns })
}

/// Adds those of the rules that are not there yet.
pub fn add_rules(home: &Home, place: RulePlace, verdict: Verdict, rules: Vec<String>) -> Result<(), Error> {
    query(home, |returns| AgentQuery::AddRules { place, verdict, rules, returns })
}

/// Removes a rule from whichever lists hold it in this place.
pub fn remove_rule(home: &Home, place: RulePlace, rule: String) -> Result<Vec<HeldRule>, Error> {
    query(home, |returns| AgentQuery::RemoveRule { place, rule, returns })
}

/// Removes a rule of the run whose id starts with `run`.
pub fn remove_run_rule(home: &Home, run: String, rule: String) -> Result<Vec<HeldRule>, Error> {
    query(home, |returns| AgentQuery::RemoveRunRule { run, rule, returns })
}

/// Rules for what people have allowed again and again, each with how often.
pub fn suggestions(home: &Home) -> Result<Vec<(AddedRule, usize)>, Error> {
    query(home, AgentQuery::Suggestions)
}

/// What a device answered here lately, and the rules that it added. Those are first removed if `remove_rules`.
pub fn aftermath(home: &Home, device: &str, remove_rules: bool) -> Result<Aftermath, Error> {
    query(home, |returns| AgentQuery::Aftermath { device: device.into(), remove_rules, returns })
}

/// Gives a fleet an ask socket of its own in `folder`, an absolute path, or with none takes that away.
pub fn confine(home: &Home, fleet: &str, folder: Option<PathBuf>) -> Result<FleetInfo, Error> {
    if let Some(folder) = folder.as_ref().filter(|folder| folder.to_str().is_none()) {
        return Err(Error::PathNotText(folder.clone()));
    }
    let fleet = FleetName::existing(fleet)?;
    query(home, |returns| AgentQuery::Confine { fleet, folder, returns })
}

impl Watch {
    /// Fails unless the daemon runs.
    pub fn start(home: &Home) -> Result<Self, Error> {
        home.require_initialised()?;
        let mut call = AdminCall::start(home, &Request::Watch)?;
        call.reply().map(|()| Self(call))
    }

    /// Whether the view has changed, waiting up to `wait` for that. It fails once the daemon has stopped.
    pub fn changed(&mut self, wait: Duration) -> Result<bool, Error> {
        Ok(self.0.next::<()>(wait)?.is_some())
    }
}

fn query<T: Serialize + DeserializeOwned>(
    home: &Home,
    build: impl FnOnce(Returns<T>) -> AgentQuery,
) -> Result<T, Error> {
    super::query(home, |returns| Query::Agents(build(returns)))
}
