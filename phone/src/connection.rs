//! A control channel to one host, and the prompts that wait there.

use tokio::time::timeout;
use wicket_pairing::activity::RunInfo;
use wicket_pairing::app::ListedApp;
use wicket_pairing::card::Card;
use wicket_pairing::channel::Purpose;
use wicket_pairing::message::{
    FromDevice, FromHost, HEARTBEAT, MAX_HOST_MESSAGE, MAX_PENDING, Receipt, Refusal, Welcome,
};
use wicket_pairing::prompt::{Answer, Prompt, PromptDigest, PromptId, RejectReason};
use wicket_pairing::right::Right;
use wicket_pairing::{Signed, Violation};
use wicket_transport::{Channel, Messages, Via, ViaHandle, with_handshake_timeout};

use crate::{Error, KnownHost, Phone, Role, rules};

/// An admitted device's view of one host, kept current by reading.
pub struct Connection {
    phone: Phone,
    host: KnownHost,
    way: ViaHandle,
    messages: Messages,
    welcome: Option<Welcome>,
    prompts: Vec<Waiting>,
    apps: Vec<ListedApp>,
    /// The hosts that a guest has been told of since the welcome.
    introduced: Vec<Signed>,
}

/// A prompt that waits for an answer.
#[derive(Debug, Clone)]
pub struct Waiting {
    /// The name of the host whose channel it came on.
    pub host: String,
    /// The prompt.
    pub prompt: Prompt,
    /// The digest of its text.
    pub digest: PromptDigest,
    /// What the agent said last, if this device may read that.
    pub words: Option<String>,
}

impl Phone {
    /// Connects, and returns once the host's current prompts are known.
    pub async fn connect(&self, host: &KnownHost) -> Result<Connection, Error> {
        let channel = Channel::dial(&host.key, &host.card, Purpose::Control).await?;
        let mut connection = Connection {
            phone: self.clone(),
            host: host.clone(),
            way: channel.via_handle(),
            messages: Messages::new(channel, MAX_HOST_MESSAGE),
            welcome: None,
            prompts: Vec::new(),
            apps: Vec::new(),
            introduced: Vec::new(),
        };
        // The relay may have lost the letter.
        let unconfirmed = host.revoking.iter().map(|device| FromDevice::Revoke { device: *device });
        connection.messages.send_all([FromDevice::Hello].into_iter().chain(unconfirmed)).await?;
        while with_handshake_timeout(connection.next()).await? != FromHost::Current {}
        Ok(connection)
    }

    /// Acts on a refusal that the host itself has authenticated.
    pub(crate) fn refused(&self, host: &KnownHost, reason: Refusal) -> Error {
        // Its last list names fleets that this device has lost, and devices that it can no longer revoke there.
        if !host.devices.is_empty()
            && let Err(error) = self.keep_devices(&host.card.id, &[])
        {
            return error;
        }
        match reason {
            Refusal::Revoked => self.forget(host).err().unwrap_or(Error::Revoked),
            Refusal::Expired => Error::Expired,
            Refusal::SignedOut => Error::SignedOut,
            Refusal::Suspended => Error::Suspended,
            Refusal::Unknown => Error::Unknown,
        }
    }
}

impl Connection {
    /// The host, with its newest card.
    pub fn host(&self) -> &KnownHost {
        &self.host
    }

    /// How the channel is carried now.
    pub fn via(&self) -> Via {
        self.way.via()
    }

    /// Who this device is to the host.
    pub fn welcome(&self) -> Option<&Welcome> {
        self.welcome.as_ref()
    }

    /// What this device may do in a fleet, unless the host is too old to say. There it may only answer.
    pub fn rights_in(&self, fleet: &str) -> Option<&[Right]> {
        self.welcome.as_ref()?.rights.iter().find(|held| held.fleet == fleet).map(|held| held.rights.as_slice())
    }

    /// The prompts, oldest first.
    pub fn prompts(&self) -> &[Waiting] {
        &self.prompts
    }

    /// The apps that this device may open.
    pub fn apps(&self) -> &[ListedApp] {
        &self.apps
    }

    /// Waits for the host's next message, and returns it after applying it.
    pub async fn next(&mut self) -> Result<FromHost, Error> {
        let message: FromHost = match timeout(HEARTBEAT, self.messages.receive()).await {
            Ok(message) => message?,
            Err(_) => {
                self.messages.send(&FromDevice::Ping).await?;
                with_handshake_timeout(self.messages.receive()).await?
            }
        };
        // Someone else's computer must not get a prompt into this device's inbox.
        if self.is_guest() && !message.is_for_guests() {
            return Ok(FromHost::Unknown);
        }
        self.apply(&message)?;
        Ok(message)
    }

