//! The whole system as Stateright sees it: its states, its steps, and what must be true.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use stateright::{Model, Property};
use wicket_pairing::ledger::RemovalId;
use wicket_pairing::mail::Letter;
use wicket_pairing::right::Right;

use super::access::{Access, HOSTS, Loss, LossKind};
use super::cast::{DESK, LAPTOP, SERVER};
use super::hosts::{Fault, Hosts, InputId, LetterId, StateId};
use super::site::{Bug, Command, Input, View};

pub(super) const NO_ACCESS_ONCE_CONFIRMED: &str = "no device is admitted after its host has confirmed";
pub(super) const NO_FALSE_CONFIRMATION: &str = "nothing is confirmed falsely";
pub(super) const NO_WIDER_GRANT: &str = "no grant is widened";

pub(super) const PENDING_AND_ADMITTED: &str = "a host that is reported as pending still admits the phone";
pub(super) const CONFIRMED_ELSEWHERE: &str = "a host reports that another has confirmed";
pub(super) const CONFIRMED_EVERYWHERE: &str = "a host reports that all three have confirmed";
pub(super) const ENFORCED_UNSTORED: &str = "a host enforces what it could not store";
pub(super) const SURVIVES_RESTART: &str = "a host that has confirmed restarts, and catches up";
pub(super) const LATE_GRANT: &str = "a grant arrives after its revocation";
pub(super) const GIVEN_BACK: &str = "a new pairing gives back what was confirmed as taken";

#[derive(Clone, Copy)]
pub(super) struct Scenario {
    /// Each is given at most once, at any moment, to the host with that number.
    pub(super) commands: &'static [(usize, Command)],
    /// Letters that wait at the relay from the start, each with its reader.
    pub(super) letters: &'static [(usize, PhoneLetter)],
    /// Whether hosts' letters reach the relay, and whether hosts can dial each other.
    pub(super) has_mail: bool,
    pub(super) has_syncs: bool,
    /// The longest run.
    pub(super) steps: usize,
    /// What some run must reach, so that the check cannot pass by exploring nothing.
    pub(super) reaches: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub(super) enum PhoneLetter {
    Revoke { sender: usize, revoked: usize },
    SignOut,
}

pub(super) struct System {
    scenario: Scenario,
    hosts: Mutex<Hosts>,
    first: State,
    /// With a planted bug, the one property that is checked.
    only: Option<&'static str>,
}

#[derive(Debug, Clone)]
pub(super) struct State {
    facts: Facts,
    views: [Arc<View>; HOSTS],
    /// Not part of the state's identity. The search is breadth first, so it finds each state by a shortest run.
    steps: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Hash)]
struct Facts {
    hosts: [StateId; HOSTS],
    /// Every letter that the relay was ever given. It may hand over any of them, at any time and any number of times.
    relay: BTreeSet<LetterId>,
    commands_given: BTreeSet<usize>,
    /// Each loss that any host has ever reported as confirmed, with the host that it said so of.
    confirmed: BTreeSet<(Loss, usize)>,
    /// What the owner has given back since, by pairing at a desk that knew of the loss.
    given_back: BTreeMap<Loss, Access>,
    /// The hosts that have restarted after they were reported to have confirmed.
    restarted: BTreeSet<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Step {
    Host(usize, InputId, Fault),
    Sync([usize; 2], Fault),
}

impl System {
    pub(super) fn new(scenario: Scenario) -> Self {
        Self::build(scenario, None, None)
    }

    pub(super) fn with_bug(scenario: Scenario, bug: Bug, property: &'static str) -> Self {
        Self::build(scenario, Some(bug), Some(property))
    }

    pub(super) fn host_counts(&self) -> (usize, usize) {
        self.hosts().counts()
    }

