//! `web publish`: uploads the web app, waits until it is served, and only then sends phones there.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;
use wicket_api::Home;
use wicket_daemon::{Config, StaticHost, WebSource, WebUrl, admin};
use wicket_phone::web::Pool;

use super::{cloudflare, git, note_move};
use crate::output::{self, Output};
use crate::process;
use crate::web_app::{Comparison, Finding, Record, compare};

#[derive(Args, Default)]
pub(crate) struct PublishArgs {
    /// Use Cloudflare Pages, which also serves the mini apps' origins [default, the first time]
    #[arg(long, conflicts_with = "git")]
    pub(crate) cloudflare: bool,
    /// The name of the Cloudflare Pages project [default: one made up for this computer]
    #[arg(long, value_name = "NAME", conflicts_with = "git", value_parser = cloudflare::project_name)]
    pub(crate) project: Option<String>,
    /// Push to a branch of this repository instead, for GitHub Pages or Codeberg Pages. Mini apps do not work there
    #[arg(long, value_name = "REPOSITORY")]
    pub(crate) git: Option<String>,
    /// The branch [default: gh-pages on GitHub, and pages elsewhere]
    #[arg(long, value_name = "NAME", requires = "git")]
    pub(crate) branch: Option<String>,
    /// Where the branch is served, if on a domain of your own or by another forge
    #[arg(long, value_name = "URL", requires = "git")]
    pub(crate) url: Option<WebUrl>,
}

/// Files that a static host has taken, and may not serve yet.
pub(super) struct Upload {
    pub(super) address: WebUrl,
    pub(super) pool: Pool,
    pub(super) host: StaticHost,
    /// What to tell an owner for whom the files are slow to appear.
    pub(super) hint: String,
}

pub(in crate::commands) fn run(home: &Home, args: PublishArgs, out: Output) -> Result<()> {
    let old = Config::load(home)?;
    // In the home, since npx, wrangler and git all read settings from the folders above, and anyone can write to /tmp.
    let scratch = tempfile::Builder::new().prefix("publish-").tempdir_in(home.path());
    let scratch = scratch.with_context(|| format!("Cannot make a folder in {}.", home.path().display()))?;
    let upload = upload(home, &old, args, scratch.path(), out)?;

    let record = Record::of_upload(home, &upload.address.url(), &upload.pool);
    wait_until_served(&upload, &record, out)?;
    let Upload { address, pool, host, .. } = upload;
    let new = admin::set_web_source(home, WebSource::Published(address.clone(), host))?;
    record.save(home)?;

    let address = address.url();
    out.tell(
        json!({ "web_url": address.as_str(), "app_origins": pool.apps() }),
        format!("Published the web app at {address}\nEvery file has been checked, and phones now load it from there."),
    );
    out.say(if pool.apps().is_empty() {
        "Mini apps do not open on this static host."
    } else {
        "Mini apps are ready too."
    });
    note_move(home, &old, &new)
}

fn upload(home: &Home, config: &Config, args: PublishArgs, scratch: &Path, out: Output) -> Result<Upload> {
    let PublishArgs { cloudflare: wants_cloudflare, project, git: repository, branch, url } = args;
    if let Some(repository) = repository {
        return git::upload(&repository, branch, url, scratch, out);
    }
    let has_choice = wants_cloudflare || project.is_some();
    match (&config.published, &config.web_url) {
        (Some(StaticHost::Git { repository, branch }), url) if !has_choice => {
            git::upload(repository, Some(branch.clone()), url.clone(), scratch, out)
        }
        (Some(StaticHost::Cloudflare { account, project: earlier }), _)
            if project.as_ref().is_none_or(|it| it == earlier) =>
        {
            cloudflare::upload(cloudflare::Project::Own(earlier.clone()), Some(account), scratch, out)
        }
        (None, Some(url)) if !has_choice && !config.relay_serves_web_app() => bail!(
            "Phones load the web app from {}, and this computer did not publish it there. Run this on the computer \
             that did. To move the web app instead, add --cloudflare or --git.",
            url.url()
        ),
        _ => {
            let project = match project {
                Some(name) => cloudflare::Project::Named(name),
                None => cloudflare::Project::of_host(&home.keys()?.id().to_string()),
            };
            cloudflare::upload(project, None, scratch, out)
        }
    }
}

fn wait_until_served(upload: &Upload, record: &Record, out: Output) -> Result<()> {
    let (address, began, mut has_hinted) = (upload.address.url(), Instant::now(), false);
    loop {
        let fetch = || process::block_on(async { Ok(compare(&address, record, true).await) });
        let Some(cause) = shortfall(out.waiting("Checking the files", fetch)?) else { return Ok(()) };
        if began.elapsed() > SERVE_TIMEOUT {
            bail!("The files were uploaded, but {address} is not ready: {cause}. {} Then run this again.", upload.hint);
        }
        if !has_hinted && began.elapsed() > HINT_AFTER {
            output::print_error(format!("Waiting for {address}: {cause}. {}", upload.hint));
            has_hinted = true;
        }
        let pause = (began.elapsed() / 4).clamp(MIN_PAUSE, MAX_PAUSE);
        out.waiting("Waiting for the files to be served", || std::thread::sleep(pause));
    }
}

/// Why phones cannot use the upload yet.
fn shortfall(Comparison { finding, failing_origins, .. }: Comparison) -> Option<String> {
    match finding {
        Finding::Current | Finding::Older => {
            failing_origins.first().map(|(origin, cause)| format!("{origin}: {cause}"))
        }
        Finding::Changed(files) | Finding::OtherVersion(files) | Finding::Unverified(files) => {
            files.first().map(|file| format!("{file} is missing or is not the uploaded file"))
        }
        Finding::Unreachable(cause) => Some(cause),
    }
}

/// GitHub gives ten minutes as the longest that a change takes to appear.
const SERVE_TIMEOUT: Duration = Duration::from_mins(10);
const HINT_AFTER: Duration = Duration::from_secs(5);
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(15);

pub(super) const EXAMPLES: &str = "With no flags, it publishes to the same place as last time.

Examples:
  wicket web publish
  wicket web publish --git git@github.com:OWNER/OWNER.github.io.git
  wicket web publish --git git@codeberg.org:OWNER/pages.git";
