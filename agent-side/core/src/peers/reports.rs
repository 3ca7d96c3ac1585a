//! How the linked hosts stand, for people to read.

use std::collections::BTreeMap;

use wicket_api::admin::{HostInfo, RecoveryInfo, Unmailed};
use wicket_pairing::Signed;
use wicket_pairing::card::Route;
use wicket_pairing::keys::HostId;
use wicket_pairing::ledger::{FleetReport, Ledger, LinkStatus, MAX_HOSTS, Progress, Removal};
use wicket_pairing::message::MAX_REPORTED;

use super::{Method, Peers};
use crate::names::{self, host_label};

/// Cuts a report to a phone's size so that each host keeps its share of the lines, and none drops out.
pub(crate) fn fit_report(mut rows: Vec<FleetReport>) -> Vec<FleetReport> {
    let mut counts = BTreeMap::<_, usize>::new();
    rows.retain(|row| {
        let count = counts.entry(row.host).or_default();
        *count += 1;
        *count <= MAX_REPORTED / MAX_HOSTS
    });
    rows.sort_by_key(|row| row.state == Progress::Unlinked);
    rows.truncate(MAX_REPORTED);
    rows
}

/// Which hosts the recovery link reaches, if there is one.
pub(crate) fn recovery_info(ledger: &Ledger) -> Option<RecoveryInfo> {
    let (_, named) = ledger.recovery_keys().first()?;
    let mut info =
        RecoveryInfo { ready: Vec::new(), unaware: Vec::new(), left_out: Vec::new(), online_only: Vec::new() };
    for host in names::hosts(ledger) {
        let label = host_label(ledger, &host);
        if !has_mailbox(ledger, &host) {
            info.online_only.push(label.clone());
        }
        if !named.contains(&host) {
            info.left_out.push(label);
        } else if ledger.trusts(&host) && ledger.lacks_recovery_key(&host) {
            info.unaware.push(label);
        } else {
            info.ready.push(label);
        }
    }
    info.online_only.sort();
    Some(info)
}

impl Peers {
    /// How these removals stand on each fleet.
    pub(crate) fn progress(&self, ledger: &Ledger, removals: &[Removal]) -> Vec<FleetReport> {
        let is_mailed = |host: &HostId, entry: &Signed| self.mailed.get(host).is_some_and(|all| all.contains(entry));
        let rows = ledger.report(removals, is_mailed).into_iter();
        rows.map(|row| FleetReport { host_name: host_label(ledger, &row.host), ..row }).collect()
    }

    /// The hosts that lack a change from that generation or before, and whose relays have no letter with it.
    pub(crate) fn unmailed(&self, ledger: &Ledger, generation: u64) -> Vec<Unmailed> {
        let mut unmailed = Vec::new();
        for member in ledger.current_members().filter(|member| ledger.is_behind(&member.card.id)) {
            let (host, is_suspended) = (member.card.id, member.link_status == LinkStatus::Suspended);
            let problem = match self.retries.get(&(host, Method::Mail)) {
                _ if is_suspended => {
                    Some("It has been suspended since a restore. See `wicket link confirm`.".to_owned())
                }
                Some(retry) if retry.has_ended(generation) => retry.problem.clone(),
                _ => Some("Its relay did not answer in time.".to_owned()),
            };
            if let Some(problem) = problem {
                let lacks_mailbox = !is_suspended && !has_mailbox(ledger, &host);
                unmailed.push(Unmailed { host, name: host_label(ledger, &host), lacks_mailbox, problem });
            }
        }
        unmailed
    }

    pub(crate) fn host_info(&self, ledger: &Ledger, host: HostId) -> HostInfo {
        let (card, is_own) = (ledger.card(&host), host == ledger.host());
        let last_sync = self.retries.get(&(host, Method::Sync)).filter(|retry| retry.done > 0);
        let fleets = ledger.fleets().map(|(fleet, _)| fleet).filter(|fleet| fleet.host == host);
        let apps = ledger.apps().map(|(app, _)| app).filter(|app| app.host == host);
        HostInfo {
            id: host.short(),
            name: card.map_or_else(|| host.short(), |card| card.name.clone()),
            relay: card.and_then(|card| card.relays().next()).unwrap_or_default().into(),
            is_own,
            is_desk: host == ledger.desk(),
            link_status: ledger.member(&host).map_or(LinkStatus::Linked, |member| member.link_status),
            disowned: ledger.is_disowned(&host),
            fleets: fleets.map(|fleet| fleet.name.clone()).collect(),
            offered: ledger.offered_by(&host),
            offered_apps: apps.filter(|app| ledger.is_offered(app)).map(|app| app.name.clone()).collect(),
            reached: last_sync.map(|sync| sync.problem.is_none()),
            problem: last_sync.and_then(|sync| sync.problem.clone()),
            behind: !is_own && ledger.is_behind(&host),
        }
    }
}

/// Whether letters can wait for the host while it is offline.
fn has_mailbox(ledger: &Ledger, host: &HostId) -> bool {
    ledger.card(host).is_some_and(|card| card.routes.iter().any(Route::keeps_mail))
}
