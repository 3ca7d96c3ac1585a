//! Copilot CLI in wicket's sandbox, with its own prompts skipped. Its deny rules still hold, and wicket's hook holds a call.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wicket_api::Error;

use crate::confined::{
    ConfinedLaunch, ENTERPRISE_DOMAIN, Profile, ProfileBuilder, object_at, read_object, remove_secrets,
};
use crate::follow::typed::Escapes;
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    let places = ["COPILOT_HOME", "COPILOT_PKG_CACHE_HOME", "XDG_CACHE_HOME", PROVIDER_URL, KEY_COMMAND];
    [&places[..], &PROVIDER_KEYS, &GITHUB_HOSTS, &TOKENS, &HARMLESS].concat().into_iter().map(String::from).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "copilot")?;
    let folder = builder.user_folder("COPILOT_HOME", FOLDER);
    let user_state = read_object(&folder.join("config.json"))?;
    match builder.variable(PROVIDER_URL) {
        Some(url) => set_up_provider(&mut builder, &url)?,
        None => set_up_github(&mut builder, &user_state)?,
    }

    let mut settings = read_object(&folder.join("settings.json"))?;
    remove_secrets(&mut settings);
    settings["disableAllHooks"] = json!(false);
    // Its own sandbox cannot start inside wicket's.
    object_at(&mut settings, "sandbox")["enabled"] = json!(false);
    builder.stage(".copilot/settings.json", &format!("{settings:#}\n"))?;
    for name in SERVER_CONFIGS.into_iter().filter(|name| folder.join(name).is_file()) {
        let mut config = read_object(&folder.join(name))?;
        remove_secrets(&mut config);
        builder.stage(&format!("{FOLDER}/{name}"), &config.to_string())?;
    }
    builder.stage_folder(HOOKS)?;
    let hooks_file = format!("{HOOKS}/wicket.json");
    let hooks = super::hooks(&launch.connection, &builder.inside(&hooks_file), true)?;
    builder.stage(&hooks_file, &hooks.unwrap_or_default())?;
    builder.share_entries(&folder.join("hooks"), HOOKS, |name| name != "wicket.json")?;
    builder.stage_instructions(&folder.join(INSTRUCTIONS), &format!("{FOLDER}/{INSTRUCTIONS}"))?;
    builder.share(&folder, FOLDER, &SHARED)?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;
    share_packages(&mut builder)?;
    write_state(&builder, &user_state)?;

    builder.pass_on(&HARMLESS);
    builder.set("COPILOT_AUTO_UPDATE", "false");
    builder.arguments(["--allow-all", "--disable-client-telemetry"]);
    builder.option("--model", launch.model);
    builder.option("--resume", launch.resume);
    builder.arguments(launch.arguments);
    builder.type_task(|words| Escapes::COPILOT_AND_GROK.paste(words));
    Ok(builder.finish())
}

/// The user's own model provider, which needs no GitHub login.
fn set_up_provider(builder: &mut ProfileBuilder<'_>, url: &str) -> Result<(), Error> {
    builder.allow_host(url)?;
    builder.set(PROVIDER_URL, url);
    for name in PROVIDER_KEYS {
        builder.stand_in_variable(name, &[url])?;
    }
    if let Some(command) = builder.variable(KEY_COMMAND) {
        let stand_in = builder.stand_in(&builder.key_from_command(KEY_COMMAND, &command)?, &[url])?;
        builder.set(PROVIDER_KEYS[0], stand_in);
    }
    Ok(())
}

fn set_up_github(builder: &mut ProfileBuilder<'_>, user_state: &Value) -> Result<(), Error> {
    let host = GITHUB_HOSTS.iter().find_map(|name| builder.variable(name));
    let host = host.as_deref().map(|host| host.trim_start_matches("https://")).filter(|host| *host != "github.com");
    let urls = match host {
        Some(host) if host.ends_with(ENTERPRISE_DOMAIN) => {
            vec![format!("https://api.{host}"), format!("https://copilot-api.{host}")]
        }
        Some(host) => {
            let cause =
                format!("Copilot has no models at {host:?}. Set COPILOT_GH_HOST to github.com or NAME.ghe.com.");
            return Err(Error::CannotConfine(cause));
        }
        None => GITHUB_URLS.map(String::from).into(),
    };
    let urls: Vec<_> = urls.iter().map(String::as_str).collect();
    builder.pass_on(&GITHUB_HOSTS);
    builder.refuse_hosts(&TELEMETRY_HOSTS);
    let Some(token) = TOKENS.iter().find_map(|name| builder.variable(name)).or_else(|| stored_token(user_state)) else {
        return Err(Error::CannotConfine(
            "Copilot CLI has no token, or keeps it in the system's keychain, which wicket does not read. Set \
             COPILOT_GITHUB_TOKEN to a fine-grained token with only the Copilot Requests permission."
                .into(),
        ));
    };
    let stand_in = builder.stand_in(&token, &urls)?;
    builder.set(TOKENS[0], stand_in);
    // The proxy refuses the token there.
    builder.arguments(["--disable-builtin-mcps"]);
    Ok(())
}

