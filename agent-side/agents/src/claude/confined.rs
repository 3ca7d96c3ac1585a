//! Claude Code in wicket's sandbox. It runs in its asking mode, and wicket answers the prompts that need no person.

use std::path::Path;

use serde_json::{Value, json};
use wicket_api::Error;

use super::messages::Draft;
use super::{EVENTS, NO_SKILL_COMMANDS};
use crate::confined::{ConfinedLaunch, LoginField, Profile, ProfileBuilder, object_at, read_object, remove_secrets};
use crate::install::settings;
use crate::json::text;

pub(super) fn variables() -> Vec<String> {
    let names = [&["CLAUDE_CONFIG_DIR", BASE_URL][..], &KEYS, &CLOUDS, &HARMLESS];
    names.concat().into_iter().map(String::from).collect()
}

pub(super) fn profile(launch: &ConfinedLaunch<'_>) -> Result<Profile, Error> {
    let mut builder = ProfileBuilder::new(launch, "claude")?;
    let folder = builder.user_folder("CLAUDE_CONFIG_DIR", FOLDER);
    let settings_file = folder.join("settings.json");
    let mut settings = read_object(&settings_file)?;
    let user_state = read_object(&builder.user_folder("CLAUDE_CONFIG_DIR", "").join(STATE))?;

    let login = Login::set_up(&mut builder, &folder, &settings, &user_state)?;
    builder.pass_on(&HARMLESS);
    builder.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    builder.set("DISABLE_AUTOUPDATER", "1");
    // It would clone from GitHub at each start, into a folder that is read-only inside.
    builder.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    builder.refuse_hosts(&UNNEEDED_HOSTS);

    remove_secrets(&mut settings);
    if let Some(stand_in) = &login.from_helper {
        settings["apiKeyHelper"] = json!(format!("echo {}", shlex::try_quote(stand_in).unwrap_or_default()));
    }
    if settings.get(NO_SKILL_COMMANDS).is_none() {
        settings[NO_SKILL_COMMANDS] = json!(true);
    }
    let settings = settings::with_hooks(&settings_file, &settings, "claude", &launch.connection, &EVENTS)?;
    builder.stage(".claude/settings.json", &settings)?;
    builder.share(&folder, FOLDER, &SHARED)?;
    if folder != builder.inside(FOLDER) {
        // The list of plugins names each by its full path.
        builder.share_at(&folder.join("plugins"), folder.join("plugins"))?;
    }
    write_state(&builder, user_state, &login)?;
    add_arguments(&mut builder);
    Ok(builder.finish())
}

/// The stand-ins that Claude Code must find in its files.
#[derive(Default)]
struct Login {
    from_variable: Option<String>,
    from_helper: Option<String>,
    from_state: Option<String>,
}

impl Login {
    fn set_up(builder: &mut ProfileBuilder<'_>, folder: &Path, settings: &Value, state: &Value) -> Result<Self, Error> {
        // Claude Code puts its settings' variables over those that it was started with.
        let launch = builder.launch;
        let variable =
            |name: &str| text(&settings["env"][name]).or_else(|| (launch.variable)(name)).filter(|it| !it.is_empty());
        let is_on = |name: &&&str| variable(name).is_some_and(|value| !["0", "false"].contains(&value.as_str()));
        if let Some(cloud) = CLOUDS.iter().find(is_on) {
            return Err(Error::CannotConfine(format!(
                "{cloud} is set, and a cloud provider's credentials cannot be kept outside. Use an API key or a Claude \
                 login, or run Claude Code without the sandbox."
            )));
        }
        let url = variable(BASE_URL).unwrap_or_else(|| DEFAULT_URL.into());
        builder.allow_host(&url)?;
        builder.pass_on(&[BASE_URL]);

        let mut login = Self::default();
        let mut has_key = false;
        for name in KEYS {
            let Some(key) = variable(name) else { continue };
            let stand_in = builder.stand_in(&key, &[&url])?;
            builder.set(name, &stand_in);
            has_key = true;
            if name == "ANTHROPIC_API_KEY" {
                login.from_variable = Some(stand_in);
            }
        }
        if let Some(helper) = settings["apiKeyHelper"].as_str().filter(|helper| !helper.is_empty()) {
            login.from_helper = Some(builder.stand_in(&builder.key_from_command("apiKeyHelper", helper)?, &[&url])?);
        }
        if let Some(key) = state["primaryApiKey"].as_str() {
            login.from_state = Some(builder.stand_in(key, &[&url])?);
        }
        if has_key || login.from_helper.is_some() || login.from_state.is_some() {
            return Ok(login);
        }

        builder.allow_host(LOGIN_URL)?;
        let credentials = folder.join(".credentials.json");
        if read_object(&credentials)?[SUBSCRIPTION.name].is_object() {
            builder.mirror_login(&credentials, SUBSCRIPTION, CREDENTIALS)?;
            builder.note_login(LOGIN_INSIDE);
        } else if builder.private_home.read_object(CREDENTIALS)[SUBSCRIPTION.name].is_object() {
            builder.note_login("The Claude login that you made in this project's sandbox is readable inside it.");
        } else if launch.is_detached {
            return Err(Error::CannotConfine("Claude Code is not logged in. Log in at the computer first.".into()));
        }
        Ok(login)
    }
}

