//! Listing and answering prompts, and stopping runs, across all of a device's hosts.

use std::time::{Duration, Instant};

use futures_util::future::{join_all, select_ok};
use wicket_pairing::activity::RunState;
use wicket_pairing::message::{FromDevice, FromHost, Receipt};
use wicket_pairing::prompt::{Action, Answer, Decision, PromptId, RejectReason};
use wicket_pairing::right::Right;
use wicket_transport::Backoff;

use crate::{Connection, Error, KnownHost, Phone, Waiting};

/// What a device's hosts said, just now.
pub struct Inbox {
    /// The hosts that admitted it.
    pub reached: Vec<Connection>,
    /// The others. Whether prompts wait there is not known.
    pub missed: Vec<(KnownHost, Error)>,
}

impl Phone {
    /// Connects to every host.
    pub async fn connect_all(&self) -> Result<Inbox, Error> {
        self.connect_to(Self::hosts).await
    }

    /// Connects to the owner's hosts, which alone have prompts and runs.
    pub async fn inbox(&self) -> Result<Inbox, Error> {
        let mut inbox = self.connect_to(Self::own_hosts).await?;
        inbox.reached.retain(|connection| !connection.is_guest());
        Ok(inbox)
    }

    async fn connect_to(&self, chosen: fn(&Self) -> Result<Vec<KnownHost>, Error>) -> Result<Inbox, Error> {
        let mut hosts = chosen(self)?;
        let mut results = join_all(hosts.iter().map(|host| self.connect(host))).await;
        let mut inbox = Inbox { reached: Vec::new(), missed: Vec::new() };
        // One host may just have said that another is unlinked, or told a guest of a new one.
        let kept = chosen(self).unwrap_or_default();
        let new: Vec<_> =
            kept.iter().filter(|kept| hosts.iter().all(|host| host.card.id != kept.card.id)).cloned().collect();
        results.extend(join_all(new.iter().map(|host| self.connect(host))).await);
        hosts.extend(new);
        let is_kept = |host: &KnownHost| kept.iter().any(|kept| kept.card.id == host.card.id);
        for (host, result) in hosts.into_iter().zip(results) {
            match result {
                Err(Error::Revoked) => inbox.missed.push((host, Error::Revoked)),
                _ if !is_kept(&host) => {}
                Ok(connection) => inbox.reached.push(connection),
                Err(error) => inbox.missed.push((host, error)),
            }
        }
        Ok(inbox)
    }

    /// Waits, through lost connections, until a host has prompts. `on_error` is called for each loss.
    pub async fn wait_for_prompts(&self, on_error: impl Fn(&KnownHost, &Error)) -> Result<Vec<Waiting>, Error> {
        let hosts = self.own_hosts()?;
        let wait_on = async |host| {
            let wait = async |mut connection: Connection| {
                while connection.prompts().is_empty() {
                    connection.next().await?;
                }
                Ok(connection.prompts().to_vec())
            };
            self.with_retries(host, None, wait, &on_error).await
        };
        Ok(select_ok(hosts.iter().map(|host| Box::pin(wait_on(host)))).await?.0)
    }

