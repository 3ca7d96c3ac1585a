//! The profiles, for a user's home that each test sets up. tests/sandbox runs the real agents with them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use wicket_api::{Error, Home};

use super::*;
use crate::confinable;
use crate::install::status::installed_hooks;

const KEY: &str = "real-key-one";
const OTHER_SECRET: &str = "real-token-two";

struct User {
    _folder: TempDir,
    root: PathBuf,
    variables: BTreeMap<&'static str, String>,
    task: Option<&'static str>,
    model: Option<&'static str>,
    is_detached: bool,
}

impl User {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home/project", "private", "staging"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        Self { _folder: folder, root, variables: BTreeMap::new(), task: None, model: None, is_detached: false }
    }

    /// Each agent has `KEY` in a variable.
    fn with_keys() -> Self {
        let variables =
            ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "COPILOT_GITHUB_TOKEN", "GEMINI_API_KEY", "XAI_API_KEY"]
                .map(|name| (name, KEY.into()));
        Self { variables: variables.into(), ..Self::new() }
    }

    fn home(&self, path: &str) -> PathBuf {
        self.root.join("home").join(path)
    }

    fn write(&self, path: &str, text: impl ToString) {
        fs::create_dir_all(self.home(path).parent().unwrap()).unwrap();
        fs::write(self.home(path), text.to_string()).unwrap();
    }

    fn confine(&self, agent: &str) -> Result<Profile, Error> {
        let home = Home::locate(Some(Path::new("/inside"))).unwrap();
        confinable().find(|adapter| adapter.traits().id == agent).unwrap().confine(&ConfinedLaunch {
            connection: Connection { program: Path::new("/inside/wicket"), home: Some(&home), guard: None },
            user_home: &self.root.join("home"),
            private_home: &self.root.join("private"),
            staging: &self.root.join("staging"),
            project: &self.home("project"),
            cwd: &self.home("project"),
            arguments: &[],
            task: self.task,
            model: self.model,
            resume: None,
            is_detached: self.is_detached,
            instructions: "You are confined.",
            stand_in: &|key| format!("stand-in-{}", key.len()),
            variable: &|name| self.variables.get(name).cloned(),
        })
    }

    /// The text of a file below the home, as the agent reads it.
    fn read_inside(&self, profile: &Profile, path: &str) -> String {
        let inside = self.home(path);
        let mounted = profile.mounts.iter().rev().find_map(|mount| {
            Some(mount.source.iter().chain(inside.strip_prefix(&mount.target).ok()?).collect::<PathBuf>())
        });
        fs::read_to_string(mounted.unwrap_or_else(|| self.root.join("private").join(path))).unwrap()
    }

    /// Everything that the agent can read.
    fn all_inside(&self, profile: &Profile) -> String {
        let places = profile.mounts.iter().map(|mount| mount.source.clone()).chain([self.root.join("private")]);
        format!("{profile:?}{}", places.map(|path| all_text(&path)).collect::<String>())
    }
}

fn all_text(path: &Path) -> String {
    let Ok(entries) = fs::read_dir(path) else { return fs::read_to_string(path).unwrap_or_default() };
    entries.map(|entry| all_text(&entry.unwrap().path())).collect()
}

fn key_urls(profile: &Profile, key: &str) -> Vec<String> {
    profile.secrets.iter().filter(|secret| *secret.value == key).map(|secret| secret.url.clone()).collect()
}

fn agents() -> impl Iterator<Item = &'static str> {
    confinable().map(|adapter| adapter.traits().id)
}

