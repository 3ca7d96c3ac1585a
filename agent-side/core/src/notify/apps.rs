//! A mini app's own notifications, to the phones that have asked for them.

use std::time::Duration;

use wicket_pairing::app::ListedApp;
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::push::Subscription;
use wicket_pairing::text::{self, visible_line};

use super::{Delivery, Notifications};
use crate::env::Env;

/// One notification of an app's. It is tried once.
pub struct AppJob {
    /// The phone.
    pub device: NoiseKey,
    /// Its subscription, which has been checked.
    pub subscription: Subscription,
    /// This host.
    pub host: HostId,
    /// The app's name.
    pub app: String,
    /// The app's title as the owner has granted it, so that no app can pass for another or for a prompt.
    pub title: String,
    /// What the app says.
    pub text: String,
}

/// The app has notified too often.
#[derive(Debug, PartialEq)]
pub struct TooOften;

impl Notifications {
    /// The jobs for those phones that may open the app, and have agreed to its notifications.
    pub(crate) fn jobs_for_app(
        &mut self,
        now: Duration,
        host: HostId,
        app: &ListedApp,
        text: &str,
        may_get: impl Fn(&NoiseKey) -> bool,
    ) -> Result<Vec<AppJob>, TooOften> {
        let paid_until = self.apps_paid_until.entry(app.name.clone()).or_default();
        if *paid_until > now + INTERVAL * (BURST - 1) {
            return Err(TooOften);
        }
        *paid_until = now.max(*paid_until) + INTERVAL;
        let text = text::start(&visible_line(text::prefix(text, 2 * MAX_TEXT)), MAX_TEXT);
        let job = |device: &NoiseKey| {
            let subscription = self.usable(device).ok().filter(|it| it.apps.contains(&app.id))?.clone();
            let (title, text) = (app.title.clone(), text.clone());
            Some(AppJob { device: *device, subscription, host, app: app.name.clone(), title, text })
        };
        Ok(self.phones.keys().filter(|device| may_get(device)).filter_map(job).collect())
    }

    /// Returns whether the phone should now be told its state.
    pub(crate) fn finish_app_job(&mut self, env: &mut Env, job: &AppJob, delivery: &Delivery) -> bool {
        matches!(delivery, Delivery::Gone(_)) && self.mark_gone(env, job.device, &job.subscription.endpoint)
    }
}

/// An app may send this many at once, and then one in each interval.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(60);
/// In bytes: more than a lock screen shows.
const MAX_TEXT: usize = 300;
