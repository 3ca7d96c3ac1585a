//! Notices: the prompts that the host raises by itself, for a run that needs a person while none of its hooks is asking.

use wicket_api::ask::AskMode;
use wicket_pairing::activity::RunId;
use wicket_pairing::prompt::{Action, Outcome, Prompt, PromptId, Request};
use wicket_pairing::time::Timestamp;

use super::Host;
use crate::prompts::Asker;
use crate::runs::Run;

impl Host {
    /// Does what time has made due in the runs.
    pub(super) fn tick_runs(&mut self) {
        for id in self.runs.expire(&mut self.env) {
            self.announce_run(id);
        }
        self.update_notices();
    }

    pub(super) fn update_notices(&mut self) {
        for id in self.runs.ids(Run::may_need_notice) {
            self.update_notice(id);
        }
    }

    /// Raises, replaces or withdraws the run's notice, so that it says what the run needs now.
    pub(super) fn update_notice(&mut self, id: RunId) {
        let Some(run) = self.runs.get(id) else { return };
        let is_asking =
            !self.prompts.raised_in_runs(|origin, mode| origin.run == id && mode != AskMode::Notice).is_empty();
        let is_attended = run.current_fleet(&self.fleets).is_some_and(|fleet| self.is_attended(fleet));
        let wanted = run.wanted_notice(self.env.now.wall, self.presence.is_away());
        let wanted =
            wanted.filter(|_| is_attended && !is_asking).map(|(action, since)| (Request::new(action).bounded(), since));

        // After a restart a notice has an id and no prompt. It gets that id back, so a reply that was begun still fits.
        let earlier = run.notice().filter(|notice| self.prompts.fleet_of(*notice).is_none());
        if let Some(pending) = run.notice().and_then(|notice| self.prompts.get(notice)) {
            let Prompt { id: notice, request, asked_at, .. } = pending.prompt();
            if wanted.as_ref().is_some_and(|(wanted, since)| wanted == request && since == asked_at) {
                return;
            }
            let outcome = match request.action {
                Action::Finished { .. } if !self.presence.is_away() => Outcome::Back,
                _ => Outcome::Outdated,
            };
            self.withdraw(*notice, outcome);
        }
        let raised = wanted.and_then(|(request, since)| self.raise_notice(id, earlier, request, since));
        self.set_notice(id, raised);
    }

    /// A person has dismissed a notice or replied to it.
    pub(super) fn note_notice_answered(&mut self, id: RunId, is_dismissed: bool) {
        if let Some(run) = self.runs.get_mut(id) {
            run.set_notice(None);
            if is_dismissed {
                run.dismiss();
            }
        }
    }

    fn raise_notice(
        &mut self,
        id: RunId,
        earlier: Option<PromptId>,
        request: Request,
        since: Timestamp,
    ) -> Option<PromptId> {
        let run = self.runs.get(id)?;
        let is_sibling = |asker: &Asker| asker.mode == AskMode::Notice && asker.socket == *run.socket();
        if self.prompts.asked_by(is_sibling).len() >= MAX_NOTICES {
            return None;
        }
        let notice = earlier.unwrap_or_else(|| PromptId::generate(&mut self.env.rng));
        let prompt = Prompt {
            id: notice,
            fleet: run.fleet().name.clone(),
            agent: run.agent().into(),
            folder: run.folder().into(),
            asked_at: since,
            deadline: None,
            flags: request.flags(),
            request,
            always: Vec::new(),
            offers: Vec::new(),
            rule_project: None,
            can_stop: false,
            parts: Vec::new(),
            context: Some(run.context(None)),
        };
        let origin = Some(run.main_origin());
        let asker = Asker { socket: run.socket().clone(), fleet: run.fleet().clone(), origin, mode: AskMode::Notice };
        self.raise(prompt, asker).ok().map(|()| notice)
    }

    fn set_notice(&mut self, id: RunId, notice: Option<PromptId>) {
        if let Some(run) = self.runs.get_mut(id).filter(|run| run.notice() != notice) {
            run.set_notice(notice);
            self.runs.save_if_changed(&mut self.env, &self.fleets, id);
        }
    }
}

/// For each socket. A script that starts a thousand runs must leave room for the prompts that hold an agent up.
const MAX_NOTICES: usize = 32;