#[test]
fn a_key_stays_outside_wherever_the_user_keeps_it() {
    let url = "https://models.example/v1";
    let servers =
        json!({ "tracker": { "command": "tracker", "env": { "TRACKER_TOKEN": OTHER_SECRET, "LEVEL": "kept" } } });
    let provider = |key: &str| json!({ "provider": { "own": { "options": { "baseURL": url, "apiKey": key } } } });
    let codex = |line: &str| format!("model_provider = 'own'\n[model_providers.own]\nbase_url = '{url}'\n{line}");
    let login = json!({ "lastLoggedInUser": { "host": "h", "login": "me" }, "copilotTokens": { "h:me": KEY } });
    let places = [
        (
            "claude",
            ".claude/settings.json",
            json!({ "env": { "ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": url } }).to_string(),
            url,
        ),
        (
            "claude",
            ".claude/settings.json",
            json!({ "apiKeyHelper": "cat key" }).to_string(),
            "https://api.anthropic.com",
        ),
        (
            "claude",
            ".claude.json",
            json!({ "primaryApiKey": KEY, "mcpServers": servers }).to_string(),
            "https://api.anthropic.com",
        ),
        ("codex", ".codex/auth.json", json!({ "OPENAI_API_KEY": KEY }).to_string(), "https://api.openai.com"),
        ("codex", ".codex/auth.json", json!({ "tokens": { "access_token": KEY, "refresh_token": OTHER_SECRET, "id_token": format!("a.b.{OTHER_SECRET}") } }).to_string(), "https://chatgpt.com"),
        ("codex", ".codex/config.toml", codex("env_key = 'OWN_KEY'"), url),
        ("codex", ".codex/config.toml", codex(&format!("experimental_bearer_token = '{KEY}'")), url),
        ("opencode", ".config/opencode/opencode.jsonc", format!("// Mine\n{}", provider(KEY)), url),
        ("opencode", ".config/opencode/opencode.json", provider("{env:OWN_KEY}").to_string(), url),
        ("opencode", ".config/opencode/opencode.json", provider("{file:~/key}").to_string(), url),
        (
            "opencode",
            ".local/share/opencode/auth.json",
            json!({ "xai": { "type": "api", "key": KEY } }).to_string(),
            "https://api.x.ai",
        ),
        (
            "opencode",
            ".local/share/opencode/auth.json",
            json!({ "openai": { "type": "oauth", "access": KEY, "refresh": OTHER_SECRET } }).to_string(),
            "https://chatgpt.com",
        ),
        ("copilot", ".copilot/config.json", login.to_string(), "https://api.github.com"),
        ("grok", ".grok/config.toml", format!("[model.own]\nbase_url = '{url}'\napi_key = '{KEY}'"), url),
        ("grok", ".grok/config.toml", format!("[model.own]\nbase_url = '{url}'\nenv_key = ['OWN_KEY']"), url),
        ("gemini", ".gemini/.env", format!("export GEMINI_API_KEY=\"{KEY}\"\r\nGOOGLE_GEMINI_BASE_URL={url}"), url),
        ("qwen", ".qwen/settings.json", json!({ "env": { "OWN": KEY }, "modelProviders": { "openai": [{ "baseUrl": url, "envKey": "OWN" }] } }).to_string(), url),
        ("qwen", ".qwen/settings.json", json!({ "security": { "auth": { "selectedType": "openai", "baseUrl": url, "apiKey": KEY } } }).to_string(), url),
        ("pi", ".pi/agent/models.json", json!({ "providers": { "own": { "baseUrl": url, "apiKey": "!cat key" } } }).to_string(), url),
        ("pi", ".pi/agent/auth.json", json!({ "xai": { "type": "api_key", "key": KEY }, "openai": { "type": "oauth", "refresh": OTHER_SECRET } }).to_string(), "https://api.x.ai"),
    ];
    for (agent, file, text, url) in places {
        let mut user = User::new();
        user.variables.insert("OWN_KEY", KEY.into());
        user.write("key", format!("{KEY}\n"));
        user.write(".copilot/mcp-config.json", json!({ "mcpServers": servers }));
        user.write(file, &text);
        let profile = user.confine(agent).unwrap();
        let inside = user.all_inside(&profile).replace(&format!("{:?}", profile.secrets), "");
        assert_eq!(key_urls(&profile, KEY)[0], url, "{text}");
        let opens_an_account = agent == "copilot" || url == "https://chatgpt.com";
        let mut uses = profile.secrets.iter().filter(|secret| secret.url == url || agent == "copilot");
        assert!(uses.all(|secret| secret.requests.is_some() == opens_an_account), "{text}");
        assert!(inside.contains("stand-in-12") && !inside.contains(KEY) && !inside.contains(OTHER_SECRET), "{inside}");
        assert_eq!(inside.contains("kept"), agent == "copilot" || text.contains("kept"));
        assert!(profile.hosts.contains(&url.into()) && profile.mounts.iter().all(|mount| !mount.is_writable));
        assert_eq!(fs::read_to_string(user.home(file)).unwrap(), text);
    }
}

