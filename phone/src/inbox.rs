//! Listing and answering prompts across all of a device's hosts.

use std::time::{Duration, Instant};

use futures_util::future::{join_all, select_ok};
use wicket_pairing::message::Receipt;
use wicket_pairing::prompt::{Answer, PromptId};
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
    pub async fn inbox(&self) -> Result<Inbox, Error> {
        let mut hosts = self.hosts()?;
        let mut results = join_all(hosts.iter().map(|host| self.connect(host))).await;
        let mut inbox = Inbox { reached: Vec::new(), missed: Vec::new() };
        // One host may just have said that another is unlinked, or told a guest of a new one.
        let kept = self.hosts().unwrap_or_default();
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

    /// Waits, through lost connections, until a host has prompts. `on_trouble` hears of each loss.
    pub async fn wait_for_prompts(&self, on_trouble: impl Fn(&KnownHost, &Error)) -> Result<Vec<Waiting>, Error> {
        let hosts = self.hosts()?;
        let wait_on = async |host| {
            let wait = async |mut connection: Connection| {
                while connection.prompts().is_empty() {
                    connection.next().await?;
                }
                Ok(connection.prompts().to_vec())
            };
            self.persist(host, None, wait, &on_trouble).await
        };
        Ok(select_ok(hosts.iter().map(|host| Box::pin(wait_on(host)))).await?.0)
    }

    /// Answers a prompt, and sends the answer again if the connection drops before its receipt.
    pub async fn answer(&self, id: PromptId, answer: &Answer) -> Result<Receipt, Error> {
        let Inbox { mut reached, mut missed } = self.inbox().await?;
        // Where no host shows the prompt, each is asked, since one may know how it ended.
        let shows = |connection: &Connection| connection.prompts().iter().any(|waiting| waiting.prompt.id == id);
        if reached.iter().any(shows) {
            reached.retain(shows);
        }
        for mut connection in reached {
            let receipt = match connection.answer(id, answer.clone()).await {
                Err(Error::Transport(_)) => {
                    let resend = async |mut connection: Connection| connection.answer(id, answer.clone()).await;
                    self.persist(connection.host(), Some(Instant::now() + RESEND_FOR), resend, |_, _| {}).await?
                }
                receipt => receipt?,
            };
            if receipt != Receipt::Unknown {
                return Ok(receipt);
            }
        }
        missed.pop().map_or(Ok(Receipt::Unknown), |(_, error)| Err(error))
    }

    /// Runs `step` on a new connection until the host itself has spoken, or the time is up.
    async fn persist<T>(
        &self,
        host: &KnownHost,
        until: Option<Instant>,
        step: impl AsyncFn(Connection) -> Result<T, Error>,
        on_trouble: impl Fn(&KnownHost, &Error),
    ) -> Result<T, Error> {
        let mut backoff = Backoff::default();
        loop {
            let began = Instant::now();
            match async { step(self.connect(host).await?).await }.await {
                Err(error @ Error::Transport(_)) if until.is_none_or(|until| Instant::now() < until) => {
                    on_trouble(host, &error)
                }
                result => return result,
            }
            tokio::time::sleep(backoff.after(began.elapsed())).await;
        }
    }
}

/// Long enough for a relay to restart.
const RESEND_FOR: Duration = Duration::from_secs(30);
