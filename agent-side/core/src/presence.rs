//! Whether the owner is away: by the switch, or else by the latest sign from the desk or a phone.

use std::time::Duration;

use wicket_api::Error;
use wicket_pairing::time::Timestamp;

use crate::env::Env;
use crate::storage::{AWAY, SEEMS_AWAY, Table};

pub(crate) struct Presence {
    /// Only the switch turns this off again.
    is_switched_away: bool,
    seems_away: bool,
    /// When the switch was last set to the desk.
    came_back_at: Option<Timestamp>,
}

/// A sign of where the owner is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The screen has locked or gone idle.
    DeskLeft,
    /// The screen has been unlocked or woken, or a person has typed a request or an answer.
    DeskUsed,
    /// A person is using a phone.
    PhoneUsed,
}

impl Presence {
    pub(crate) fn load(env: &Env) -> Result<Self, Error> {
        Ok(Self {
            is_switched_away: env.store.get(Table::Host, AWAY)?.unwrap_or(false),
            seems_away: env.store.get(Table::Host, SEEMS_AWAY)?.unwrap_or(false),
            came_back_at: None,
        })
    }

    pub(crate) fn is_away(&self) -> bool {
        self.is_switched_away || self.seems_away
    }

    pub(crate) fn is_switched_away(&self) -> bool {
        self.is_switched_away
    }

    pub(crate) fn switch(&mut self, env: &mut Env, is_away: bool) -> Result<(), Error> {
        if self.is_switched_away != is_away {
            env.store.put(Table::Host, AWAY, &is_away)?;
            self.is_switched_away = is_away;
        }
        self.came_back_at = (!is_away).then_some(env.now.wall);
        self.set_seems_away(env, false);
        Ok(())
    }

    pub(crate) fn follow(&mut self, env: &mut Env, sign: Sign) {
        let has_just_come_back = self.came_back_at.is_some_and(|at| env.now.wall.since(at) < SWITCH_HOLDS_FOR);
        match sign {
            Sign::DeskLeft => self.set_seems_away(env, true),
            Sign::DeskUsed => self.set_seems_away(env, false),
            Sign::PhoneUsed if has_just_come_back => {}
            Sign::PhoneUsed => self.set_seems_away(env, true),
        }
    }

    /// It is stored so that a restart does not hand the waiting prompts back to an empty desk.
    fn set_seems_away(&mut self, env: &mut Env, seems_away: bool) {
        if std::mem::replace(&mut self.seems_away, seems_away) != seems_away
            && let Err(error) = env.store.put(Table::Host, SEEMS_AWAY, &seems_away)
        {
            env.log_refusal("storing where the owner is", error);
        }
    }
}

/// An owner who has just said that they are at the desk may well use their phone there.
const SWITCH_HOLDS_FOR: Duration = Duration::from_secs(30 * 60);
