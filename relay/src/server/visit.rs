//! A host that is online: its tickets, nameplates and mail, until its connection ends.
//!
//! Its chores run in a task that lasts only as long as there are any, so that an idle host costs little memory and a
//! frame wakes nothing but its connection.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::admission::{Standing, host_id};
use super::cluster::{Cluster, Login};
use super::registry::Presence;
use super::source::Source;
use super::{Relay, mail};
use crate::frame::{Frame, HostAddress, Nameplate, Refusal};
use crate::limits::{CHECK_INTERVAL, MAX_NAMEPLATES_PER_HOST};
use crate::mux::Side;
use crate::socket::{OUT_OF_PLACE, Socket};
use crate::{Error, lock};

pub(super) struct Visit {
    relay: Arc<Relay>,
    source: Source,
    host: HostAddress,
    presence: Arc<Presence>,
    /// Only in a cluster.
    login: Option<Login>,
    chores: Mutex<Chores>,
    /// Cuts a pause short.
    hurry: Notify,
}

#[derive(Default)]
struct Chores {
    /// The task that does them, while there are any.
    task: Option<AbortHandle>,
    /// Whether its tickets or nameplates have changed since they were stored.
    store: bool,
    /// Whether to send all its mail.
    deliver: bool,
    /// Rounds that are asked for while one runs share the next.
    round: Option<u32>,
    /// Nameplates that this node has granted, and the cluster has yet to.
    claims: Vec<Nameplate>,
    /// Set as the connection ends.
    leave: bool,
    /// When a change that nothing waits for may next be written.
    calm_until: Option<Instant>,
}

impl Visit {
    pub(super) fn new(
        relay: Arc<Relay>,
        source: Source,
        host: HostAddress,
        presence: Arc<Presence>,
        login: Option<Login>,
    ) -> Arc<Self> {
        Arc::new(Self { relay, source, host, presence, login, chores: Mutex::default(), hurry: Notify::new() })
    }

    pub(super) async fn run(self: Arc<Self>, socket: Socket) -> Error {
        tracing::debug!(host = host_id(&self.host), "a host is online");
        self.ask(|chores| chores.store = true);
        let on_frame = |frame| {
            match frame {
                Frame::Tickets(tickets) => {
                    self.presence.set_tickets(tickets);
                    self.ask(|chores| chores.store = true);
                }
                Frame::Claim(nameplate) => self.claim(nameplate),
                Frame::Release(nameplate) => self.release(nameplate),
                Frame::Collect { round } => self.ask(|chores| (chores.deliver, chores.round) = (true, Some(round))),
                _ => return Err(OUT_OF_PLACE),
            }
            Ok(())
        };
        let checks = self.relay.cluster.clone().map(|cluster| tokio::spawn(self.clone().keep_checked(cluster)));
        let _checks = checks.map(AbortOnDropHandle::new);
        let reason = self.presence.mux.drive(socket, Side::Relay, on_frame).await;
        Box::pin(self.leave()).await;
        reason
    }

    async fn leave(self: &Arc<Self>) {
        lock(&self.chores).leave = true;
        // It may be waiting for its turn, and nothing would bound how many such tasks a host leaves behind.
        lock(&self.chores).task.iter().for_each(AbortHandle::abort);
        // Stored while the host still counts as online, so that no letter meets an older set of tickets.
        // A relay that stops does not note that as each host's leaving, which would take two writes for every one of them.
        let stored = self.store().await;
        self.relay.registry.leave(self.host, &self.presence);
        tracing::debug!(host = host_id(&self.host), "a host's connection has ended");
        if let (Err(Refusal::Busy), Some(cluster)) = (stored, &self.relay.cluster) {
            let (visit, mut returns) = (self.clone(), cluster.returns());
            tokio::spawn(async move {
                let _ = timeout(CHECK_INTERVAL, returns.changed()).await;
                visit.store().await
            });
        }
    }

    fn claim(self: &Arc<Self>, nameplate: Nameplate) {
        let granted = self.relay.registry.claim(self.host, nameplate);
        if granted && self.login.is_some() && lock(&self.chores).claims.len() < MAX_NAMEPLATES_PER_HOST {
            self.ask(|chores| chores.claims.push(nameplate));
        } else {
            self.presence.mux.send(Frame::Claimed { nameplate, granted: granted && self.login.is_none() });
        }
    }

    fn release(self: &Arc<Self>, nameplate: Nameplate) {
        self.relay.registry.release(self.host, nameplate);
        if self.login.is_some() {
            self.ask(|chores| chores.store = true);
        }
    }