    fn build(scenario: Scenario, bug: Option<Bug>, only: Option<&'static str>) -> Self {
        let mut hosts = Hosts::new(bug);
        let mut facts = Facts { hosts: [DESK, LAPTOP, SERVER].map(|host| hosts.start(host)), ..Facts::default() };
        for (reader, letter) in scenario.letters {
            let cast = &hosts.cast;
            let (writer, letter) = match *letter {
                PhoneLetter::Revoke { sender, revoked } => {
                    (&cast.phones[sender], Letter::Revoke { devices: vec![cast.phones[revoked].key] })
                }
                PhoneLetter::SignOut => (&cast.recovery, Letter::SignOut { id: RemovalId([2; 16]) }),
            };
            facts.relay.insert(hosts.seal(&writer.secret.clone(), *reader, letter));
        }
        let first = State::of(facts, &hosts, &scenario, 0);
        Self { scenario, hosts: Mutex::new(hosts), first, only }
    }

    fn hosts(&self) -> MutexGuard<'_, Hosts> {
        self.hosts.lock().unwrap()
    }

    fn input(&self, hosts: &Hosts, id: InputId) -> Input {
        match id {
            InputId::Command(command) => Input::Command(self.scenario.commands[command].1),
            InputId::Letter(letter) => Input::Letter(hosts.letter(letter).1.clone()),
            InputId::Restart => Input::Restart,
            InputId::EndOfMail => Input::EndOfMail,
            InputId::Flush => Input::Flush,
        }
    }
}

impl Model for System {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        vec![self.first.clone()]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        if state.steps == self.scenario.steps {
            return;
        }
        let with_and_without_room = |host, input| [Fault::None, Fault::DiskFull].map(|it| Step::Host(host, input, it));
        for (number, (host, command)) in self.scenario.commands.iter().enumerate() {
            let input = InputId::Command(number);
            match command {
                _ if state.facts.commands_given.contains(&number) => {}
                // The driver holds a pairing back until the host has caught up.
                Command::Pair(..) if !state.views[*host].is_caught_up => {}
                Command::Pair(..) => steps.push(Step::Host(*host, input, Fault::None)),
                _ => steps.extend(with_and_without_room(*host, input)),
            }
        }
        let hosts = self.hosts();
        for letter in &state.facts.relay {
            steps.extend(with_and_without_room(hosts.letter(*letter).0, InputId::Letter(*letter)));
        }
        for (host, view) in state.views.iter().enumerate() {
            steps.push(Step::Host(host, InputId::Restart, Fault::None));
            if !view.is_caught_up {
                steps.push(Step::Host(host, InputId::EndOfMail, Fault::None));
            }
            if view.has_unstored {
                steps.push(Step::Host(host, InputId::Flush, Fault::None));
            }
            for peer in (0..HOSTS).filter(|peer| self.scenario.has_syncs && *peer != host) {
                steps.extend([Fault::None, Fault::DiskFull, Fault::Cut].map(|fault| Step::Sync([host, peer], fault)));
            }
        }
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let mut hosts = self.hosts();
        let mut facts = state.facts.clone();
        match step {
            Step::Host(host, id, fault) => {
                let input = self.input(&hosts, id);
                facts.note(&state.views[host], id, &input);
                facts.hosts[host] = hosts.step(facts.hosts[host], id, input, fault);
            }
            Step::Sync([dialler, peer], fault) => {
                [facts.hosts[dialler], facts.hosts[peer]] =
                    hosts.sync([facts.hosts[dialler], facts.hosts[peer]], fault);
            }
        }
        (facts != state.facts).then(|| State::of(facts, &hosts, &self.scenario, state.steps + 1))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let always: [Property<Self>; _] = [
            Property::always(NO_ACCESS_ONCE_CONFIRMED, |_, state: &State| {
                state.facts.confirmed.iter().all(|(loss, host)| !state.still_allows(*loss, *host))
            }),
            Property::always(NO_FALSE_CONFIRMATION, |_, state: &State| {
                state.facts.confirmed.iter().all(|(loss, host)| state.views[*host].durable.contains(loss))
            }),
            Property::always(NO_WIDER_GRANT, |system: &Self, state: &State| {
                let granted = system.hosts().cast.granted;
                state.views.iter().all(|view| view.access - granted == Access::NONE)
            }),
        ];
        if let Some(only) = self.only {
            return always.into_iter().filter(|property| property.name == only).collect();
        }
        let sometimes: [Property<Self>; _] = [
            Property::sometimes(PENDING_AND_ADMITTED, |_, state: &State| {
                state.views.iter().flat_map(|view| &view.pending).any(|(loss, host)| state.still_allows(*loss, *host))
            }),
            Property::sometimes(CONFIRMED_ELSEWHERE, |_, state: &State| {
                state.views.iter().any(|view| view.confirmed.iter().any(|(_, host)| *host != view.host))
            }),
            Property::sometimes(CONFIRMED_EVERYWHERE, |_, state: &State| {
                let has_all = |view: &View, loss| (0..HOSTS).all(|host| view.confirmed.contains(&(loss, host)));
                state.views.iter().any(|view| view.held.iter().any(|loss| has_all(view, *loss)))
            }),
            Property::sometimes(ENFORCED_UNSTORED, |_, state: &State| {
                state.views.iter().any(|view| {
                    let is_enforced = |loss: &Loss| {
                        loss.access.overlaps(Access::on_host(view.host)) && !state.still_allows(*loss, view.host)
                    };
                    view.is_caught_up && view.held.difference(&view.durable).any(is_enforced)
                })
            }),
            Property::sometimes(SURVIVES_RESTART, |_, state: &State| {
                state.facts.restarted.iter().any(|host| state.views[*host].is_caught_up)
            }),
            Property::sometimes(LATE_GRANT, |_, state: &State| state.views.iter().any(|view| view.has_late_grant)),
            Property::sometimes(GIVEN_BACK, |_, state: &State| {
                state.facts.confirmed.iter().any(|(loss, host)| state.views[*host].access.overlaps(loss.access))
            }),
        ];
        let wanted = sometimes.into_iter().filter(|property| self.scenario.reaches.contains(&property.name));
        always.into_iter().chain(wanted).collect()
    }
}

