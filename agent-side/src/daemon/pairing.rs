//! The host's side of one try to pair.

use std::sync::Arc;

use wicket_pairing::code::Nameplate;
use wicket_pairing::message::{MAX_DEVICE_MESSAGE, PairFromDevice, PairFromHost};
use wicket_pairing::pair::{Proven, REFUSAL};
use wicket_transport::{Channel, Error, Messages, Pipe, in_time};

use super::Host;

pub(super) async fn serve(host: Arc<Host>, nameplate: Nameplate, mut pipe: Pipe) -> Result<(), Error> {
    let first = in_time(pipe.receive()).await?;
    let Some((attempt, reply)) = host.state().greet(nameplate, &first) else {
        return pipe.send(REFUSAL.into()).await;
    };
    pipe.send(reply).await?;
    let third = in_time(pipe.receive()).await?;
    let Some((Proven { session, verdict }, code)) = host.state().test(nameplate, attempt, &third) else {
        return pipe.send(REFUSAL.into()).await;
    };

    let mut messages = Messages::new(Channel::new(pipe, session, Vec::new()), MAX_DEVICE_MESSAGE);
    let granted = match verdict {
        Ok(reservation) => {
            messages.send(&PairFromHost::Cards { cards: vec![host.card.clone()] }).await?;
            in_time(async {
                while messages.receive::<PairFromDevice>().await? != PairFromDevice::Stored {}
                Ok::<_, Error>(())
            })
            .await?;
            host.state().grant(&code, reservation)
        }
        Err(refusal) => Err(refusal),
    };
    messages.send(&granted.unwrap_or_else(|reason| PairFromHost::Refused { reason })).await
}
