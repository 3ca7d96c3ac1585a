//! The device's side of pairing.

use wicket_pairing::Violation;
use wicket_pairing::keys::NoiseSecret;
use wicket_pairing::link::Link;
use wicket_pairing::message::{PairFromDevice, PairFromHost};
use wicket_pairing::pair::{Joiner, check_words};
use wicket_pairing::text;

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
    /// The guest whose device it is, unless it is the owner's.
    pub guest: Option<String>,
    /// The words that the desk shows too.
    pub check_words: String,
}

impl Phone {
    /// Pairs by a link. It never tries again after a failure, since each try gives a false host one guess.
    pub async fn pair(&self, link: &Link, name: &str) -> Result<Paired, Error> {
        if link.joiner != Joiner::Device {
            return Err(Error::HostsLink);
        }
        match self.try_to_pair(link, name, &self.pairing_key(false)?).await {
            // Only a host that knows the code can say this, and the code is still unspent.
            Err(Error::Revoked) => self.try_to_pair(link, name, &self.pairing_key(true)?).await,
            result => result,
        }
    }

    async fn try_to_pair(&self, link: &Link, name: &str, key: &NoiseSecret) -> Result<Paired, Error> {
        let mut greeted =
            wicket_transport::join(link, Joiner::Device, key, text::name(name).unwrap_or_default()).await?;
        self.pin(&greeted, key)?;
        greeted.send(&PairFromDevice::Stored).await?;
        let PairFromHost::Paired { name, fleets, guest } = greeted.next().await? else {
            return Err(Violation::Malformed.into());
        };
        let (device, check_words) = (key.public().device_id(), check_words(&greeted.host.noise_key, &key.public()));
        Ok(Paired { device, name, host: greeted.host.name.clone(), fleets, guest, check_words })
    }
}
