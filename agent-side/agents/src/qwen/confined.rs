//! Qwen Code in wicket's sandbox, with its own prompts skipped. Its deny rules still hold, and wicket's hook holds a call.

use serde_json::{Value, json};
use wicket_api::Error;

use super::{FOLDER, HOME_VARIABLE, events};
use crate::confined::{ConfinedLaunch, Profile, ProfileBuilder, object_at, read_dotenv, read_object, remove_secrets};
use crate::install::settings::{Dialect, Wait};
use crate::install::{HOOK_TIMEOUT, settings_folder};
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    let settings = settings_folder(HOME_VARIABLE, FOLDER).and_then(|folder| read_object(&folder.join("settings.json")));
    let settings = settings.unwrap_or_default();
    let named = models(&settings).filter_map(|(_, model)| text(&model["envKey"]));
    let usual = PROTOCOLS.iter().flat_map(|protocol| [protocol.key_variable, protocol.url_variable]);
    usual.chain(HARMLESS).chain([HOME_VARIABLE]).map(String::from).chain(named).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "qwen")?;
    let folder = builder.user_folder(HOME_VARIABLE, FOLDER);
    let settings_file = folder.join("settings.json");
    let user = User { settings: read_object(&settings_file)?, dotenv: read_dotenv(&folder.join(".env"))? };
    let mut settings = user.settings.clone();
    remove_secrets(&mut settings);
    set_up_models(&mut builder, &user, &mut settings)?;

    settings["disableAllHooks"] = json!(false);
    // Its own sandboxes cannot start inside wicket's.
    if let Some(tools) = settings.get_mut("tools").and_then(Value::as_object_mut) {
        tools.retain(|name, _| name != "sandbox" && name != "executionSandbox");
    }
    // A command that crosses the sandbox first waits for a person.
    object_at(object_at(&mut settings, "tools"), "shell")["defaultTimeoutMs"] = json!(HOOK_TIMEOUT.as_secs() * 1000);
    // Whatever the project's own settings start is confined too.
    object_at(&mut settings, "security")["folderTrust"] = json!({ "enabled": false });
    object_at(&mut settings, "general")["enableAutoUpdate"] = json!(false);
    object_at(&mut settings, "privacy")["usageStatisticsEnabled"] = json!(false);
    let events = events(Wait::WhileHolding);
    let settings = Dialect::Gemini.with_hooks(&settings_file, &settings, "qwen", &launch.connection, &events)?;
    builder.stage(".qwen/settings.json", &settings)?;
    builder.stage_instructions(&folder.join("QWEN.md"), ".qwen/QWEN.md")?;
    builder.share(&folder, FOLDER, &SHARED)?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;

    Ok(builder.finish_with_gemini_options(true))
}

/// The user's own files, either of which can set variables.
struct User {
    settings: Value,
    dotenv: Value,
}

impl User {
    fn variable(&self, builder: &ProfileBuilder<'_>, name: &str) -> Option<String> {
        let stored = || text(&self.dotenv[name]).or_else(|| text(&self.settings["env"][name]));
        builder.variable(name).or_else(stored).filter(|value| !value.is_empty())
    }
}

/// A kind of API, with its usual variables and address.
struct Protocol {
    id: &'static str,
    key_variable: &'static str,
    url_variable: &'static str,
    url: &'static str,
}

/// Allows each model's host, and puts stand-ins in `settings` and the environment.
fn set_up_models(builder: &mut ProfileBuilder<'_>, user: &User, settings: &mut Value) -> Result<(), Error> {
    let protocol_of = |id: &str| PROTOCOLS.iter().find(|protocol| id.starts_with(protocol.id));
    let mut keys = Vec::new();
    for (protocol, model) in models(&user.settings).map(|(id, model)| (protocol_of(id), model)) {
        let url = text(&model["baseUrl"]).or_else(|| Some(protocol?.url.into()));
        let variable = text(&model["envKey"]).or_else(|| Some(protocol?.key_variable.into()));
        keys.extend(variable.zip(url));
    }
    let auth = &user.settings["security"]["auth"];
    let selected = auth["selectedType"].as_str().and_then(protocol_of);
    // A key that the user has for another program goes only to the kind of API that Qwen Code is set to use.
    for protocol in PROTOCOLS.iter().filter(|protocol| selected.is_none_or(|selected| selected.id == protocol.id)) {
        let named_url = user.variable(builder, protocol.url_variable).or_else(|| text(&auth["baseUrl"]));
        if let Some(url) = &named_url {
            builder.set(protocol.url_variable, url);
        }
        let url = named_url.unwrap_or_else(|| protocol.url.into());
        if let Some(key) = auth["apiKey"].as_str().filter(|key| selected.is_some() && !key.is_empty()) {
            settings["security"]["auth"]["apiKey"] = json!(builder.stand_in(key, &[&url])?);
        }
        if keys.iter().all(|(variable, _)| variable != protocol.key_variable) {
            keys.push((protocol.key_variable.into(), url));
        }
    }
    for (variable, url) in keys {
        let Some(key) = user.variable(builder, &variable) else { continue };
        let stand_in = builder.stand_in(&key, &[&url])?;
        if let Some(stored) = settings.get_mut("env").and_then(Value::as_object_mut) {
            stored.remove(&variable);
        }
        builder.set(&variable, stand_in);
    }
    for name in HARMLESS {
        if let Some(value) = user.variable(builder, name) {
            builder.set(name, value);
        }
    }
    if builder.has_hosts() {
        return Ok(());
    }
    Err(Error::CannotConfine(
        "Qwen Code has no API key. Start it outside the sandbox, and give it one with /auth.".into(),
    ))
}

/// Each model in the settings, with the kind of its API.
fn models(settings: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let providers = settings["modelProviders"].as_object().into_iter().flatten();
    providers.flat_map(|(id, models)| models.as_array().into_iter().flatten().map(move |model| (id, model)))
}

const SHARED: [&str; 5] = ["agents", "commands", "hooks", "rules", "skills"];
const HARMLESS: [&str; 4] = ["ANTHROPIC_MODEL", "GEMINI_MODEL", "OPENAI_MODEL", "QWEN_MODEL"];
const PROTOCOLS: [Protocol; 3] = [
    Protocol {
        id: "anthropic",
        key_variable: "ANTHROPIC_API_KEY",
        url_variable: "ANTHROPIC_BASE_URL",
        url: "https://api.anthropic.com",
    },
    Protocol {
        id: "gemini",
        key_variable: "GEMINI_API_KEY",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        url: "https://generativelanguage.googleapis.com",
    },
    Protocol {
        id: "openai",
        key_variable: "OPENAI_API_KEY",
        url_variable: "OPENAI_BASE_URL",
        url: "https://api.openai.com",
    },
];
