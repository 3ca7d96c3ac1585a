//! The text of a `sandbox-exec` profile. Of the rules that match, the last one decides.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::spec::{Spec, is_within, located, real};

pub(super) fn text(spec: &Spec, terminal: Option<&Path>) -> Result<String, Error> {
    let resolved = |paths: &[PathBuf]| paths.iter().map(|path| real(path)).collect::<Vec<_>>();
    let mounted = |writable| {
        spec.mounts.iter().filter(|it| it.writable == writable).map(|it| real(&it.source)).collect::<Vec<_>>()
    };
    let private = resolved(&[spec.folders.private_home(), spec.folders.tmp.clone()]);
    let given_writable = [private.clone(), mounted(true)].concat();
    let given_readable = [mounted(false), vec![real(&spec.wicket)]].concat();
    let given = [given_writable.clone(), given_readable.clone()].concat();
    let (readable, writable) = (resolved(&spec.readable), resolved(&spec.writable));
    // wicket's home is hidden, and holds the private home. So what is hidden in a given folder is denied later.
    let (hidden_late, hidden_early): (Vec<_>, Vec<_>) =
        resolved(&spec.hidden).into_iter().partition(|path| is_within(path, &given));
    let read_only = [resolved(&spec.read_only), given_readable].concat();
    let named = spec.read_only.iter().chain(&spec.hidden).flat_map(|path| path.ancestors());
    let mut pinned = above(&[read_only.clone(), hidden_early.clone(), hidden_late.clone()].concat());
    pinned.extend(named.filter(|path| path.is_symlink()).map(located).collect::<BTreeSet<_>>());
    let on_the_way = above(&[spec.readable.clone(), readable.clone(), writable.clone(), given.clone()].concat());

    let mut text = BASE.to_owned();
    let mut add = |rule: &str, filter: &str, paths: &[PathBuf]| {
        // A rule with no filter would match every path.
        for path in paths {
            text += &format!("({rule} ({filter} {}))\n", quote(path)?);
        }
        Ok::<_, Error>(())
    };
    add("allow file-read* file-map-executable", "subpath", &[readable, writable.clone()].concat())?;
    add("allow file-write*", "subpath", &writable)?;
    add("deny file-read* file-write*", "subpath", &hidden_early)?;
    add("allow file-read-metadata", "literal", &[on_the_way, spec.readable.clone()].concat())?;
    add("allow file-read* file-map-executable", "subpath", &given)?;
    add("allow file-write*", "subpath", &given_writable)?;
    add("deny file-read* file-write*", "subpath", &hidden_late)?;
    add("deny file-write*", "subpath", &read_only)?;
    add("deny file-write-unlink", "literal", &pinned)?;
    add("allow network-bind network-inbound", "subpath", &private)?;
    add("allow network-outbound", "subpath", &given)?;
    add("allow file-read* file-write* file-ioctl", "literal", &Vec::from_iter(terminal.map(Path::to_owned)))?;
    for port in &spec.listen {
        text += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
    }
    Ok(text + NO_TYPING)
}

/// Every folder above any of these paths.
fn above(paths: &[PathBuf]) -> Vec<PathBuf> {
    let folders: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    folders.into_iter().map(Path::to_owned).collect()
}

/// A confined program chooses the names in its project, so a name must not be able to end its string.
fn quote(path: &Path) -> Result<String, Error> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    let text =
        text.ok_or_else(|| Error::Setup(format!("{path:?} has a character that a profile cannot hold. Rename it.")))?;
    Ok(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// No service that opens programs, reads the keychain or the clipboard, or resolves names is among those allowed.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read-metadata (literal "/dev") (literal "/tmp") (literal "/var"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local tcp "localhost:*"))
"#;
const NO_TYPING: &str = "(deny file-ioctl (ioctl-command TIOCSTI))\n";

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::{Folders, Mount};

    fn spec() -> Spec {
        let folders = Folders {
            user_home: "/Users/me".into(),
            wicket_home: "/Users/me/wicket".into(),
            state: "/Users/me/wicket/sandboxes/1".into(),
            tmp: "/scratch/tmp".into(),
        };
        let mut spec = Spec::new(Vec::new(), "/Users/me/shop".into(), folders, "/tools/wicket".into(), [].into());
        spec.writable.push("/Users/me/shop".into());
        spec.hidden.extend(["/Users/me/shop/.env".into(), "/Users/me/wicket".into()]);
        spec.read_only.push("/Users/me/shop/.git/hooks".into());
        spec.mounts.push(Mount { source: "/scratch/ask".into(), at: "/scratch/ask".into(), writable: false });
        spec.listen.push(3128);
        spec
    }

    #[test]
    fn each_exception_follows_the_rule_that_it_overrides() {
        let text = text(&spec(), None).unwrap();
        let mut rest = text.as_str();
        for rule in [
            "(deny default)",
            r#"(allow file-write* (subpath "/Users/me/shop"))"#,
            r#"(deny file-read* file-write* (subpath "/Users/me/shop/.env"))"#,
            r#"(deny file-read* file-write* (subpath "/Users/me/wicket"))"#,
            r#"(allow file-write* (subpath "/Users/me/wicket/sandboxes/1/home"))"#,
            r#"(deny file-write* (subpath "/Users/me/shop/.git/hooks"))"#,
            r#"(deny file-write-unlink (literal "/Users/me/shop/.git"))"#,
            r#"(allow network-outbound (subpath "/scratch/ask"))"#,
            r#"(allow network-outbound (remote tcp "localhost:3128"))"#,
        ] {
            rest = rest.split_once(rule).unwrap_or_else(|| panic!("{rule} is missing or early in:\n{text}")).1;
        }
        assert!(!text.contains(r#"(subpath "/Users/me")"#));
        assert!(!text.contains(r#"network-outbound (subpath "/Users/me/shop")"#));
    }

    #[test]
    fn a_name_cannot_add_a_rule() {
        let mut spec = spec();
        spec.hidden.push(r#"/Users/me/shop/.env\"))(allow default)"#.into());
        assert!(text(&spec, None).unwrap().contains(r#"(subpath "/Users/me/shop/.env\\\"))(allow default)"))"#));
        spec.hidden.push("/Users/me/shop/.env\n".into());
        assert!(text(&spec, None).is_err());
    }
}
