//! One real host under the model's driver, and what can be seen of it after each step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use wicket_api::admin::{Target, WantedRights};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{Entry, EntryId, FleetId, Progress, RemovalId, SyncMessage};
use wicket_pairing::mail::Letter;
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::right::Right;

use super::access::{Access, FLEETS, Fleet, HOSTS, Loss, LossKind, PHONES};
use super::cast::{Cast, has_kind, label};
use crate::ChannelId;
use crate::peers::{Exchange, SyncStep, Task};
use crate::storage::{Store, Table};
use crate::tests::support::Bench;

pub(super) struct Site {
    number: usize,
    bench: Bench,
    bug: Option<Bug>,
    /// How long the log was when the scenario began.
    first_entries: usize,
    /// Each phone's channel, and the rights that it was opened with.
    channels: [Option<(ChannelId, Access)>; PHONES],
    /// The round of mail that the host waits for after a restart.
    awaited_round: Option<u32>,
    /// The phones' letters that wait for the end of a catch-up. The core keeps these private, so they are mirrored.
    held_letters: BTreeMap<NoiseKey, Vec<u8>>,
    /// The same for the receipt that its next letter to each host will carry.
    owed_receipts: BTreeMap<NoiseKey, EntryId>,
}

/// A fault in the storage under every host, for the checker to find.
#[derive(Debug, Clone, Copy)]
pub(super) enum Bug {
    /// It reports that ledger entries are flushed, and loses them in a crash.
    NeverFlushes,
    /// It drops the entries of this kind when the daemon starts.
    ForgetsAtStart(&'static str),
}

/// What the owner does, at a host's keyboard or over a phone's channel. The numbers are phones.
#[derive(Debug, Clone, Copy)]
pub(super) enum Command {
    Revoke(usize),
    RevokeFromPhone { sender: usize, revoked: usize },
    RemoveFromFleet(usize, Fleet),
    TakeRight(usize, Fleet, Right),
    Pair(usize, Fleet),
}

#[derive(Clone)]
pub(super) enum Input {
    Command(Command),
    Letter(Arc<Sealed>),
    /// One side of a sync, with all that it received.
    Sync {
        peer: usize,
        has_dialled: bool,
        received: Vec<SyncMessage>,
    },
    /// The daemon is killed, starts again, and dials its relay.
    Restart,
    /// The relay says that there is no more mail, whether or not it has handed any over.
    EndOfMail,
    /// The host's regular flush, which also retries a failed write.
    Flush,
}

pub(super) struct Sealed {
    pub(super) sender: NoiseKey,
    pub(super) letter: Letter,
    pub(super) bytes: Vec<u8>,
}

/// The fingerprint of a host. Two histories with the same view count as one state.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct View {
    pub(super) host: usize,
    /// Every right on this host, for each phone that has a channel at all.
    pub(super) admitted: Access,
    /// What those channels allow.
    pub(super) access: Access,
    /// The losses in its ledger, and those among them that would survive a crash.
    pub(super) held: BTreeSet<Loss>,
    pub(super) durable: BTreeSet<Loss>,
    /// The losses that it reports as confirmed, and those that it reports as pending, each with the host in question.
    pub(super) confirmed: BTreeSet<(Loss, usize)>,
    pub(super) pending: BTreeSet<(Loss, usize)>,
    pub(super) is_caught_up: bool,
    pub(super) has_unstored: bool,
    /// Whether a phone's first grant came after its revocation.
    pub(super) has_late_grant: bool,
    /// The letters that it has just posted, as JSON, each with its reader.
    pub(super) letters: Vec<(usize, String)>,
    log: Vec<EntryId>,
    stored: usize,
    /// How much of the log each host has been given: in memory, as written, and as flushed.
    receipts: Vec<usize>,
    written_receipts: Vec<Vec<u8>>,
    durable_receipts: Vec<Vec<u8>>,
    held_letters: BTreeMap<NoiseKey, Vec<u8>>,
    owed_receipts: BTreeMap<NoiseKey, EntryId>,
}

impl Site {
    pub(super) fn start(cast: &Cast, number: usize, bug: Option<Bug>) -> Self {
        let mut bench = Bench(cast.hosts[number].start_copy());
        bench.connect();
        let mut site = Self {
            number,
            first_entries: bench.host.ledger().log().len(),
            bench,
            bug,
            channels: [None; PHONES],
            awaited_round: None,
            held_letters: BTreeMap::new(),
            owed_receipts: BTreeMap::new(),
        };
        site.redial(cast);
        site
    }

    /// While this is set, every write fails.
    pub(super) fn set_disk_full(&mut self, is_full: bool) {
        self.bench.disk.contents().is_full = is_full;
    }

