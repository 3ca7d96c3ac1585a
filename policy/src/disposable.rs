//! The files that nobody would miss: scratch files in the temporary folder, and what a build makes again.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::tree;

/// The entry of the system's temporary folder that holds the path.
pub(crate) fn temporary_entry(path: &Path) -> Option<PathBuf> {
    TEMPORARY.iter().find_map(|folder| Some(Path::new(folder).join(path.strip_prefix(folder).ok()?.iter().next()?)))
}

/// Whether a write there can damage nothing but a loose temporary file.
pub(crate) fn is_loose(path: &Path) -> bool {
    temporary_entry(path).is_some_and(|entry| !entry.exists() || entry.is_file())
}

/// Whether it is in the temporary folder, apart from where programs keep their sockets and secrets.
pub(crate) fn is_scratch(path: &Path) -> bool {
    let Some(entry) = temporary_entry(path) else { return false };
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_private = |file: std::fs::Metadata| file.permissions().mode() & GROUP_AND_OTHERS == 0;
    !is_hidden && !entry.symlink_metadata().is_ok_and(is_private)
}

/// Whether a path below `top`, the folder of a project or a worktree, is ignored by git or made by a build.
pub(crate) fn is_derived(path: &Path, top: &Path) -> bool {
    let is_output = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_beside_manifest = |folder: &Path| folder == top || MANIFESTS.iter().any(|it| folder.join(it).exists());
        CACHES.contains(&&*name) || OUTPUTS.contains(&&*name) && path.parent().is_some_and(is_beside_manifest)
    };
    let is_gits = path.iter().any(|name| name == ".git") || path.join(".git").exists();
    !is_gits && (path.ancestors().take_while(|it| *it != top).any(is_output) || tree::is_ignored(path))
}

const TEMPORARY: [&str; 2] = ["/tmp", "/private/tmp"];
const GROUP_AND_OTHERS: u32 = 0o077;
const CACHES: [&str; 9] = [
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".venv",
    ".next",
    ".turbo",
    ".DS_Store",
];
/// Deeper in a project, these are also names for folders of source.
const OUTPUTS: [&str; 4] = ["target", "dist", "build", "coverage"];
const MANIFESTS: [&str; 4] = ["package.json", "Cargo.toml", "pyproject.toml", "build.gradle"];
