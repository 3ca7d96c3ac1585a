//! opencode in wicket's sandbox. Its permissions stay as the user has set them.

mod providers;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wicket_api::Error;

use self::providers::Providers;
use crate::confined::{ConfinedLaunch, Profile, ProfileBuilder, parse_object, read_object, remove_secrets};
use crate::follow::typed::Escapes;
use crate::install::settings_folder;

pub(super) fn variables() -> Vec<String> {
    let folder = settings_folder("XDG_CONFIG_HOME", ".config").unwrap_or_default().join("opencode");
    let configs = read_configs(&folder, &|name| std::env::var(name).ok()).unwrap_or_default();
    let named = providers::variables(configs.iter().map(|(_, config)| config));
    [&FOLDER_VARIABLES[..], &[CONFIG_FILE, CONFIG_TEXT], &HARMLESS]
        .concat()
        .into_iter()
        .map(String::from)
        .chain(named)
        .collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "opencode")?;
    let [folder, data, cache, state] =
        [0, 1, 2, 3].map(|index| builder.user_folder(FOLDER_VARIABLES[index], DEFAULT_FOLDERS[index]).join("opencode"));
    let configs = read_configs(&folder, launch.variable)?;
    let providers = Providers::new(configs.iter().map(|(_, config)| config), &folder, &cache);
    let stand_ins = providers.set_up(&mut builder, &data)?;

    // opencode installs packages from npm into this folder, unless it is read-only.
    builder.stage_folder(FOLDER)?;
    builder.stage(&format!("{FOLDER}/.gitignore"), "")?;
    builder.stage(INSTRUCTIONS, launch.instructions)?;
    for (name, mut config) in configs {
        remove_secrets(&mut config);
        stand_ins.put_in(&mut config);
        if name == CONFIG_TEXT {
            let own = config["instructions"].as_array().into_iter().flatten().cloned();
            config["instructions"] = own.chain([json!(builder.inside(INSTRUCTIONS))]).collect();
            builder.set(CONFIG_TEXT, config.to_string());
            continue;
        }
        let target = format!("{FOLDER}/{}", if name == CONFIG_FILE { "custom.json" } else { name });
        builder.stage(&target, &format!("{config:#}\n"))?;
        if name == CONFIG_FILE {
            builder.set(CONFIG_FILE, builder.inside(&target).to_string_lossy());
        }
    }
    let plugin = super::plugin(&launch.connection)?.unwrap_or_default();
    builder.stage(&format!("{FOLDER}/plugins/wicket.js"), &plugin)?;
    builder.stage(&format!("{FOLDER}/plugins/wicket-crossing.js"), include_str!("confined/crossing.js"))?;
    builder.share_entries(&folder.join("plugins"), &format!("{FOLDER}/plugins"), |name| !name.starts_with("wicket"))?;
    builder.share(&folder, FOLDER, &SHARED)?;
    builder.share(&cache, ".cache/opencode", &["models.json", "bin/rg"])?;
    builder.share(&builder.inside(".claude"), ".claude", &["CLAUDE.md", "skills"])?;
    builder.share(&builder.inside(".agents"), ".agents", &["skills"])?;
    copy_model_choice(&builder, &state)?;

    builder.pass_on(&HARMLESS);
    builder.set("OPENCODE_DISABLE_AUTOUPDATE", "1");
    builder.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
    builder.refuse_hosts(&["models.dev", "models.opencode.ai"]);
    builder.arguments(launch.arguments);
    builder.option("--model", launch.model);
    builder.option("--session", launch.resume);
    builder.type_task(|words| Escapes::COMMON.paste(words));
    Ok(builder.finish())
}

/// The user's configs in the order in which opencode merges them, each with the name of its file or its variable.
fn read_configs(folder: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Vec<(&'static str, Value)>, Error> {
    let files = CONFIGS.into_iter().map(|name| (name, folder.join(name)));
    let files = files.chain(variable(CONFIG_FILE).map(|path| (CONFIG_FILE, PathBuf::from(path))));
    let mut configs = Vec::new();
    for (name, path) in files.filter(|(_, path)| path.is_file()) {
        configs.push((name, read_object(&path)?));
    }
    let text = variable(CONFIG_TEXT).unwrap_or_default();
    let config = parse_object(&text).map_err(|cause| Error::CannotConfine(format!("Mend {CONFIG_TEXT}: {cause}.")))?;
    configs.push((CONFIG_TEXT, config));
    Ok(configs)
}

/// The model that the user last chose outside, until they choose one inside.
fn copy_model_choice(builder: &ProfileBuilder<'_>, state: &Path) -> Result<(), Error> {
    let choice = read_object(&state.join("model.json")).unwrap_or_default();
    if choice["recent"].is_array() && builder.private_home.read_object(MODEL_CHOICE)["recent"].is_null() {
        builder.private_home.write(MODEL_CHOICE, &choice.to_string())?;
    }
    Ok(())
}

const FOLDER: &str = ".config/opencode";
const INSTRUCTIONS: &str = ".config/opencode/wicket.md";
const MODEL_CHOICE: &str = ".local/state/opencode/model.json";
const FOLDER_VARIABLES: [&str; 4] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"];
const DEFAULT_FOLDERS: [&str; 4] = [".config", ".local/share", ".cache", ".local/state"];
const CONFIGS: [&str; 3] = ["config.json", "opencode.json", "opencode.jsonc"];
const CONFIG_FILE: &str = "OPENCODE_CONFIG";
const CONFIG_TEXT: &str = "OPENCODE_CONFIG_CONTENT";
const SHARED: [&str; 18] = [
    "AGENTS.md",
    "agent",
    "agents",
    "command",
    "commands",
    "mode",
    "modes",
    "node_modules",
    "package.json",
    "plugin",
    "prompts",
    "skill",
    "skills",
    "themes",
    "tool",
    "tools",
    "tui.json",
    "tui.jsonc",
];
const HARMLESS: [&str; 7] = [
    "OPENCODE_DISABLE_AUTOCOMPACT",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_EXPERIMENTAL",
    "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS",
    "OPENCODE_PERMISSION",
];
