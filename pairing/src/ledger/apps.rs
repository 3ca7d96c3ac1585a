//! Which mini apps there are, and which device may open which.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entry::Share;
use super::{AppId, Entry, Epoch, Guest, Ledger, PersonId, Statement};
use crate::app::Access;
use crate::keys::{HostId, NoiseKey};
use crate::time::Timestamp;

/// Proof that a device may open one of this host's apps. Only [`Ledger::may_open`] makes one.
#[derive(Debug, PartialEq, Eq)]
pub struct MayOpen {
    app: String,
    access: Access,
    guest: Option<Guest>,
}

impl Ledger {
    /// Checks that the device may open this host's app of that name.
    ///
    /// What the desk granted reaches only the apps that this host offers it, whoever the device belongs to.
    pub fn may_open(&self, device: &NoiseKey, name: &str, now: Timestamp) -> Option<MayOpen> {
        let app = AppId { host: self.host, name: name.into() };
        self.app_epoch(&self.host, &app)?;
        let guest = self.admission(device, now).ok()?.guest;
        let (access, was_paired_here) = match &guest {
            None => {
                let mut terms = self.terms(device).filter(|(fleet, _)| fleet.host == self.host);
                let is_own = |position: usize| self.log[position].signer() == self.host;
                (Access::Interact, terms.any(|(_, term)| term.runs(now) && !term.suspended && is_own(term.grant)))
            }
            Some(guest) => {
                let access = *self.rights().shared.get(&guest.id)?.get(&app)?;
                (access, self.pass_in_force(device, now)?.0.signer == self.host)
            }
        };
        (was_paired_here || self.is_offered(&app)).then_some(MayOpen { app: app.name, access, guest })
    }

    /// The apps of this host and of the linked ones, each with whether this host may share it.
    pub fn apps(&self) -> impl Iterator<Item = (&AppId, bool)> {
        let known = self.index.apps.iter().filter(|(app, (_, it))| it.epoch.is_some() && self.is_current(&app.host));
        known.map(|(app, _)| (app, self.hears(&app.host) && self.app_epoch(&self.host, app).is_some()))
    }

    /// Whether the app is a joined host's, and its desk may hand it out.
    pub fn is_offered(&self, app: &AppId) -> bool {
        app.host != self.desk() && self.app_epoch(&self.desk(), app).is_some()
    }

    /// The apps that are shared with a guest, on this host and the linked ones.
    pub fn shares_of(&self, person: &PersonId) -> impl Iterator<Item = (&AppId, Access)> {
        self.rights().shared.get(person).into_iter().flatten().map(|(app, access)| (app, *access))
    }

    /// The other hosts where a guest's device, paired on this desk, can open an app.
    pub fn hosts_shared_with(&self, device: &NoiseKey, now: Timestamp) -> BTreeSet<HostId> {
        let pass = self.pass_in_force(device, now).filter(|(pass, _)| pass.signer == self.desk());
        let pass = pass.filter(|_| self.desk() == self.host);
        let shared = pass.into_iter().flat_map(|(pass, _)| self.shares_of(&pass.guest.id));
        shared.filter(|(app, _)| self.is_offered(app)).map(|(app, _)| app.host).collect()
    }

    /// Whether any grant of the guest's that has not been ended could reach the app, once it is shared.
    pub fn could_reach(&self, person: &PersonId, app: &AppId) -> bool {
        let mut passes = self.rights().passes.values().flatten().filter(|pass| pass.guest.id == *person);
        passes.any(|pass| pass.signer == app.host || pass.signer == self.desk() && self.is_offered(app))
    }

    /// Shares an app with a guest or, with no access, stops that; unless the app is not this host's to share.
    pub fn draft_share(&self, app: &AppId, person: PersonId, access: Option<Access>, now: Timestamp) -> Option<Entry> {
        let (AppId { host, name }, epoch) = (app.clone(), self.app_epoch(&self.host, app)?);
        let earlier = self.index.sharings.get(&(person, app.clone())).into_iter().flatten();
        let serials = earlier.filter_map(|position| Some(self.share_at(*position)?.serial));
        let serial = super::draft::next_serial(serials, now);
        Some(self.sign(Statement::Share(Share { host, app: name, epoch, person, access, serial })))
    }

    pub(super) fn work_out_shares(&self) -> HashMap<PersonId, BTreeMap<AppId, Access>> {
        let mut shared = HashMap::<_, BTreeMap<_, _>>::new();
        for ((person, app), positions) in &self.index.sharings {
            let all = positions.iter().filter_map(|at| Some((self.share_at(*at)?, self.log[*at].signer())));
            let in_force = all.clone().filter(|(share, signer)| self.app_epoch(signer, app) == Some(share.epoch));
            let latest = in_force.map(|(share, _)| share.serial).max();
            // A later word goes on limiting access after its offer has ended, or an older share would come back. And
            // a tie goes to the least access, so that the largest serial cannot make a share last for ever.
            let since = |serial: u64| all.filter(move |(share, _)| share.serial >= serial);
            let access = latest.and_then(|serial| since(serial).map(|(share, _)| share.access).min()?);
            if let Some(access) = access.filter(|_| !self.is_dismissed(person) && self.is_current(&app.host)) {
                shared.entry(*person).or_default().insert(app.clone(), access);
            }
        }
        shared
    }

    /// What `signer`'s shares of this app must name, if it may share it at all.
    fn app_epoch(&self, signer: &HostId, app: &AppId) -> Option<Epoch> {
        self.epoch_for(signer, &app.host, &self.index.apps.get(app)?.1)
    }

    fn share_at(&self, position: usize) -> Option<&Share> {
        if let Statement::Share(share) = &self.log[position].statement { Some(share) } else { None }
    }
}

impl MayOpen {
    /// The name of the app that was checked.
    pub fn app(&self) -> &str {
        &self.app
    }

    /// What the device may do with it.
    pub fn access(&self) -> Access {
        self.access
    }

    /// Whose device it is, unless the owner's.
    pub fn guest(&self) -> Option<&Guest> {
        self.guest.as_ref()
    }
}
