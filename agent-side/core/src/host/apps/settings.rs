//! What the owner's phone changes about an app: who has it, and which version is deployed.

use wicket_api::Error;
use wicket_api::apps::without_printed;
use wicket_pairing::app::{Access, AppPerson, AppSettings};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::AppId;
use wicket_pairing::message::{FromHost, MAX_LISTED};

use super::access_of;
use crate::audit::Decider;
use crate::host::Host;
use crate::output::{Output, RollBack};

impl Host {
    /// Tells the phone that asked for a rollback what became of it.
    pub fn finish_rollback(&mut self, order: &RollBack, result: Result<(), Error>) {
        // What the server printed stays on the computer.
        let problem = result.err().map(|error| without_printed(&error.to_string()).into());
        if let Some(settings) = self.app_settings(order.device, &order.app, problem) {
            self.channels.send_to_device(&mut self.env, &order.device, settings);
        }
    }

    /// None unless the device may open the app.
    pub(in crate::host) fn app_settings(
        &self,
        device: NoiseKey,
        name: &str,
        problem: Option<String>,
    ) -> Option<FromHost> {
        self.ledger.may_open(&device, name, self.env.now.wall).filter(|proof| proof.guest().is_none())?;
        let app = AppId { host: self.ledger.host(), name: name.into() };
        let info = self.apps.info(&self.ledger, &app);
        let deployment = info.deployment?;
        let people = self.ledger.guests().take(MAX_LISTED.0).map(|guest| AppPerson {
            id: guest.id.to_string(),
            access: access_of(&self.ledger, &guest.id, &app),
            name: guest.name.clone(),
        });
        let mut people: Vec<_> = people.collect();
        people.sort_by(|a, b| a.name.cmp(&b.name));
        Some(FromHost::AppSettings(AppSettings {
            app: app.name,
            version: deployment.version,
            deployed_at: deployment.deployed_at,
            previous_at: info.previous.map(|previous| previous.deployed_at),
            people,
            problem,
        }))
    }

    pub(in crate::host) fn share_from_phone(
        &mut self,
        device: NoiseKey,
        app: &str,
        person: &str,
        access: Option<Access>,
    ) -> Option<FromHost> {
        let problem = match self.share(app, person, access, &Decider::device(&self.ledger, &device)) {
            Ok(shared) if access.is_some() && !shared.is_reachable => Some(format!(
                "It is shared, but no phone of {}'s reaches this computer. Run `wicket pair --guest` there.",
                shared.person
            )),
            shared => shared.err().map(|error| error.to_string()),
        };
        self.app_settings(device, app, problem)
    }

    pub(in crate::host) fn roll_back_from_phone(
        &mut self,
        device: NoiseKey,
        app: String,
        version: String,
        with_data: bool,
    ) {
        let device_name = self.ledger.name(&device).unwrap_or_default().into();
        self.env.output(Output::RollBack(RollBack { device, device_name, app, version, with_data }));
    }
}
