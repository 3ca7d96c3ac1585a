//! Codex in wicket's sandbox, where its own sandbox cannot start. Without that it asks only where the user's rules say so.
//!
//! It runs without its daemon: the runs of a project share a home, and a daemon there would take another run's hooks.

use std::fs;
use std::path::{Path, PathBuf};

use data_encoding::BASE64URL_NOPAD;
use jiff::Timestamp;
use serde_json::{Value, json};
use wicket_api::Error;

use super::{EVENTS, trust};
use crate::confined::{ConfinedLaunch, Profile, ProfileBuilder, object_at, read_object, read_toml, remove_secrets};
use crate::follow::typed::Escapes;
use crate::install::{settings, settings_folder};
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    let configs = settings_folder("CODEX_HOME", FOLDER).and_then(|folder| read_configs(&folder)).unwrap_or_default();
    let providers = configs.iter().filter_map(|(_, config)| config["model_providers"].as_object()).flatten();
    let named = providers.filter_map(|(_, provider)| text(&provider["env_key"]));
    ["CODEX_HOME", "OPENAI_BASE_URL"].into_iter().chain(KEYS).map(String::from).chain(named).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "codex")?;
    let folder = builder.user_folder("CODEX_HOME", FOLDER);
    let configs = read_configs(&folder)?;
    let tokens = set_up_providers(&mut builder, &folder, &configs)?;
    builder.refuse_hosts(&["ab.chatgpt.com"]);
    // Codex fetches its announcements there, and no setting stops that.
    builder.refuse_hosts_at_start(&["raw.githubusercontent.com"]);

    let hooks_file = folder.join("hooks.json");
    let user_hooks = read_object(&hooks_file)?;
    let mut hooks = user_hooks.clone();
    remove_secrets(&mut hooks);
    let hooks = settings::with_hooks(&hooks_file, &hooks, "codex", &launch.connection, &EVENTS)?;
    builder.stage(HOOKS, &hooks)?;

    for (name, mut config) in configs {
        remove_secrets(&mut config);
        replace_tokens(&mut config, &tokens);
        if name == CONFIG {
            let states = object_at(object_at(&mut config, "hooks"), "state");
            trust::trust_copy(states, (&hooks_file, &user_hooks), (&builder.inside(HOOKS), &hooks));
            adapt(&mut config, launch);
            decline_upgrades(&mut config, &folder);
        }
        let text = toml::to_string(&config).map_err(|error| damaged(&folder.join(&name), error))?;
        builder.stage(&format!("{FOLDER}/{name}"), &text)?;
    }
    builder.share(&folder, FOLDER, &SHARED)?;
    // Codex keeps its own skills in this folder too, so it must stay writable.
    builder.share_entries(&folder.join("skills"), ".codex/skills", |name| !name.starts_with('.'))?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;
    add_arguments(&mut builder);
    Ok(builder.finish())
}

/// The name and content of `config.toml`, and then of each profile.
fn read_configs(folder: &Path) -> Result<Vec<(String, Value)>, Error> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let names = [CONFIG.to_owned()].into_iter().chain(names.filter(|name| name.ends_with(".config.toml")));
    names.map(|name| read_toml(&folder.join(&name)).map(|config| (name, config))).collect()
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Settings { path: PathBuf::from(path), cause: format!("it is not valid TOML: {cause}") }
}

