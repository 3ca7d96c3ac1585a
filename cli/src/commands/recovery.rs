//! `recovery`.

use anyhow::{Result, anyhow};
use serde_json::json;
use wicket_api::Home;
use wicket_daemon::admin::{self, RecoveryInfo, RecoveryLink};

use crate::output::{self, Output};

/// Prints the new link before activating it, so that the old link works until the owner has the new one.
pub(super) fn run(home: &Home, out: Output) -> Result<()> {
    let RecoveryLink { link, key } = admin::draft_recovery(home)?;
    // A script gets one object. Its line ends, with the other fields, once the link works.
    let start = if out.json {
        format!("{{\"link\":{}", json!(link))
    } else {
        format!("{link}\n\nKeep this recovery link in a password manager that you can open without your phone.\n")
    };
    output::secret(&start).map_err(|error| {
        anyhow!("Cannot write the new recovery link: {error}. Nothing was changed, so any earlier one still works.")
    })?;
    let adopted = admin::adopt_recovery(home, key);
    if out.json {
        let fields = match &adopted {
            Ok(hosts) => json!({ "hosts": hosts.ready, "unaware": hosts.unaware, "online_only": hosts.online_only }),
            Err(error) => json!({ "problem": error.to_string() }),
        };
        output::raw(&format!("{}\n", output::escape_hidden(&fields.to_string()).replacen('{', ",", 1)));
    }
    let hosts = adopted.map_err(|error| anyhow!("Do not rely on that link. {error}"))?;
    out.say(format!(
        "It is shown only now, and any earlier one has ended.\n\
         Opened in any browser, it can do one thing: sign out all of your devices.\n\
         It reaches: {}",
        hosts.ready.join(", ")
    ));
    out.say(match hosts.online_only.as_slice() {
        [] => "It works even while they are off.".into(),
        names => format!("These have no mailbox, so it works only while they are online: {}", names.join(", ")),
    });
    for line in advice(&hosts) {
        output::print_error(line);
    }
    Ok(())
}

pub(super) fn advice(hosts: &RecoveryInfo) -> impl Iterator<Item = String> {
    let unaware = hosts.unaware.iter().map(|host| {
        format!(
            "{host} has not been online since the recovery link was made. Until it is, the link cannot write to it."
        )
    });
    let left_out = hosts.left_out.iter();
    unaware.chain(
        left_out.map(|host| format!("The recovery link does not name {host}. Run `wicket recovery` on the desk.")),
    )
}
