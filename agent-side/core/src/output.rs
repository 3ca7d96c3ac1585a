//! What the host asks its driver to do.

use wicket_api::Error;
use wicket_api::admin::PairEvent;
use wicket_api::ask::Resolution;
use wicket_api::follow::{self, LogEvent};
use wicket_api::start::{Detached, StartOrder};
use wicket_pairing::activity::RunId;
use wicket_pairing::card::Route;
use wicket_pairing::code::Nameplate;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::message::Refusal;
use wicket_pairing::prompt::PromptId;

/// One thing for the driver to do.
#[derive(Debug)]
pub enum Output {
    /// Send the messages that wait in this control channel's queue.
    Flush(ChannelId),
    /// Close the channel at once. Without a refusal to pass on, the device simply connects again.
    Close(ChannelId, Option<Refusal>),
    /// Tell a prompt's asker how it ended.
    Resolve(PromptId, Resolution),
    /// Give an order to a run's follower.
    Follower(RunId, follow::Order),
    /// Start or end the runner of a launch.
    Runner(RunnerOrder),
    /// Roll an app back, and then report that.
    RollBack(RollBack),
    /// Change a run's log.
    Log(RunId, LogChange),
    /// Tell the command that shows a code.
    Code(CodeId, CodeEvent),
    /// Give an order to a route's connection.
    Uplink(Route, Order),
    /// Something has changed that a task may be waiting for.
    Changed,
    /// Something has changed that a board shows.
    BoardChanged,
}

/// What to do about the runner of a launch that a device has asked for.
#[derive(Debug)]
pub enum RunnerOrder {
    /// Start it, and report that within this step.
    Spawn(Box<StartOrder>),
    /// Ask it to end.
    Terminate(Detached),
    /// End it at once.
    Kill(Detached),
}

/// A rollback that one of the owner's devices has asked for.
#[derive(Debug)]
pub struct RollBack {
    /// That device.
    pub device: NoiseKey,
    /// Its name, for the audit log.
    pub device_name: String,
    /// The app's name.
    pub app: String,
    /// The version that the device has seen.
    pub version: String,
    /// Whether its data returns too.
    pub with_data: bool,
}

/// What the host itself does to a run's log.
#[derive(Debug)]
pub enum LogChange {
    /// Add an entry.
    Append(LogEvent),
    /// Drop all that it holds, but go on with its numbers and its cursor.
    Clear,
    /// Remove it.
    Remove,
}

/// An order to a relay.
#[derive(Debug, Clone)]
pub enum Order {
    /// Let exactly these keys dial.
    SetCallers {
        /// The keys that get a ticket.
        admitted: Vec<NoiseKey>,
        /// The keys that may connect only to learn why they are refused.
        former: Vec<NoiseKey>,
    },
    /// Hand over all letters, and then report this round as collected.
    Collect(u32),
    /// Route a code's nameplate here.
    Claim(Nameplate),
    /// Stop routing it.
    Release(Nameplate),
}

/// What happens to a live code.
#[derive(Debug)]
pub enum CodeEvent {
    /// The relay routes it, so it can be shown.
    Routed,
    /// Someone has tried or used it, or it has expired.
    Pair(PairEvent),
    /// It is cancelled.
    Failed(Error),
}

/// An open control channel, app channel or run channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(pub(crate) u64);

/// A live code. Unlike the code itself, this is no secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeId(pub(crate) u64);
