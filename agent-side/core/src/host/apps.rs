//! Deploying, sharing and opening mini apps, and opening confined runs' servers as apps.

mod settings;

use std::path::Path;

use wicket_api::Error;
use wicket_api::admin::{AppInfo, RefusedForm, Shared};
use wicket_api::apps::Deployment;
use wicket_pairing::activity::RecordKind;
use wicket_pairing::app::{Access, ListedApp, OpenApp, previewed_prompt};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{AppId, Ledger, PersonId};
use wicket_pairing::prompt::PromptId;
use wicket_pairing::sandbox::DevServer;
use wicket_pairing::text;

use super::Host;
use crate::apps::{AppGrant, Jar, OpenError};
use crate::audit::{Decider, Event};
use crate::devices::fleet_terms;
use crate::names;
use crate::notify::{AppJob, TooOften};
use crate::output::ChannelId;
use crate::previews::PreviewGrant;
use crate::runs::{DevServerGrant, Rights};

impl Host {
    /// This host's apps, and then those that linked hosts offer to the desk.
    pub fn apps(&self) -> Vec<AppInfo> {
        self.apps.list(&self.ledger)
    }

    /// One of this host's apps.
    pub fn own_app(&self, name: &str) -> Option<AppInfo> {
        let app = AppId { host: self.ledger.host(), name: name.into() };
        self.apps.contains(name).then(|| self.apps.info(&self.ledger, &app))
    }

    /// Replaces the app of that name, which keeps its shares and its data. Doing it again changes nothing.
    pub fn deploy(
        &mut self,
        deployment: &Deployment,
        staged: Option<&Path>,
        by: &Decider,
        is_rollback: bool,
    ) -> Result<AppInfo, Error> {
        let Deployment { name, source, manifest, .. } = deployment;
        if self.apps.deploy(&mut self.env, deployment, staged)? {
            let verb = if is_rollback { "rolled back to its earlier version" } else { "deployed" };
            let grants = manifest.asks().into_iter().filter_map(|(label, text)| match label {
                "network" => Some(format!(", may reach {text}")),
                "server" => Some(format!(", runs {text}")),
                "reads" | "changes" => Some(format!(", {label} {text}")),
                "secret" => Some(format!(", gets {text}")),
                _ => None,
            });
            let what = format!("{name}, {verb} from {source}{}", grants.collect::<String>());
            self.record(Event::new(RecordKind::App, &what, by));
        }
        self.publish_apps()?;
        Ok(self.apps.info(&self.ledger, &AppId { host: self.ledger.host(), name: name.clone() }))
    }

    /// History would otherwise show only that the deployment was allowed.
    pub fn note_failed_deployment(&mut self, name: &str, by: &Decider) {
        self.record(Event::new(RecordKind::App, &format!("{name}, not deployed: the proposed version failed"), by));
    }

    /// Removes an app and ends its shares. Returns false if there is none of that name.
    pub fn remove_app(&mut self, name: &str) -> Result<bool, Error> {
        let Some(stored) = self.apps.remove(&mut self.env, name) else {
            // An earlier removal may have failed between its write and its flush.
            self.env.store.flush()?;
            return Ok(false);
        };
        self.record(Event::new(RecordKind::App, &format!("{name}, removed"), &Decider::Desk));
        self.publish_apps().and(stored).map_err(|error| Error::RemovalNotStored(Box::new(error)))?;
        Ok(true)
    }

    /// Shares the app `[HOST/]NAME` with a guest or, with no access, unshares it. Sharing it again signs nothing.
    pub fn share(&mut self, label: &str, person: &str, access: Option<Access>, by: &Decider) -> Result<Shared, Error> {
        let app = names::find_app(&self.ledger, label, self.apps.contains(label))?;
        let guest = names::find_guest(&self.ledger, person)?;
        let (label, host_name) = (names::label(&self.ledger, &app), names::host_label(&self.ledger, &app.host));
        let Some(share) = self.ledger.draft_share(&app, guest.id, access, self.env.now.wall) else {
            return Err(Error::AppNotOffered { app: label, host: host_name });
        };
        let before = access_of(&self.ledger, &guest.id, &app);
        match access {
            // Another host may have made a share that is still on its way, and a failed write must be tried again.
            None => self.commit_removals_for(by, vec![share])?,
            Some(_) if before != access => self.commit_for(by, vec![share])?,
            Some(_) => {}
        }
        if access_of(&self.ledger, &guest.id, &app) != access {
            return Err(Error::ShareBlocked);
        }
        let is_reachable = self.ledger.could_reach(&guest.id, &app);
        Ok(Shared {
            app: label,
            host: app.host,
            host_name,
            person: guest.name,
            before,
            is_reachable,
            is_pending: false,
        })
    }

    /// Opens an app for a device whose handshake is confirmed.
    pub fn open_app(&mut self, device: NoiseKey, request: &OpenApp) -> Result<(ChannelId, ListedApp), OpenError> {
        let (channel, app) = self.open_app_by_name(device, &request.app)?;
        if request.id.as_ref().is_some_and(|id| *id != app.id) {
            self.note_app_closed(channel);
            return Err(OpenError::NoApp);
        }
        Ok((channel, app))
    }

    fn open_app_by_name(&mut self, device: NoiseKey, name: &str) -> Result<(ChannelId, ListedApp), OpenError> {
        if !self.is_caught_up() {
            return Err(OpenError::TryAgain);
        }
        self.record_expiries();
        if let Some(prompt) = previewed_prompt(name) {
            return self.open_preview(device, prompt, name);
        }
        match DevServer::from_app_name(name) {
            Some(server) => Ok((self.open_dev_server(device, server)?, server.as_app())),
            None => self.apps.open_channel(&mut self.env, &self.ledger, device, name),
        }
    }

