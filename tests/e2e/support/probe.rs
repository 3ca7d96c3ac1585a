//! An app whose server does what each request says.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::apps::get;
use super::process::Running;
use super::world::World;

pub(crate) const COMMAND: &str = "[server]\ncommand = ['python3', 'server.py']\n";

impl World {
    /// Its start page is `version`.
    pub(crate) fn deploy_probe(&self, app: &str, version: &str, manifest: &str) -> Running {
        self.write_probe(app, version, manifest);
        self.deploy(app, &[])
    }

    pub(crate) fn write_probe(&self, app: &str, version: &str, manifest: &str) -> String {
        let (folder, server) = (self.folder(&format!("apps/{app}")), include_str!("../../apps/stock/probe.py"));
        for (name, text) in [("server.py", server), ("version.txt", version), ("app.toml", manifest)] {
            fs::write(Path::new(&folder).join(name), text).unwrap();
        }
        folder
    }

    /// The body of a 200, or else that of the failure.
    pub(crate) async fn probe(&self, app: &str, target: &str) -> Result<String, String> {
        let reply = get(&self.open("own", app).await, target).await;
        if reply.head.status == 200 { Ok(reply.body) } else { Err(reply.body) }
    }

    pub(crate) async fn listed(&self, app: &str) -> Value {
        self.host(&["app", "list"]).ok().await.into_iter().find(|listed| listed["name"] == app).unwrap()
    }

    pub(crate) async fn app_log(&self, app: &str) -> String {
        self.host(&["app", "logs", app]).ok().await.iter().map(|line| format!("{}\n", line["text"])).collect()
    }

    pub(crate) fn set_secret(&self, app: &str, name: &str, value: &str) -> Running {
        Running::with_input(&mut self.command("host", &["app", "secret", app, name]), value.into())
    }

    /// How many processes have a sandbox of this world's around them.
    pub(crate) fn confined_processes(&self) -> usize {
        let mounts = |process: fs::DirEntry| fs::read_to_string(process.path().join("mountinfo")).ok();
        let own = self.path("host/apps").display().to_string();
        fs::read_dir("/proc").unwrap().flatten().filter_map(mounts).filter(|mounts| mounts.contains(&own)).count()
    }
}

pub(crate) async fn with_phone() -> World {
    let world = World::new().await;
    world.pair("own", &[]).await;
    world
}
