//! Grok in wicket's sandbox, with its own prompts skipped. Its deny rules still hold, and wicket's hook holds a call.

use serde_json::{Value, json};
use wicket_api::Error;

use crate::confined::{ConfinedLaunch, Profile, ProfileBuilder, object_at, read_object, read_toml, remove_secrets};
use crate::follow::typed::Escapes;
use crate::install::settings_folder;
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    let config = settings_folder("GROK_HOME", FOLDER).and_then(|folder| read_toml(&folder.join(CONFIG)));
    let config = config.unwrap_or_default();
    let named = models(&config).flat_map(|(_, model)| key_variables(model));
    ["GROK_HOME", KEY, API_VARIABLE].into_iter().map(String::from).chain(named).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "grok")?;
    let folder = builder.user_folder("GROK_HOME", FOLDER);
    let user_config = read_toml(&folder.join(CONFIG))?;
    let mut config = user_config.clone();
    remove_secrets(&mut config);
    set_up_models(&mut builder, &user_config, &mut config)?;
    if let Some(endpoints) = config.get_mut("endpoints").and_then(Value::as_object_mut) {
        endpoints.retain(|name, _| name.ends_with("_url"));
    }
    // The runs of a project share a home, and a leader process there would take another run's hooks.
    object_at(&mut config, "cli")["use_leader"] = json!(false);
    object_at(&mut config, "cli")["auto_update"] = json!(false);
    object_at(&mut config, "features")["telemetry"] = json!(false);
    let config = toml::to_string(&config);
    let config = config.map_err(|error| Error::Settings { path: folder.join(CONFIG), cause: error.to_string() })?;
    builder.stage(&format!("{FOLDER}/{CONFIG}"), &config)?;

    // Grok obeys Claude Code's rules too.
    let claude = read_object(&builder.inside(CLAUDE_SETTINGS))?;
    if claude["permissions"].is_object() {
        let mut rules = json!({ "permissions": claude["permissions"] });
        remove_secrets(&mut rules);
        builder.stage(CLAUDE_SETTINGS, &rules.to_string())?;
    }
    let hooks_file = format!("{HOOKS}/wicket.json");
    builder.stage_folder(HOOKS)?;
    builder.stage(&hooks_file, &super::hooks(&launch.connection, &builder.inside(&hooks_file))?)?;
    // This list would let the agent turn the hooks off.
    builder.stage(".grok/disabled-hooks", "")?;
    builder.share_entries(&folder.join("hooks"), HOOKS, |name| name != "wicket.json")?;
    builder.share(&folder, FOLDER, &SHARED)?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;

    builder.refuse_hosts(&["api.mixpanel.com"]);
    // It asks xAI for announcements and settings, whichever model it uses.
    builder.refuse_hosts_at_start(&["cli-chat-proxy.grok.com", "x.ai"]);
    // Whatever the project's own settings start is confined too.
    builder.set("GROK_FOLDER_TRUST", "0");
    // Its own sandbox cannot start inside wicket's.
    builder.set("GROK_SANDBOX", "off");
    if !builder.has_user_option(&["--permission-mode", "--always-approve", "--yolo"]) {
        builder.arguments(["--always-approve"]);
    }
    builder.option("--rules", Some(launch.instructions).filter(|_| !builder.has_user_option(&["--rules"])));
    builder.option("--model", launch.model);
    builder.option("--resume", launch.resume);
    builder.arguments(launch.arguments);
    builder.type_task(|words| Escapes::COPILOT_AND_GROK.paste(words));
    Ok(builder.finish())
}

/// Allows each model's host, and puts stand-ins in `config` and the environment.
fn set_up_models(builder: &mut ProfileBuilder<'_>, user_config: &Value, config: &mut Value) -> Result<(), Error> {
    let api = builder.variable(API_VARIABLE).or_else(|| text(&user_config["endpoints"]["xai_api_base_url"]));
    let api = api.unwrap_or_else(|| API.into());
    builder.pass_on(&[API_VARIABLE]);
    builder.stand_in_variable(KEY, &[&api])?;
    for (id, model) in models(user_config) {
        let url = text(&model["base_url"]).unwrap_or_else(|| api.clone());
        builder.allow_host(&url)?;
        if let Some(key) = model["api_key"].as_str() {
            config["model"][id]["api_key"] = json!(builder.stand_in(key, &[&url])?);
        }
        for name in key_variables(model) {
            builder.stand_in_variable(&name, &[&url])?;
        }
    }
    if builder.has_hosts() {
        return Ok(());
    }
    let cause =
        "Grok has no API key, and wicket cannot keep a login from `grok login` outside the sandbox. Set XAI_API_KEY.";
    Err(Error::CannotConfine(cause.into()))
}

fn models(config: &Value) -> impl Iterator<Item = (&String, &Value)> {
    config["model"].as_object().into_iter().flatten()
}

/// `env_key` is one name or a list of them.
fn key_variables(model: &Value) -> Vec<String> {
    let named = &model["env_key"];
    named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice).iter().filter_map(text).collect()
}

const FOLDER: &str = ".grok";
const CONFIG: &str = "config.toml";
const HOOKS: &str = ".grok/hooks";
const CLAUDE_SETTINGS: &str = ".claude/settings.json";
const SHARED: [&str; 8] = ["AGENTS.md", "agents", "commands", "personas", "plugins", "rules", "skills", "workflows"];
const KEY: &str = "XAI_API_KEY";
const API_VARIABLE: &str = "GROK_XAI_API_BASE_URL";
const API: &str = "https://api.x.ai";
