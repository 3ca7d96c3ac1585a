//! When each recipient is notified, and of what. All times here are on the monotonic clock.

use std::collections::BTreeSet;
use std::time::Duration;

use wicket_api::secrets::masked_start;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::Ledger;
use wicket_pairing::push::{PushState, SecretText};
use wicket_pairing::text::{self, visible_line};
use wicket_pairing::time::Now;

use super::{Address, Delivery, Job, News, Notifications, Recipient, Stored, TIME_TO_LIVE};
use crate::env::Env;
use crate::prompts::{Pending, Prompts};

/// What notifying depends on in the rest of the host.
pub(crate) struct Situation<'a> {
    pub(crate) ledger: &'a Ledger,
    pub(crate) prompts: &'a Prompts,
    pub(crate) now: Now,
    pub(crate) is_away: bool,
    /// Until the host has caught up, a phone may be revoked without it knowing.
    pub(crate) is_caught_up: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The number of the newest prompt that it has been told of, or has seen.
    told: u64,
    wants_test: bool,
    /// The desk's test can overlap another job.
    jobs_under_way: usize,
    last_news_at: Option<Duration>,
    last_job_at: Option<Duration>,
    /// The end of a pause after a failure.
    resumes_at: Option<Duration>,
    failures: u32,
    /// Whether its service has found a notification too large.
    is_brief: bool,
    state: Option<PushState>,
}

impl Notifications {
    /// The notifications to send now, and how long until more may be due.
    pub(crate) fn due_jobs(&mut self, situation: &Situation<'_>) -> (Vec<Job>, Option<Duration>) {
        let now = situation.now.monotonic;
        let (mut jobs, mut pauses) = (Vec::new(), Vec::new());
        for recipient in self.recipients(situation.ledger, situation.now.wall) {
            if matches!(recipient, Recipient::Phone(_)) && !situation.is_caught_up {
                continue;
            }
            let is_test = self.schedule(&recipient).wants_test;
            match self.due_at(situation, &recipient) {
                Some(due) if due > now => pauses.push(due - now),
                Some(_) => jobs.extend(self.start_job(situation, &recipient, is_test)),
                None => {}
            }
        }
        (jobs, pauses.into_iter().min())
    }

    /// A test for every recipient, whatever is due.
    pub(crate) fn test_jobs(&mut self, situation: &Situation<'_>) -> Vec<Job> {
        let recipients = self.recipients(situation.ledger, situation.now.wall);
        recipients.iter().filter_map(|recipient| self.start_job(situation, recipient, true)).collect()
    }

    /// Fails with the reason why the phone can get none.
    pub(crate) fn request_test(&mut self, env: &mut Env, device: NoiseKey) -> Result<(), PushState> {
        self.usable(&device)?;
        self.schedule(&Recipient::Phone(device)).wants_test = true;
        env.signal_change();
        Ok(())
    }

    /// The phone has shown the prompts up to this number to a person. An open channel proves no such thing: the phone
    /// may be in a pocket.
    pub(crate) fn note_seen(&mut self, device: NoiseKey, number: u64) {
        let schedule = self.schedule(&Recipient::Phone(device));
        schedule.told = schedule.told.max(number);
    }

    /// Returns the phone that should now be told its state, if any.
    pub(crate) fn finish_job(&mut self, env: &mut Env, job: &Job, delivery: Delivery) -> Option<NoiseKey> {
        env.signal_change();
        let recipient = match &job.to {
            Address::Phone { device, .. } => Recipient::Phone(*device),
            Address::Notifier { notifier, .. } => Recipient::Notifier(notifier.clone()),
        };
        let schedule = self.schedule(&recipient);
        let state = schedule.finish(env.now.monotonic, job.news.as_ref(), delivery)?;
        let is_new = schedule.state.as_ref() != Some(&state);
        if let (PushState::Failed { cause }, true) = (&state, is_new) {
            tracing::warn!("a notification failed: {cause}; see `wicket notify`");
        }
        let is_gone = state == PushState::Gone;
        schedule.state = (!is_gone).then_some(state);

        let Address::Phone { device, subscription, .. } = &job.to else { return None };
        if is_gone {
            self.mark_gone(env, *device, &subscription.endpoint);
        }
        (is_new || job.news.is_none()).then_some(*device)
    }

    /// Returns false, and changes nothing, if the phone has given another subscription meanwhile.
    pub(super) fn mark_gone(&mut self, env: &mut Env, device: NoiseKey, endpoint: &SecretText) -> bool {
        let is_current = self.live(&device).is_some_and(|live| live.endpoint == *endpoint);
        if is_current {
            self.store(env, device, Some(Stored::Gone(endpoint.clone())));
        }
        is_current
    }

    pub(super) fn schedule(&mut self, recipient: &Recipient) -> &mut Schedule {
        self.schedules.entry(recipient.clone()).or_default()
    }

    pub(super) fn last_state(&self, recipient: &Recipient) -> PushState {
        self.schedules.get(recipient).and_then(|schedule| schedule.state.clone()).unwrap_or(PushState::Ready)
    }