    /// An app channel has ended, for whatever reason.
    pub fn note_app_closed(&mut self, channel: ChannelId) {
        self.apps.forget_channel(channel);
        self.dev_servers.forget(channel);
        self.previews.forget(channel);
    }

    /// Checks one request on an app channel against the ledger as it is now.
    pub fn authorize_app_request(&self, channel: ChannelId) -> Option<AppGrant> {
        self.apps.authorize(&self.ledger, channel, self.env.now.wall)
    }

    /// Reads or changes the cookies that a device has in an app.
    pub fn with_jar<T>(&mut self, grant: &AppGrant, work: impl FnOnce(&mut Jar) -> T) -> T {
        self.apps.with_jar(&self.env, grant, work)
    }

    /// Keeps, for the owner, that a guest who may only view has tried to send a form.
    pub fn note_refused_form(&mut self, grant: &AppGrant, path: &str) {
        let person = grant.proof().guest().map(|guest| guest.name.clone()).unwrap_or_default();
        let path = text::start(&text::visible_line(path), MAX_SHOWN_PATH);
        self.apps.note_refused_form(grant.proof().app(), RefusedForm { person, path });
    }

    /// The notifications to send for an app: one to each other device that has the app now, and has agreed to them.
    pub fn notify_for_app(&mut self, sender: &AppGrant, text: &str) -> Result<Vec<AppJob>, TooOften> {
        let (app, now) = (sender.listed(), self.env.now);
        // Until the host has caught up, a phone may be revoked without it knowing.
        let is_caught_up = self.is_caught_up();
        let has_app = |device: &NoiseKey| self.ledger.may_open(device, &app.name, now.wall).is_some();
        let may_get = |device: &NoiseKey| is_caught_up && *device != sender.device() && has_app(device);
        self.notifications.jobs_for_app(now.monotonic, self.ledger.host(), &app, text, may_get)
    }

    /// Checks one request on a preview's channel against the ledger and the prompts as they are now.
    pub fn authorize_preview_request(&self, channel: ChannelId) -> Option<PreviewGrant> {
        self.previews.authorize(&self.ledger, &self.prompts, channel, self.env.now.wall)
    }

    /// Closes the previews whose prompt has ended, or whose device may no longer answer it.
    pub fn close_ended_previews(&mut self) {
        self.previews.close_outdated(&mut self.env, &self.ledger, &self.prompts);
    }

    /// Checks one request on a dev server's channel against the ledger and the run as they are now.
    pub fn authorize_dev_server_request(&self, channel: ChannelId) -> Option<DevServerGrant> {
        let rights = Rights { ledger: &self.ledger, fleets: &self.fleets, runs: &self.runs, now: self.env.now };
        self.dev_servers.authorize(rights, channel)
    }

    /// The cookies that a device has in a dev server.
    pub fn dev_server_jar(&mut self, grant: &DevServerGrant) -> &mut Jar {
        self.dev_servers.jar(grant)
    }

    /// Logs a failure that a peer can cause any number of times, within the limit on such lines.
    pub fn log_refusal(&mut self, what: &str, why: &Error) {
        self.env.log_refusal(what, why);
    }

    pub(super) fn close_outdated_dev_servers(&mut self) {
        let rights = Rights { ledger: &self.ledger, fleets: &self.fleets, runs: &self.runs, now: self.env.now };
        self.dev_servers.close_outdated(&mut self.env, rights);
    }

    /// Its pages reach no outside host, since nobody has agreed to any.
    fn open_preview(
        &mut self,
        device: NoiseKey,
        prompt: PromptId,
        name: &str,
    ) -> Result<(ChannelId, ListedApp), OpenError> {
        let now = self.env.now.wall;
        self.ledger.admission(&device, now).map_err(OpenError::Refused)?;
        let grant = PreviewGrant::check(&self.ledger, &self.prompts, device, prompt, now).ok_or(OpenError::NoApp)?;
        let listed = ListedApp {
            name: name.into(),
            id: name.into(),
            version: String::new(),
            title: "Preview".into(),
            icon: None,
            access: Access::Interact,
            network: Vec::new(),
            is_folder: false,
            channel_v2: true,
        };
        Ok((self.previews.open(&mut self.env, grant), listed))
    }

    fn open_dev_server(&mut self, device: NoiseKey, server: DevServer) -> Result<ChannelId, OpenError> {
        let now = self.env.now;
        self.ledger.admission(&device, now.wall).map_err(OpenError::Refused)?;
        let terms = fleet_terms(&self.ledger, &self.fleets, &device, now.wall);
        let needs_passkey = terms.iter().any(|terms| !terms.allow_request(None));
        let rights = Rights { ledger: &self.ledger, fleets: &self.fleets, runs: &self.runs, now };
        self.dev_servers.open(&mut self.env, rights, device, server, needs_passkey).ok_or(OpenError::NoApp)
    }

    fn publish_apps(&mut self) -> Result<(), Error> {
        let published = self.publish();
        self.enforce_rights();
        let logged = self.audit.flush(&mut self.env).map(drop);
        published.and(logged)
    }
}

fn access_of(ledger: &Ledger, person: &PersonId, app: &AppId) -> Option<Access> {
    ledger.shares_of(person).find(|(shared, _)| *shared == app).map(|(_, access)| access)
}

const MAX_SHOWN_PATH: usize = 100;
