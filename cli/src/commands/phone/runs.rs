//! `phone runs`, `phone stop`, `phone away`, `phone back` and `phone history`.

use anyhow::{Result, ensure};
use serde_json::json;
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::right::Right;
use wicket_pairing::text::visible_line;
use wicket_phone::{Inbox, Phone};

use super::require_all;
use crate::commands::runs;
use crate::output::Output;

pub(super) async fn list(phone: &Phone, out: Output) -> Result<()> {
    let (Inbox { reached, missed }, mut count) = (phone.inbox().await?, 0);
    for mut connection in reached {
        for run in connection.runs().await? {
            let (host, mut json) = (&connection.host().card.name, json!(run));
            json["host"] = json!(host);
            runs::show(&run, json, &format!("{} on {host}", run.fleet), out);
            count += 1;
        }
    }
    require_all(&missed)?;
    if count == 0 {
        out.say(runs::NO_RUNS);
    }
    Ok(())
}

pub(super) async fn stop(phone: &Phone, id: &str, out: Output) -> Result<()> {
    phone.stop(id).await?;
    out.tell(json!({ "id": id, "stopping": true }), "It stops at its next tool call.");
    Ok(())
}

pub(super) async fn set_away(phone: &Phone, away: bool, out: Output) -> Result<()> {
    let Inbox { reached, missed } = phone.inbox().await?;
    for mut connection in reached {
        connection.send(&FromDevice::Away { away }).await?;
        let away_state = |message| if let FromHost::Away { away } = message { Some(away) } else { None };
        let is_set = connection.ask(&FromDevice::Runs, away_state).await? == away;
        let host = &connection.host().card.name;
        let held = connection.welcome().map(|welcome| welcome.rights.as_slice()).unwrap_or_default();
        let cause = if held.is_empty() || held.iter().any(|fleet| fleet.rights.contains(&Right::Answer)) {
            "It may require a passkey: see `wicket passkey` there."
        } else {
            "This device lacks the right `answer`: see `wicket devices` there."
        };
        ensure!(is_set, "{} did not switch. {cause}", visible_line(host));
        out.tell(
            json!({ "host": host, "away": away }),
            format!("{}: {}", visible_line(host), crate::commands::agents::describe_presence(away)),
        );
    }
    require_all(&missed)
}

pub(super) async fn history(phone: &Phone, out: Output) -> Result<()> {
    let (Inbox { reached, missed }, mut all) = (phone.inbox().await?, Vec::new());
    for mut connection in reached {
        let history = |message| if let FromHost::History { records } = message { Some(records) } else { None };
        all.extend(connection.ask(&FromDevice::History, history).await?.into_iter().rev());
    }
    all.sort_by_key(|record| record.at);
    for record in all.iter() {
        out.data(crate::commands::audit::describe(record));
    }
    crate::commands::audit::table(all.iter(), out);
    require_all(&missed)
}
