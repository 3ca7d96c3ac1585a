//! Pushing the web app to a git branch that a static host serves.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, bail, ensure};
use wicket_api::secrets::mask;
use wicket_daemon::{StaticHost, WebUrl};
use wicket_phone::web::{self, Pool};

use super::forge::{Forge, Repository};
use super::publish::Upload;
use super::{SHARED_ORIGIN, write_files};
use crate::output::Output;

/// Adds a commit to the branch. It never forces the push, and refuses a branch that holds another site.
pub(super) fn upload(
    repository: &str,
    branch: Option<String>,
    url: Option<WebUrl>,
    scratch: &Path,
    out: Output,
) -> Result<Upload> {
    let on_forge = Repository::parse(repository);
    let is_on_github = on_forge.as_ref().is_some_and(|it| it.forge == Forge::GitHub);
    let branch = branch.unwrap_or_else(|| if is_on_github { "gh-pages" } else { "pages" }.into());
    let address = address(on_forge.as_ref(), url)?;
    // git runs in another folder, and so will the next publication.
    let repository = Path::new(repository).canonicalize().map_or(repository.into(), |path| path.display().to_string());

    let git = |arguments: &[&str]| run(scratch, arguments);
    let reference = format!("refs/heads/{branch}");
    git(&["init", "--quiet", "--template="])?;
    git(&["check-ref-format", &reference]).map_err(|_| anyhow!("That is no name for a branch. Try `pages`."))?;
    out.say("Pushing the web app.");
    if !git(&["ls-remote", "--", &repository, &reference])?.is_empty() {
        git(&["fetch", "--quiet", "--depth=1", "--", &repository, &reference])?;
        git(&["update-ref", "HEAD", "FETCH_HEAD"])?;
        let entries = git(&["ls-tree", "HEAD"])?;
        let is_unused = entries.lines().all(|entry| starter_file(entry).is_some());
        let is_ours = git(&["show", &format!("HEAD:{}", web::PAGE)]).is_ok_and(|page| web::is_page(&page));
        ensure!(
            is_unused || is_ours,
            "The branch {branch} holds other files, which this would replace. Choose another with --branch."
        );
        for name in entries.lines().filter_map(starter_file) {
            git(&["checkout", "HEAD", "--", name])?;
        }
    }

    let pool = Pool::default();
    write_files(scratch, &web::files(&pool))?;
    if is_on_github {
        // Without this file, GitHub builds the branch with Jekyll.
        std::fs::write(scratch.join(".nojekyll"), "")?;
        if Forge::serving(&address).is_none() {
            std::fs::write(scratch.join("CNAME"), address.url().host_str().unwrap_or_default())?;
        }
    }
    git(&["add", "--all", "--force"])?;
    // Even an unchanged web app gets a commit, since a push is what makes a forge publish.
    git(&["commit", "--quiet", "--allow-empty", "--message", concat!("Publish wicket ", env!("CARGO_PKG_VERSION"))])?;
    git(&["push", "--quiet", "--", &repository, &format!("HEAD:{reference}")])?;

    let hint = match on_forge {
        Some(repository) => repository.hint(&branch, &address.url()),
        None => format!("The static host must serve the branch {branch} there, unchanged."),
    };
    Ok(Upload { address, pool, host: StaticHost::Git { repository, branch }, hint })
}

/// The name in a line of `git ls-tree`, if it is a plain file to keep. Under such a name, a folder could hold pages,
/// and a symlink would make wicket write to a file of the repository's choosing.
fn starter_file(entry: &str) -> Option<&str> {
    let (kind, name) = entry.split_once('\t')?;
    (kind.starts_with(PLAIN_FILE_MODE) && STARTER_FILES.contains(&name)).then_some(name)
}

fn address(on_forge: Option<&Repository>, url: Option<WebUrl>) -> Result<WebUrl> {
    if let Some(url) = &url {
        ensure!(url.url().path() == "/", "That address is a folder, so other pages share its origin. {SHARED_ORIGIN}");
        ensure!(url.origin()?.is_secure(), "Browsers run the web app only over HTTPS. Give an https:// address.");
    }
    match (on_forge, url) {
        (Some(repository), url) => repository.address(url),
        (None, None) => {
            bail!("That repository is not on GitHub or Codeberg, so the address of its site is needed too (--url).")
        }
        (None, Some(url)) => match Forge::serving(&url).map(Forge::name) {
            Some(forge) => bail!("To check that origin, wicket needs the repository's own address on {forge}."),
            None => Ok(url),
        },
    }
}

/// Returns what git printed. It asks for any password on the terminal itself.
fn run(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
    // Named outright, so that a caller's variables cannot turn these commands on another repository.
    command.env("GIT_DIR", folder.join(".git")).env("GIT_WORK_TREE", folder).env_remove("GIT_INDEX_FILE");
    let ended = command.current_dir(folder).stdin(Stdio::null()).output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("git is not installed. Install it, and run this again."),
        _ => anyhow!("Cannot start git: {error}."),
    })?;
    let said = String::from_utf8_lossy(&ended.stderr);
    ensure!(ended.status.success(), "`git {}` failed:\n{}", arguments[0], mask(said.trim()));
    Ok(String::from_utf8_lossy(&ended.stdout).into())
}

/// The owner's own settings must neither change the files nor put the owner's name on a public branch.
const SETTINGS: [&str; 6] = [
    "core.autocrlf=false",
    "core.attributesFile=/dev/null",
    "core.hooksPath=/dev/null",
    "commit.gpgSign=false",
    "user.name=wicket",
    "user.email=wicket@localhost",
];
/// The start of the modes 100644 and 100755.
const PLAIN_FILE_MODE: &str = "100";
/// What a forge puts in a new repository, or writes for a custom domain. These are kept.
const STARTER_FILES: [&str; 6] = ["README.md", "LICENSE", ".gitignore", ".nojekyll", "CNAME", ".domains"];
