//! How much of a download may be on its way: enough to fill the link, and little more, since a prompt shares each
//! queue with it. It is judged from how long marks take to be confirmed, as TCP Vegas does.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

pub(super) struct Window {
    size: usize,
    /// Bytes that no confirmed mark covers.
    in_flight: usize,
    /// Those of them that are behind the last mark.
    unmarked: usize,
    marks: VecDeque<Mark>,
    /// The round trip with no queue, and the period in which that was measured.
    base: Option<(Duration, u64)>,
    /// What periods count from.
    epoch: Instant,
    /// When the size may next shrink, and the most that a mark has allowed since it last could.
    round: (Instant, usize),
    /// The bytes that must yet be confirmed before the size may shrink. On a new connection, TCP's slow start makes the
    /// first marks late although the link has room.
    start_up: usize,
}

struct Mark {
    sent: Instant,
    covers: usize,
    in_flight: usize,
    /// Whether nothing was on its way when it was sent.
    measures_base: bool,
}

/// What comes next.
#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Mark,
    /// Up to so many bytes.
    Send(usize),
    /// For a mark to be confirmed.
    Wait,
}

impl Window {
    /// A host's windows all have the same epoch. They then drain together, and none takes another's queue for the link.
    pub(super) fn new(epoch: Instant) -> Self {
        Self {
            size: INITIAL_SIZE,
            in_flight: 0,
            unmarked: 0,
            marks: VecDeque::new(),
            base: None,
            epoch,
            round: (epoch, 0),
            start_up: 0,
        }
    }

    /// A mark that this asks for counts as sent.
    pub(super) fn next_step(&mut self, now: Instant) -> Step {
        // The queue is drained periodically. Otherwise its delay would be mistaken for the link's.
        let lacks_base = self.base.is_none_or(|(_, measured)| measured != self.period(now));
        let needs_base = lacks_base && !self.marks.iter().any(|mark| mark.measures_base);
        let is_full = self.in_flight >= self.size;
        if needs_base && !self.marks.is_empty() {
            Step::Wait
        } else if needs_base || self.unmarked >= self.size / 4 {
            if needs_base && self.base.is_some() {
                // All of it at once would itself be a queue.
                self.size = self.size.min(INITIAL_SIZE).max(self.size / 2);
            }
            let covers = std::mem::take(&mut self.unmarked);
            let in_flight = self.in_flight;
            self.marks.push_back(Mark { sent: now, covers, in_flight, measures_base: needs_base });
            Step::Mark
        } else if is_full {
            Step::Wait
        } else {
            Step::Send(self.size / 8)
        }
    }

    pub(super) fn note_sent(&mut self, bytes: usize) {
        self.in_flight += bytes;
        self.unmarked += bytes;
    }

    /// Marks are confirmed in order. Returns false if there is none to confirm.
    pub(super) fn confirm(&mut self, now: Instant) -> bool {
        let Some(mark) = self.marks.pop_front() else { return false };
        self.in_flight -= mark.covers;
        let taken = now - mark.sent;
        if self.base.is_none() {
            // Growing by a third in each round trip, it would take most of a page's load to fill a long link.
            let fills_link = usize::try_from(taken.as_millis() * START_BYTES_A_MS).unwrap_or(MAX_START_SIZE);
            self.size = fills_link.clamp(INITIAL_SIZE, MAX_START_SIZE);
            self.start_up = self.size;
        }
        self.start_up = self.start_up.saturating_sub(mark.covers);
        let (base, _) = *self.base.insert(match self.base.filter(|_| !mark.measures_base) {
            Some((base, measured)) => (base.min(taken), measured),
            None => (taken, self.period(mark.sent)),
        });
        let aim = (base + QUEUE.max(base / 3)).as_micros();
        let scaled = |bytes: usize| usize::try_from(bytes as u128 * aim / taken.as_micros().max(1)).unwrap_or(MAX_SIZE);
        let allowed = if taken.as_micros() <= aim { self.size.max(scaled(mark.in_flight)) } else { scaled(self.size) };
        let allowed = if self.start_up > 0 { allowed.max(self.size) } else { allowed };
        // It shrinks only if every mark of a round trip was late, since a radio link often delays a single one.
        self.round.1 = self.round.1.max(allowed);
        if allowed > self.size || mark.sent >= self.round.0 {
            self.size = self.round.1.clamp(MIN_SIZE, MAX_SIZE);
            self.round = (now, 0);
        }
        true
    }

    fn period(&self, now: Instant) -> u64 {
        (now - self.epoch).as_secs() / BASE_LIFETIME.as_secs()
    }
}

