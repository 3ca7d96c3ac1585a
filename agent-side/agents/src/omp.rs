//! oh-my-pi, a fork of pi with tools of its own. Its extension reports events as pi's does.

mod edits;
mod paths;
mod tools;

use std::path::PathBuf;

use serde_json::Value;
use wicket_api::Error;

use crate::adapter::{Adapter, ForcedPrompt, HookEvent, Printed, Reply, Traits};
use crate::confined::{ConfinedLaunch, Profile};
use crate::install::settings::{self, Change};
use crate::install::{Connection, settings_folder};
use crate::pi::{self, Pi};

pub(crate) struct Omp;

impl Adapter for Omp {
    fn traits(&self) -> Traits {
        let advice = "Your phone cannot answer oh-my-pi's own prompts, which are off unless you have turned them on.\n\
                      Restart it. With --profile or --no-extensions, it does not load wicket's extension.";
        Traits { id: "omp", name: "oh-my-pi", hides_dialog: true, reply_wait: None, advice }
    }

    fn can_grant(&self) -> bool {
        false
    }

    fn can_confine(&self) -> bool {
        false
    }

    fn is_scripted(&self, payload: &Value) -> bool {
        Pi.is_scripted(payload)
    }

    fn forced_prompt(&self) -> ForcedPrompt {
        ForcedPrompt::Held
    }

    /// The same variable moves pi's folder, so the two extensions need different names.
    fn settings_file(&self) -> Result<PathBuf, Error> {
        Ok(settings_folder(pi::HOME_VARIABLE, ".omp/agent")?.join("extensions/wicket-omp.js"))
    }

    fn install(&self, connection: &Connection<'_>) -> Result<Change, Error> {
        let file = self.settings_file()?;
        let extension = connection.plugin("omp", &file, MARK, include_str!("omp/extension.js"))?;
        settings::set_file(file, extension, MARK)
    }

    fn confine(&self, _: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
        let cause = "wicket cannot keep oh-my-pi's logins outside the sandbox, so it does not start it there. Use guard \
                     mode instead: wicket connect omp --guard";
        Err(Error::CannotConfine(cause.into()))
    }

    fn variables(&self) -> Vec<String> {
        Vec::new()
    }

    fn parse_event(&self, payload: &Value, _: Option<&str>) -> Option<HookEvent> {
        let began_in = PathBuf::from(payload["cwd"].as_str()?);
        let parsed = pi::parse_event(payload, |id, tool, fields| tools::call(id, tool, fields, &began_in))?;
        let folder = payload["tool_input"]["cwd"].as_str().filter(|_| payload["tool_name"] == tools::SHELL);
        Some(parsed.in_folder(began_in, folder))
    }

    fn print(&self, payload: &Value, reply: Reply) -> Printed {
        Pi.print(payload, reply)
    }
}

const MARK: &str = "// Written by `wicket connect omp`, and removed by `wicket disconnect omp`.";
