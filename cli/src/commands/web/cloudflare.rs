//! Uploading to Cloudflare Pages, through Cloudflare's own program, wrangler.
//!
//! The web app is one project. The mini apps' origins are twelve branches of a second one. As branches of the first,
//! their names would be below the web app's, where a page can ask for its passkeys.

use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use data_encoding::HEXLOWER;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use wicket_daemon::{Origin, StaticHost};
use wicket_phone::web::{self, Pool};

use super::publish::Upload;
use super::{pattern_under, write_files};
use crate::input::{self, answer};
use crate::output::{self, Output};
use crate::process;
use crate::web_app::Fetcher;

/// The web app's project, by name.
pub(super) enum Project {
    /// One that only this computer would have made.
    Own(String),
    /// One that the owner has named, which may hold another site of theirs.
    Named(String),
}

/// Runs wrangler in a scratch folder. If it had to log in, it logs out when dropped.
struct Wrangler<'a> {
    folder: &'a Path,
    account: Option<String>,
    /// Logs out once its input ends, which also happens when wicket is interrupted or killed.
    logout: Option<Child>,
}

#[derive(Deserialize)]
struct Account {
    id: String,
    name: String,
}

#[derive(Deserialize)]
struct ListedProject {
    #[serde(rename = "Project Name")]
    name: String,
    #[serde(rename = "Project Domains")]
    domains: String,
}

impl Project {
    /// The name is the same at each try, so that an interrupted one leaves no stray project behind.
    pub(super) fn of_host(id: &str) -> Self {
        Self::Own(format!("wicket-{}", HEXLOWER.encode(&Sha256::digest(format!("wicket/v1/pages-project/{id}"))[..4])))
    }
}

pub(super) fn upload(project: Project, account: Option<&str>, scratch: &Path, out: Output) -> Result<Upload> {
    let mut wrangler = Wrangler { folder: scratch, account: None, logout: None };
    let accounts = wrangler.log_in(out)?;
    let from_variable = std::env::var("CLOUDFLARE_ACCOUNT_ID").ok().filter(|id| !id.is_empty());
    let account = match account.map(String::from).or(from_variable) {
        Some(account) => account,
        None => choose_account(accounts, out)?,
    };
    wrangler.account = Some(account.clone());

    let (Project::Own(name) | Project::Named(name)) = &project;
    let apps_name = format!("{name}-apps");
    let existing = out.waiting("Looking for the projects", || wrangler.projects())?;
    if matches!(project, Project::Named(_)) && existing.iter().any(|it| it.name == *name) {
        require_no_other_site(name, &domain(&existing, name)?)?;
    }
    let missing: Vec<_> =
        [name, &apps_name].into_iter().filter(|name| existing.iter().all(|it| it.name != **name)).collect();
    let create = || {
        for name in &missing {
            // Without `--force`, wrangler makes a Worker instead when it believes that an agent has started it.
            wrangler.run(&["pages", "project", "create", name, "--production-branch", PRODUCTION_BRANCH, "--force"])?;
        }
        wrangler.projects()
    };
    let projects = if missing.is_empty() { existing } else { out.waiting("Creating the projects", create)? };

    // Cloudflare adds to a project's domain if another account has the name.
    let (origin, apps_origin) = (domain(&projects, name)?, domain(&projects, &apps_name)?);
    let pool = Pool::new(vec![origin.clone()], &pattern_under(&apps_origin))?;
    write_files(&scratch.join("web"), &web::files(&pool))?;
    write_files(&scratch.join("apps"), &web::boot_files(&pool))?;

    let branches: Vec<_> = (1..=pool.apps().len()).map(|number| format!("app-{number:02}")).collect();
    out.waiting("Uploading the mini apps' origins", || wrangler.deploy_all("apps", &apps_name, &branches))?;
    // Last, so that a phone that loads the new web app finds the origins that go with it.
    out.waiting("Uploading the web app", || wrangler.deploy("web", name, PRODUCTION_BRANCH))?;
    Ok(Upload {
        address: origin.as_str().parse().map_err(|cause| anyhow!("{cause}."))?,
        pool,
        host: StaticHost::Cloudflare { account, project: name.clone() },
        hint: "A new project's certificates can take a few minutes.".into(),
    })
}