/// Where there is no keychain, Copilot keeps its tokens in its state, by host and login.
fn stored_token(state: &Value) -> Option<String> {
    let user = &state["lastLoggedInUser"];
    text(&state["copilotTokens"][format!("{}:{}", user["host"].as_str()?, user["login"].as_str()?)])
}

/// Copilot unpacks 200 MB of itself for each version, which it need not do again for each project.
fn share_packages(builder: &mut ProfileBuilder<'_>) -> Result<(), Error> {
    let default = || builder.user_folder("XDG_CACHE_HOME", ".cache").join("copilot");
    let packages = builder.variable("COPILOT_PKG_CACHE_HOME").map_or_else(default, Into::into).join("pkg");
    for platform in fs::read_dir(&packages).into_iter().flatten().flatten() {
        let target = Path::new(".cache/copilot/pkg").join(platform.file_name());
        let is_unpacked = |version: &str| platform.path().join(version).join(".extraction-complete").exists();
        builder.share_entries(&platform.path(), &target.to_string_lossy(), is_unpacked)?;
    }
    Ok(())
}

/// Copilot writes this file itself, so it is no mount. It gets no token, and nothing about other projects.
fn write_state(builder: &ProfileBuilder<'_>, user_state: &Value) -> Result<(), Error> {
    let mut state = builder.private_home.read_object(STATE);
    for name in COPIED_STATE {
        if let Some(value) = user_state.get(name) {
            state[name] = value.clone();
        }
    }
    // Whatever the project's own settings start is confined too.
    state["trustedFolders"] = json!([builder.launch.project.to_string_lossy(), builder.launch.cwd.to_string_lossy()]);
    builder.private_home.write(STATE, &format!("{state:#}\n"))
}

const FOLDER: &str = ".copilot";
const HOOKS: &str = ".copilot/hooks";
const STATE: &str = ".copilot/config.json";
const INSTRUCTIONS: &str = "copilot-instructions.md";
const SERVER_CONFIGS: [&str; 2] = ["mcp-config.json", "lsp-config.json"];
const SHARED: [&str; 4] = ["agents", "installed-plugins", "instructions", "skills"];
const COPIED_STATE: [&str; 3] = ["askedSetupTerminals", "firstLaunchAt", "installedPlugins"];

const PROVIDER_URL: &str = "COPILOT_PROVIDER_BASE_URL";
const PROVIDER_KEYS: [&str; 2] = ["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"];
const KEY_COMMAND: &str = "COPILOT_PROVIDER_API_KEY_COMMAND";
const GITHUB_HOSTS: [&str; 2] = ["COPILOT_GH_HOST", "GH_HOST"];
const TOKENS: [&str; 3] = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];
const HARMLESS: [&str; 11] = [
    "COPILOT_AUTO_TIER",
    "COPILOT_MODEL",
    "COPILOT_OFFLINE",
    "COPILOT_PROVIDER_AZURE_API_VERSION",
    "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS",
    "COPILOT_PROVIDER_MAX_PROMPT_TOKENS",
    "COPILOT_PROVIDER_MODEL_ID",
    "COPILOT_PROVIDER_TRANSPORT",
    "COPILOT_PROVIDER_TYPE",
    "COPILOT_PROVIDER_WIRE_API",
    "COPILOT_PROVIDER_WIRE_MODEL",
];
/// Copilot asks GitHub's API which of the others serves the user's plan.
const GITHUB_URLS: [&str; 5] = [
    "https://api.github.com",
    "https://api.githubcopilot.com",
    "https://api.individual.githubcopilot.com",
    "https://api.business.githubcopilot.com",
    "https://api.enterprise.githubcopilot.com",
];
const TELEMETRY_HOSTS: [&str; 3] = [
    "telemetry.individual.githubcopilot.com",
    "telemetry.business.githubcopilot.com",
    "telemetry.enterprise.githubcopilot.com",
];