    /// Answers a prompt, and sends the answer again if the connection drops before its receipt.
    pub async fn answer(&self, id: PromptId, answer: &Answer) -> Result<Receipt, Error> {
        // The host would say the same, but closes the channel on a message that is far too long.
        if answer.is_too_long() {
            return Ok(Receipt::Rejected { reason: RejectReason::TooLong });
        }
        let Inbox { mut reached, mut missed } = self.inbox().await?;
        let is_unreadable = |connection: &Connection| {
            let mut prompts = connection.prompts().iter().map(|waiting| &waiting.prompt);
            prompts.any(|prompt| prompt.id == id && matches!(prompt.request.action, Action::Unknown))
        };
        if answer.decision == Decision::Allow && reached.iter().any(is_unreadable) {
            return Err(Error::UnreadablePrompt);
        }
        // Where no host shows the prompt, each is asked, since one may know how it ended.
        let shows = |connection: &Connection| connection.prompts().iter().any(|waiting| waiting.prompt.id == id);
        let was_shown = reached.iter().any(shows);
        if was_shown {
            reached.retain(shows);
        }
        for mut connection in reached {
            let receipt = match connection.answer(id, answer.clone()).await {
                Err(Error::Transport(_)) => {
                    let resend = async |mut connection: Connection| connection.answer(id, answer.clone()).await;
                    match self.resend(connection.host(), resend).await {
                        // A daemon that restarted may have taken the answer just before.
                        Ok(Receipt::Unknown) if was_shown => Err(Error::PromptForgotten),
                        resent => resent,
                    }
                    .map_err(|error| Error::AnswerUnconfirmed(error.into()))?
                }
                receipt => receipt?,
            };
            if receipt != Receipt::Unknown {
                return Ok(receipt);
            }
        }
        missed.pop().map_or(Ok(Receipt::Unknown), |(_, error)| Err(error))
    }

    /// Stops the run with this id, and asks again if the connection drops before the host has confirmed that.
    pub async fn stop(&self, id: &str) -> Result<(), Error> {
        let Inbox { reached, mut missed } = self.inbox().await?;
        for mut connection in reached {
            let stopped = match stop(&mut connection, id).await {
                Err(Error::Transport(_)) => {
                    let resend = async |mut connection: Connection| stop(&mut connection, id).await;
                    self.resend(connection.host(), resend).await.map_err(|error| match error {
                        Error::NoSuchRun | Error::RunFinished | Error::NoRight(_) => error,
                        _ => Error::StopUnconfirmed(error.into()),
                    })
                }
                stopped => stopped,
            };
            match stopped {
                Err(Error::NoSuchRun) => {}
                // The run may be another host's.
                Err(error @ Error::StopUnconfirmed(_)) => missed.push((connection.host().clone(), error)),
                _ => return stopped,
            }
        }
        Err(missed.pop().map_or(Error::NoSuchRun, |(_, error)| error))
    }

    pub(crate) async fn resend<T>(
        &self,
        host: &KnownHost,
        step: impl AsyncFn(Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.with_retries(host, Some(Instant::now() + RESEND_FOR), step, |_, _| {}).await
    }

    /// Runs `step` on a new connection until the host itself has spoken, or the time is up.
    async fn with_retries<T>(
        &self,
        host: &KnownHost,
        until: Option<Instant>,
        step: impl AsyncFn(Connection) -> Result<T, Error>,
        on_error: impl Fn(&KnownHost, &Error),
    ) -> Result<T, Error> {
        let mut backoff = Backoff::default();
        loop {
            let began = Instant::now();
            match async { step(self.connect(host).await?).await }.await {
                Err(error @ Error::Transport(_)) if until.is_none_or(|until| Instant::now() < until) => {
                    on_error(host, &error)
                }
                result => return result,
            }
            tokio::time::sleep(backoff.after(began.elapsed())).await;
        }
    }
}

async fn stop(connection: &mut Connection, id: &str) -> Result<(), Error> {
    let run = connection.runs().await?.into_iter().find(|run| run.id.to_string() == id).ok_or(Error::NoSuchRun)?;
    if run.state == RunState::Finished {
        return Err(Error::RunFinished);
    }
    if connection
        .rights_in(&run.fleet)
        .is_some_and(|held| !held.contains(&Right::Answer) && !held.contains(&Right::Send))
    {
        return Err(Error::NoRight(Right::Answer));
    }
    let outcome = |message| match message {
        FromHost::Run { run: it } if it.id == run.id && it.stopping => Some(Ok(())),
        FromHost::Run { run: it } if it.id == run.id && it.state == RunState::Finished => Some(Err(Error::RunFinished)),
        _ => None,
    };
    connection.ask(&FromDevice::Stop { run: run.id }, outcome).await?
}

/// Long enough for a relay to restart.
const RESEND_FOR: Duration = Duration::from_secs(30);
