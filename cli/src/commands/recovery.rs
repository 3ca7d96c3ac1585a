//! `recovery`.

use anyhow::Result;
use serde_json::json;
use wicket_agent_side::Home;
use wicket_agent_side::admin::{self, RecoveryInfo, RecoveryLink};

use crate::output::{self, Output};

pub(super) fn run(home: &Home, out: Output) -> Result<()> {
    let RecoveryLink { link, hosts } = admin::recovery(home)?;
    out.data(json!({ "link": link, "hosts": hosts.ready, "unaware": hosts.unaware, "online_only": hosts.online_only }));
    out.say(format!(
        "Keep this link in a password manager that you can open without your phone.\n\
         It is shown only now, and any earlier one has ended.\n\n{link}\n\n\
         Opened in any browser, it can do one thing: sign out all of your devices.\n\
         It reaches: {}",
        hosts.ready.join(", ")
    ));
    out.say(match hosts.online_only.as_slice() {
        [] => "It works even while they are off.".into(),
        names => format!("These have no mailbox, so it works only while they are online: {}", names.join(", ")),
    });
    advice(&hosts).for_each(output::complain);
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
