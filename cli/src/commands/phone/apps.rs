//! `phone apps` and `phone get`.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wicket_pairing::app::ListedApp;
use wicket_pairing::text::visible;
use wicket_phone::{Inbox, Phone};

use super::require_all;
use crate::format::apps::with_access;
use crate::output::Output;

pub(super) async fn list(phone: &Phone, out: Output) -> Result<()> {
    let Inbox { reached, missed } = phone.connect_all().await?;
    let apps =
        reached.iter().flat_map(|connection| connection.apps().iter().map(|app| (&connection.host().card.name, app)));
    let mut rows = Vec::new();
    for (host, ListedApp { name, title, access, network, .. }) in apps {
        out.data(json!({ "name": name, "title": title, "host": host, "access": access, "network": network }));
        rows.push([name.clone(), with_access(title, *access), host.clone()]);
    }
    if !rows.is_empty() {
        out.table(["NAME", "TITLE", "COMPUTER"], rows);
    } else if missed.is_empty() {
        out.say("This device has no app.");
    }
    require_all(&missed)
}

/// The body goes out as it is, with or without `--json`. Only a terminal gets it as text.
pub(super) async fn get(phone: &Phone, app: &str, path: &str) -> Result<()> {
    let app = phone.find_app(app).await?;
    let (head, mut stream) = app.get(&format!("/{}", path.strip_prefix('/').unwrap_or(path))).await?;
    let (mut stdout, is_terminal) = (std::io::stdout(), std::io::stdout().is_terminal());
    while let Some(piece) = stream.reader.piece().await? {
        let text = is_terminal.then(|| visible(&String::from_utf8_lossy(&piece).replace("\r\n", "\n")));
        // While this waits for a slow reader, the channel gets no credit, and nothing piles up.
        let written =
            stdout.write_all(text.as_ref().map_or(&piece, |text| text.as_bytes())).and_then(|()| stdout.flush());
        written.context("Cannot write the body.")?;
    }
    ensure!(head.status < 400, "The app answered with the status {}.", head.status);
    Ok(())
}
