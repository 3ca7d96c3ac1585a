//! Keeps the shims first on the `PATH` of the shells in which an agent runs its commands.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::Path;

use wicket_sandbox::Spec;

/// `folder` is the launch's shared folder, and `inside` is where the sandbox sees it.
pub(crate) fn put_first_on_path(spec: &mut Spec, shims: &Path, folder: &Path, inside: &Path) -> io::Result<()> {
    let mut path = OsString::from(shims);
    path.push(":");
    path.push(spec.environment.get(OsStr::new("PATH")).map_or("/usr/bin:/bin".as_ref(), OsString::as_os_str));
    let variables = [("PATH", path.clone()), ("WICKET_PATH", path), ("BASH_ENV", inside.join(BASH_FILE).into())];
    spec.environment.extend(variables.map(|(name, value)| (name.into(), value)));
    spec.home_files.extend([".profile", ".zprofile"].map(|name| (name.into(), PROFILE.into())));
    fs::write(folder.join(BASH_FILE), BASH_START)
}

/// Codex uses a login shell, and the system's profile gives that a `PATH` without the shims and the user's toolchains.
const PROFILE: &str = "# wicket writes this file at each launch.\nPATH=${WICKET_PATH:-$PATH}\n";
const BASH_FILE: &str = "bash-start";
/// Copilot reads no profile, and moves a system folder to the front. This acts once, on the first `bash -c`, so that the
/// project's own scripts keep whatever `PATH` they choose.
const BASH_START: &str = r#"if [ -n "${BASH_EXECUTION_STRING-}" ]; then
  case $PATH in "${WICKET_PATH%%:*}":*) ;; *) PATH=${WICKET_PATH%%:*}:$PATH ;; esac
  unset BASH_ENV
fi
"#;