pub(super) fn project_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-');
    let is_valid = is_plain && !text.starts_with('-') && !text.ends_with('-') && (1..=MAX_NAME).contains(&text.len());
    is_valid.then(|| text.into()).ok_or(format!("use up to {MAX_NAME} lower-case letters, digits and inner hyphens"))
}

impl Wrangler<'_> {
    /// Returns the accounts that the owner can use.
    fn log_in(&mut self, out: Output) -> Result<Vec<Account>> {
        require_node()?;
        let version = out.waiting("Getting wrangler, Cloudflare's upload program", || self.run(&["--version"]));
        version
            .map_err(|error| anyhow!("{error}\nCannot get Cloudflare's upload program. Check the network, and npm."))?;
        let refusal = match out.waiting("Asking Cloudflare who you are", || self.accounts()) {
            Ok(accounts) => return Ok(accounts),
            Err(refusal) => refusal,
        };
        // After any other failure, a new login would replace the owner's own.
        if !refusal.to_string().contains(r#""loggedIn":false"#) {
            return Err(refusal);
        }
        ensure!(
            !out.json,
            "You are not logged in to Cloudflare. Leave --json out to log in, or set CLOUDFLARE_API_TOKEN to a token \
             that may edit Pages."
        );
        self.logout = Some(self.start_waiting_logout().context("Cannot start `sh`.")?);
        out.say("Log in to Cloudflare in the browser that opens now, or sign up there for free.");
        let mut login = self.command(&["login", "--scopes", "account:read", "user:read", "pages:write"]);
        // The usual login ends at a port on this computer, which a browser elsewhere cannot reach.
        login.args(std::env::var_os("SSH_CONNECTION").map(|_| "--device"));
        ensure!(
            login.status().is_ok_and(|status| status.success()),
            "The login to Cloudflare did not finish. On a computer with no browser, set CLOUDFLARE_API_TOKEN to a \
             token that may edit Pages."
        );
        self.accounts()
    }

    fn start_waiting_logout(&self) -> std::io::Result<Child> {
        let mut shell = self.command_for("sh");
        shell.args(["-c", r#"read -r _; exec npx --yes "$0" logout"#, WRANGLER]);
        // Ctrl-C does not reach a process group of its own.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    }

    fn accounts(&self) -> Result<Vec<Account>> {
        #[derive(Deserialize)]
        struct Identity {
            accounts: Vec<Account>,
        }
        let identity = serde_json::from_slice::<Identity>(&self.run(&["whoami", "--json"])?);
        Ok(identity.context("Cannot read wrangler's list of your accounts.")?.accounts)
    }

    fn projects(&self) -> Result<Vec<ListedProject>> {
        let listed = self.run(&["pages", "project", "list", "--json"])?;
        serde_json::from_slice(&listed).context("Cannot read wrangler's list of your projects.")
    }

    /// Most of a deployment is waiting for Cloudflare, so several run at once.
    fn deploy_all(&self, folder: &str, project: &str, branches: &[String]) -> Result<()> {
        std::thread::scope(|scope| {
            let deploy = |share: &[String]| share.iter().try_for_each(|branch| self.deploy(folder, project, branch));
            let shares = branches.chunks(branches.len().div_ceil(DEPLOYMENTS_AT_ONCE));
            let threads: Vec<_> = shares.map(|share| scope.spawn(move || deploy(share))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|_| bail!("An upload has crashed.")))
        })
    }

    fn deploy(&self, folder: &str, project: &str, branch: &str) -> Result<()> {
        self.run(&["pages", "deploy", folder, "--project-name", project, "--branch", branch]).map(drop)
    }

    /// Returns what it printed.
    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let ended = self.command(arguments).output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("`npx` is not installed."),
            _ => anyhow!("Cannot start `npx`: {error}."),
        })?;
        let said = || String::from_utf8_lossy(&[&ended.stdout[..], &ended.stderr].concat()).trim().to_owned();
        ensure!(ended.status.success(), "`wrangler {}` failed:\n{}", arguments.join(" "), said());
        Ok(ended.stdout)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command_for("npx");
        command.args(["--yes", WRANGLER]).args(arguments).stdin(Stdio::null());
        command
    }

    /// A program with wrangler's folder and environment.
    fn command_for(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder);
        command.envs([("WRANGLER_SEND_METRICS", "false"), ("WRANGLER_SEND_ERROR_REPORTS", "false")]);
        command.envs([("NO_COLOR", "1"), ("FORCE_COLOR", "0")]).env("WRANGLER_CACHE_DIR", self.folder.join("cache"));
        // Otherwise wrangler sends Cloudflare the last commit message of any repository around the home.
        command.envs(self.folder.parent().map(|home| ("GIT_CEILING_DIRECTORIES", home)));
        command.envs(self.account.iter().map(|account| ("CLOUDFLARE_ACCOUNT_ID", account)));
        command
    }
}

