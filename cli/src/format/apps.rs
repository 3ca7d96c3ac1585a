//! Mini apps and their shares.

use serde_json::{Value, json};
use wicket_api::admin::{AppInfo, RefusedForm, ServerState, ShareInfo};
use wicket_api::apps::without_printed;
use wicket_daemon::apps::{Deployment, Source};
use wicket_daemon::now;
use wicket_pairing::app::Access;

/// "Grandma (view only)", with `name` in place of the name.
pub(crate) fn with_access(name: &str, access: Access) -> String {
    format!("{name} ({})", if access == Access::View { "view only" } else { "interacts" })
}

pub(crate) fn people_with(app: &AppInfo) -> String {
    let people: Vec<_> = app.shares.iter().map(|share| with_access(&share.person, share.access)).collect();
    if people.is_empty() { "only you".into() } else { people.join(", ") }
}

pub(crate) fn source_of(app: &AppInfo) -> String {
    match &app.deployment {
        None => "another computer".into(),
        Some(_) if app.lacks_files => "missing; deploy it again".into(),
        Some(Deployment { source: Source::Folder(_), deployed_at, .. }) => {
            format!("snapshot, {}", super::ago(now().wall.since(*deployed_at)))
        }
        Some(Deployment { source: Source::Server(_), deployed_at, .. }) => {
            let state = app.server.as_ref().map_or("", server_state);
            format!("server ({state}), deployed {}", super::ago(now().wall.since(*deployed_at)))
        }
        Some(Deployment { source, .. }) => source.to_string(),
    }
}

/// What keeps people from using the app, each with its fix.
pub(crate) fn problems_of(AppInfo { label, server, refused_form, .. }: &AppInfo) -> Vec<String> {
    let mut problems = Vec::new();
    if let Some(ServerState::Down(cause)) = server {
        problems.push(format!("{label} is down. {} See `wicket app logs {label}`.", without_printed(cause)));
    }
    if let Some(RefusedForm { person, path }) = refused_form {
        problems.push(format!(
            "{person} may only view {label}, and so could not send the form at {path}. If that is a sign-in, add \
             login = [\"{path}\"] to its app.toml and deploy it again. Otherwise share it with --interact."
        ));
    }
    problems
}

/// An app as JSON.
pub(crate) fn describe(app: &AppInfo) -> Value {
    let shares =
        app.shares.iter().map(|ShareInfo { person, access, .. }| json!({ "person": person, "access": access }));
    let mut json = json!({ "name": app.label, "offered": app.is_offered, "shares": shares.collect::<Vec<_>>() });
    if let Some(Deployment { name, source, manifest, deployed_at, .. }) = &app.deployment {
        json["title"] = json!(manifest.title.as_ref().unwrap_or(name));
        json["kind"] = json!(match source {
            Source::Folder(_) => "folder",
            Source::Server(_) => "server",
            Source::Socket(_) => "socket",
            Source::Upstream(_) => "upstream",
        });
        json["source"] = json!(source.to_string());
        json["network"] = json!(manifest.network);
        json["deployed_at"] = json!(deployed_at.seconds());
        json["missing"] = json!(app.lacks_files);
        json["link"] = json!(app.link);
        json["previous_at"] = json!(app.previous.as_ref().map(|previous| previous.deployed_at.seconds()));
        json["server"] = json!(app.server.as_ref().map(server_state));
        json["problems"] = json!(problems_of(app));
    }
    json
}

fn server_state(state: &ServerState) -> &'static str {
    match state {
        ServerState::Stopped => "idle",
        ServerState::Running => "running",
        ServerState::Down(_) => "down",
    }
}
