//! Every state that a single host has reached, and the steps between them.
//!
//! A real host cannot be cloned, so a state is kept as a history of inputs, and replayed when it is needed. Many states
//! of the whole system share one state of a host, so each step is run on the core once and then looked up.

use std::collections::BTreeMap;
use std::sync::Arc;

use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::ledger::SyncMessage;
use wicket_pairing::mail::Letter;

use super::cast::Cast;
use super::site::{Bug, Input, Sealed, Site, View};
use crate::tests::rng;

pub(super) struct Hosts {
    pub(super) cast: Cast,
    bug: Option<Bug>,
    states: Vec<HostState>,
    by_view: BTreeMap<Arc<View>, StateId>,
    /// Every letter that was ever written, with its reader.
    letters: Vec<(usize, Arc<Sealed>)>,
    by_text: BTreeMap<(usize, usize, String), LetterId>,
    steps: BTreeMap<(StateId, InputId, Fault), StateId>,
    syncs: BTreeMap<([StateId; 2], Fault), [StateId; 2]>,
}

pub(super) type StateId = usize;
pub(super) type LetterId = usize;

/// Names an input that needs no second host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum InputId {
    /// By its place in the scenario.
    Command(usize),
    Letter(LetterId),
    Restart,
    EndOfMail,
    Flush,
}

/// What goes wrong during a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    None,
    /// Every write fails. In a sync, that happens to the host that was dialled.
    DiskFull,
    /// The sync's channel is cut just before the first receipt arrives.
    Cut,
}

struct HostState {
    view: Arc<View>,
    posted: Vec<LetterId>,
    history: Vec<(Input, Fault)>,
    /// A host that is in this state already, which saves a replay.
    ready: Option<Site>,
}

impl Hosts {
    pub(super) fn new(bug: Option<Bug>) -> Self {
        Self {
            cast: Cast::new(),
            bug,
            states: Vec::new(),
            by_view: BTreeMap::new(),
            letters: Vec::new(),
            by_text: BTreeMap::new(),
            steps: BTreeMap::new(),
            syncs: BTreeMap::new(),
        }
    }

    pub(super) fn start(&mut self, host: usize) -> StateId {
        self.keep(Site::start(&self.cast, host, self.bug), Vec::new())
    }

    pub(super) fn view(&self, state: StateId) -> &Arc<View> {
        &self.states[state].view
    }

    /// The letters that a host posts as it enters this state.
    pub(super) fn posted(&self, state: StateId) -> &[LetterId] {
        &self.states[state].posted
    }

    pub(super) fn letter(&self, letter: LetterId) -> &(usize, Arc<Sealed>) {
        &self.letters[letter]
    }

    /// How many states there are, and how many different steps the core has run.
    pub(super) fn counts(&self) -> (usize, usize) {
        (self.states.len(), self.steps.len() + self.syncs.len())
    }

    pub(super) fn seal(&mut self, from: &NoiseSecret, reader: usize, letter: Letter) -> LetterId {
        let id = self.letters.len();
        let bytes = letter.seal(from, &self.cast.hosts[reader].key(), &mut rng(id as u64)).unwrap();
        self.letters.push((reader, Arc::new(Sealed { sender: from.public(), letter, bytes })));
        id
    }

    pub(super) fn step(&mut self, from: StateId, id: InputId, input: Input, fault: Fault) -> StateId {
        if let Some(known) = self.steps.get(&(from, id, fault)) {
            return *known;
        }
        let mut site = self.site_in(from);
        site.set_disk_full(fault == Fault::DiskFull);
        site.apply(&self.cast, &input);
        let to = self.keep(site, self.extended(from, input, fault));
        self.steps.insert((from, id, fault), to);
        to
    }

    /// The first host dials the second. A channel delivers its messages in order or not at all.
    pub(super) fn sync(&mut self, from: [StateId; 2], fault: Fault) -> [StateId; 2] {
        if let Some(known) = self.syncs.get(&(from, fault)) {
            return *known;
        }
        let faults = [Fault::None, fault];
        let peers = [self.view(from[1]).host, self.view(from[0]).host];
        let mut sites = from.map(|state| self.site_in(state));
        sites[1].set_disk_full(fault == Fault::DiskFull);
        let mut exchanges = [0, 1].map(|side| sites[side].open_sync(&self.cast, peers[side], side == 0));
        let mut received = [Vec::new(), Vec::new()];
        let mut in_flight = sites[0].speak(&mut exchanges[0]);
        let mut side = 1;
        'channel: while !in_flight.is_empty() {
            for message in std::mem::take(&mut in_flight) {
                if fault == Fault::Cut && message == SyncMessage::Stored {
                    break 'channel;
                }
                received[side].push(message.clone());
                if !sites[side].hear(&mut exchanges[side], message) {
                    break 'channel;
                }
                in_flight.extend(sites[side].speak(&mut exchanges[side]));
            }
            side = 1 - side;
        }
        let mut to = from;
        for (side, (site, received)) in sites.into_iter().zip(received).enumerate() {
            let input = Input::Sync { peer: peers[side], has_dialled: side == 0, received };
            to[side] = self.keep(site, self.extended(from[side], input, faults[side]));
        }
        self.syncs.insert((from, fault), to);
        to
    }

    fn extended(&self, state: StateId, input: Input, fault: Fault) -> Vec<(Input, Fault)> {
        self.states[state].history.iter().cloned().chain([(input, fault)]).collect()
    }

    fn site_in(&mut self, state: StateId) -> Site {
        let HostState { view, history, ready, .. } = &mut self.states[state];
        if let Some(site) = ready.take() {
            return site;
        }
        let mut site = Site::start(&self.cast, view.host, self.bug);
        let mut replayed = site.settle(&self.cast);
        for (input, fault) in history {
            site.set_disk_full(*fault == Fault::DiskFull);
            site.apply(&self.cast, input);
            replayed = site.settle(&self.cast);
        }
        // The state may have been found from a ready host with another history, so this also tests the fingerprint.
        assert_eq!(replayed, **view, "the fingerprint leaves out something that changes what a host does");
        site
    }

    /// Ends the host's step, and returns the state that it is in.
    fn keep(&mut self, mut site: Site, history: Vec<(Input, Fault)>) -> StateId {
        let view = Arc::new(site.settle(&self.cast));
        if let Some(&known) = self.by_view.get(&view) {
            self.states[known].ready = Some(site);
            return known;
        }
        let posted = view.letters.iter().map(|(reader, json)| self.letter_of(view.host, *reader, json)).collect();
        self.by_view.insert(view.clone(), self.states.len());
        self.states.push(HostState { view, posted, history, ready: Some(site) });
        self.states.len() - 1
    }

    fn letter_of(&mut self, writer: usize, reader: usize, json: &str) -> LetterId {
        let text = (writer, reader, json.to_owned());
        if let Some(known) = self.by_text.get(&text) {
            return *known;
        }
        let keys = self.cast.hosts[writer].keys.clone();
        let letter = self.seal(keys.noise(), reader, serde_json::from_str(json).unwrap());
        self.by_text.insert(text, letter);
        letter
    }
}
