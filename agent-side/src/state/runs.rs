//! Agents' runs: the folder that each began in, and which tool call each prompt is about.

use std::collections::VecDeque;

use wicket_pairing::prompt::Outcome;

use super::State;
use crate::Error;
use crate::ask::{CallPrint, Report, RunEvent, Thread};

/// The run heard from last comes last.
#[derive(Default)]
pub(super) struct Runs(VecDeque<Run>);

struct Run {
    id: String,
    /// Fixed when the run is first heard of, so that changing folder does not change its fleet.
    project: String,
    /// Calls that have begun and raised no prompt.
    calls: VecDeque<(Origin, CallPrint)>,
}

/// Where in a run a prompt came from.
pub(super) struct Origin {
    thread: Thread,
    call: Option<String>,
}

impl Runs {
    /// Returns the run's project, and the call that a prompt is about.
    ///
    /// Claude Code's prompts carry no call id, so it comes from the latest call with the same input.
    pub(super) fn attribute(
        &mut self,
        thread: Thread,
        print: &CallPrint,
        project: String,
    ) -> Result<(String, Origin), Error> {
        let run = self.touch(&thread, project)?;
        let index = run.calls.iter().rposition(|(origin, began)| origin.thread == thread && began == print);
        let origin = index.and_then(|index| run.calls.remove(index)).map(|(origin, _)| origin);
        Ok((run.project.clone(), origin.unwrap_or(Origin { thread, call: None })))
    }

    fn touch(&mut self, thread: &Thread, project: String) -> Result<&mut Run, Error> {
        bounded([&thread.run].into_iter().chain(&thread.subagent), MAX_ID)?;
        bounded([&project], MAX_PROJECT)?;
        let known = self.0.iter().rposition(|run| run.id == thread.run).and_then(|index| self.0.remove(index));
        if self.0.len() >= MAX_RUNS {
            self.0.pop_front();
        }
        Ok(self.0.push_back_mut(known.unwrap_or_else(|| Run {
            id: thread.run.clone(),
            project,
            calls: VecDeque::new(),
        })))
    }
}

impl State {
    pub(crate) fn report(&mut self, report: Report) -> Result<(), Error> {
        let Report { thread, project, event } = report;
        let run = self.runs.touch(&thread, project)?;
        let outcome = match &event {
            RunEvent::CallBegan(id, print) => {
                bounded([id, &print.tool, &print.input], MAX_ID)?;
                if run.calls.len() >= MAX_CALLS {
                    run.calls.pop_front();
                }
                run.calls.push_back((Origin { thread, call: Some(id.clone()) }, print.clone()));
                return Ok(());
            }
            RunEvent::CallRan(_) | RunEvent::BatchEnded(_) => Outcome::Desk,
            RunEvent::TurnEnded | RunEvent::RunEnded => Outcome::Cancelled,
        };
        let is_over = |origin: &Origin| {
            origin.thread.run == thread.run
                && match &event {
                    RunEvent::CallBegan(..) => false,
                    RunEvent::CallRan(id) => origin.call.as_ref() == Some(id),
                    RunEvent::BatchEnded(ids) => {
                        origin.call.as_ref().map_or(origin.thread == thread, |call| ids.contains(call))
                    }
                    // A subagent in the background outlives the main conversation's turn.
                    RunEvent::TurnEnded => origin.thread == thread,
                    RunEvent::RunEnded => true,
                }
        };
        run.calls.retain(|(origin, _)| !is_over(origin));
        if event == RunEvent::RunEnded {
            self.runs.0.pop_back();
        }
        for id in self.prompts.raised_by(is_over) {
            self.withdraw(id, outcome.clone());
        }
        if matches!(event, RunEvent::CallRan(_)) {
            self.correct_denials(is_over);
        }
        Ok(())
    }
}

fn bounded<'a>(texts: impl IntoIterator<Item = &'a String>, limit: usize) -> Result<(), Error> {
    let fits = texts.into_iter().all(|text| text.len() <= limit);
    if fits { Ok(()) } else { Err(Error::Payload(format!("an id or a path is over {limit} bytes"))) }
}

/// Runs that ended without a word are forgotten once this many newer ones are known.
const MAX_RUNS: usize = 512;
/// Calls in flight in one run, its subagents included.
const MAX_CALLS: usize = 64;
const MAX_ID: usize = 256;
const MAX_PROJECT: usize = 4096;
