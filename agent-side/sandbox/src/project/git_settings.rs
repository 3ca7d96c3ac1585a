//! Reads the text of a git configuration, to tell the settings that cannot run a program. What it does not understand
//! counts as able to.

use std::path::{Path, PathBuf};

use url::Url;

use crate::no_follow;

/// One line, with the lines that continue it, under its section's header.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting<'a> {
    header: &'a str,
    line: &'a str,
}

pub(super) fn parse(text: &str) -> Vec<Setting<'_>> {
    let (mut settings, mut header, mut start, mut end) = (Vec::new(), "", 0, 0);
    for piece in text.split_inclusive('\n') {
        end += piece.len();
        if piece.trim_end().ends_with('\\') && end < text.len() {
            continue;
        }
        let line = text[start..end].trim_ascii();
        start = end;
        if line.starts_with('[') {
            header = line;
        }
        settings.push(Setting { header, line });
    }
    settings
}

impl Setting<'_> {
    pub(super) fn is_harmless(&self) -> bool {
        if self.line.contains('\n') || self.line.ends_with('\\') {
            return false;
        }
        if self.line.is_empty() || self.line.starts_with(['#', ';']) {
            return true;
        }
        // A setting may follow a header on its line.
        let is_header_alone = self.header.find(']').is_some_and(|end| end + 1 == self.header.len());
        let (section, name) = (self.section(), self.name());
        let is_listed = HARMLESS.split(' ').any(|harmless| harmless == name || harmless == section);
        is_header_alone && (self.line == self.header || is_listed && name != "branch.mergeoptions")
    }

    pub(super) fn line(&self) -> &str {
        self.line
    }

    /// Such as `remote.url`, with no subsection.
    pub(super) fn name(&self) -> String {
        let key = self.line.split('=').next().unwrap_or_default().trim_ascii_end();
        format!("{}.{}", self.section(), key.to_ascii_lowercase())
    }

    /// Whether it is a header for git to send, or has a password or a token in a web address.
    fn has_login(&self) -> bool {
        let is_header = self.name() == "http.extraheader" && !self.value().is_empty();
        let mut addresses = self.line.split([' ', '\t', '"', '=']).filter_map(|word| Url::parse(word).ok());
        let has_secret = |address: Url| {
            let is_token = address.scheme().starts_with("http") && address.username().len() >= MIN_TOKEN;
            is_token || address.password().is_some()
        };
        is_header || addresses.any(has_secret)
    }

    fn section(&self) -> String {
        self.header.trim_start_matches('[').split([' ', '.', ']']).next().unwrap_or_default().to_ascii_lowercase()
    }

    fn value(&self) -> &str {
        self.line.split_once('=').map_or("", |(_, value)| value.trim().trim_matches('"'))
    }
}

/// `core.worktree` of a git folder.
pub(super) fn worktree(folder: &Path) -> Option<String> {
    value_in(folder, "core.worktree")
}

pub(super) fn is_bare_or_moved(folder: &Path) -> bool {
    worktree(folder).is_some() || value_in(folder, "core.bare").is_some_and(|bare| bare != "false")
}

/// Whether its configuration may name hooks or more configuration elsewhere. Most do not, which saves a run of git.
pub(super) fn may_name_files(folder: &Path) -> bool {
    let texts = ["config", "config.worktree"].map(|name| read(&folder.join(name)).to_ascii_lowercase());
    texts.iter().any(|text| text.contains("hookspath") || text.contains("[include"))
}

/// The files of a git folder's configuration that hold a login.
pub(super) fn files_with_login(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let files = ["config", "config.worktree"].map(|name| folder.join(name));
    files.into_iter().filter(|file| parse(&read(file)).iter().any(Setting::has_login))
}

fn value_in(folder: &Path, name: &str) -> Option<String> {
    parse(&read(&folder.join("config"))).iter().rfind(|setting| setting.name() == name).map(|it| it.value().to_owned())
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&no_follow::read(path).unwrap_or_default()).into_owned()
}

/// A token can stand in an address in place of the user's name. Few names are this long.
const MIN_TOKEN: usize = 20;
/// Whole sections, and single settings.
const HARMLESS: &str = "advice branch color commit feature fetch index log pull push rerere status tag user \
    core.autocrlf core.bare core.eol core.filemode core.ignorecase core.logallrefupdates core.precomposeunicode \
    core.repositoryformatversion core.sparsecheckout core.sparsecheckoutcone core.symlinks core.untrackedcache \
    extensions.objectformat extensions.refstorage extensions.relativeworktrees extensions.worktreeconfig gc.auto \
    init.defaultbranch lfs.access lfs.locksverify lfs.repositoryformatversion maintenance.auto remote.fetch \
    remote.gh-resolved remote.mirror remote.partialclonefilter remote.promisor remote.prune remote.push remote.pushdefault \
    remote.pushurl remote.tagopt remote.url submodule.active submodule.url";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_program_passes_as_harmless() {
        let is_harmless = |text| parse(text).iter().all(Setting::is_harmless);
        assert!(is_harmless("[core]\n\tbare = false\n# note\n[branch \"a.b\"]\n\tremote = origin\r\n"));
        for text in [
            "[core]\n\tfsMonitor = x\n",
            "[core] fsmonitor = x\n",
            "[user]\n[core]pager=x]\n",
            "[core]\n# note \\\nfsmonitor = x\n",
            "[core]\nbare = a\\\n[user]\nfsmonitor = x\n",
            "[user]\n\r[core]\npager = x\n",
            "\u{feff}[core]\npager = x\n",
            "[include]\npath = x\n",
            "[remote \"origin\"]\nuploadpack = x\n",
            "[submodule \"a\"]\nupdate = !x\n",
        ] {
            assert!(!is_harmless(text), "{text:?}");
        }
    }
}
