//! Asks the gate about a destination, once for all the connections that wait for it.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Destination;
use super::limits::{ALLOW_LIFETIME, DENY_LIFETIME, MAX_HOSTS, MAX_QUESTIONS};

/// The gate's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// Covers the connections that wait. If they all gave up, it covers the next one.
    Allow,
    /// The reason is passed on to the program.
    Deny(String),
}

type Gate = Box<dyn Fn(String, u16) -> BoxFuture<'static, Decision> + Send + Sync>;

pub(super) struct Questions {
    gate: Gate,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    open: HashMap<Destination, watch::Sender<Option<Decision>>>,
    /// Answers for retries, each with the time at which it expires.
    kept: HashMap<Destination, (Decision, Instant)>,
}

impl Questions {
    pub(super) fn new(gate: Gate) -> Self {
        Self { gate, state: Arc::default() }
    }

    pub(super) async fn ask(&self, destination: &Destination) -> Decision {
        let mut answer = match self.join(destination) {
            Ok(answer) => answer,
            Err(decision) => return decision,
        };
        let decision = answer.wait_for(Option::is_some).await.ok().and_then(|decision| decision.clone());
        decision.unwrap_or_else(unanswered)
    }

    /// The answer to wait for, or else a decision that needs no wait.
    fn join(&self, destination: &Destination) -> Result<watch::Receiver<Option<Decision>>, Decision> {
        let mut state = lock(&self.state);
        if let Some(decision) = state.take_kept(destination) {
            return Err(decision);
        }
        if let Some(question) = state.open.get(destination) {
            return Ok(question.subscribe());
        }
        if state.open.len() >= MAX_QUESTIONS {
            return Err(Decision::Deny(format!("{MAX_QUESTIONS} other hosts are already waiting for an answer")));
        }
        let (question, answer) = watch::channel(None);
        state.open.insert(destination.clone(), question);
        drop(state);

        // A task of its own, because most clients give up long before a person answers.
        let asking = AssertUnwindSafe((self.gate)(destination.host(), destination.port())).catch_unwind();
        let (state, destination) = (self.state.clone(), destination.clone());
        tokio::spawn(async move {
            let decision = asking.await.unwrap_or_else(|_| unanswered());
            lock(&state).settle(destination, decision);
        });
        Ok(answer)
    }
}

impl State {
    fn take_kept(&mut self, destination: &Destination) -> Option<Decision> {
        let now = Instant::now();
        self.kept.retain(|_, (_, expiry)| *expiry > now);
        let decision = self.kept.get(destination)?.0.clone();
        if decision == Decision::Allow {
            self.kept.remove(destination);
        }
        Some(decision)
    }

    fn settle(&mut self, destination: Destination, decision: Decision) {
        let Some(question) = self.open.remove(&destination) else { return };
        let was_awaited = question.send(Some(decision.clone())).is_ok();
        let lifetime = match decision {
            Decision::Allow if was_awaited => return,
            Decision::Allow => ALLOW_LIFETIME,
            Decision::Deny(_) => DENY_LIFETIME,
        };
        if self.kept.len() < MAX_HOSTS {
            self.kept.insert(destination, (decision, Instant::now() + lifetime));
        }
    }
}

fn unanswered() -> Decision {
    Decision::Deny("the question could not be asked".into())
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{advance, sleep, timeout};

    use super::*;

    const THINKING: Duration = Duration::from_secs(60);

    /// A gate that takes a minute to answer, and the number of times that it was asked.
    fn slow(decision: Decision) -> (Questions, impl Fn() -> usize) {
        let count = Arc::new(Mutex::new(0));
        let counted = count.clone();
        let questions = Questions::new(Box::new(move |_, _| {
            *counted.lock().unwrap() += 1;
            let decision = decision.clone();
            sleep(THINKING).map(|()| decision).boxed()
        }));
        (questions, move || *count.lock().unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn an_allow_covers_those_that_waited_and_no_later_one() {
        let (questions, asked) = slow(Decision::Allow);
        let host = Destination::loopback(1);
        assert_eq!(tokio::join!(questions.ask(&host), questions.ask(&host)), (Decision::Allow, Decision::Allow));
        assert_eq!(asked(), 1);
        questions.ask(&host).await;
        assert_eq!(asked(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_late_allow_covers_one_retry_until_it_expires() {
        for (pause, expected) in [(THINKING, 1), (THINKING + ALLOW_LIFETIME, 2)] {
            let (questions, asked) = slow(Decision::Allow);
            let host = Destination::loopback(1);
            timeout(THINKING / 2, questions.ask(&host)).await.unwrap_err();
            sleep(pause).await;
            assert_eq!((questions.ask(&host).await, asked()), (Decision::Allow, expected));
            questions.ask(&host).await;
            assert_eq!(asked(), expected + 1);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_deny_answers_the_retries_that_follow_at_once() {
        let (questions, asked) = slow(Decision::Deny("no".into()));
        let host = Destination::loopback(1);
        for _ in 0..3 {
            assert_eq!((questions.ask(&host).await, asked()), (Decision::Deny("no".into()), 1));
        }
        advance(DENY_LIFETIME).await;
        questions.ask(&host).await;
        assert_eq!(asked(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn only_so_many_questions_wait() {
        let (questions, asked) = slow(Decision::Allow);
        for port in (1..).take(MAX_QUESTIONS) {
            assert_eq!(questions.ask(&Destination::loopback(port)).now_or_never(), None);
        }
        assert!(matches!(questions.ask(&Destination::loopback(999)).await, Decision::Deny(_)));
        assert_eq!(asked(), MAX_QUESTIONS);
    }
}
