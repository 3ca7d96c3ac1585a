use std::fs;
use std::time::Duration;

use tempfile::TempDir;
use wicket_core::audit::{FleetLife, Recent};
use wicket_pairing::activity::RecordKind;
use wicket_pairing::keys::HostId;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::time::Timestamp;

use super::*;

struct Log {
    audit: AuditFiles,
    home: Home,
    fleet: FleetRef,
    now: Timestamp,
    _folder: TempDir,
}

impl Log {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::locate(Some(folder.path())).unwrap();
        let fleet = FleetRef { host: HostId([0; 32]), name: "shop".into(), epoch: Epoch::generate(&mut rand::rng()) };
        Self { audit: AuditFiles::open(&home, None).unwrap(), home, fleet, now: Timestamp(1 << 40), _folder: folder }
    }

    fn record(&self, kind: RecordKind, by: &str, what: &str) -> Record {
        let fleet = (!matches!(kind, RecordKind::Pairing | RecordKind::Revocation)).then(|| self.fleet.name.clone());
        let device = (by == "Pixel").then(|| "1234".into());
        Record {
            at: self.now,
            kind,
            what: what.into(),
            fleet,
            agent: None,
            by: by.into(),
            device,
            rules: vec![],
            feedback: None,
            run: None,
            project: None,
        }
    }

    fn note(&mut self, kind: RecordKind, by: &str, what: &str) {
        self.audit.append(&self.record(kind, by, what), Some(self.fleet.epoch)).unwrap();
    }

    /// Writes more than the log has room for.
    fn flood(&mut self, kind: RecordKind, by: &str) {
        for _ in 0..chain::MAX_BYTES / 1000 {
            self.note(kind, by, &"x".repeat(1000));
        }
    }

    fn restart(&mut self, stored: Option<Checkpoint>) {
        self.audit = AuditFiles::open(&self.home, stored).unwrap();
    }

    fn kept(&self) -> Vec<Line> {
        let (mut lines, archive) = (Vec::new(), chain::files(&archive_folder(&self.home)).unwrap());
        read_joined(&archive, &self.audit.log.files().unwrap(), |line| lines.push(line)).unwrap();
        lines
    }

    fn history(&mut self, since: Timestamp) -> Vec<String> {
        let life = FleetLife { fleet: self.fleet.clone(), since };
        let mut recent = Recent::default();
        self.audit.read_latest(&mut |line| recent.remember(line)).unwrap();
        recent.history(&[life], None).into_iter().map(|record| record.what).collect()
    }

    fn verify(&mut self) -> Result<Verified, Error> {
        verify_against(&self.home, self.audit.flush().unwrap())
    }
}

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[test]
fn no_flood_pushes_out_what_people_did_and_no_crash_copies_it_twice() {
    let mut log = Log::new();
    log.note(RecordKind::Pairing, "desk", "paired");
    log.note(RecordKind::Revocation, "recovery link", "revoked");
    log.note(RecordKind::Deny, "Pixel", "denied");
    let before_crash = log.audit.flush().unwrap();
    log.flood(RecordKind::Allow, "guard");
    log.audit.archive_closed_files().unwrap();
    log.restart(Some(before_crash));
    for (kind, by) in [(RecordKind::Deny, "policy"), (RecordKind::Unanswered, "timed out")] {
        log.flood(kind, by);
        let stored = log.audit.flush().unwrap();
        log.restart(Some(stored));
    }

    let kept = log.kept();
    let first: Vec<_> = kept[..3].iter().map(|line| (line.seq, line.record.what.as_str())).collect();
    assert_eq!(first, [(1, "paired"), (2, "revoked"), (3, "denied")]);
    assert!(kept[3..].iter().all(|line| line.record.by == "timed out"));
    assert_eq!(log.verify().unwrap().records, kept.len() as u64);
    assert_eq!(log.history(log.now).last().unwrap(), "denied");

    let file = archive_folder(&log.home).join("000000000001.jsonl");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("revoked", "revoker")).unwrap();
    assert!(log.verify().unwrap_err().to_string().contains("line 3 of"));
    fs::remove_file(file).unwrap();
    assert!(log.verify().unwrap_err().to_string().contains("1 to 3 are missing"));
}

#[test]
fn nothing_is_dropped_while_the_archive_cannot_be_written() {
    let mut log = Log::new();
    log.note(RecordKind::Pairing, "desk", "paired");
    log.flood(RecordKind::Allow, "guard");
    fs::write(archive_folder(&log.home), "not a folder").unwrap();
    assert_eq!(log.audit.flush().unwrap().log.dropped, 0);
    fs::remove_file(archive_folder(&log.home)).unwrap();
    assert_ne!(log.audit.flush().unwrap().log.dropped, 0);
    assert_eq!(log.kept()[0].record.what, "paired");
}

#[test]
fn a_record_is_kept_for_a_year_whatever_the_clock_does_and_then_goes() {
    let mut log = Log::new();
    let start = log.now;
    let oldest_after = |log: &mut Log, now: Timestamp| {
        log.now = now;
        log.note(RecordKind::Allow, "Pixel", "");
        log.audit.flush().unwrap();
        log.kept()[0].seq
    };
    for day in (0..=360).step_by(10) {
        assert_eq!(oldest_after(&mut log, start + DAY * day), 1);
    }
    for day in [100_000, 361, 362] {
        assert_eq!(oldest_after(&mut log, start + DAY * day), 1);
    }

    let mut log = Log::new();
    let oldest = (0..=500).step_by(10).map(|day| oldest_after(&mut log, start + DAY * day)).last();
    assert!(oldest > Some(1) && log.verify().is_ok());
}

#[test]
fn history_leaves_out_an_earlier_fleet_and_masks_what_was_stored_in_clear() {
    let mut log = Log::new();
    log.audit.append(&log.record(RecordKind::Allow, "Pixel", "earlier, with no epoch"), None).unwrap();
    log.now = log.now + DAY;
    log.note(RecordKind::Allow, "Pixel", "earlier");
    log.fleet.epoch = Epoch::generate(&mut rand::rng());
    log.audit.append(&log.record(RecordKind::Allow, "Pixel", "deploy --token Zq8vN3xT1mK7"), None).unwrap();
    log.note(RecordKind::Allow, "Pixel", "later");
    assert_eq!(log.history(log.now), ["later", "deploy --token [masked]"]);
}