    /// Another node's word of a newer login, a removal or a letter can be lost.
    async fn keep_checked(self: Arc<Self>, cluster: Arc<Cluster>) -> Infallible {
        let mut returns = cluster.returns();
        loop {
            tokio::select! {
                () = self.presence.doubted.notified() => {}
                _ = returns.changed() => {}
                () = sleep(rand::random_range(CHECK_INTERVAL / 2..=CHECK_INTERVAL)) => {}
            }
            self.ask(|chores| chores.deliver = true);
            self.hurry.notify_one();
        }
    }

    fn ask(self: &Arc<Self>, note: impl FnOnce(&mut Chores)) {
        let mut chores = lock(&self.chores);
        let before = (chores.deliver, chores.round, chores.claims.len());
        note(&mut chores);
        if (chores.deliver, chores.round, chores.claims.len()) != before {
            self.hurry.notify_one();
        }
        if chores.task.is_none() && !chores.leave {
            chores.task = Some(tokio::spawn(self.clone().do_chores()).abort_handle());
        }
    }

    /// Each is tried until it is done, and each failure is logged.
    async fn do_chores(self: Arc<Self>) {
        let mut pause = STORE_PAUSE;
        while let Some(chore) = self.next_chore() {
            let done = match chore {
                Chore::Pause(until) => {
                    self.pause(until).await;
                    continue;
                }
                Chore::Claim(nameplate) => {
                    self.share_claim(nameplate).await;
                    continue;
                }
                Chore::Store => self.store().await.inspect_err(|_| lock(&self.chores).store = true),
                Chore::Deliver(round) => self.deliver(round).await.inspect_err(|_| {
                    let mut chores = lock(&self.chores);
                    (chores.deliver, chores.round) = (true, chores.round.or(round));
                }),
            };
            if done.is_err() {
                self.pause(Instant::now() + rand::random_range(pause / 2..=pause)).await;
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        }
    }

    async fn pause(&self, until: Instant) {
        let _ = timeout_at(until, self.hurry.notified()).await;
    }

    fn next_chore(&self) -> Option<Chore> {
        let (mut chores, now) = (lock(&self.chores), Instant::now());
        let chore = if chores.leave {
            None
        } else if let Some(nameplate) = chores.claims.pop() {
            Some(Chore::Claim(nameplate))
        } else if std::mem::take(&mut chores.deliver) {
            chores.store = false;
            Some(Chore::Deliver(chores.round.take()))
        } else if let Some(until) = chores.calm_until.filter(|until| chores.store && *until > now) {
            Some(Chore::Pause(until))
        } else {
            std::mem::take(&mut chores.store).then(|| {
                chores.calm_until = Some(now + STORE_PAUSE);
                Chore::Store
            })
        };
        chores.task.take_if(|_| chore.is_none());
        chore
    }

    async fn deliver(self: &Arc<Self>, round: Option<u32>) -> Result<(), Refusal> {
        self.relay.allowances.order(self.source, self.host).await;
        self.store().await?;
        mail::deliver(&self.relay, self.host, &self.presence).await?;
        round.into_iter().for_each(|round| self.presence.mux.send(Frame::Collected { round }));
        Ok(())
    }

    async fn share_claim(self: &Arc<Self>, nameplate: Nameplate) {
        let Some(cluster) = &self.relay.cluster else { return };
        self.relay.allowances.order(self.source, self.host).await;
        // One that was released meanwhile is in no row, and nothing would ever release it again.
        let is_held = || self.relay.registry.nameplates(&self.host).contains(&nameplate);
        let granted =
            self.store().await.is_ok() && is_held() && cluster.claim(&self.host, &nameplate).await == Ok(true);
        if !granted {
            self.release(nameplate);
        }
        self.presence.mux.send(Frame::Claimed { nameplate, granted });
    }

    /// A login that has been replaced stores nothing. What it stores is read at the last moment, so that an older
    /// state never overwrites a newer one.
    async fn store(self: &Arc<Self>) -> Result<(), Refusal> {
        let visit = self.clone();
        let now = move || Standing {
            tickets: visit.presence.tickets(),
            nameplates: visit.relay.registry.nameplates(&visit.host),
            online: !lock(&visit.chores).leave || visit.relay.closing.is_cancelled(),
        };
        if let Some((cluster, login)) = self.relay.cluster.as_ref().zip(self.login) {
            let stored = cluster.update(&self.host, login, now).await;
            if let Err(refusal @ (Refusal::NotAdmitted | Refusal::Replaced)) = stored {
                self.presence.cut(refusal);
            }
            return stored;
        }
        let (visit, host) = (self.clone(), self.host);
        let is_current =
            move || visit.relay.registry.presence(&host).is_some_and(|it| Arc::ptr_eq(&it, &visit.presence));
        self.relay.with_store(move |store| store.update(&host, || is_current().then(now))).await
    }
}

enum Chore {
    Claim(Nameplate),
    Deliver(Option<u32>),
    Store,
    Pause(Instant),
}

/// However often a host changes its tickets, they are written no more often than this.
const STORE_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
