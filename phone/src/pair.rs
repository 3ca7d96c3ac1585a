//! The device's side of pairing.

use wicket_pairing::Violation;
use wicket_pairing::card::Card;
use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::link::Link;
use wicket_pairing::message::{Introduction, MAX_HOST_MESSAGE, PairFromDevice, PairFromHost, PairRefusal};
use wicket_pairing::pair::{Joiner, Joining, REFUSAL, check_words};
use wicket_pairing::text;
use wicket_transport::{Channel, Messages, Pipe, in_time};

use crate::{Error, Phone};

/// A finished pairing.
#[derive(Debug, Clone)]
pub struct Paired {
    /// The device's id.
    pub device: String,
    /// Its name, as the host stored it.
    pub name: String,
    /// The host's name.
    pub host: String,
    /// The fleets that the code covered.
    pub fleets: Vec<String>,
    /// The words that the desk shows too.
    pub check_words: String,
}

impl Phone {
    /// Pairs by a link. It never tries again after a failure, since each try gives a false host one guess.
    pub async fn pair(&self, link: &Link, name: &str) -> Result<Paired, Error> {
        match self.try_to_pair(link, name, &self.pairing_key(false)?).await {
            // Only a host that knows the code can say this, and the code is still unspent.
            Err(Error::Revoked) => self.try_to_pair(link, name, &self.pairing_key(true)?).await,
            result => result,
        }
    }

    async fn try_to_pair(&self, link: &Link, name: &str, key: &NoiseSecret) -> Result<Paired, Error> {
        let relay = link.relay.parse().map_err(|_| wicket_transport::Error::NoRoute)?;
        let (joining, first) = Joining::start(&link.code, Joiner::Device, key, &mut rand::rng())?;
        let mut pipe = Pipe::to_nameplate(&relay, link.code.nameplate(), first).await?;
        let reply = unless_refused(&mut pipe, Error::ExpiredCode).await?;
        let introduction = Introduction { name: text::name(name).unwrap_or_default() };
        let (mut session, third) = joining.finish(&reply, &introduction)?;
        pipe.send(third).await?;
        // Only now, with this opened, is the other end known to hold the code.
        let opened = session.open(&unless_refused(&mut pipe, Error::WrongCode).await?)?;
        let host_key = session.peer();
        let mut messages = Messages::new(Channel::new(pipe, session, opened), MAX_HOST_MESSAGE);

        let PairFromHost::Cards { cards } = next(&mut messages).await? else { return Err(Violation::Malformed.into()) };
        let host = Card::open_from(cards.first().ok_or(Violation::Malformed)?, &host_key)?.name;
        self.pin(&cards[0], key)?;
        messages.send(&PairFromDevice::Stored).await?;
        let PairFromHost::Paired { name, fleets } = next(&mut messages).await? else {
            return Err(Violation::Malformed.into());
        };
        let (device, check_words) = (key.public().device_id(), check_words(&host_key, &key.public()));
        Ok(Paired { device, name, host, fleets, check_words })
    }
}

async fn unless_refused(pipe: &mut Pipe, meaning: Error) -> Result<Vec<u8>, Error> {
    let message = in_time(pipe.receive()).await?;
    if message == REFUSAL { Err(meaning) } else { Ok(message.into()) }
}

async fn next(messages: &mut Messages) -> Result<PairFromHost, Error> {
    in_time(async {
        loop {
            return match messages.receive().await? {
                PairFromHost::Unknown => continue,
                PairFromHost::Refused { reason: PairRefusal::Spent } => Err(Error::SpentCode),
                PairFromHost::Refused { reason: PairRefusal::Revoked } => Err(Error::Revoked),
                PairFromHost::Refused { reason: PairRefusal::Expired } => Err(Error::ExpiredCode),
                PairFromHost::Refused { reason: PairRefusal::Failed } => Err(Error::PairingFailed),
                message => Ok(message),
            };
        }
    })
    .await
}
