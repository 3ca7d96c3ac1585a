//! The model's own account of who may do what. It shares no code with the ledger.

use std::ops::{BitAnd, BitOr, Sub};

use wicket_pairing::right::Right;

/// A host's number, and the name of one of its two fleets.
pub(super) type Fleet = (usize, &'static str);

/// A set of rights, with one bit for each phone, fleet and right.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Access(u64);

/// What one removal, or one change of rights, takes away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Loss {
    pub(super) kind: LossKind,
    pub(super) access: Access,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum LossKind {
    Revocation,
    SignOut,
    Rotation,
    RightsTakenByDesk,
    RightsTakenByHost,
}

impl Access {
    pub(super) const NONE: Self = Self(0);

    pub(super) fn of(phone: usize, (host, fleet): Fleet, rights: &[Right]) -> Self {
        let first = ((phone * HOSTS + host) * FLEETS.len() + usize::from(fleet == FLEETS[1])) * Right::ALL.len();
        let offset = |right: &Right| Right::ALL.iter().position(|known| known == right).unwrap();
        Self(rights.iter().fold(0, |bits, right| bits | 1 << (first + offset(right))))
    }

    /// Every right of one phone, on all hosts.
    pub(super) fn of_phone(phone: usize) -> Self {
        Self(((1 << BITS_PER_PHONE) - 1) << (phone * BITS_PER_PHONE))
    }

    /// Every right on one host, for both phones.
    pub(super) fn on_host(host: usize) -> Self {
        let first_phone = ((1 << BITS_PER_HOST) - 1) << (host * BITS_PER_HOST);
        Self(first_phone | first_phone << BITS_PER_PHONE)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }
}

impl Loss {
    /// Whether the desk undoes it by pairing the phone again, once the desk has heard of it.
    pub(super) fn ends_with_pairing(self) -> bool {
        matches!(self.kind, LossKind::Rotation | LossKind::RightsTakenByDesk)
    }
}

impl BitOr for Access {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Access {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Access {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

pub(super) const HOSTS: usize = 3;
pub(super) const PHONES: usize = 2;
pub(super) const FLEETS: [&str; 2] = ["a", "b"];
const BITS_PER_HOST: usize = FLEETS.len() * Right::ALL.len();
const BITS_PER_PHONE: usize = HOSTS * BITS_PER_HOST;