#[test]
fn a_refresh_of_claudes_login_reaches_the_other_side_and_nothing_else_does() {
    let user = User { is_detached: true, ..User::new() };
    assert!(user.confine("claude").unwrap_err().to_string().contains("not logged in"));
    let file = ".claude/.credentials.json";
    let login = |token: &str| json!({ "accessToken": token, "refreshToken": token });
    let outside = |token: &str| json!({ "claudeAiOauth": login(token), "mcpOAuth": OTHER_SECRET });
    let start = || {
        let profile = user.confine("claude").unwrap();
        let inside = profile.mounts.iter().find(|mount| mount.is_writable).unwrap().source.clone();
        assert!(!user.all_inside(&profile).contains(OTHER_SECRET) && profile.logins_inside.len() == 1);
        (profile, inside)
    };

    user.write(file, outside("first"));
    for (written, expected) in [
        (json!({ "claudeAiOauth": login("second"), "mcpOAuth": "planted" }), "second"),
        (json!({ "claudeAiOauth": login("") }), "second"),
        (json!({}), "second"),
    ] {
        let (profile, inside) = start();
        fs::write(inside, written.to_string()).unwrap();
        drop(profile);
        assert_eq!(read_object(&user.home(file)).unwrap(), outside(expected));
    }

    let (_profile, inside) = start();
    user.write(file, outside("third"));
    let deadline = Instant::now() + Duration::from_secs(30);
    while read_object(&inside).ok() != Some(json!({ "claudeAiOauth": login("third") })) {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn an_expired_chatgpt_login_stops_the_start() {
    let user = User::new();
    let token = format!("a.{}.b", data_encoding::BASE64URL_NOPAD.encode(br#"{"exp":1700000000}"#));
    user.write(".codex/auth.json", json!({ "tokens": { "access_token": token } }));
    assert!(user.confine("codex").unwrap_err().to_string().contains("has expired"));
}

#[test]
fn the_users_hooks_of_wicket_are_replaced_and_their_own_stay() {
    let hooks = |agent: &str| {
        let group = |command: String| json!({ "hooks": [{ "type": "command", "command": command }] });
        json!({ "hooks": { "Stop": [group(format!("/old/wicket hook {agent} --home /old")), group("say done".into())] } })
    };
    for (agent, variable, moved, inside) in [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json", ".claude/settings.json"),
        ("codex", "CODEX_HOME", "hooks.json", ".codex/hooks.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/wicket.js", ".config/opencode/plugins/wicket.js"),
        ("copilot", "COPILOT_HOME", "hooks/wicket.json", ".copilot/hooks/wicket.json"),
        ("grok", "GROK_HOME", "hooks/wicket.json", ".grok/hooks/wicket.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/settings.json"),
        ("qwen", "QWEN_HOME", "settings.json", ".qwen/settings.json"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/wicket.js", ".pi/agent/extensions/wicket.js"),
    ] {
        let mut user = User::with_keys();
        user.variables.insert(variable, user.home("moved").to_string_lossy().into());
        user.write(&format!("moved/{moved}"), hooks(agent));
        let profile = user.confine(agent).unwrap();
        let settings = user.read_inside(&profile, inside);
        let installed = installed_hooks(&settings, agent);
        assert!(
            !installed.is_empty() && installed.iter().all(|hook| hook.home == Some("/inside".into())),
            "{settings}"
        );
        assert_eq!(settings.contains("say done"), ["claude", "codex", "gemini", "qwen"].contains(&agent));
        assert!(!profile.environment.contains_key(variable));
    }
}

#[test]
fn a_codex_hook_keeps_its_state_when_wickets_old_one_before_it_goes() {
    let user = User::with_keys();
    let group = |command: &str| json!({ "hooks": [{ "type": "command", "command": command }] });
    user.write(".codex/hooks.json", json!({ "hooks": { "Stop": [group("wicket hook codex"), group("say done")] } }));
    let key = |index: u8| format!("{}:stop:{index}:0", user.home(".codex/hooks.json").display());
    user.write(".codex/config.toml", format!("[hooks.state.'{}']\nenabled = false\n[projects.'/other']", key(1)));
    let text = user.read_inside(&user.confine("codex").unwrap(), ".codex/config.toml");
    let config: Value = toml::from_str(&text).unwrap();
    assert_eq!(config["hooks"]["state"][key(0)], json!({ "enabled": false }));
    assert!(config["hooks"]["state"][key(1)]["enabled"].is_null() && !text.contains("/other"));
}

#[test]
fn a_task_or_a_model_never_becomes_an_option_or_a_command() {
    for agent in agents() {
        for (task, words) in
            [(" /logout", "\\/logout"), ("\x1b!id\r", "\\!id"), ("exit", "\\exit"), ("--yolo", "--yolo")]
        {
            let profile = User { task: Some(task), ..User::with_keys() }.confine(agent).unwrap();
            assert_eq!(profile.task_pastes.unwrap(), format!("\x1b[200~{words} \x1b[201~"));
            assert!(!profile.command.iter().any(|word| word.to_str().unwrap().ends_with(words)), "{agent}");
        }
        for model in ["--yolo", "a b", ""] {
            let refusal = User { model: Some(model), ..User::with_keys() }.confine(agent).unwrap_err();
            assert!(refusal.to_string().contains("not the name of a model"));
        }
    }
}

#[test]
fn links_that_an_agent_left_in_its_home_lead_nowhere() {
    for agent in agents() {
        let user = User::with_keys();
        user.write("victim/.claude.json", json!({ "mark": OTHER_SECRET }));
        for name in [".claude", ".codex", ".config", ".copilot", ".gemini", ".grok", ".pi", ".qwen"] {
            symlink(user.home("victim"), user.root.join("private").join(name)).unwrap();
        }
        symlink(user.home("victim/.claude.json"), user.root.join("private/.claude.json")).unwrap();
        let profile = user.confine(agent).unwrap();

        assert_eq!(fs::read_dir(user.home("victim")).unwrap().count(), 1);
        assert_eq!(all_text(&user.home("victim")), json!({ "mark": OTHER_SECRET }).to_string());
        let point = user.root.join("private").join(profile.mounts[0].target.strip_prefix(user.home("")).unwrap());
        assert_eq!(point.canonicalize().unwrap(), point);
        assert!(agent != "claude" || !user.read_inside(&profile, ".claude.json").contains(OTHER_SECRET));
    }
}

#[test]
fn linked_skills_are_shown_unless_the_link_passes_through_the_project() {
    let user = User::with_keys();
    user.write("dotfiles/review/SKILL.md", "Review it");
    user.write(".ssh/id", OTHER_SECRET);
    user.write(".claude/skills/own/SKILL.md", "My own");
    user.write(".claude/projects/other/run.jsonl", OTHER_SECRET);
    user.write(".claude.json", json!({ "projects": { "/other": { "history": OTHER_SECRET } } }));
    symlink("../../dotfiles/review", user.home(".claude/skills/review")).unwrap();
    symlink(user.home(".ssh"), user.home("project/planted")).unwrap();
    symlink(user.home("project/planted"), user.home(".claude/commands")).unwrap();
    symlink(user.home(""), user.home(".claude/agents")).unwrap();
    let profile = user.confine("claude").unwrap();

    assert_eq!(user.read_inside(&profile, ".claude/skills/own/SKILL.md"), "My own");
    assert_eq!(user.read_inside(&profile, "dotfiles/review/SKILL.md"), "Review it");
    assert_eq!(profile.mounts.len(), 3, "{:?}", profile.mounts);
    assert!(!user.all_inside(&profile).contains(OTHER_SECRET));
}

#[test]
fn damaged_settings_stop_the_start_since_they_may_hold_denials() {
    for (agent, file) in agents().zip([
        ".claude/settings.json",
        ".codex/config.toml",
        ".config/opencode/opencode.json",
        ".copilot/settings.json",
        ".grok/config.toml",
        ".gemini/settings.json",
        ".qwen/settings.json",
        ".pi/agent/settings.json",
    ]) {
        let user = User::with_keys();
        user.write(file, "{ [");
        assert!(user.confine(agent).unwrap_err().to_string().contains(file));
    }
}