impl State {
    /// Adds what the hosts have just posted and reported.
    fn of(mut facts: Facts, hosts: &Hosts, scenario: &Scenario, steps: usize) -> Self {
        for state in facts.hosts {
            facts.confirmed.extend(&hosts.view(state).confirmed);
            if scenario.has_mail {
                facts.relay.extend(hosts.posted(state));
            }
        }
        Self { views: facts.hosts.map(|state| hosts.view(state).clone()), facts, steps }
    }

    /// Whether the host allows any of what was taken and not given back. A revoked phone must not even get a channel.
    fn still_allows(&self, loss: Loss, host: usize) -> bool {
        let view = &self.views[host];
        let given_back = self.facts.given_back.get(&loss).copied().unwrap_or_default();
        let allowed =
            if matches!(loss.kind, LossKind::Revocation | LossKind::SignOut) { view.admitted } else { view.access };
        allowed.overlaps(loss.access - given_back)
    }
}

impl Facts {
    /// Records what the properties need to know of an input that the host with this view is about to get.
    fn note(&mut self, view: &View, id: InputId, input: &Input) {
        if let InputId::Command(number) = id {
            self.commands_given.insert(number);
        }
        match input {
            Input::Command(Command::Pair(phone, fleet)) => {
                for loss in view.held.iter().filter(|loss| loss.ends_with_pairing()) {
                    let given_back = self.given_back.entry(*loss).or_default();
                    *given_back = *given_back | Access::of(*phone, *fleet, &Right::PAIRED);
                }
            }
            Input::Restart if self.confirmed.iter().any(|(_, host)| *host == view.host) => {
                self.restarted.insert(view.host);
            }
            _ => {}
        }
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.facts == other.facts
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.facts.hash(hasher);
    }
}