/// Allows each provider that a config selects. Returns the stand-in for each that has its token in a config.
fn set_up_providers(
    builder: &mut ProfileBuilder<'_>,
    folder: &Path,
    configs: &[(String, Value)],
) -> Result<Vec<(String, String)>, Error> {
    let mut tokens = Vec::new();
    let mut openai_urls = Vec::new();
    for (name, config) in configs {
        let default = (name == CONFIG).then_some("openai");
        let Some(id) = config["model_provider"].as_str().or(default) else { continue };
        let mut definitions = [config, &configs[0].1].into_iter().map(|config| &config["model_providers"][id]);
        let provider = definitions.find(|provider| provider.is_object()).unwrap_or(&Value::Null);
        let url = match (text(&provider["base_url"]), id) {
            (Some(url), _) => url,
            (None, "ollama") => "http://localhost:11434".into(),
            (None, "lmstudio") => "http://localhost:1234".into(),
            (None, "openai") => {
                builder.pass_on(&["OPENAI_BASE_URL"]);
                let url = text(&config["openai_base_url"]).or_else(|| builder.variable("OPENAI_BASE_URL"));
                url.unwrap_or_else(|| OPENAI_URL.into())
            }
            // Another profile may still work.
            (None, _) if name != CONFIG => continue,
            (None, _) => {
                let cause = format!("Codex's provider {id} has no base_url. Give it one, or choose another provider.");
                return Err(Error::CannotConfine(cause));
            }
        };
        builder.allow_host(&url)?;
        if let Some(variable) = provider["env_key"].as_str() {
            builder.stand_in_variable(variable, &[&url])?;
        }
        if let Some(token) = provider[BEARER_TOKEN].as_str() {
            tokens.push((id.to_owned(), builder.stand_in(token, &[&url])?));
        }
        if id == "openai" || provider["requires_openai_auth"] == true {
            openai_urls.push(url);
        }
    }
    if !openai_urls.is_empty() {
        let urls: Vec<_> = openai_urls.iter().map(String::as_str).collect();
        set_up_login(builder, folder, &configs[0].1, &urls)?;
    }
    Ok(tokens)
}

fn replace_tokens(config: &mut Value, stand_ins: &[(String, String)]) {
    for (id, provider) in config.get_mut("model_providers").and_then(Value::as_object_mut).into_iter().flatten() {
        let Some(provider) = provider.as_object_mut() else { continue };
        let stand_in = stand_ins.iter().find(|(known, _)| known == id);
        if let Some((_, stand_in)) = provider.remove(BEARER_TOKEN).and(stand_in) {
            provider.insert(BEARER_TOKEN.into(), json!(stand_in));
        }
    }
}

fn set_up_login(builder: &mut ProfileBuilder<'_>, folder: &Path, config: &Value, urls: &[&str]) -> Result<(), Error> {
    let auth = read_object(&folder.join("auth.json"))?;
    let chatgpt_url = config["chatgpt_base_url"].as_str().unwrap_or(CHATGPT_URL);
    if auth["tokens"].is_object() {
        return set_up_chatgpt(builder, &auth["tokens"], &[&[chatgpt_url], urls].concat());
    }
    if let Some(key) = text(&auth["OPENAI_API_KEY"]).or_else(|| KEYS.iter().find_map(|name| builder.variable(name))) {
        let auth = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": builder.stand_in(&key, urls)? });
        return builder.stage(AUTH, &auth.to_string());
    }
    Err(Error::CannotConfine(
        "Codex is not logged in, or keeps its login in the system's keychain, which wicket does not read. Run `codex \
         login`, with cli_auth_credentials_store = \"file\" in its config.toml."
            .into(),
    ))
}

/// Codex saves a refreshed login by replacing its file, which it cannot do to a mount. So it gets no refresh token, and
/// a stand-in for the access token, which lasts for days.
fn set_up_chatgpt(builder: &mut ProfileBuilder<'_>, tokens: &Value, urls: &[&str]) -> Result<(), Error> {
    let [access, identity] = ["access_token", "id_token"].map(|name| tokens[name].as_str().unwrap_or_default());
    let now = Timestamp::now();
    if expiry(access).is_some_and(|expiry| expiry <= now.as_second()) {
        let cause = "Codex's ChatGPT login has expired. Start `codex` once without the sandbox, which renews it.";
        return Err(Error::CannotConfine(cause.into()));
    }
    let stand_in = builder.stand_in(access, urls)?;
    // Codex reads the account and its plan from this token. Without its signature, it proves nothing.
    let unsigned = identity.rsplit_once('.').map_or("", |(claims, _)| claims);
    let tokens = json!({
        "id_token": format!("{unsigned}.unsigned"),
        "access_token": stand_in,
        "refresh_token": "none",
        "account_id": tokens["account_id"],
    });
    builder.refuse_hosts(&[LOGIN_HOST]);
    builder
        .stage(AUTH, &json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now.to_string() }).to_string())
}

/// When a JSON web token expires, in seconds since 1970.
fn expiry(token: &str) -> Option<i64> {
    let claims = BASE64URL_NOPAD.decode(token.split('.').nth(1)?.as_bytes()).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()
}

