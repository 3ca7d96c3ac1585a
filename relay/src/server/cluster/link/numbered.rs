//! A stream of bytes over messages that may be lost. Each is numbered, and an idle end sends numbers alone, so a loss
//! shows as a gap or as silence. An empty message ends the stream.

use bytes::{Buf, Bytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::Error;
use crate::limits::{LINK_HEARTBEAT, LINK_SILENCE, MAX_POLL};

pub(super) fn is_first(message: &[u8]) -> bool {
    message.starts_with(&0u64.to_be_bytes())
}

/// Carries `bytes` both ways until that ends, and says why it did.
pub(super) async fn carry<F: Future<Output = Result<(), Error>>>(
    bytes: DuplexStream,
    publish: impl Fn(Bytes) -> F,
    mut messages: mpsc::Receiver<Bytes>,
) -> Error {
    let (mut outgoing, mut incoming) = tokio::io::split(bytes);
    let send = async {
        let mut batch = vec![0; MAX_POLL];
        for number in 0u64.. {
            let length = match timeout(LINK_HEARTBEAT, outgoing.read(&mut batch)).await {
                Ok(Ok(0) | Err(_)) => break,
                Ok(Ok(length)) => length,
                Err(_) => 0,
            };
            publish([&number.to_be_bytes(), &batch[..length]].concat().into()).await?;
        }
        Ok(())
    };
    let receive = async {
        for number in 0u64.. {
            let message = timeout(LINK_SILENCE, messages.recv()).await.map_err(|_| Error::Silent)?;
            let Some(mut message) = message.filter(|message| !message.is_empty()) else { break };
            if message.try_get_u64() != Ok(number) {
                return Err(GAP);
            }
            incoming.write_all(&message).await.map_err(|_| Error::Closed)?;
        }
        Ok(())
    };
    let ended = tokio::select! {
        ended = send => ended,
        ended = receive => ended,
    };
    ended.err().unwrap_or(Error::Closed)
}

const GAP: Error = Error::Violation("a gap");

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    /// Sends a, b and c through a network that passes each numbered message so many times. Returns what arrived, and
    /// why and after how many seconds the receiver ended.
    async fn across(copies: fn(u64) -> usize) -> (String, Option<Error>, u64) {
        let ((mut writer, sending), (mut reader, receiving)) = (tokio::io::duplex(64), tokio::io::duplex(64));
        let ((there, arriving), (back, returning), began) = (mpsc::channel(64), mpsc::channel(64), Instant::now());
        let lossy = async |message: Bytes| {
            (0..copies(message.clone().get_u64())).for_each(|_| _ = there.try_send(message.clone()));
            Ok(())
        };
        let faithful = async |message| back.try_send(message).map_err(|_| Error::Closed);
        let write = async {
            for byte in *b"abc" {
                writer.write_u8(byte).await.unwrap();
                sleep(LINK_HEARTBEAT / 10).await;
            }
            sleep(3 * LINK_SILENCE).await;
        };
        let reason = tokio::select! {
            reason = carry(receiving, faithful, arriving) => Some(reason),
            _ = carry(sending, lossy, returning) => None,
            () = write => None,
        };
        let mut arrived = String::new();
        reader.read_to_string(&mut arrived).await.unwrap();
        (arrived, reason, began.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn nothing_passes_after_a_loss_and_even_the_last_one_shows() {
        assert_eq!(across(|_| 1).await, ("abc".into(), None, 15));
        assert_eq!(across(|number| usize::from(number != 1)).await, ("a".into(), Some(GAP), 0));
        assert_eq!(across(|number| usize::from(number != 2)).await, ("ab".into(), Some(GAP), 1));
        assert_eq!(across(|number| 1 + usize::from(number == 1)).await, ("ab".into(), Some(GAP), 0));
        assert_eq!(across(|number| usize::from(number < 2)).await, ("ab".into(), Some(Error::Silent), 5));
    }
}