impl Drop for Wrangler<'_> {
    /// Any program that read the stored login could publish a changed web app.
    fn drop(&mut self) {
        // Waiting closes the process's input.
        if self.logout.as_mut().is_some_and(|logout| !logout.wait().is_ok_and(|status| status.success())) {
            output::print_error(format!(
                "This computer is still logged in to Cloudflare. Run `npx {WRANGLER} logout`."
            ));
        }
    }
}

/// Before the download, which is large, and which wrangler would refuse to run.
fn require_node() -> Result<()> {
    let printed = Command::new("node").arg("--version").stdin(Stdio::null()).output().map(|ended| ended.stdout);
    let version = String::from_utf8_lossy(&printed.unwrap_or_default()).trim().to_owned();
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(
        major.is_some_and(|major| major >= MIN_NODE),
        "Cloudflare's upload program needs Node.js {MIN_NODE} or later, and this computer has {}. Get it from \
         https://nodejs.org, or publish with git instead.",
        if major.is_some() { &version } else { "none" }
    );
    Ok(())
}

fn choose_account(mut accounts: Vec<Account>, out: Output) -> Result<String> {
    ensure!(!accounts.is_empty(), "This login has no Cloudflare account. Set CLOUDFLARE_ACCOUNT_ID to the one to use.");
    if accounts.len() == 1 {
        return Ok(accounts.remove(0).id);
    }
    let listed = accounts.iter().zip(1..).map(|(Account { id, name }, number)| format!("  {number}  {name} ({id})"));
    let listed = listed.collect::<Vec<_>>().join("\n");
    ensure!(
        input::is_terminal() && !out.json,
        "Set CLOUDFLARE_ACCOUNT_ID to the id of one of your accounts:\n{listed}"
    );
    out.say(format!("Every member of the account that you choose can change the web app.\n{listed}"));
    loop {
        let number = answer("Which account?")?.parse::<usize>().ok();
        if let Some(account) = number.and_then(|number| accounts.get(number.checked_sub(1)?)) {
            return Ok(account.id.clone());
        }
    }
}

fn domain(projects: &[ListedProject], name: &str) -> Result<Origin> {
    let mut domains = projects.iter().filter(|it| it.name == name).flat_map(|it| it.domains.split(", "));
    let origin = domains.find(|domain| domain.ends_with(".pages.dev")).and_then(|domain| domain.parse().ok());
    origin.with_context(|| format!("Cloudflare lists no address for the project {name}. Run this again."))
}

fn require_no_other_site(name: &str, origin: &Origin) -> Result<()> {
    let url = origin.url();
    let fetch = async { Fetcher::new(&url)?.get(&url).await };
    let page = process::block_on(async { Ok(fetch.await) })?;
    let page = page.map_err(|cause| anyhow!("Cannot see what {origin} holds now: {cause}. Nothing was changed."))?;
    ensure!(
        NOTHING_DEPLOYED.contains(&page.status.as_u16()) || web::is_page(&String::from_utf8_lossy(&page.body)),
        "Your project {name} holds another site, which this would replace. Choose another name with --project."
    );
    Ok(())
}

/// An exact version, since this program handles the code that phones will run. The tests run the same one.
const WRANGLER: &str = "wrangler@4.173.1";
const MIN_NODE: u32 = 22;
const PRODUCTION_BRANCH: &str = "main";
const DEPLOYMENTS_AT_ONCE: usize = 4;
/// Cloudflare takes 58 characters, and the second project's name is five longer.
const MAX_NAME: usize = 53;
/// The statuses of a project that has no deployment yet.
const NOTHING_DEPLOYED: [u16; 2] = [404, 522];
