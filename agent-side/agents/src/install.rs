//! Puts wicket's hooks in an agent's settings, and finds them there.

mod entries;
mod json_text;
pub(crate) mod settings;
pub(crate) mod status;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use wicket_api::{Error, Home};

/// How long agents are told to wait for a hook that asks. Guard mode's own deadline must be shorter.
pub const HOOK_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// How an agent is to call wicket.
pub struct Connection<'a> {
    /// This binary.
    pub program: &'a Path,
    /// The home to ask in. With none, the hooks are taken out.
    pub home: Option<&'a Home>,
    /// Guard mode's deadline, if it is on.
    pub guard: Option<Duration>,
}

impl Connection<'_> {
    /// The hook's arguments. The home is spelled out, because a project's settings can set the hook's environment.
    pub(crate) fn argv(&self, agent: &str, guarding: bool) -> Result<Option<Vec<String>>, Error> {
        let Some(home) = self.home else { return Ok(None) };
        let text = |path: &Path| path.to_str().map(String::from).ok_or_else(|| Error::PathNotText(path.into()));
        let mut argv = vec![text(self.program)?, "hook".into(), agent.into(), "--home".into(), text(home.path())?];
        if let Some(deadline) = self.guard.filter(|_| guarding) {
            argv.extend(["--guard".into(), "--deadline".into(), format!("{}ms", deadline.as_millis())]);
        }
        Ok(Some(argv))
    }

    /// The same for a shell. Agents run the call when its hook crashes or cannot start, unless that exits with 2.
    /// `file` is where the user would find the hook to delete it.
    pub(crate) fn command(
        &self,
        agent: &str,
        file: &Path,
        guarding: bool,
        more: &[&str],
    ) -> Result<Option<String>, Error> {
        let Some(argv) = self.argv(agent, guarding)? else { return Ok(None) };
        let command = shlex::try_join(argv.iter().map(String::as_str).chain(more.iter().copied()));
        let command = command.map_err(|_| Error::PathNotText(self.program.into()))?;
        if !guarding {
            return Ok(Some(command));
        }
        let option = if self.guard.is_some() { " --guard" } else { "" };
        let if_missing = format!(
            "{} is missing, so every call is refused. Stop, and ask the user to run: wicket connect {agent}{option}. If \
             wicket was removed on purpose, the user must delete its hooks from {}",
            argv[0],
            file.display()
        );
        // Of standard error, Copilot passes on nothing, and Grok only the first line, which is the shell's own complaint.
        let reply = match agent {
            "copilot" => Some(json!({ "permissionDecision": "deny", "permissionDecisionReason": if_missing })),
            "grok" => Some(json!({ "decision": "deny", "reason": if_missing })),
            _ => None,
        };
        let reply = reply.map(|reply| reply.to_string());
        // The agent's shell need not be a POSIX one.
        let explain = ["/bin/sh", "-c", EXPLAIN_FAILURE, &argv[0], &if_missing].into_iter().chain(reply.as_deref());
        let explain = shlex::try_join(explain);
        let explain = explain.map_err(|_| Error::PathNotText(self.program.into()))?;
        Ok(Some(format!("{command} || {explain} || exit 2")))
    }

    /// The text of a plugin whose own code is `script`, unless the hooks are to be taken out. `mark` is its first line.
    pub(crate) fn plugin(&self, agent: &str, file: &Path, mark: &str, script: &str) -> Result<Option<String>, Error> {
        let commands = self.argv(agent, false)?.zip(self.argv(agent, true)?);
        Ok(commands.map(|(hook, screen)| {
            let wicket = json!({ "hook": hook, "screen": screen, "file": file.to_string_lossy() });
            format!("{mark}\nconst wicket = {wicket};\n\n{RUN_HOOK}\n{script}")
        }))
    }

    /// Whether the command runs this agent's hook, from wherever wicket was installed at the time.
    pub(crate) fn is_ours(&self, agent: &str, command: &str) -> bool {
        let words = shlex::split(command).unwrap_or_default();
        let [first, hook, named, ..] = words.as_slice() else { return false };
        let name = Path::new(first).file_name();
        // An earlier `connect` may have stored a file with the version in its name.
        let is_wicket = name.is_some_and(|name| name.as_encoded_bytes().starts_with(b"wicket"));
        (is_wicket || name == self.program.file_name()) && hook == "hook" && named == agent
    }
}

/// An agent's folder of settings: the one that `variable` names, or else `below_home`.
pub(crate) fn settings_folder(variable: &str, below_home: &str) -> Result<PathBuf, Error> {
    let named = std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    named.or_else(|| Some(wicket_api::user_home()?.join(below_home))).ok_or(Error::NoSettings)
}

/// A script that always fails. It is given the binary, what to say if that is missing, and perhaps the same as a reply.
/// It always says something, because Gemini CLI runs the call after a hook that fails in silence.
const EXPLAIN_FAILURE: &str = "if test -x \"$0\"; then echo The call is refused. >&2; \
                               else echo \"$1\" >&2; test -z \"$2\" || echo \"$2\"; fi; false";
const RUN_HOOK: &str = include_str!("install/run-hook.js");
