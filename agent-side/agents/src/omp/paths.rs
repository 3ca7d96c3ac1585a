//! oh-my-pi's paths. One may also be an address, a list, a glob, a member of an archive or a range of lines, and
//! oh-my-pi guesses at one that does not exist. Each function here returns none unless the meaning is certain.

use std::path::{Path, PathBuf};

use crate::call::input::is_space;
use crate::call::paths::normalise;

/// A file or folder, which need not exist.
pub(super) fn plain(text: &str) -> Option<PathBuf> {
    let is_odd = |c: char| ":\\?#%\"".contains(c) || c.is_control() || (is_space(c) && c != ' ');
    let is_wrapped = text.starts_with(['[', '\'', ' ']) || text.ends_with(' ');
    let is_address = text.to_ascii_lowercase().starts_with("www.");
    let is_mention = text.starts_with("@/") || text.starts_with("@~");
    // `~name` is taken for `~/name`, and `/` for the session's folder.
    let has_other_root = (text.starts_with('~') && !text.starts_with("~/")) || text.chars().all(|c| c == '/');
    // Only in a relative path does `..` cancel the name before it, whatever that is.
    let has_unclear_parent = text.starts_with(['/', '~']) && text.split('/').any(|name| name == "..");
    let is_rewritten = text.contains(is_odd) || is_wrapped || is_address || is_mention;
    (!is_rewritten && !has_other_root && !has_unclear_parent).then(|| normalise(text.as_ref()))
}

/// A file or folder that exists, so that oh-my-pi will not look for another.
pub(super) fn existing(text: &str, cwd: &Path) -> Option<PathBuf> {
    plain(text).filter(|path| exists(path, cwd))
}

pub(super) fn exists(path: &Path, cwd: &Path) -> bool {
    match path.strip_prefix("~") {
        Ok(below_home) => wicket_api::user_home().is_some_and(|home| home.join(below_home).exists()),
        Err(_) => cwd.join(path).exists(),
    }
}

/// The path before a selector such as `:50-200` or `:raw`. A file with that whole name would be read instead.
pub(super) fn without_selector<'a>(text: &'a str, cwd: &Path) -> Option<&'a str> {
    let Some((path, selector)) = text.split_once(':') else { return Some(text) };
    let is_selector = match selector.split_once(':') {
        Some(("raw", lines) | (lines, "raw")) => is_lines(lines),
        Some(_) => false,
        None => is_lines(selector) || ["raw", "conflicts", "img"].contains(&selector),
    };
    let is_name = cwd.join(text).symlink_metadata().is_ok() || exists(&normalise(text.as_ref()), cwd);
    (is_selector && !is_name).then_some(path)
}

/// The places that a search names, each with the glob that the names of its files match.
pub(super) fn scopes(list: &str, cwd: &Path) -> Option<Vec<(PathBuf, Option<String>)>> {
    if let Some(path) = existing(list, cwd) {
        return Some(vec![(path, None)]);
    }
    list.split(';').map(|entry| scope(without_selector(entry.trim_matches(' '), cwd)?, cwd)).collect()
}

/// Whether oh-my-pi would neither split this name of a missing file, nor try other spellings of it.
pub(super) fn is_simple(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+@/~".contains(c))
}

fn scope(entry: &str, cwd: &Path) -> Option<(PathBuf, Option<String>)> {
    if let Some(path) = existing(entry, cwd) {
        return Some((path, None));
    }
    let Some(first_wildcard) = entry.find(['*', '{']) else {
        return plain(entry).filter(|_| is_simple(entry)).map(|path| (path, None));
    };
    let (folder, glob) = match entry[..first_wildcard].rfind('/') {
        Some(slash) => (&entry[..slash], &entry[slash + 1..]),
        None => (".", entry),
    };
    // The last name alone matches every file that the whole glob does.
    let (between, name) = glob.rsplit_once('/').unwrap_or(("", glob));
    let (stem, endings) = name.strip_suffix('}').map_or(Some((name, "")), |name| name.split_once('{'))?;
    let has_only_stars = |text: &str| is_simple(&text.replace('*', "")) && !text.contains("..");
    let is_known = has_only_stars(between) && has_only_stars(stem) && endings.split(',').all(has_only_stars);
    (is_known && is_simple(folder) && !name.is_empty()).then_some((plain(folder)?, Some(name.into())))
}

/// `5`, `5-`, `5-9`, `5+3`, several of those with commas, or `-9`.
fn is_lines(text: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_range = |range: &str| match range.split_once(['-', '+']) {
        Some((first, "")) => is_number(first) && range.ends_with('-'),
        Some((first, second)) => is_number(first) && is_number(second),
        None => is_number(range),
    };
    text.strip_prefix('-').map_or_else(|| text.split(',').all(is_range), is_number)
}
