//! Has iroh put several packets in each message to a relay, where most of the cost is per message.
//!
//! iroh batches as much as its sockets can, and so not at all when it has none. Its relays take batches anyway, and
//! the only way to say so is a transport of one's own. This one has no address, and carries nothing.

use std::io::{self, ErrorKind, IoSliceMut};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::task::{Context, Poll};

use iroh::endpoint::transports::{CustomEndpoint, CustomSender, CustomTransport, RecvInfo, Transmit};
use iroh_base::CustomAddr;
use n0_watcher::{Direct, Watchable};
use noq_udp::RecvMeta;

#[derive(Debug, Clone, Default)]
pub(super) struct Batches {
    /// Always empty. Were it dropped, iroh would stop watching all its addresses.
    addresses: Watchable<Vec<CustomAddr>>,
}

impl CustomTransport for Batches {
    fn bind(&self) -> io::Result<Box<dyn CustomEndpoint>> {
        Ok(Box::new(self.clone()))
    }
}

impl CustomEndpoint for Batches {
    fn max_transmit_segments(&self) -> NonZeroUsize {
        PACKETS
    }

    fn watch_local_addrs(&self) -> Direct<Vec<CustomAddr>> {
        self.addresses.watch()
    }

    fn create_sender(&self) -> Arc<dyn CustomSender> {
        Arc::new(self.clone())
    }

    fn poll_recv(
        &mut self,
        _: &mut Context,
        _: &mut [IoSliceMut<'_>],
        _: &mut [RecvMeta],
        _: &mut [RecvInfo],
    ) -> Poll<io::Result<usize>> {
        Poll::Pending
    }
}

impl CustomSender for Batches {
    fn is_valid_send_addr(&self, _: &CustomAddr) -> bool {
        false
    }

    fn poll_send(
        &self,
        _: &mut Context,
        _: &CustomAddr,
        _: Option<&CustomAddr>,
        _: &Transmit<'_>,
    ) -> Poll<io::Result<()>> {
        Poll::Ready(Err(ErrorKind::Unsupported.into()))
    }
}

/// The most that iroh's QUIC sends at once.
const PACKETS: NonZeroUsize = NonZeroUsize::new(10).expect("it is not zero");
