//! Using mini apps.

use wicket_pairing::app::{AppOpening, ListedApp, OpenApp, RequestHead, ResponseHead};
use wicket_pairing::channel::Purpose;
use wicket_pairing::text::visible_line;
use wicket_transport::app::{Opener, Stream, receive_first, send_first};
use wicket_transport::{Channel, with_handshake_timeout};

use crate::{Error, Inbox, KnownHost, Phone};

/// An app channel. Dropping it ends its streams.
pub struct App {
    /// The app, as it was when it was opened.
    pub listed: ListedApp,
    opener: Opener,
}

impl Phone {
    /// Opens the app of this name on one host. `purpose` is one of the two versions of an app channel.
    pub async fn open_app(&self, host: &KnownHost, name: &str, purpose: Purpose) -> Result<App, Error> {
        let mut channel = Channel::dial(&host.key, &host.card, purpose).await?;
        send_first(&mut channel, &OpenApp { app: name.into(), id: None }).await?;
        match with_handshake_timeout(receive_first(&mut channel)).await? {
            AppOpening::Opened { app } => Ok(App { listed: app, opener: Opener::new(channel) }),
            AppOpening::Refused { reason } => Err(self.refused(host, reason)),
            AppOpening::NoApp => Err(Error::NoSuchApp(visible_line(name))),
        }
    }

    /// Opens the app `[HOST/]NAME` on whichever host lists it.
    pub async fn find_app(&self, label: &str) -> Result<App, Error> {
        let (host_name, name) = label.rsplit_once('/').map_or((None, label), |(host, name)| (Some(host), name));
        let Inbox { reached, mut missed } = self.connect_all().await?;
        let listing = reached.iter().filter_map(|connection| {
            let app = connection.apps().iter().find(|app| app.name == name)?;
            Some((connection.host(), if app.channel_v2 { Purpose::AppV2 } else { Purpose::App }))
        });
        let is_named = |(host, _): &(&KnownHost, Purpose)| {
            host_name.is_none_or(|given| {
                [&host.card.name, &host.card.id.short()].iter().any(|it| it.eq_ignore_ascii_case(given))
            })
        };
        match listing.filter(is_named).collect::<Vec<_>>().as_slice() {
            [] => Err(missed.pop().map_or_else(|| Error::NoSuchApp(visible_line(label)), |(_, error)| error)),
            [(host, purpose)] => self.open_app(host, name, *purpose).await,
            several => Err(Error::AmbiguousApp(
                several.iter().map(|(host, _)| format!("{}/{name}", host.card.id.short())).collect(),
            )),
        }
    }
}

impl App {
    /// Opens a stream, and sends its head.
    pub async fn start(&self, head: &RequestHead) -> Result<Stream, Error> {
        let mut stream = self.stream().await?;
        stream.writer.head(head).await?;
        Ok(stream)
    }

    /// Opens a stream on which nothing has been sent.
    pub async fn stream(&self) -> Result<Stream, Error> {
        Ok(self.opener.open().await?)
    }

    /// Sends a GET, following the app's redirects to itself. The body is left to be read from the stream.
    pub async fn get(&self, target: &str) -> Result<(ResponseHead, Stream), Error> {
        // Only for resolving references, and never dialled.
        let mut url = url::Url::parse("http://app.invalid/").map_err(|_| Error::Redirects)?;
        let mut target = target.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            url = url.join(&target).unwrap_or(url);
            let head = RequestHead::Http { method: "GET".into(), target, headers: Vec::new(), length: Some(0) };
            let mut stream = self.start(&head).await?;
            let head: ResponseHead = stream.reader.head().await?;
            let location =
                head.headers.iter().find(|(name, _)| name == "location" && (300..400).contains(&head.status));
            match location
                .and_then(|(_, location)| url.join(location).ok())
                .filter(|next| next.origin() == url.origin())
            {
                Some(next) => target = next[url::Position::BeforePath..url::Position::AfterQuery].into(),
                None => return Ok((head, stream)),
            }
        }
        Err(Error::Redirects)
    }
}

const MAX_REDIRECTS: usize = 10;
