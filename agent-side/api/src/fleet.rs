//! How a caller names a fleet. The host turns a name into a [`FleetRef`], which also tells the fleet from an earlier
//! one of the same name.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::text::{is_fleet_name, visible_line};

use crate::Error;
use crate::project::DEFAULT_FLEET;

/// A valid name for one of this host's fleets.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FleetName(String);

/// A fleet of this host or of a linked one, as the owner typed it: `NAME` or `HOST/NAME`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FleetLabel(String);

impl FleetName {
    /// The name for a fleet that is being made.
    pub fn new(text: &str) -> Result<Self, Error> {
        if is_fleet_name(text) { Ok(Self(text.into())) } else { Err(Error::FleetName(visible_line(text))) }
    }

    /// The name of a fleet that is being looked for. No fleet has an invalid one.
    pub fn existing(text: &str) -> Result<Self, Error> {
        Self::new(text).map_err(|_| Error::NoSuchFleet(visible_line(text)))
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for FleetName {
    fn default() -> Self {
        Self(DEFAULT_FLEET.into())
    }
}

impl From<&FleetRef> for FleetName {
    fn from(fleet: &FleetRef) -> Self {
        Self(fleet.name.clone())
    }
}

impl TryFrom<String> for FleetName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        Self::new(&text)
    }
}

impl From<FleetName> for String {
    fn from(name: FleetName) -> Self {
        name.0
    }
}

impl Borrow<str> for FleetName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FleetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FleetLabel {
    /// The label as it was typed.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for FleetLabel {
    fn from(text: String) -> Self {
        Self(text)
    }
}
