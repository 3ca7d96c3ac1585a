//! Comparing the served files with the recorded ones, and with this binary's.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use reqwest::StatusCode;
use reqwest::header::CONTENT_SECURITY_POLICY;
use url::Url;
use wicket_daemon::Origin;
use wicket_phone::web::{self, Pool, WebFile};

use super::Finding;
use super::fetch::{Fetcher, Page};
use super::record::{Record, address_of, digest};

pub(crate) struct Comparison {
    pub(crate) finding: Finding,
    /// The origins on which phones open mini apps.
    pub(crate) app_origins: Vec<Origin>,
    /// Those of them where no app would open, each with the cause.
    pub(crate) failing_origins: Vec<(Origin, String)>,
    /// The record to keep from now on.
    pub(crate) record: Record,
}

/// How one served file compares.
enum Verdict {
    /// It is this binary's, and has this digest.
    Current(String),
    /// It is as the record of another build has it, which may be that it does not exist.
    Recorded,
    Different(String),
    /// There was no answer to judge.
    Failed(String),
}

/// What the files are compared with.
struct Reference<'a> {
    record: &'a Record,
    /// Whether this computer uploaded them, and so knows the origins that were filled in.
    is_published: bool,
}

/// Fetches every file of the web app at `address`, and of its mini apps' origins.
pub(crate) async fn compare(address: &Url, record: &Record, is_published: bool) -> Comparison {
    let reference = Reference { record, is_published: is_published && !record.digests.is_empty() };
    let mut record = record.clone();
    let (verdicts, page) = reference.site(address, &web::files(&Pool::default()), false).await;
    let app_origins =
        if reference.is_published { record.app_origins.clone() } else { reachable_origins(&page, address) };
    let boot_files = web::boot_files(&Pool::default());
    let boot_site = async |origin: &Origin| reference.site(&origin.url(), &boot_files, true).await.0;
    let boot_verdicts = join_all(app_origins.iter().map(boot_site)).await;

    let mut different: Vec<_> = verdicts.iter().filter(|(_, it)| it.is_different()).map(|(url, _)| name(url)).collect();
    let mut failing_origins = Vec::new();
    for (origin, verdicts) in app_origins.iter().zip(&boot_verdicts) {
        failing_origins.extend(verdicts.values().find_map(Verdict::cause).map(|cause| (origin.clone(), cause)));
        // An origin that has never worked is not set up yet, which is no sign of an attack.
        let has_changed = |(url, it): &(&Url, &Verdict)| it.is_different() && record.digests.contains_key(url.as_str());
        different.extend(verdicts.iter().filter(has_changed).map(|(url, _)| url.to_string()));
    }

    let is_expected = !record.digests.is_empty() || page.contains(web::build());
    let names_new_build = web::build_of(&page).is_some_and(|build| build != web::build() && build != record.build);
    let failure = verdicts.values().find(|it| matches!(it, Verdict::Failed(_))).and_then(Verdict::cause);
    let finding = match (different.is_empty(), failure) {
        (false, _) if is_expected && names_new_build && !is_published => Finding::OtherVersion(different),
        (false, _) if is_expected => Finding::Changed(different),
        (false, _) => Finding::Unverified(different),
        (true, Some(cause)) => Finding::Unreachable(cause),
        (true, None) if verdicts.values().any(|it| matches!(it, Verdict::Recorded)) => Finding::Older,
        (true, None) => Finding::Current,
    };
    if finding == Finding::Current {
        if record.build != web::build() {
            record.digests.retain(|url, _| !url.starts_with(folder_of(address).as_str()));
        }
        for (url, verdict) in boot_verdicts.into_iter().flatten().chain(verdicts) {
            if let Verdict::Current(digest) = verdict {
                record.digests.insert(url.into(), digest);
            }
        }
        (record.build, record.app_origins) = (web::build().into(), app_origins.clone());
    }
    // A server must not clear the warning that it has changed the files by making them impossible to judge.
    let is_inconclusive = matches!(finding, Finding::Unreachable(_) | Finding::Unverified(_));
    if !(record.finding.is_change() && is_inconclusive) {
        record.finding = finding.clone();
    }
    Comparison { finding, app_origins, failing_origins, record }
}

