//! Runs and prompts across a restart of the daemon.

use wicket_api::ask::{MissedDenial, Report};
use wicket_api::run_files::{DENIED, MISSED};
use wicket_pairing::activity::RecordKind;
use wicket_pairing::prompt::Outcome;

use super::Host;
use crate::audit::{Decider, Event};
use crate::fleets::AskSocket;
use crate::prompts::Prompts;
use crate::runs::{Runs, project_name};

impl Host {
    /// For a daemon that is starting: reads what the last one knew, and what hooks have reported since.
    pub fn resume(&mut self) {
        self.load_runs();
        self.prompts = Prompts::load(&mut self.env);
        self.replay_missed_reports();
    }

    /// For a command that runs without a daemon, and needs the runs or their rules.
    pub fn load_runs(&mut self) {
        self.runs = Runs::load(&self.env, &self.fleets);
    }

    /// Whether every prompt that was waiting before the restart has been sent again, or has ended.
    pub fn are_prompts_back(&self) -> bool {
        self.prompts.are_all_back()
    }

    /// Ends the prompts whose askers have not come back. Only after this may the daemon connect, since a phone would
    /// otherwise be told that nothing is waiting.
    pub fn finish_resuming(&mut self) {
        // A hook may have left a report just before the socket opened.
        self.replay_missed_reports();
        self.record_missed_denials();
        for saved in self.prompts.take_lost() {
            // The agent has gone, or has fallen back to its own dialog. Nothing says which.
            self.end_expected(saved, &Decider::lost_in_restart(), Outcome::Cancelled);
        }
        self.update_notices();
    }

    /// For a daemon that is about to stop.
    pub fn shut_down(&mut self) {
        self.runs.save_all(&mut self.env, &self.fleets);
        self.flush();
    }

    fn record_missed_denials(&mut self) {
        for (name, denials) in self.env.run_store.lines::<MissedDenial>(DENIED) {
            for MissedDenial { at, agent, project, what, rules } in denials {
                let by = if rules.is_some() { Decider::Policy } else { Decider::Guard };
                let mut event = Event::new(RecordKind::Deny, &what, &by).of_agent(&agent).made_at(at);
                if let Ok(fleet) = self.fleets.of_project(&project) {
                    event = event.in_fleet(&fleet);
                }
                self.record(event.in_project(&project_name(&project), None).with_rules(&rules.unwrap_or_default()));
            }
            if let Err(error) = self.env.run_store.remove(&name, DENIED) {
                self.env.log_refusal("the file of missed denials", error);
            }
        }
    }

    fn replay_missed_reports(&mut self) {
        for (name, reports) in self.env.run_store.lines::<Report>(MISSED) {
            if let Err(error) = self.env.run_store.remove(&name, MISSED) {
                self.env.log_refusal("a run's file", error);
            }
            for report in reports {
                let _ = self.report(&AskSocket::Home.behind(&report.source), report, || false);
            }
        }
    }
}
