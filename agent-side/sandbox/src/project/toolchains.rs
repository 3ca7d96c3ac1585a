//! The user's own programs: what `PATH` names, and what those programs need beside them.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::programs::{is_executable, leads_through, search_path, within};
use crate::spec::{Mount, SYSTEM_FOLDERS, Spec, is_system_path, is_within, real};

#[derive(Default)]
pub(super) struct Toolchains {
    pub(super) readable: BTreeSet<PathBuf>,
    /// The variables that say where a toolchain is.
    variables: Vec<(OsString, OsString)>,
}

impl Spec {
    /// Makes these folders of programs readable, with what their programs need beside them. Relative ones are skipped.
    pub fn add_programs(&mut self, folders: &[PathBuf]) {
        let found = Toolchains::of(self, folders.to_vec());
        self.readable.extend(found.readable);
    }
}

impl Toolchains {
    pub(super) fn find(spec: &Spec) -> Self {
        Self::of(spec, search_path(&spec.environment))
    }

    fn of(spec: &Spec, folders: Vec<PathBuf>) -> Self {
        let home = &spec.folders.user_home;
        let system: Vec<_> = SYSTEM_FOLDERS.split(' ').map(|folder| real(folder.as_ref())).collect();
        let writable = spec.writable_sources();
        let real_home = real(home);
        let homes = [real_home.clone(), real(&spec.folders.wicket_home)];
        let shared: Vec<_> = SHARED.split(' ').map(|folder| real(&home.join(folder))).collect();
        // A link that the sandbox can change must not decide what the next one may read.
        let is_usable = |path: &Path| {
            let resolved = real(path);
            let is_too_wide = homes.iter().any(|it| it.starts_with(&resolved));
            let is_shared = shared.contains(&resolved);
            let is_foreign = FOREIGN.iter().any(|it| resolved.starts_with(it)) && !resolved.starts_with(&real_home);
            path.is_absolute()
                && path.exists()
                && !is_too_wide
                && !is_shared
                && !is_foreign
                && !leads_through(path, within(&writable))
        };

        let mut found = Self::default();
        for folder in folders.into_iter().filter(|folder| is_usable(folder)) {
            let resolved = real(&folder);
            found.readable.insert(folder.clone());
            if !is_within(&resolved, &system) {
                found.readable.extend(needed_by(&folder, home).into_iter().chain(needed_by(&resolved, home)));
                for program in linked_programs(&resolved).filter(|it| is_usable(it) && !is_within(it, &system)) {
                    found.readable.extend(installation_of(&program, home));
                }
            }
        }
        for name in ROOT_VARIABLES.split(' ') {
            if let Some(root) = spec.outside.get(OsStr::new(name)).filter(|root| is_usable(root.as_ref())) {
                found.readable.insert(root.into());
                found.variables.push((name.into(), root.clone()));
            }
        }
        found.readable.retain(|path| is_usable(path));
        found
    }

    pub(super) fn add_to(self, spec: &mut Spec) {
        // pnpm keeps its cache among its programs, so that part comes from the private home.
        let store = spec.folders.user_home.join(PNPM_STORE);
        let private = spec.folders.state.join("pnpm-store");
        let is_shared = store.is_dir() && self.readable.iter().any(|path| store.starts_with(path));
        if cfg!(target_os = "linux") && is_shared && std::fs::create_dir_all(&private).is_ok() {
            spec.mounts.push(Mount { source: private, at: store, writable: true });
        }
        spec.readable.extend(self.readable);
        spec.environment.extend(self.variables);
    }
}

/// Whether a folder of programs is the system's, a version manager's, or that of an installation such as a virtual environment.
pub fn is_toolchain(folder: &Path, home: &Path) -> bool {
    let in_home = folder.strip_prefix(real(home)).unwrap_or(folder);
    let is_managed = !in_home.starts_with(".local/bin") && MANAGERS.iter().any(|(start, _)| in_home.starts_with(start));
    let is_installation =
        folder.parent().is_some_and(|prefix| WHOLE_INSTALLATION.iter().any(|it| prefix.join(it).exists()));
    is_system_path(folder) || is_managed || is_installation || in_home.starts_with(".local/share/uv/python")
}