/// The delay that a download may add, or on a long link a third of the round trip.
const QUEUE: Duration = Duration::from_millis(15);
const BASE_LIFETIME: Duration = Duration::from_secs(10);
/// 40 ms of a link of 10 Mbit/s.
const INITIAL_SIZE: usize = 48 * 1024;
/// Once the round trip is known, the size starts at what a link of 10 Mbit/s settles on.
const START_BYTES_A_MS: u128 = 1666;
/// On a slower link this is a queue, once for each channel: half a second at 2 Mbit/s.
const MAX_START_SIZE: usize = 160 * 1024;
const MIN_SIZE: usize = 16 * 1024;
/// Above any carrier's own window, so that on a fast link this one never binds.
const MAX_SIZE: usize = 2 * 1024 * 1024;

#[cfg(test)]
mod tests {
    use super::*;

    /// Downloads, which begin 3 s apart, send all that they may for two minutes, through a link whose speed in Mbit/s
    /// and round trip in ms depend on the second. Returns the share of the link that they used in the second minute,
    /// and the longest queue then, in ms.
    fn downloads(count: u64, link: impl Fn(u64) -> (u64, u64)) -> (f64, u128) {
        let began = Instant::now();
        let mut windows: Vec<_> = (0..count).map(|_| (Window::new(began), VecDeque::new())).collect();
        let mut now = began;
        let mut free_at = began;
        let mut busy = Duration::ZERO;
        let mut longest = Duration::ZERO;
        while let second @ ..120 = (now - began).as_secs() {
            let (megabits, round_trip) = link(second);
            free_at = free_at.max(now);
            for (_, (window, due)) in (0..=second / 3).zip(&mut windows) {
                while due.pop_front_if(|due| *due <= now).is_some() {
                    assert!(window.confirm(now));
                }
                while let step @ (Step::Mark | Step::Send(_)) = window.next_step(now) {
                    let Step::Send(bytes) = step else {
                        due.push_back(free_at + Duration::from_millis(round_trip));
                        continue;
                    };
                    let takes = Duration::from_micros(bytes as u64 * 8 / megabits);
                    window.note_sent(bytes);
                    free_at += takes;
                    if second >= 60 {
                        busy += takes;
                        longest = longest.max(free_at - now);
                    }
                }
            }
            now = now.max(*windows.iter().filter_map(|(_, due)| due.front()).min().expect("it waits for no mark"));
        }
        (busy.as_secs_f64() / 60.0, longest.as_millis())
    }

    #[test]
    fn downloads_side_by_side_do_not_outbid_each_other() {
        let (used, queue) = downloads(2, |_| (10, 50));
        assert!(used > 0.9 && queue <= 80, "{used}, {queue} ms");
    }

    #[test]
    fn it_fills_a_link_and_keeps_its_queue_short() {
        for (megabits, round_trip, most) in [(10, 50, 45), (100, 20, 30), (2, 300, 260), (1000, 1, 25)] {
            let (used, queue) = downloads(1, |_| (megabits, round_trip));
            assert!(used > 0.9 && queue <= most, "{megabits} Mbit/s, {round_trip} ms: {used}, {queue} ms");
        }
    }

    #[test]
    fn it_follows_a_link_that_changes() {
        for (before, after) in [((100, 50), (10, 50)), ((1, 50), (10, 50)), ((10, 5), (10, 50)), ((10, 300), (10, 50))]
        {
            let (used, queue) = downloads(1, |second| if second < 12 { before } else { after });
            assert!(used > 0.9 && queue <= 45, "from {before:?}: {used}, {queue} ms");
        }
    }

    #[test]
    fn on_a_long_link_it_starts_large_and_shrinks_only_after_the_first_window() {
        let mut now = Instant::now();
        let mut window = Window::new(now);
        assert_eq!(window.next_step(now), Step::Mark);
        now += Duration::from_millis(100);
        assert!(window.confirm(now));
        let mut late_round = || {
            while let step @ (Step::Mark | Step::Send(_)) = window.next_step(now) {
                if let Step::Send(bytes) = step {
                    window.note_sent(bytes);
                }
            }
            now += Duration::from_millis(300);
            while window.confirm(now) {}
            window.size
        };
        assert_eq!(late_round(), MAX_START_SIZE);
        late_round();
        assert!(late_round() < MAX_START_SIZE);
    }

    #[test]
    fn a_device_that_confirms_nothing_gets_only_the_first_window() {
        let (now, mut sent) = (Instant::now(), 0);
        let mut window = Window::new(now);
        assert!(!window.confirm(now));
        while let step @ (Step::Mark | Step::Send(_)) = window.next_step(now) {
            if let Step::Send(bytes) = step {
                window.note_sent(bytes);
                sent += bytes;
            }
        }
        assert_eq!(sent, INITIAL_SIZE);
    }
}