    /// Sends an answer and waits for its receipt.
    pub async fn answer(&mut self, id: PromptId, answer: Answer) -> Result<Receipt, Error> {
        // No digest can answer a prompt that was not shown, but the host still tells how it ended.
        let shown = self.prompts.iter().find(|waiting| waiting.prompt.id == id);
        // A host of an earlier version would ignore the choice, and add its usual rules for good.
        let has_choice = answer.offer.is_some() || answer.for_run;
        if has_choice && shown.is_some_and(|waiting| waiting.prompt.offers.is_empty()) {
            return Ok(Receipt::Rejected { reason: RejectReason::NotOffered });
        }
        let digest = shown.map_or(PromptDigest([0; 32]), |waiting| waiting.digest);
        let receipt = |message| match message {
            FromHost::Receipt { prompt, receipt } if prompt == id => Some(receipt),
            _ => None,
        };
        self.ask(&FromDevice::Answer { prompt: id, digest, answer }, receipt).await
    }

    /// Sends a request that has no reply.
    pub async fn send(&mut self, request: &FromDevice) -> Result<(), Error> {
        if self.is_guest() && !request.is_for_guests(&self.host.key.public()) {
            return Err(Error::GuestsDevice);
        }
        Ok(self.messages.send(request).await?)
    }

    /// Sends a request, and waits for the message that `reply` picks.
    pub async fn ask<T>(&mut self, request: &FromDevice, reply: impl Fn(FromHost) -> Option<T>) -> Result<T, Error> {
        self.send(request).await?;
        with_handshake_timeout(async {
            loop {
                if let Some(reply) = reply(self.next().await?) {
                    return Ok(reply);
                }
            }
        })
        .await
    }

    /// The runs of this device's fleets. Changes to them follow.
    pub async fn runs(&mut self) -> Result<Vec<RunInfo>, Error> {
        let runs = |message| if let FromHost::Runs { runs } = message { Some(runs) } else { None };
        self.ask(&FromDevice::Runs, runs).await
    }

    /// Whether this device is only a guest there, whatever the host says now.
    pub fn is_guest(&self) -> bool {
        self.host.role != Role::Owner
    }

    fn apply(&mut self, message: &FromHost) -> Result<(), Error> {
        match message {
            FromHost::Welcome(welcome) => {
                let card = Card::open_from(&welcome.card, &self.host.card.noise_key)?;
                if card.id != self.host.card.id {
                    return Err(Violation::ForeignCard.into());
                }
                if card.serial > self.host.card.serial {
                    self.phone.update(&welcome.card)?;
                    self.host.card = card;
                }
                let said = Role::of(welcome.guest.as_deref());
                if self.host.role != Role::Guest && self.host.role != said {
                    self.host.role = self.phone.accept_role(&self.host.card.id, said)?;
                }
                self.welcome = Some(welcome.clone());
                self.prompts.clear();
            }
            FromHost::Prompt { .. } if self.prompts.len() >= MAX_PENDING => return Err(Violation::Malformed.into()),
            FromHost::Prompt { text } => {
                self.prompts.push(Waiting {
                    host: self.host.card.name.clone(),
                    prompt: text.parse()?,
                    digest: text.digest(),
                    words: None,
                });
            }
            FromHost::Words { prompt, words } => {
                if let Some(waiting) = self.prompts.iter_mut().find(|waiting| waiting.prompt.id == *prompt) {
                    waiting.words = Some(words.clone());
                }
            }
            FromHost::Ended { prompt, .. } => self.prompts.retain(|waiting| waiting.prompt.id != *prompt),
            FromHost::Refused { reason } => return Err(self.phone.refused(&self.host, *reason)),
            FromHost::Apps { apps } => self.apps.clone_from(apps),
            FromHost::Hosts { cards } if self.is_guest() => {
                self.introduced.clone_from(cards);
                self.phone.introduce(&self.host, cards)?;
            }
            FromHost::Current if self.is_guest() => self.phone.introduce(&self.host, &self.introduced)?,
            FromHost::Ties { linked, unlinked } => self.phone.update_links(&self.host.card.id, linked, unlinked)?,
            FromHost::Devices { devices } if *devices != self.host.devices => {
                self.phone.keep_devices(&self.host.card.id, devices)?;
                self.host.devices.clone_from(devices);
            }
            FromHost::Report { device: Some(device), fleets } if rules::confirms(self.host.card.id, fleets) => {
                self.phone.finish_revoking(&self.host.card.id, device)?;
            }
            _ => {}
        }
        Ok(())
    }
}
