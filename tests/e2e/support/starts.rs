//! A project in which phones can start a stand-in for Claude Code.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::process::{Running, until};
use super::world::World;

pub(crate) const API_KEY: &str = "planted-key-of-the-model";

impl World {
    /// Opens a folder of the world as a project. The agent's API is at `api_url`. Any server will do if it is not called.
    pub(crate) fn open_project(&self, folder: &str, api_url: &str) -> Running {
        let (tools, agent) = (self.folder("tools/bin"), self.path("tools/bin/claude"));
        if !agent.exists() {
            self.folder("user");
            fs::write(&agent, include_str!("../../agents/stub-claude.py")).unwrap();
            fs::set_permissions(&agent, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut open = self.command("host", &["project", "open", &self.folder(folder), "--agent", "claude"]);
        open.env("PATH", format!("{tools}:/usr/bin:/bin"));
        Running::start(open.env("ANTHROPIC_BASE_URL", api_url).env("ANTHROPIC_API_KEY", API_KEY))
    }

    /// Opens the world's project, and lets this phone start runs in it.
    pub(crate) async fn allow_starts(&self, phone: &str, api_url: &str) {
        self.open_project("project", api_url).ok().await;
        self.host(&["devices", "rights", phone, "all,start"]).ok().await;
    }

    /// The task of each agent that has begun.
    pub(crate) fn started_tasks(&self) -> Vec<String> {
        let lines = fs::read_to_string(self.path("project/started")).unwrap_or_default();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) async fn end_started_agents(&self) {
        fs::write(self.path("project/end"), "").unwrap();
        until(async || fs::read_dir(self.path("host/launches")).map_or(0, Iterator::count) == 0).await;
        fs::remove_file(self.path("project/end")).unwrap();
    }
}
