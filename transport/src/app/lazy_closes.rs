//! Holds back the frame that closes a stream for a moment, so that it can leave with the next request. Alone, it would
//! cost the device, the relay and the host as many system calls as that request does.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use super::framing::{FIN, Framing, Header, Part, RST, data_length};

/// `T` must keep what is written until it is flushed.
pub(super) struct LazyCloses<T> {
    inner: T,
    framing: Framing,
    unflushed: Unflushed,
    /// It is left running after an early flush, because setting a timer can itself take a system call.
    timer: Option<Pin<Box<Sleep>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unflushed {
    Nothing,
    OnlyCloses,
    Urgent,
}

impl<T> LazyCloses<T> {
    pub(super) fn new(inner: T) -> Self {
        Self { inner, framing: Framing::default(), unflushed: Unflushed::Nothing, timer: None }
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for LazyCloses<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_read(context, buffer)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for LazyCloses<T> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.inner).poll_write(context, bytes))?;
        let mut unseen = &bytes[..written];
        while let Some(part) = self.framing.next(&mut unseen) {
            let is_close = matches!(part, Part::Header(header) if only_closes(header));
            self.unflushed = self.unflushed.max(if is_close { Unflushed::OnlyCloses } else { Unflushed::Urgent });
        }
        Poll::Ready(Ok(written))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.unflushed == Unflushed::OnlyCloses {
            ready!(self.timer.get_or_insert_with(|| Box::pin(sleep(DELAY))).as_mut().poll(context));
            self.timer = None;
            self.unflushed = Unflushed::Urgent;
        }
        ready!(Pin::new(&mut self.inner).poll_flush(context))?;
        self.unflushed = Unflushed::Nothing;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(context)
    }
}

fn only_closes(header: Header) -> bool {
    let [_, _, _, flags, ..] = header;
    flags & (FIN | RST) != 0 && data_length(header) == 0
}

/// The longest that a host learns late of a cancelled request.
const DELAY: Duration = Duration::from_millis(5);

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncWriteExt, BufWriter};
    use tokio::time::Instant;

    use super::*;

    const CLOSE: Header = [0, 0, 0, RST, 0, 0, 0, 1, 0, 0, 0, 0];
    const LAST_DATA: &[u8] = &[0, 0, 0, FIN, 0, 0, 0, 3, 0, 0, 0, 1, b'x'];

    #[tokio::test(start_paused = true)]
    async fn a_close_leaves_with_the_next_data_or_after_the_delay() {
        let (mut channel, began) = (LazyCloses::new(BufWriter::new(Vec::new())), Instant::now());
        channel.write_all(&CLOSE).await.unwrap();
        assert!(channel.flush().now_or_never().is_none());
        assert!(channel.inner.get_ref().is_empty());

        channel.write_all(LAST_DATA).await.unwrap();
        channel.flush().await.unwrap();
        assert_eq!((channel.inner.get_ref(), began.elapsed()), (&[&CLOSE, LAST_DATA].concat(), Duration::ZERO));

        channel.write_all(&CLOSE).await.unwrap();
        channel.flush().await.unwrap();
        assert_eq!((channel.inner.get_ref(), began.elapsed()), (&[&CLOSE, LAST_DATA, &CLOSE].concat(), DELAY));
    }
}
