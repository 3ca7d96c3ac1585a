//! Reading a run's conversation and changes, and sending it messages.

use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use tokio::time::timeout;
use wicket_pairing::activity::{RunId, RunInfo};
use wicket_pairing::channel::Purpose;
use wicket_pairing::conversation::{FromRun, ToRun};
use wicket_pairing::message::{FromDevice, FromHost, HEARTBEAT, MAX_HOST_MESSAGE};
use wicket_pairing::right::Right;
use wicket_pairing::steering::{ImageId, MessageId, MessageState};
use wicket_transport::{Channel, Messages, with_handshake_timeout};

use crate::{Connection, Error, Inbox, KnownHost, Phone};

/// A run, and a connection to its host.
pub struct FoundRun {
    /// The run, as it was when it was found.
    pub info: RunInfo,
    phone: Phone,
    connection: Connection,
}

/// A run's channel.
pub struct RunChannel {
    phone: Phone,
    host: KnownHost,
    messages: Messages,
}

impl Phone {
    /// Finds the run with this id, or with an id that starts so, and checks that this device has the right there.
    pub async fn find_run(&self, id: &str, right: Right) -> Result<FoundRun, Error> {
        let Inbox { reached, mut missed } = self.inbox().await?;
        for mut connection in reached {
            let Some(info) = RunInfo::find(&connection.runs().await?, id).cloned() else { continue };
            return match connection.rights_in(&info.fleet) {
                None => Err(Error::HostTooOld),
                Some(held) if !held.contains(&right) => Err(Error::NoRight(right)),
                Some(_) => Ok(FoundRun { info, phone: self.clone(), connection }),
            };
        }
        Err(missed.pop().map_or(Error::NoSuchRun, |(_, error)| error))
    }
}

impl FoundRun {
    /// Opens the run's channel. It can be called again after a cut.
    pub async fn open(&self) -> Result<RunChannel, Error> {
        let host = self.connection.host().clone();
        let mut messages = Messages::new(Channel::dial(&host.key, &host.card, Purpose::Run).await?, MAX_HOST_MESSAGE);
        messages.send(&ToRun::Open { run: self.info.id }).await?;
        Ok(RunChannel { phone: self.phone.clone(), host, messages })
    }

    /// Sends a message, and again if the connection drops before the host has confirmed it. While it is queued, this waits
    /// for up to `wait`.
    pub async fn send(
        mut self,
        text: &str,
        image: Option<&[u8]>,
        wait: Duration,
    ) -> Result<(MessageId, MessageState), Error> {
        let image = match image {
            Some(bytes) => Some(self.open().await?.leave_image(bytes).await?),
            None => None,
        };
        let (run, id) = (self.info.id, MessageId(rand::random()));
        let request = FromDevice::Send { run, id, text: text.into(), image };
        let state = match send(&mut self.connection, &request, (run, id), wait).await {
            Err(Error::Transport(_)) => {
                let resend = async |mut connection: Connection| {
                    connection.runs().await?;
                    send(&mut connection, &request, (run, id), wait).await
                };
                let resent = self.phone.resend(self.connection.host(), resend).await;
                resent.map_err(|error| Error::MessageUnconfirmed(error.into()))?
            }
            state => state?,
        };
        Ok((id, state))
    }
}

impl RunChannel {
    /// Sends a request.
    pub async fn send(&mut self, request: &ToRun) -> Result<(), Error> {
        Ok(self.messages.send(request).await?)
    }

    /// Waits for the host's next message.
    pub async fn next(&mut self) -> Result<FromRun, Error> {
        let message = match timeout(HEARTBEAT, self.messages.receive()).await {
            Ok(message) => message?,
            Err(_) => {
                self.messages.send(&ToRun::Ping).await?;
                with_handshake_timeout(self.messages.receive()).await?
            }
        };
        match message {
            FromRun::NoRun => Err(Error::NoSuchRun),
            FromRun::Refused { reason } => Err(self.phone.refused(&self.host, reason)),
            message => Ok(message),
        }
    }

    /// Sends a request, and waits for the message that `reply` picks.
    pub async fn ask<T>(&mut self, request: &ToRun, reply: impl Fn(FromRun) -> Option<T>) -> Result<T, Error> {
        self.send(request).await?;
        loop {
            if let Some(reply) = reply(self.next().await?) {
                return Ok(reply);
            }
        }
    }

    async fn leave_image(&mut self, bytes: &[u8]) -> Result<ImageId, Error> {
        let stored = |message| if let FromRun::Image { image } = message { Some(image) } else { None };
        self.ask(&ToRun::Image { data: BASE64URL_NOPAD.encode(bytes) }, stored).await?.ok_or(Error::ImageRefused)
    }
}

async fn send(
    connection: &mut Connection,
    request: &FromDevice,
    (run, id): (RunId, MessageId),
    wait: Duration,
) -> Result<MessageState, Error> {
    let state_in = |message| match message {
        FromHost::Sent { id: sent, state } if sent == id => Some(state),
        FromHost::Run { run: info } if info.id == run => {
            info.messages.into_iter().find(|it| it.id == id).map(|it| it.state)
        }
        _ => None,
    };
    let mut state = connection.ask(request, state_in).await?;
    let settled = async {
        while state == MessageState::Queued {
            state = state_in(connection.next().await?).unwrap_or(MessageState::Queued);
        }
        Ok::<_, Error>(())
    };
    // The host has it, so a cut from here on changes nothing.
    let _ = timeout(wait, settled).await;
    Ok(state)
}