/// What the programs in a folder need beside it.
fn needed_by(folder: &Path, home: &Path) -> Vec<PathBuf> {
    let in_home = folder.strip_prefix(home).or_else(|_| folder.strip_prefix(real(home))).unwrap_or(folder);
    if let Some((_, needed)) = MANAGERS.iter().find(|(start, _)| in_home.starts_with(start)) {
        return needed.split_whitespace().map(|path| home.join(path)).collect();
    }
    let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin") || folder.ends_with("sbin")) else {
        return Vec::new();
    };
    if prefix == home || prefix == real(home) {
        return Vec::new();
    }
    if WHOLE_INSTALLATION.iter().any(|marker| prefix.join(marker).exists()) {
        // A virtual environment's interpreter is a link to another installation.
        let python = prefix.join("bin/python").canonicalize().ok().filter(|python| !python.starts_with(prefix));
        let base = python.iter().filter_map(|python| python.parent()?.parent());
        return base.flat_map(|base| [base.join("bin"), base.join("lib")]).chain([prefix.to_owned()]).collect();
    }
    ["lib", "lib64", "libexec", "include"].map(|name| prefix.join(name)).into()
}

/// Where the links among a folder's programs lead.
fn linked_programs(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_PROGRAMS);
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let targets: BTreeSet<_> = links.filter_map(|link| link.path().canonicalize().ok()).collect();
    targets.into_iter().filter(move |target| target.parent() != Some(folder) && is_executable(target))
}

/// What a linked program needs: its tree of packages, its installation, or only itself.
fn installation_of(program: &Path, home: &Path) -> Vec<PathBuf> {
    if let Some(packages) = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        return vec![packages.to_owned()];
    }
    let needed = program.parent().map(|folder| needed_by(folder, home)).unwrap_or_default();
    [needed, vec![program.to_owned()]].concat()
}

/// For a folder of programs that starts with the first path, the others. All are in the home. No cache is among them.
const MANAGERS: [(&str, &str); 21] = [
    (".asdf", ".asdf .tool-versions"),
    (".bun", ".bun/install/global"),
    (".cargo", ".rustup"),
    (".deno", ""),
    (".fnm", ".fnm"),
    (".ghcup", ".ghcup"),
    (".goenv", ".goenv"),
    (".local/bin", ".local/lib .local/share/uv/python"),
    (".local/share/fnm", ".local/share/fnm"),
    (".local/share/mise", ".local/share/mise .config/mise/config.toml .tool-versions"),
    (".local/share/pnpm", ".local/share/pnpm"),
    (".nodenv", ".nodenv"),
    (".nvm", ".nvm"),
    (".opam", ".opam"),
    (".pyenv", ".pyenv"),
    (".rbenv", ".rbenv"),
    (".rustup", ".rustup"),
    (".rvm", ".rvm"),
    (".sdkman", ".sdkman/candidates"),
    (".volta", ".volta"),
    ("go/bin", ""),
];
/// Marks of a folder that holds one toolchain and nothing else: a virtual environment, conda, Homebrew, Go, a JDK.
const WHOLE_INSTALLATION: [&str; 5] = ["pyvenv.cfg", "conda-meta", "Cellar", "pkg/tool", "lib/modules"];
const ROOT_VARIABLES: &str = "RUSTUP_HOME PYENV_ROOT RBENV_ROOT NVM_DIR ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR VOLTA_HOME \
    GOROOT JAVA_HOME DOTNET_ROOT ANDROID_HOME";
/// Folders that hold much else, even if `PATH` names them. The relative ones are in the home.
const SHARED: &str = "/tmp /var /var/tmp /var/lib /run .config .cache .local .local/share .local/state";
/// Other systems' disks, as WSL puts on `PATH`, and what is no folder of programs.
const FOREIGN: [&str; 5] = ["/mnt", "/media", "/run/user", "/proc", "/dev"];
const PNPM_STORE: &str = ".local/share/pnpm/store";
/// In one folder.
const MAX_PROGRAMS: usize = 5000;
