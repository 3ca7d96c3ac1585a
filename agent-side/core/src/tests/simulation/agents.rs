//! Agents in guard mode, and what may become of their calls.

use rand::RngExt;
use rand::seq::IndexedRandom;
use wicket_api::ask::{Resolution, Ruling, RunEvent};
use wicket_pairing::message::FromDevice;
use wicket_pairing::prompt::{Decision, PromptId};

use super::{FLEETS, Simulation};
use crate::tests::support::{ask, call, report};
use crate::{AskSocket, Submitted};

#[derive(Default)]
pub(super) struct Agent {
    /// The prompt that it is blocked on.
    pub(super) waiting: Option<PromptId>,
    /// Whether a phone that has the right has just sent an allow for that.
    is_allow_due: bool,
    /// The host's life in which it showed the run as stopped. Only a new instruction ends that.
    stopped_in: Option<u32>,
}

impl Simulation {
    pub(super) fn make_call(&mut self, host: usize) {
        let agent = self.rng.random_range(0..FLEETS.len());
        let tool = *["Look", "Deploy", "Deploy", "Deploy", "Destroy"].choose(&mut self.rng).unwrap();
        if self.sites[host].agents[agent].waiting.is_some() {
            return;
        }
        let event = RunEvent::CallBegan { call: call(tool).into(), guarded: true, saw_stop: false };
        let ruling = self
            .step(host, |core| core.report(&AskSocket::Home, report(FLEETS[agent], event), || false))
            .unwrap()
            .ruling;
        let site = &self.sites[host];
        if let Some(life) = site.agents[agent].stopped_in {
            assert_eq!(ruling, Ruling::Stop, "a stopped run went on");
            return self.note(host, if life == site.life { "call stopped" } else { "call stopped after a restart" });
        }
        match (tool, ruling) {
            ("Deploy", Ruling::Caught) => self.submit(host, agent, None),
            // A full disk can keep a new instruction from being saved, and a crash then brings the Stop back.
            ("Look", Ruling::Pass) | ("Destroy", Ruling::Deny(_)) | (_, Ruling::Stop) => {}
            other => panic!("{other:?}"),
        }
    }

    pub(super) fn give_instruction(&mut self, host: usize) {
        let agent = self.rng.random_range(0..FLEETS.len());
        // A task in the background wakes a run just as a person does, and must not end a Stop.
        let is_typed = self.rng.random();
        let event = if is_typed { RunEvent::TurnBegan("Go on".into()) } else { RunEvent::TurnResumed };
        self.step(host, |core| core.report(&AskSocket::Home, report(FLEETS[agent], event), || false)).unwrap();
        self.sites[host].agents[agent].stopped_in.take_if(|_| is_typed);
    }

    /// After a restart, most agents that were blocked send their prompts again.
    pub(super) fn resume_agents(&mut self, host: usize) {
        for agent in 0..FLEETS.len() {
            if let Some(id) = self.sites[host].agents[agent].waiting.take()
                && self.rng.random_ratio(5, 6)
            {
                self.submit(host, agent, Some(id));
            }
        }
    }

    /// Notes which prompt, if any, the request that is about to be carried out may allow.
    pub(super) fn expect_request(&mut self, host: usize, phone: usize, request: &FromDevice) {
        let (site, phone) = (&mut self.sites[host], &self.phones[phone]);
        for (agent, fleet) in site.agents.iter_mut().zip(FLEETS) {
            let is_allow = matches!(request, FromDevice::Answer { prompt, answer, .. } if Some(*prompt) == agent.waiting && answer.decision == Decision::Allow);
            agent.is_allow_due =
                is_allow && phone.fleets.contains(&(host, fleet)) && !site.shut_out.contains(&phone.key);
        }
    }

    /// Notes the runs that the host now shows as stopped.
    pub(super) fn note_stops(&mut self, host: usize) {
        let site = &mut self.sites[host];
        for agent in &mut site.agents {
            agent.is_allow_due = false;
        }
        for run in site.node.host.runs().iter().filter(|run| run.stopping) {
            let agent = FLEETS.iter().position(|fleet| *fleet == run.fleet).unwrap();
            let site = &mut self.sites[host];
            assert!(site.agents[agent].waiting.is_none(), "a stopped run's prompt still waits");
            if site.agents[agent].stopped_in.is_none() {
                site.agents[agent].stopped_in = Some(site.life);
                self.note(host, "stopped");
            }
        }
    }

    pub(super) fn resolve(&mut self, host: usize, prompt: PromptId, resolution: &Resolution) {
        let mut agents = self.sites[host].agents.iter_mut();
        let agent = agents.find(|agent| agent.waiting == Some(prompt)).expect("a prompt was resolved twice");
        agent.waiting = None;
        if resolution.answer.as_ref().is_some_and(|answer| answer.decision == Decision::Allow) {
            assert!(agent.is_allow_due && agent.stopped_in.is_none(), "a call was allowed without the right");
            self.note(host, "allowed");
        }
    }

    fn submit(&mut self, host: usize, agent: usize, resumes: Option<PromptId>) {
        match self.step(host, |core| core.submit(&AskSocket::Home, ask(FLEETS[agent], "Deploy"), resumes)).unwrap() {
            Submitted::Waiting { id, .. } => {
                self.sites[host].agents[agent].waiting = Some(id);
                self.note(host, if resumes == Some(id) { "prompt resumed" } else { "prompt raised" });
            }
            Submitted::Settled(resolution) => {
                assert!(
                    resolution.answer.is_none_or(|answer| answer.decision == Decision::Deny),
                    "nobody allowed this"
                );
            }
        }
    }
}
