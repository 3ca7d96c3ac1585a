//! The hidden files in a user's home. Any tool may keep a token there, so no list of denials can name them all.

use std::path::Path;
use std::sync::LazyLock;

use crate::fold::fold_path;
use crate::rule::path::{Segments, below};

/// Whether the path is hidden in this home or, if all that is below it is read too, holds the home.
pub(crate) fn is_personal(path: &str, home: &str, reads_hidden_files_below: bool) -> bool {
    let (path, home) = (fold_path(path), fold_path(home));
    match below(&path, &home).filter(|rest| rest.starts_with('.')) {
        Some(rest) => !SHARED_PATTERNS.iter().any(|pattern| pattern.follow(rest, true).is_covered),
        None => reads_hidden_files_below && below(&home, &path).is_some(),
    }
}

/// The folder of installed programs, or of an agent's own, that holds the path.
pub(crate) fn shared_folder<'a>(path: &'a Path, home: &Path) -> Option<&'a Path> {
    let is_shared = |folder: &&Path| {
        let rest = folder.strip_prefix(home).map(|rest| fold_path(&rest.to_string_lossy()));
        rest.is_ok_and(|rest| SHARED_PATTERNS.iter().any(|pattern| pattern.follow(&rest, true).is_match))
    };
    path.ancestors().find(is_shared)
}

static SHARED_PATTERNS: LazyLock<Vec<Segments>> =
    LazyLock::new(|| SHARED.split(' ').filter_map(|pattern| Segments::parse("".as_ref(), pattern)).collect());

/// Installed programs and libraries, and what agents keep for themselves to read. Agents use these all day.
const SHARED: &str = ".cargo/bin .cargo/registry .cargo/git .rustup/toolchains .nvm/versions .nvm/nvm.sh .pyenv/versions \
    .pyenv/shims .rbenv/versions .rbenv/shims .asdf/installs .asdf/shims .sdkman/candidates .volta/bin .bun/bin \
    .bun/install .deno/bin .npm/_npx .m2/repository .gradle/caches .nuget/packages .pub-cache/hosted .local/bin \
    .local/lib .local/share/mise/installs .local/share/mise/shims .local/share/uv/python .local/share/uv/tools \
    .local/share/pnpm .local/share/virtualenvs .virtualenvs .cache/go-build .cache/ms-playwright .cache/pypoetry/virtualenvs \
    .agents/skills .claude*/plans .claude*/skills .claude*/plugins .claude*/commands .claude*/agents .claude*/tasks \
    .claude*/claude.md .claude*/projects .claude*/worktrees .codex*/skills \
    .codex*/plugins .codex*/worktrees .codex*/memories .codex*/agents.md .local/share/opencode/tool-output \
    .config/opencode/skill*";
