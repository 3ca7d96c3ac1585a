//! Pairing the first phone, its notifications, the recovery link, and a test prompt.

use std::time::Duration;

use anyhow::{Result, bail};
use wicket_api::Error;
use wicket_daemon::admin::{self, CodeFor, DeviceInfo, NotifyChange, Target};
use wicket_pairing::ledger::DeviceStatus;
use wicket_pairing::push::PushState;

use super::Setup;
use crate::commands::ask::{self, AskArgs, Subject};
use crate::commands::{pair, recovery};
use crate::input::{agrees, answer, confirms};
use crate::process::project_unless_named;
use crate::{format, web_app};

pub(super) fn pair(setup: &mut Setup) -> Result<()> {
    let status = admin::status(setup.home)?;
    let own_devices = own_devices(setup)?;
    if own_devices > 0 {
        setup.out.say(format!("Paired: {}.", format::count(own_devices, "device")));
    } else if status.config.web_app().is_none() || web_app::has_changed(setup.home, &status.config) {
        setup.out.say("A phone can pair once the web app is published and has been verified.");
        setup.close_with("Then, to pair a phone: wicket setup");
        return Ok(());
    } else if let Some(device) = pair_first(setup)? {
        turn_on_notifications(setup, &device)?;
    } else {
        setup.close_with("To pair a phone: wicket setup");
        return Ok(());
    }

    if status.recovery.is_some() {
        setup.out.say("You have a recovery link.");
    } else if agrees("\nIn case the phone is stolen, make a recovery link that signs it out from any browser?")? {
        recovery::run(setup.home, setup.out)?;
    } else {
        setup.close_with("To make a recovery link: wicket recovery");
    }
    Ok(())
}

pub(super) fn test(setup: &Setup) -> Result<()> {
    let (home, out) = (setup.home, setup.out);
    if own_devices(setup)? == 0 {
        out.say("It needs a phone.");
        return Ok(());
    }
    if !agrees("Send a test prompt?")? {
        return Ok(());
    }
    out.say("Open wicket on the phone, and answer it.");
    let subject = Subject { command: None, deploy: None, question: Some("This is a test. Has it reached you?".into()) };
    let prompt =
        AskArgs { fleet: None, from: None, timeout: Some(TEST_PROMPT_TIMEOUT), agent: "wicket setup".into(), subject };
    if ask::report(ask::submit(Ok(home.clone()), prompt), out).is_none() {
        bail!("The test got no answer. For the reason, run `wicket doctor`.");
    }
    Ok(())
}

/// A guest's devices hold no fleet.
fn own_devices(setup: &Setup) -> Result<usize> {
    let devices = admin::devices(setup.home)?;
    Ok(devices.iter().filter(|device| device.status == DeviceStatus::Active && !device.fleets.is_empty()).count())
}

/// Offers codes until one pairs the owner's phone, or the owner gives up.
fn pair_first(&Setup { home, out, .. }: &Setup) -> Result<Option<DeviceInfo>> {
    let mut question = "Pair a phone now?";
    while agrees(question)? {
        let code_for = CodeFor::Device { project: project_unless_named(&[])?, fleets: Vec::new() };
        let device = match pair::pair_without_advice(home, code_for, None, out) {
            Ok(paired) => paired.device,
            Err(error) if matches!(error.downcast_ref(), Some(Error::CodeExpired)) => {
                question = "That code has expired. Show a new one?";
                continue;
            }
            Err(error) => return Err(error),
        };
        if confirms("Does your phone show those words?")? {
            return Ok(Some(device));
        }
        admin::remove(home, Target::Device { device: device.id, fleets: Vec::new() })?;
        out.say("Then another device has used the code. That device is now revoked.");
        question = "Show a new code?";
    }
    Ok(None)
}

fn turn_on_notifications(setup: &mut Setup, device: &DeviceInfo) -> Result<()> {
    let (home, out) = (setup.home, setup.out);
    let mut advice = "\nOn the phone, switch Notifications on.".to_owned();
    loop {
        let phones = out.waiting("Sending a test notification", || admin::test_notifications(home))?.phones;
        match phones.into_iter().find(|phone| phone.id == device.id).map(|phone| phone.state) {
            Some(PushState::Accepted) => {
                out.say("Notifications are on, and a test is on its way to the phone.");
                return Ok(());
            }
            Some(PushState::UnknownService { service }) => {
                if !agrees(&format!("The phone uses the push service {service}, which wicket does not know. Use it?"))?
                {
                    break;
                }
                admin::change_notifying(home, NotifyChange::Trust(service.parse()?, true))?;
                continue;
            }
            Some(PushState::Failed { cause }) => advice = format!("The test notification failed, because {cause}."),
            _ => {}
        }
        if !answer(&format!("{advice} Then press Enter, or type skip:"))?.is_empty() {
            break;
        }
        advice = "Notifications are still off. Turn them on in the app's Settings.".into();
    }
    setup.close_with("Nothing tells you of a prompt until you turn on notifications, in the app's Settings.");
    Ok(())
}

const TEST_PROMPT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