    fn due_at(&self, situation: &Situation<'_>, recipient: &Recipient) -> Option<Duration> {
        let schedule = self.schedules.get(recipient).filter(|schedule| schedule.jobs_under_way == 0)?;
        let pause_ends =
            schedule.resumes_at.max(schedule.last_job_at.map(|last| last + FIRST_PAUSE)).unwrap_or_default();
        if schedule.wants_test {
            return Some(pause_ends);
        }
        let delay = match recipient {
            Recipient::Phone(device) => self.live(device)?.delay,
            Recipient::Notifier(notifier) => notifier.delay,
        };
        // With the owner away there is no desk to wait for.
        let wait = Duration::from_secs(if situation.is_away { 0 } else { delay.into() }).max(GATHERING_TIME);
        let oldest = self.waiting_for(situation, recipient).find(|pending| schedule.is_news(pending, situation.now))?;
        let quiet_ends = schedule.last_news_at.map(|last| last + QUIET_TIME).unwrap_or_default();
        Some((oldest.raised_at() + wait).max(pause_ends).max(quiet_ends))
    }

    fn start_job(&mut self, situation: &Situation<'_>, recipient: &Recipient, is_test: bool) -> Option<Job> {
        let schedule = self.schedule(recipient);
        schedule.wants_test = false;
        let is_brief = schedule.is_brief;
        let to = match recipient {
            Recipient::Phone(device) => {
                let subscription = self.usable(device).ok()?.clone();
                Address::Phone { device: *device, subscription, host: situation.ledger.host(), is_brief }
            }
            Recipient::Notifier(notifier) => {
                Address::Notifier { notifier: notifier.clone(), link: self.web_app.clone().filter(|_| notifier.link) }
            }
        };
        let news = if is_test { None } else { Some(self.news_for(situation, recipient)?) };
        let schedule = self.schedule(recipient);
        schedule.jobs_under_way += 1;
        schedule.last_job_at = Some(situation.now.monotonic);
        Some(Job { to, news })
    }

    fn news_for(&self, situation: &Situation<'_>, recipient: &Recipient) -> Option<News> {
        let schedule = self.schedules.get(recipient)?;
        let waiting: Vec<_> = self.waiting_for(situation, recipient).collect();
        let oldest = waiting.iter().find(|pending| schedule.is_news(pending, situation.now))?.prompt();
        let fleets: BTreeSet<_> = waiting.iter().map(|pending| pending.asker().fleet.name.clone()).collect();
        Some(News {
            prompt: oldest.id,
            gist: text::start(&visible_line(&masked_start(&oldest.request.action.gist(), MAX_GIST)), MAX_GIST),
            fleets: fleets.into_iter().collect(),
            count: waiting.len(),
            newest: waiting.last()?.number(),
        })
    }

    fn waiting_for<'a>(
        &'a self,
        situation: &'a Situation<'_>,
        recipient: &'a Recipient,
    ) -> impl Iterator<Item = &'a Pending> {
        situation.prompts.pending().iter().filter(move |pending| {
            let fleet = &pending.asker().fleet;
            match recipient {
                Recipient::Phone(device) => {
                    let is_muted = self.live(device).is_none_or(|live| live.muted.contains(&fleet.name));
                    !is_muted && situation.ledger.holds(device, fleet, situation.now.wall)
                }
                Recipient::Notifier(notifier) => notifier.fleets.is_empty() || notifier.fleets.contains(&fleet.name),
            }
        })
    }
}

impl Schedule {
    /// For a new subscription, which needs no news of the prompts through `seen`. The pauses stay, so that a phone
    /// cannot skip them.
    pub(super) fn start_afresh(&mut self, seen: u64) {
        self.told = self.told.max(seen);
        self.state = None;
        self.is_brief = false;
    }

    fn is_news(&self, pending: &Pending, now: Now) -> bool {
        pending.number() > self.told && now.monotonic < pending.raised_at() + TIME_TO_LIVE
    }

    /// Returns the recipient's state, unless the job is simply done again in a shorter form.
    fn finish(&mut self, now: Duration, news: Option<&News>, delivery: Delivery) -> Option<PushState> {
        self.jobs_under_way = self.jobs_under_way.saturating_sub(1);
        let state = match delivery {
            Delivery::TooLarge(_) if !self.is_brief => {
                self.is_brief = true;
                self.wants_test = news.is_none();
                return None;
            }
            Delivery::Later(cause, asked) => {
                let own = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_PAUSE);
                self.resumes_at = Some(now + asked.map_or(own, |asked| asked.clamp(FIRST_PAUSE, TIME_TO_LIVE)));
                self.failures = self.failures.saturating_add(1);
                return Some(PushState::Failed { cause });
            }
            Delivery::Gone(_) => return Some(PushState::Gone),
            Delivery::Accepted => PushState::Accepted,
            Delivery::TooLarge(cause) | Delivery::Refused(cause) => PushState::Failed { cause },
        };
        if let Some(news) = news {
            self.told = self.told.max(news.newest);
            self.last_news_at = Some(now);
            self.failures = 0;
        }
        Some(state)
    }
}

/// The least wait, in which the rest of a burst arrives.
const GATHERING_TIME: Duration = Duration::from_secs(2);
/// After one notification, later prompts share the next.
const QUIET_TIME: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// In bytes: more than a lock screen shows.
const MAX_GIST: usize = 300;