impl Reference<'_> {
    /// Judges these files under `base`, and any others that the record has there. Also returns the text of `base` itself.
    async fn site(&self, base: &Url, files: &[WebFile], needs_policy: bool) -> (BTreeMap<Url, Verdict>, String) {
        let served = files.iter().filter(|file| file.is_served());
        let own: BTreeSet<Url> = served.map(|file| address_of(base, file.name)).collect();
        let recorded = self.record.digests.keys().filter(|url| url.starts_with(folder_of(base).as_str()));
        let urls: BTreeSet<Url> = own.iter().cloned().chain(recorded.filter_map(|url| url.parse().ok())).collect();
        let (fetcher, mut verdicts, mut text) = (Fetcher::new(base), BTreeMap::new(), String::new());
        for url in urls {
            let fetched = match &fetcher {
                Ok(fetcher) => fetcher.get(&url).await,
                Err(cause) => Err(cause.clone()),
            };
            let page = match fetched {
                Ok(page) => page,
                // Each further file would wait as long for a server that is down.
                Err(cause) if verdicts.is_empty() => return ([(url, Verdict::Failed(cause))].into(), text),
                Err(cause) => {
                    verdicts.insert(url, Verdict::Failed(cause));
                    continue;
                }
            };
            if url == *base {
                text = String::from_utf8_lossy(&page.body).into();
                if self.record.digests.is_empty() && !(page.status.is_success() && web::is_page(&text)) {
                    let cause = if page.status.is_success() { "another page is there".into() } else { page.refusal() };
                    return ([(url, Verdict::Failed(cause))].into(), text);
                }
            }
            // Without a `404.html`, Cloudflare Pages answers for a file that it lacks with the page.
            let is_gone = is_absent(&page) || (page.status.is_success() && web::is_genuine(web::PAGE, &page.body));
            if is_gone && !own.contains(&url) {
                // Only an earlier version had this file, and publishing this version has removed it.
                continue;
            }
            let verdict = self.judge(&url, &page, needs_policy);
            verdicts.insert(url, verdict);
        }
        (verdicts, text)
    }

    fn judge(&self, url: &Url, page: &Page, needs_policy: bool) -> Verdict {
        let (name, recorded) = (name(url), self.record.digests.get(url.as_str()));
        let is_of_another_build = !self.record.digests.is_empty() && self.record.build != web::build();
        if !page.status.is_success() {
            return match recorded {
                None if is_absent(page) && is_of_another_build => Verdict::Recorded,
                _ if is_absent(page) || page.status.is_redirection() => Verdict::Different(format!("it lacks {name}")),
                _ => Verdict::Failed(page.refusal()),
            };
        }
        let policy = page.headers.get(CONTENT_SECURITY_POLICY).and_then(|value| value.to_str().ok());
        if needs_policy && !policy.is_some_and(|policy| policy.contains("default-src 'none'")) {
            return Verdict::Different("it lacks the content security policy".into());
        }

        let digest = digest(&page.body);
        let is_recorded = recorded == Some(&digest);
        let has_expected_origins = match (self.is_published, is_of_another_build) {
            (false, _) => true,
            (true, false) => is_recorded,
            (true, true) => {
                name != web::PAGE || web::app_origins(&String::from_utf8_lossy(&page.body)) == self.record.app_origins
            }
        };
        // The same answer of Cloudflare Pages, from a version that did not have this file yet.
        let is_fallback =
            recorded.is_none() && is_of_another_build && self.record.digests.values().any(|it| *it == digest);
        if has_expected_origins && web::is_genuine(&name, &page.body) {
            Verdict::Current(digest)
        } else if is_recorded || is_fallback {
            Verdict::Recorded
        } else {
            Verdict::Different(format!("its {name} is not the expected one"))
        }
    }
}

impl Verdict {
    fn is_different(&self) -> bool {
        matches!(self, Self::Different(_))
    }

    fn cause(&self) -> Option<String> {
        match self {
            Self::Different(cause) | Self::Failed(cause) => Some(cause.clone()),
            Self::Current(_) | Self::Recorded => None,
        }
    }
}

/// The origins that the page names. Those on loopback serve no phone, unless the web app is on loopback too.
fn reachable_origins(page: &str, address: &Url) -> Vec<Origin> {
    let is_local = address.origin().ascii_serialization().parse().is_ok_and(|origin: Origin| origin.is_loopback());
    web::app_origins(page).into_iter().filter(|origin| is_local || !origin.is_loopback()).collect()
}

fn is_absent(page: &Page) -> bool {
    matches!(page.status, StatusCode::NOT_FOUND | StatusCode::GONE)
}

fn name(url: &Url) -> String {
    let last = url.path().rsplit('/').next().unwrap_or_default();
    // An owner may have given the page another name.
    let is_page = last.is_empty() || (last.ends_with(".html") && last != "wicket-boot.html");
    if is_page { web::PAGE } else { last }.into()
}

fn folder_of(base: &Url) -> Url {
    address_of(base, ".")
}