fn adapt(config: &mut Value, launch: &ConfinedLaunch<'_>) {
    // Codex could not save the answer to its question, and whatever the project's settings start is confined too.
    let trusted = |folder: &Path| (folder.to_string_lossy().into_owned(), json!({ "trust_level": "trusted" }));
    config["projects"] = [launch.project, launch.cwd].into_iter().map(trusted).collect();
    let own = config["developer_instructions"].as_str().unwrap_or_default();
    config["developer_instructions"] = json!(format!("{own}\n\n{}", launch.instructions).trim());
    config["check_for_update_on_startup"] = json!(false);
    config["cli_auth_credentials_store"] = json!("file");
    object_at(config, "analytics")["enabled"] = json!(false);
    object_at(config, "notice")["hide_full_access_warning"] = json!(true);
    let features = object_at(config, "features");
    features["daemon_auto_start"] = json!(false);
    // Plugins are fetched from GitHub at each start.
    features["plugins"] = json!(false);
    if let Some(fields) = config.as_object_mut() {
        fields.retain(|key, _| !NOT_INSIDE.contains(&key.as_str()));
    }
}

/// Codex offers a model's successor before the first turn, until it has saved an answer, which it cannot do inside.
fn decline_upgrades(config: &mut Value, folder: &Path) {
    let answered = object_at(object_at(config, "notice"), "model_migrations");
    for (model, successor) in BUNDLED_UPGRADES {
        if answered[model].is_null() {
            answered[model] = json!(successor);
        }
    }
    let cache = read_object(&folder.join("models_cache.json")).unwrap_or_default();
    for model in cache["models"].as_array().into_iter().flatten() {
        if let Some((model, successor)) = model["slug"].as_str().zip(model["upgrade"]["model"].as_str()) {
            answered[model] = json!(successor);
        }
    }
}

/// Options outrank the project's own config.
fn add_arguments(builder: &mut ProfileBuilder<'_>) {
    let launch = builder.launch;
    builder.arguments(launch.resume.map(|_| "resume"));
    builder.option("--enable", Some("hooks"));
    if !builder.has_user_option(&["--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me"]) {
        if !builder.has_user_option(&["--sandbox", "-s"]) {
            builder.option("--sandbox", Some("danger-full-access"));
        }
        // With `never`, Codex would refuse what the user's rules ask about.
        if !builder.has_user_option(&["--ask-for-approval", "-a"]) {
            builder.option("--ask-for-approval", Some("on-request"));
        }
    }
    if launch.is_detached {
        // Otherwise a hook that the user has not reviewed opens a dialog. It runs confined, like any command.
        builder.arguments(["--dangerously-bypass-hook-trust"]);
    }
    builder.option("--model", launch.model);
    builder.arguments(launch.arguments);
    if let Some(session) = launch.resume {
        builder.arguments(["--", session]);
    }
    builder.type_task(|words| Escapes::CODEX.paste(words));
}

const FOLDER: &str = ".codex";
const CONFIG: &str = "config.toml";
const HOOKS: &str = ".codex/hooks.json";
const AUTH: &str = ".codex/auth.json";
const SHARED: [&str; 7] = ["AGENTS.md", "AGENTS.override.md", "agents", "hooks", "prompts", "rules", "themes"];
/// Settings for Codex's own sandbox, and places that do not exist inside.
const NOT_INSIDE: [&str; 4] = ["default_permissions", "sandbox_mode", "sqlite_home", "log_dir"];
/// What Codex 0.177 offers when it has fetched no list of models.
const BUNDLED_UPGRADES: [(&str, &str); 4] = [
    ("gpt-5.5", "gpt-6-sol"),
    ("gpt-5.6-luna", "gpt-6-luna"),
    ("gpt-5.6-sol", "gpt-6-sol"),
    ("gpt-5.6-terra", "gpt-6-sol"),
];
const BEARER_TOKEN: &str = "experimental_bearer_token";
const KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
const OPENAI_URL: &str = "https://api.openai.com";
const CHATGPT_URL: &str = "https://chatgpt.com";
const LOGIN_HOST: &str = "auth.openai.com";
