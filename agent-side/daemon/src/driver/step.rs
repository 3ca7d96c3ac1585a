//! One step of the core, and the ways by which its outputs reach the tasks.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, MutexGuard};

use tokio::sync::{Notify, mpsc, oneshot};
use wicket_api::ask::Resolution;
use wicket_core::{ChannelId, CodeEvent, CodeId, Connection, Host, Order, Output, RollBack};
use wicket_pairing::card::Route;
use wicket_pairing::link::Link;
use wicket_pairing::message::Refusal;
use wicket_pairing::pair::MAX_WRONG_TRIES;
use wicket_pairing::prompt::PromptId;
use wicket_transport::UplinkControl;

use super::Driver;
use crate::app_data::OpenData;
use crate::conversations::Conversations;

/// The core under its lock. A task that will wait for an output must say so within the step that can cause it.
pub(crate) struct Step<'a> {
    driver: &'a Driver,
    locked: MutexGuard<'a, Locked>,
}

pub(super) struct Locked {
    host: Host,
    channels: HashMap<ChannelId, (Arc<Notify>, oneshot::Sender<Refusal>)>,
    askers: HashMap<PromptId, oneshot::Sender<Resolution>>,
    codes: HashMap<CodeId, mpsc::Sender<CodeEvent>>,
    /// The connections that are up.
    uplinks: Vec<(Route, UplinkControl)>,
    app_data: OpenData,
    /// At most one for each app, oldest first.
    rollbacks: Vec<RollBack>,
    conversations: Conversations,
}

/// What the task of a channel waits on.
pub(crate) struct ChannelEnd {
    /// Signals that the channel's queue holds messages.
    pub(crate) has_messages: Arc<Notify>,
    /// Resolves when the channel must close at once: with a refusal to pass on, or without one if the device should
    /// simply connect again.
    pub(crate) closed: oneshot::Receiver<Refusal>,
}

impl Locked {
    pub(super) fn new(host: Host, conversations: Conversations) -> Self {
        Self {
            host,
            channels: HashMap::new(),
            askers: HashMap::new(),
            codes: HashMap::new(),
            uplinks: Vec::new(),
            app_data: OpenData::default(),
            rollbacks: Vec::new(),
            conversations,
        }
    }
}

impl<'a> Step<'a> {
    pub(super) fn new(driver: &'a Driver, locked: MutexGuard<'a, Locked>) -> Self {
        Self { driver, locked }
    }

    pub(crate) fn watch_channel(&mut self, channel: ChannelId) -> ChannelEnd {
        let (has_messages, (closer, closed)) = (Arc::new(Notify::new()), oneshot::channel());
        self.locked.channels.insert(channel, (has_messages.clone(), closer));
        ChannelEnd { has_messages, closed }
    }

    pub(crate) fn unwatch_channel(&mut self, channel: ChannelId) {
        self.locked.channels.remove(&channel);
    }

    /// The core resolves every prompt exactly once, which also ends this.
    pub(crate) fn watch_prompt(&mut self, prompt: PromptId) -> oneshot::Receiver<Resolution> {
        let (asker, resolution) = oneshot::channel();
        self.locked.askers.insert(prompt, asker);
        resolution
    }

    pub(crate) fn watch_code(&mut self, code: CodeId) -> mpsc::Receiver<CodeEvent> {
        let (desk, events) = mpsc::channel(MAX_CODE_EVENTS);
        self.locked.codes.insert(code, desk);
        events
    }

    /// Also cancels the code, unless it has been used.
    pub(crate) fn unwatch_code(&mut self, code: CodeId) {
        self.locked.codes.remove(&code);
        self.abandon_code(code);
    }

    pub(crate) fn connected(&mut self, route: &Route, orders: UplinkControl) {
        self.locked.uplinks.push((route.clone(), orders));
        self.set_connection(route, Connection::Up);
    }

    pub(crate) fn disconnected(&mut self, route: &Route, problem: Option<String>) {
        self.locked.uplinks.retain(|(up, _)| up != route);
        self.set_connection(route, Connection::Trying(problem));
    }

    /// Corrects a link, where a route leaves open at which of its relays the host waits.
    pub(crate) fn locate(&self, link: &mut Link) {
        for (_, orders) in &self.locked.uplinks {
            orders.locate(link);
        }
    }

    pub(crate) fn app_data(&mut self) -> &mut OpenData {
        &mut self.locked.app_data
    }

    pub(crate) fn take_rollbacks(&mut self, most: usize) -> Vec<RollBack> {
        let count = most.min(self.locked.rollbacks.len());
        self.locked.rollbacks.drain(..count).collect()
    }

    pub(crate) fn conversations(&mut self) -> &mut Conversations {
        &mut self.locked.conversations
    }

    pub(crate) fn report_runner_exits(&mut self) {
        self.driver.runners.report_exits(&mut self.locked.host);
    }

    /// Sending fails only where the task has gone, and then nobody needs the output.
    fn pass_on(&mut self, output: Output) {
        let Locked { host, channels, askers, codes, uplinks, conversations, rollbacks, .. } = &mut *self.locked;
        match output {
            Output::Flush(channel) => {
                if let Some((has_messages, _)) = channels.get(&channel) {
                    has_messages.notify_one();
                }
            }
            Output::Close(channel, refusal) => {
                if let (Some((_, closer)), Some(refusal)) = (channels.remove(&channel), refusal) {
                    let _ = closer.send(refusal);
                }
            }
            Output::Resolve(prompt, resolution) => {
                if let Some(asker) = askers.remove(&prompt) {
                    let _ = asker.send(resolution);
                }
            }
            Output::Follower(run, order) => {
                conversations.order(run, order);
            }
            Output::Runner(order) => self.driver.runners.carry_out(host, order),
            Output::RollBack(order) => {
                rollbacks.retain(|earlier| earlier.app != order.app);
                rollbacks.push(order);
                self.driver.changed.send_replace(());
            }
            Output::Log(run, change) => conversations.apply(run, change),
            Output::Code(code, event) => {
                if let Some(desk) = codes.get(&code) {
                    let _ = desk.try_send(event);
                }
            }
            Output::Uplink(route, order) => {
                let Some((_, orders)) = uplinks.iter().find(|(up, _)| *up == route) else { return };
                match order {
                    Order::SetCallers { admitted, former } => orders.set_callers(&self.driver.keys, &admitted, &former),
                    Order::Collect(round) => orders.collect(round),
                    Order::Claim(nameplate) => orders.claim(nameplate),
                    Order::Release(nameplate) => orders.release(nameplate),
                }
            }
            Output::Changed => self.driver.changed.send_replace(()),
            Output::BoardChanged => self.driver.board_changed.send_replace(()),
        }
    }
}

impl Deref for Step<'_> {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.locked.host
    }
}

impl DerefMut for Step<'_> {
    fn deref_mut(&mut self) -> &mut Host {
        &mut self.locked.host
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        // A step that has panicked may have been left half done, so none of it may reach anyone.
        while !std::thread::panicking()
            && let Some(output) = self.poll_output()
        {
            self.pass_on(output);
        }
    }
}

/// All that can happen to one code: it is routed, guessed at, and ends.
const MAX_CODE_EVENTS: usize = MAX_WRONG_TRIES as usize + 2;