    pub(super) fn apply(&mut self, cast: &Cast, input: &Input) {
        match input {
            Input::Command(command) => self.run(cast, *command),
            Input::Letter(sealed) => self.read_letter(sealed),
            Input::Sync { peer, has_dialled, received } => {
                let mut exchange = self.open_sync(cast, *peer, *has_dialled);
                self.speak(&mut exchange);
                for message in received {
                    if self.hear(&mut exchange, message.clone()) {
                        self.speak(&mut exchange);
                    }
                }
            }
            Input::Restart => self.restart(),
            Input::EndOfMail => {
                let (route, round) = (self.bench.route(), self.awaited_round.take().unwrap());
                self.bench.step().note_collected(&route, round);
                self.held_letters.clear();
            }
            Input::Flush => self.bench.step().flush(),
        }
    }

    pub(super) fn open_sync(&mut self, cast: &Cast, peer: usize, has_dialled: bool) -> Exchange {
        let peer = &cast.hosts[peer];
        let host = self.bench.step();
        if has_dialled { host.begin_sync(peer.host.card().unwrap()) } else { host.accept_sync(peer.key()).unwrap() }
    }

    /// All that this side of a sync has to say for now.
    pub(super) fn speak(&mut self, exchange: &mut Exchange) -> Vec<SyncMessage> {
        let next = || match self.bench.host.poll_sync(exchange).unwrap() {
            SyncStep::Send(message) => Some(message),
            SyncStep::Receive | SyncStep::Done => None,
        };
        std::iter::from_fn(next).collect()
    }

    /// Returns whether the sync goes on.
    pub(super) fn hear(&mut self, exchange: &mut Exchange, message: SyncMessage) -> bool {
        self.bench.host.receive_sync(exchange, message).is_ok()
    }

    /// Ends a step: the host writes to those that are behind, and both phones dial it.
    pub(super) fn settle(&mut self, cast: &Cast) -> View {
        self.set_disk_full(false);
        let letters = self.post_letters(cast);
        let (admitted, access) = self.redial(cast);

        let ledger = self.bench.host.ledger();
        let image = self.bench.disk.image();
        let stored = image.contents().entries.len();
        let durable = if matches!(self.bug, Some(Bug::NeverFlushes)) { self.first_entries } else { stored };
        let losses = |entries: &[Entry]| entries.iter().filter_map(|entry| cast.loss_in(entry)).collect();
        let durable = losses(&image.contents().entries[..durable]);
        let reports = self.reports(cast);
        let reported_as = |wanted| reports.iter().filter(move |(_, state)| *state == wanted).map(|(claim, _)| *claim);
        View {
            host: self.number,
            admitted,
            access,
            held: losses(ledger.log()),
            durable,
            confirmed: reported_as(Progress::Confirmed).collect(),
            pending: reported_as(Progress::Pending).collect(),
            is_caught_up: self.bench.host.is_caught_up(),
            has_unstored: ledger.has_unstored(),
            has_late_grant: self.has_late_grant(),
            letters,
            log: ledger.log().iter().map(Entry::id).collect(),
            stored,
            receipts: cast.ids.iter().map(|id| ledger.receipts().get(id).copied().unwrap_or(0)).collect(),
            written_receipts: self.bench.disk.read_all(Table::Receipts).unwrap(),
            durable_receipts: image.read_all(Table::Receipts).unwrap(),
            held_letters: self.held_letters.clone(),
            owed_receipts: self.owed_receipts.clone(),
        }
    }

    /// A command may fail, as when the disk is full or the host does not know the phone. The view shows what it did.
    fn run(&mut self, cast: &Cast, command: Command) {
        let name = |phone: usize| cast.phones[phone].key.device_id();
        let target = |phone, fleets| Target::Device { device: name(phone), fleets };
        let id = RemovalId([1; 16]);
        match command {
            Command::Revoke(phone) => drop(self.bench.step().remove(&target(phone, Vec::new()), id)),
            Command::RemoveFromFleet(phone, fleet) => {
                drop(self.bench.step().remove(&target(phone, vec![label(fleet).into()]), id));
            }
            Command::RevokeFromPhone { sender, revoked } => {
                if let Some((channel, _)) = self.channels[sender] {
                    self.bench.send(channel, FromDevice::Revoke { device: cast.phones[revoked].key });
                }
            }
            Command::TakeRight(phone, fleet, right) => {
                let wanted = WantedRights { given: Vec::new(), among: vec![right] };
                drop(self.bench.step().set_rights(&name(phone), &[label(fleet).into()], &wanted));
            }
            Command::Pair(phone, fleet) => self.bench.pair_again(&cast.phones[phone], &[&label(fleet)]),
        }
    }

    fn read_letter(&mut self, Sealed { sender, letter, bytes }: &Sealed) {
        let route = self.bench.route();
        self.bench.step().read_letter(&route, bytes);
        let ledger = self.bench.host.ledger();
        match letter {
            Letter::Entries { through: Some(through), .. } => {
                let is_stored = !ledger.has_unstored() && ledger.log().iter().any(|entry| entry.id() == *through);
                if is_stored {
                    self.owed_receipts.insert(*sender, *through);
                }
            }
            Letter::Revoke { .. } | Letter::SignOut { .. } if self.awaited_round.is_some() => {
                self.held_letters.insert(*sender, bytes.clone());
            }
            _ => {}
        }
    }