/// Claude Code replaces this file all the time, so it cannot be a mount. It gets nothing about other projects.
fn write_state(builder: &ProfileBuilder<'_>, mut user_state: Value, login: &Login) -> Result<(), Error> {
    let launch = builder.launch;
    let mut state = builder.private_home.read_object(STATE);
    copy_fields(&mut user_state, &mut state, &PREFERENCES);
    state["hasCompletedOnboarding"] = json!(true);
    if let Some(stand_in) = &login.from_state {
        state["primaryApiKey"] = json!(stand_in);
    } else if let Some(fields) = state.as_object_mut() {
        fields.remove("primaryApiKey");
    }
    if let Some(stand_in) = &login.from_variable {
        // Another run of the project may be starting with another stand-in.
        let earlier = state["customApiKeyResponses"]["approved"].as_array().into_iter().flatten().cloned();
        let end = stand_in.get(stand_in.len().saturating_sub(APPROVED_LENGTH)..);
        let approved: Vec<_> = [json!(end)].into_iter().chain(earlier).take(MAX_APPROVED).collect();
        state["customApiKeyResponses"] = json!({ "approved": approved, "rejected": [] });
    }
    for folder in [launch.project, launch.cwd] {
        let name = folder.to_string_lossy();
        let project = object_at(object_at(&mut state, "projects"), &name);
        copy_fields(object_at(object_at(&mut user_state, "projects"), &name), project, &PROJECT_PREFERENCES);
        // Whatever the project's own settings start is confined too.
        project["hasTrustDialogAccepted"] = json!(true);
        if launch.is_detached {
            project["hasClaudeMdExternalIncludesWarningShown"] = json!(true);
        }
    }
    builder.private_home.write(STATE, &format!("{state:#}"))
}

fn copy_fields(from: &mut Value, to: &mut Value, names: &[&str]) {
    for name in names {
        if let Some(value) = from.get_mut(name) {
            remove_secrets(value);
            to[name] = value.clone();
        }
    }
}

fn add_arguments(builder: &mut ProfileBuilder<'_>) {
    let launch = builder.launch;
    // These outrank the project's settings. Its own sandbox cannot start inside wicket's.
    let mut overrides = json!({ "sandbox": { "enabled": false }, "disableAllHooks": false });
    if launch.is_detached {
        overrides["enableAllProjectMcpServers"] = json!(true);
    }
    builder.option("--settings", Some(&overrides.to_string()));
    if !builder.has_user_option(&["--permission-mode", "--dangerously-skip-permissions"]) {
        builder.option("--permission-mode", Some("default"));
    }
    builder.option("--append-system-prompt", Some(launch.instructions).filter(|text| !text.is_empty()));
    builder.option("--model", launch.model);
    builder.option("--resume", launch.resume);
    builder.arguments(launch.arguments);
    builder.type_task(|words| Draft::new(words, None).map(|draft| draft.keys()).unwrap_or_default());
}

const FOLDER: &str = ".claude";
const STATE: &str = ".claude.json";
const CREDENTIALS: &str = ".claude/.credentials.json";
/// What the user has written or installed in Claude Code's folder.
const SHARED: [&str; 10] = [
    "CLAUDE.md",
    "keybindings.json",
    "agents",
    "commands",
    "hooks",
    "output-styles",
    "plugins",
    "rules",
    "skills",
    "themes",
];
const PREFERENCES: [&str; 6] =
    ["theme", "editorMode", "autoCompactEnabled", "lastOnboardingVersion", "oauthAccount", "mcpServers"];
const PROJECT_PREFERENCES: [&str; 6] = [
    "mcpServers",
    "disabledMcpServers",
    "enabledMcpjsonServers",
    "disabledMcpjsonServers",
    "hasClaudeMdExternalIncludesApproved",
    "hasClaudeMdExternalIncludesWarningShown",
];
/// Claude Code remembers an approved key by this many of its last characters.
const APPROVED_LENGTH: usize = 20;
const MAX_APPROVED: usize = 32;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const CLOUDS: [&str; 4] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_ANTHROPIC_AWS"];
const HARMLESS: [&str; 12] = [
    "ANTHROPIC_BETAS",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_MODEL",
    "API_TIMEOUT_MS",
    "BASH_DEFAULT_TIMEOUT_MS",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "MAX_THINKING_TOKENS",
    "MCP_TIMEOUT",
];
const DEFAULT_URL: &str = "https://api.anthropic.com";
const LOGIN_URL: &str = "https://platform.claude.com";
const UNNEEDED_HOSTS: [&str; 3] =
    ["statsig.anthropic.com", "http-intake.logs.us5.datadoghq.com", "downloads.claude.ai"];
const SUBSCRIPTION: LoginField = LoginField { name: "claudeAiOauth", tokens: &["accessToken", "refreshToken"] };
const LOGIN_INSIDE: &str = "Your Claude login is readable inside, because Claude Code refreshes it itself. To keep it \
                            out, set CLAUDE_CODE_OAUTH_TOKEN to a token from `claude setup-token`.";
