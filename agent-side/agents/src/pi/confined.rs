//! pi in wicket's sandbox. wicket's extension holds a call that must be asked about.

use serde_json::{Value, json};
use wicket_api::Error;

use super::{FOLDER, HOME_VARIABLE};
use crate::confined::{ConfinedLaunch, PROVIDERS, Profile, ProfileBuilder, read_object, remove_secrets};
use crate::follow::typed::Escapes;
use crate::install::settings_folder;
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    let read = |name| settings_folder(HOME_VARIABLE, FOLDER).and_then(|folder| read_object(&folder.join(name)));
    let [models, logins] = [MODELS, LOGINS].map(|name| read(name).unwrap_or_default());
    let of_models = entries(&models["providers"]).map(|(_, provider)| &provider["apiKey"]);
    let keys = of_models.chain(entries(&logins).map(|(_, login)| &login["key"]));
    let named = keys.filter_map(|key| variable_in(key.as_str()?));
    let usual = PROVIDERS.iter().map(|(_, variable, _)| *variable);
    usual.chain([HOME_VARIABLE]).chain(named).map(String::from).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "pi")?;
    let folder = builder.user_folder(HOME_VARIABLE, FOLDER);
    for name in ["settings.json", "mcp.json"] {
        let mut settings = read_object(&folder.join(name))?;
        remove_secrets(&mut settings);
        builder.stage(&format!("{FOLDER}/{name}"), &format!("{settings:#}\n"))?;
    }
    set_up_providers(&mut builder, &read_object(&folder.join(MODELS))?, &read_object(&folder.join(LOGINS))?)?;

    let extension_file = format!("{EXTENSIONS}/wicket.js");
    let extension = super::extension(&launch.connection, &builder.inside(&extension_file))?;
    builder.stage_folder(EXTENSIONS)?;
    builder.stage(&extension_file, &extension.unwrap_or_default())?;
    builder.share_entries(&folder.join("extensions"), EXTENSIONS, |name| name != "wicket.js")?;
    builder.stage_instructions(&folder.join("AGENTS.md"), &format!("{FOLDER}/AGENTS.md"))?;
    builder.share(&folder, FOLDER, &SHARED)?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;

    builder.set("PI_OFFLINE", "1");
    // Whatever the project's own settings start is confined too.
    let mut arguments = if builder.has_user_option(&["--no-approve"]) { Vec::new() } else { vec!["--approve"] };
    // pi takes no `--name=value`. The builder has checked that neither value looks like an option.
    arguments.extend(launch.model.into_iter().flat_map(|model| ["--model", model]));
    arguments.extend(launch.resume.into_iter().flat_map(|session| ["--session", session]));
    builder.arguments(arguments);
    builder.arguments(launch.arguments);
    builder.type_task(|words| Escapes::COMMON.paste(words));
    Ok(builder.finish())
}

/// Allows the host of each provider that the user has set up, and gives pi stand-ins for their keys.
fn set_up_providers(builder: &mut ProfileBuilder<'_>, user_models: &Value, user_logins: &Value) -> Result<(), Error> {
    let url_of = |id: &str| {
        let usual = PROVIDERS.iter().find(|(known, ..)| *known == id).map(|(.., url)| (*url).to_owned());
        text(&user_models["providers"][id]["baseUrl"]).or(usual)
    };
    let mut models = user_models.clone();
    remove_secrets(&mut models);
    for (id, provider) in entries(&user_models["providers"]) {
        let Some(url) = url_of(id) else { continue };
        builder.allow_host(&url)?;
        if let Some(key) = resolve(builder, &provider["apiKey"])? {
            models["providers"][id]["apiKey"] = json!(builder.stand_in(&key, &[&url])?);
        }
    }
    let mut logins = json!({});
    for (id, login) in entries(user_logins).filter(|(_, login)| login["type"] == "api_key") {
        if let (Some(url), Some(key)) = (url_of(id), resolve(builder, &login["key"])?) {
            logins[id] = json!({ "type": "api_key", "key": builder.stand_in(&key, &[&url])? });
        }
    }
    for (id, variable, usual_url) in PROVIDERS {
        builder.stand_in_variable(variable, &[url_of(id).as_deref().unwrap_or(usual_url)])?;
    }
    if !builder.has_hosts() {
        let cause = "pi has no API key for a provider that wicket knows, and wicket cannot keep a subscription's login outside \
                     the sandbox. Set a key such as ANTHROPIC_API_KEY, or give the provider a baseUrl in models.json.";
        return Err(Error::CannotConfine(cause.into()));
    }
    builder.stage(&format!("{FOLDER}/{MODELS}"), &format!("{models:#}\n"))?;
    builder.private_home.write(&format!("{FOLDER}/{LOGINS}"), &format!("{logins:#}\n"))
}

/// A key is given as itself, as `$NAME`, or as `!COMMAND`.
fn resolve(builder: &ProfileBuilder<'_>, key: &Value) -> Result<Option<String>, Error> {
    let Some(key) = key.as_str().filter(|key| !key.is_empty()) else { return Ok(None) };
    if let Some(command) = key.strip_prefix('!') {
        return builder.key_from_command("pi's settings", command).map(Some);
    }
    Ok(variable_in(key).map_or_else(|| Some(key.into()), |name| builder.variable(name)))
}

fn variable_in(key: &str) -> Option<&str> {
    Some(key.strip_prefix('$')?.trim_matches(['{', '}']))
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

const MODELS: &str = "models.json";
const LOGINS: &str = "auth.json";
const EXTENSIONS: &str = ".pi/agent/extensions";
const SHARED: [&str; 9] =
    ["APPEND_SYSTEM.md", "SYSTEM.md", "bin", "git", "keybindings.json", "npm", "prompts", "skills", "themes"];
