//! The list of hosts reached and blocked.

use tokio::sync::watch;

use super::Destination;
use super::limits::MAX_HOSTS;

/// What became of the connections to one host and port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostRecord {
    /// The host and port.
    pub destination: Destination,
    /// Connections that were made.
    pub reached: u32,
    /// Connections that were refused, or that gave up before their question was answered.
    pub blocked: u32,
}

#[derive(Default)]
pub(super) struct Log(watch::Sender<Vec<HostRecord>>);

/// Counts a connection as blocked when it is dropped, unless it was allowed first.
pub(super) struct Waiting<'a> {
    log: &'a Log,
    destination: Option<&'a Destination>,
}

impl Log {
    pub(super) fn subscribe(&self) -> watch::Receiver<Vec<HostRecord>> {
        self.0.subscribe()
    }

    pub(super) fn reached(&self, destination: &Destination) {
        self.count(destination, |record| &mut record.reached);
    }

    pub(super) fn blocked(&self, destination: &Destination) {
        self.count(destination, |record| &mut record.blocked);
    }

    pub(super) fn waiting<'a>(&'a self, destination: &'a Destination) -> Waiting<'a> {
        Waiting { log: self, destination: Some(destination) }
    }

    fn count(&self, destination: &Destination, counter: fn(&mut HostRecord) -> &mut u32) {
        self.0.send_modify(|records| {
            let mut record = match records.iter().position(|known| known.destination == *destination) {
                Some(index) => records.remove(index),
                None => HostRecord { destination: destination.clone(), reached: 0, blocked: 0 },
            };
            let count = counter(&mut record);
            *count = count.saturating_add(1);
            records.push(record);
            if records.len() > MAX_HOSTS {
                // Being blocked costs a program nothing, so that must not push a host that it reached off the list.
                records.remove(records.iter().position(|record| record.reached == 0).unwrap_or(0));
            }
        });
    }
}

impl Waiting<'_> {
    pub(super) fn allow(mut self) {
        self.destination = None;
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(destination) = self.destination {
            self.log.blocked(destination);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocked_hosts_do_not_push_a_reached_one_off_the_list() {
        let log = Log::default();
        let hosts = log.subscribe();
        log.reached(&Destination::loopback(1));
        (2..).take(MAX_HOSTS - 1).for_each(|port| log.blocked(&Destination::loopback(port)));
        assert_eq!(hosts.borrow().len(), MAX_HOSTS);
        log.blocked(&Destination::loopback(9999));
        let hosts = hosts.borrow();
        assert_eq!(hosts.len(), MAX_HOSTS);
        assert_eq!([0, 1].map(|index| hosts[index].destination.port()), [1, 3]);
    }
}