    fn restart(&mut self) {
        match self.bug {
            Some(Bug::NeverFlushes) => self.bench.disk.contents().entries.truncate(self.first_entries),
            Some(Bug::ForgetsAtStart(kind)) => self.bench.disk.contents().entries.retain(|it| !has_kind(it, kind)),
            None => {}
        }
        self.bench.restart().unwrap();
        self.bench.host.finish_resuming();
        self.awaited_round = Some(self.bench.dial_relay());
        self.channels = [None; PHONES];
        self.held_letters.clear();
        self.owed_receipts.clear();
    }

    /// The relay takes every letter. The host's own tries to sync fail, since the checker chooses when a sync happens.
    fn post_letters(&mut self, cast: &Cast) -> Vec<(usize, String)> {
        let host = self.bench.step();
        let mut letters = BTreeMap::new();
        host.schedule_sync();
        // A catch-up ends with its syncs, and the letters that it has held may then call for more jobs.
        while let jobs = host.due_peer_jobs().0
            && !jobs.is_empty()
        {
            for job in jobs {
                let problem = match &job.task {
                    Task::Post(letter) => {
                        letters.insert(cast.host_with(job.card.id), serde_json::to_string(letter).unwrap());
                        None
                    }
                    Task::Sync => Some("It is offline.".into()),
                };
                host.finish_peer_job(&job, problem);
            }
        }
        letters.into_iter().collect()
    }

    /// Returns who has a channel, and what those allow. An old channel counts too, unless the host has closed it.
    fn redial(&mut self, cast: &Cast) -> (Access, Access) {
        let closed = self.bench.closed();
        let (mut admitted, mut access) = (Access::NONE, Access::NONE);
        for (number, phone) in cast.phones.iter().enumerate() {
            let old = self.channels[number].filter(|(old, _)| closed.iter().all(|(channel, _)| channel != old));
            if let Some((channel, _)) = old {
                self.bench.host.note_channel_closed(channel, &phone.key);
            }
            let new = self
                .bench
                .try_open(phone)
                .ok()
                .map(|(channel, greeting)| (channel, self.allowed(cast, number, &greeting)));
            for (_, allowed) in [old, new].into_iter().flatten() {
                admitted = admitted | (Access::of_phone(number) & Access::on_host(self.number));
                access = access | allowed;
            }
            self.channels[number] = new;
        }
        (admitted, access)
    }

    fn allowed(&self, cast: &Cast, phone: usize, greeting: &[FromHost]) -> Access {
        let welcome = greeting.iter().find_map(|it| if let FromHost::Welcome(it) = it { Some(it) } else { None });
        welcome.unwrap().rights.iter().fold(Access::NONE, |all, held| {
            all | Access::of(phone, cast.fleet(cast.ids[self.number], &held.fleet), &held.rights)
        })
    }

    /// What `wicket revoke`, `wicket rights` and the phones would be told of each loss, for each host.
    fn reports(&self, cast: &Cast) -> Vec<((Loss, usize), Progress)> {
        let host = &self.bench.host;
        let mut reports = Vec::new();
        for entry in host.ledger().log() {
            let Some(loss) = cast.loss_in(entry) else { continue };
            if let Some(removal) = entry.removal() {
                let rows = host.progress(std::slice::from_ref(removal));
                reports.extend(rows.iter().map(|row| ((loss, cast.host_with(row.host)), row.state)));
            } else if loss.kind == LossKind::RightsTakenByDesk {
                reports.extend(self.report_on_rights(cast, loss));
            }
        }
        reports
    }

    /// The fleet's own host never calls a change pending, so it has something to report only once that is stored.
    fn report_on_rights(&self, cast: &Cast, loss: Loss) -> Option<((Loss, usize), Progress)> {
        let ledger = self.bench.host.ledger();
        let all = (0..PHONES).flat_map(|phone| (0..HOSTS).flat_map(move |host| FLEETS.map(|name| (phone, host, name))));
        let is_named = |(phone, host, name): &_| Access::of(*phone, (*host, *name), &Right::ALL).overlaps(loss.access);
        let (phone, host, name) = all.into_iter().find(is_named)?;
        let fleet = FleetId { host: cast.ids[host], name: name.into() };
        let is_pending = ledger.rights_in(&cast.phones[phone].key, &fleet, self.bench.clocks.now.wall).is_pending;
        let is_unstored_here = host == self.number && ledger.has_unstored();
        (!is_unstored_here).then_some(((loss, host), if is_pending { Progress::Pending } else { Progress::Confirmed }))
    }

    fn has_late_grant(&self) -> bool {
        let log = self.bench.host.ledger().log().iter();
        log.skip_while(|entry| !has_kind(entry, "revocation")).any(|entry| has_kind(entry, "grant"))
    }
}
