//! Gemini CLI in wicket's sandbox, with its own prompts skipped. Its deny rules still hold, and wicket's hook holds a call.

use serde_json::json;
use wicket_api::Error;

use super::{EVENTS, PARENT_VARIABLE, SETTINGS};
use crate::confined::{ConfinedLaunch, Profile, ProfileBuilder, object_at, read_dotenv, read_object, remove_secrets};
use crate::install::HOOK_TIMEOUT;
use crate::install::settings::Dialect;
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    [PARENT_VARIABLE, KEY, API_VARIABLE].into_iter().chain(HARMLESS).map(String::from).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "gemini")?;
    let folder = builder.user_folder(PARENT_VARIABLE, "").join(FOLDER);
    let settings_file = folder.join("settings.json");
    let mut settings = read_object(&settings_file)?;
    remove_secrets(&mut settings);

    let stored = read_dotenv(&folder.join(".env"))?;
    let [key, api] = [KEY, API_VARIABLE].map(|name| builder.variable(name).or_else(|| text(&stored[name])));
    let Some(key) = key else {
        let cause =
            "Gemini CLI has no API key, and wicket cannot keep a Google login outside the sandbox. Set GEMINI_API_KEY.";
        return Err(Error::CannotConfine(cause.into()));
    };
    let stand_in = builder.stand_in(&key, &[api.as_deref().unwrap_or(API)])?;
    builder.set(KEY, stand_in);
    if let Some(api) = api {
        builder.set(API_VARIABLE, api);
    }
    builder.pass_on(&HARMLESS);
    builder.refuse_hosts(&["play.googleapis.com"]);

    let security = object_at(&mut settings, "security");
    let may_skip_prompts = security["disableYoloMode"] != true;
    security["auth"] = json!({ "selectedType": "gemini-api-key" });
    // Its own sandboxes cannot start inside wicket's.
    security["toolSandboxing"] = json!(false);
    object_at(&mut settings, "tools")["sandbox"] = json!(false);
    // A command that crosses the sandbox prints nothing while it waits for a person.
    object_at(object_at(&mut settings, "tools"), "shell")["inactivityTimeout"] = json!(HOOK_TIMEOUT.as_secs());
    object_at(&mut settings, "hooksConfig")["enabled"] = json!(true);
    object_at(&mut settings, "general")["enableAutoUpdate"] = json!(false);
    object_at(&mut settings, "general")["enableAutoUpdateNotification"] = json!(false);
    object_at(&mut settings, "privacy")["usageStatisticsEnabled"] = json!(false);
    let settings = Dialect::Gemini.with_hooks(&settings_file, &settings, "gemini", &launch.connection, &EVENTS)?;
    builder.stage(SETTINGS, &settings)?;
    builder.stage_instructions(&folder.join("GEMINI.md"), ".gemini/GEMINI.md")?;
    builder.share(&folder, FOLDER, &SHARED)?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;

    // It runs no hooks in a folder that it does not trust. Whatever the project's own settings start is confined too.
    builder.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    Ok(builder.finish_with_gemini_options(may_skip_prompts))
}

const FOLDER: &str = ".gemini";
const SHARED: [&str; 5] = ["agents", "commands", "hooks", "policies", "skills"];
const KEY: &str = "GEMINI_API_KEY";
const API_VARIABLE: &str = "GOOGLE_GEMINI_BASE_URL";
const API: &str = "https://generativelanguage.googleapis.com";
const HARMLESS: [&str; 2] = ["GEMINI_MODEL", "GOOGLE_GENAI_API_VERSION"];
