//! Codex's side of a follower. It reads the rollouts, and uses Codex's daemon for as long as that has the run and speaks
//! the protocol. Without the daemon, the hooks carry prompts and messages.

use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use wicket_api::ask::RunEvent;
use wicket_api::follow::{Delivery, Message};
use wicket_pairing::conversation::Item;
use wicket_pairing::steering::{Arrival, Steering};
use wicket_platform::process::{Process, command_line};

use super::dialogs::Dialogs;
use super::messages::Messages;
use super::rollouts::{Rollouts, sessions_folder};
use super::server::{News, Server};
use super::socket::Socket;
use super::streams::Streams;
use crate::follow::spawn::Start;
use crate::follow::typist::{Composer, Typist};
use crate::follow::{Conversation, Feed};

pub(super) struct CodexConversation {
    run: String,
    /// The process that ran the hook: a terminal, `codex exec`, or the daemon.
    agent: Process,
    socket: PathBuf,
    link: Link,
    /// What the daemon said before there was a feed.
    early_news: Vec<News>,
    retry_interval: Duration,
    /// When the daemon last had the run.
    served_at: Option<Instant>,
    /// When the agent was last seen to be alive, or a daemon to have the run.
    alive_at: Instant,
    is_closed: bool,
    rollouts: Rollouts,
    streams: Streams,
    dialogs: Dialogs,
    messages: Messages,
    /// For a run without the daemon.
    typist: Option<Typist>,
    is_caught_up: bool,
}

enum Link {
    /// The run is not in a daemon.
    Unused,
    Down {
        until: Instant,
    },
    Opening(JoinHandle<Option<Socket>>),
    Open {
        server: Box<Server>,
        since: Instant,
    },
}

impl CodexConversation {
    pub(super) fn open(start: &Start, cursor: Option<&str>) -> Option<Self> {
        let rollout = Path::new(start.payload["transcript_path"].as_str()?);
        let run = start.source.thread.as_ref()?.run.clone();
        let is_server = is_server(&start.agent);
        let mut conversation = Self {
            agent: start.agent.clone(),
            socket: sessions_folder(rollout)?.with_file_name(CONTROL_SOCKET),
            link: if is_server { Link::Down { until: Instant::now() } } else { Link::Unused },
            early_news: Vec::new(),
            retry_interval: FIRST_RETRY,
            served_at: None,
            alive_at: Instant::now(),
            is_closed: false,
            rollouts: Rollouts::new(rollout.into(), cursor),
            streams: Streams::default(),
            dialogs: Dialogs::new(run.clone(), start.began_in.clone()),
            messages: Messages::default(),
            typist: Typist::new(start, Composer::Codex).filter(|_| !is_server),
            is_caught_up: false,
            run,
        };
        conversation.connect_first();
        Some(conversation)
    }

    /// The hook that started the follower is still waiting, so the turn's first words and prompts are not missed.
    fn connect_first(&mut self) {
        let until = Instant::now() + FIRST_CONNECT_TIME;
        loop {
            let news = self.poll_link();
            self.early_news.extend(news);
            let is_pending = match &self.link {
                Link::Opening(_) => true,
                Link::Open { server, .. } => !server.has_run() && !server.is_broken(),
                Link::Unused | Link::Down { .. } => false,
            };
            if !is_pending || Instant::now() >= until {
                return;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    fn poll_link(&mut self) -> Vec<News> {
        self.link = match std::mem::replace(&mut self.link, Link::Unused) {
            Link::Down { until } if Instant::now() >= until => {
                let path = self.socket.clone();
                thread::Builder::new().spawn(move || Socket::open(&path)).map_or_else(|_| self.down(), Link::Opening)
            }
            Link::Opening(opening) if opening.is_finished() => match opening.join() {
                Ok(Some(socket)) => {
                    Link::Open { server: Box::new(Server::new(socket, &self.run)), since: Instant::now() }
                }
                _ => self.down(),
            },
            link => link,
        };
        self.link.server().map(Server::poll).unwrap_or_default()
    }

    fn down(&mut self) -> Link {
        let wait = self.retry_interval;
        self.retry_interval = (2 * wait).min(LAST_RETRY);
        Link::Down { until: Instant::now() + wait }
    }

    fn take_news(&mut self, news: &News, feed: &mut Feed) {
        let Some(server) = self.link.server() else { return };
        self.streams.take(news, server);
        self.dialogs.take(news, server, feed);
        self.messages.take(news, &self.run, feed);
        match news {
            News::Closed => self.is_closed = true,
            // The rollout has only the error that ends a turn.
            News::Notification { method, params, .. } if method == "error" && params["willRetry"] == true => {
                let error = params["error"]["message"].as_str().unwrap_or_default();
                feed.push(Item::Notice { text: format!("Codex is trying again after an error. {error}") });
            }
            _ => {}
        }
    }

    /// Drops a connection that is of no use, and notes one that serves the run.
    fn check_link(&mut self, feed: &Feed) {
        let Link::Open { server, since } = &self.link else { return };
        let is_refused = self.messages.take_refusal();
        if is_refused || server.is_broken() {
            if is_refused {
                self.retry_interval = LAST_RETRY;
            } else if since.elapsed() >= LAST_RETRY {
                self.retry_interval = FIRST_RETRY;
            }
            self.link = self.down();
            self.dialogs.strand();
            self.messages.forget_calls();
        } else if server.has_run() {
            // A restart of Codex's daemon ends the turn, and no hook says so.
            let is_back = self.served_at.is_some_and(|at| at < *since);
            if is_back && feed.status().is_in_turn && !self.is_in_turn(feed) {
                feed.report(RunEvent::TurnEnded(String::new()));
            }
            self.served_at = Some(Instant::now());
        }
    }

    /// A daemon that has exited may be restarting, and its terminal then comes back to the new one.
    fn is_alive(&mut self, is_agent_alive: bool) -> bool {
        if is_agent_alive || self.serving().is_some() {
            self.alive_at = Instant::now();
            return !self.is_closed;
        }
        if let Link::Down { until } = &mut self.link {
            *until = (Instant::now() + FIRST_RETRY).min(*until);
        }
        !self.is_closed && self.served_at.is_some() && self.alive_at.elapsed() < RESTART_TIME
    }

    fn serving(&self) -> Option<&Server> {
        let Link::Open { server, .. } = &self.link else { return None };
        server.has_run().then_some(server)
    }

    fn is_in_turn(&self, feed: &Feed) -> bool {
        let thread = self.serving().and_then(|server| server.thread(&self.run));
        thread.map_or(feed.status().is_in_turn, |thread| thread.is_active)
    }
}

impl Conversation for CodexConversation {
    fn poll(&mut self, feed: &mut Feed) -> bool {
        // Asked first, so that all that the agent has written is read after it.
        let is_agent_alive = self.agent.is_alive();
        let mut news = std::mem::take(&mut self.early_news);
        news.extend(self.poll_link());
        // Read after the news and applied before it, so that streamed words follow the request that they answer.
        let reading = self.rollouts.read(feed);
        for id in &reading.client_ids {
            self.messages.confirm(id, feed);
        }
        for news in &news {
            self.take_news(news, feed);
        }
        for id in &reading.texts {
            self.streams.note_logged(id);
        }
        if !reading.is_behind {
            self.streams.flush(&self.run, |id| self.rollouts.has_subagent(id), feed);
            self.messages.expire(self.is_in_turn(feed), feed);
            if let Some(typist) = &mut self.typist {
                typist.poll(feed);
            }
        }
        self.is_caught_up = !reading.is_behind;
        if reading.has_grown || !is_agent_alive {
            self.dialogs.forget_stranded();
        }
        self.check_link(feed);
        self.dialogs.poll(self.link.server(), feed);

        let goes_on = self.is_alive(is_agent_alive) || reading.is_behind;
        if !goes_on {
            self.messages.fail_all(feed);
        }
        goes_on
    }

    fn outlives_agent(&self) -> bool {
        true
    }

    fn steering(&self) -> Steering {
        match self.serving() {
            Some(_) => Steering { arrives: Arrival::AnyTime, as_user: true, takes_images: true },
            None => self.typist.as_ref().map_or(BY_HOOKS, |typist| typist.steering(BY_HOOKS)),
        }
    }

    fn is_ready(&mut self, feed: &Feed) -> bool {
        match &mut self.typist {
            Some(typist) => self.is_caught_up && typist.is_ready(feed),
            None => self.serving().is_some() && self.messages.is_ready(),
        }
    }

    fn deliver(&mut self, message: Message, feed: &mut Feed) {
        match (self.link.server(), &mut self.typist) {
            (Some(server), _) => self.messages.send(message, &self.run, server),
            (None, Some(typist)) => typist.deliver(&message, feed),
            (None, None) => feed.settle(message.id, Delivery::Returned),
        }
    }
}

impl Link {
    fn server(&mut self) -> Option<&mut Server> {
        let Self::Open { server, .. } = self else { return None };
        Some(server)
    }
}

/// Whether this process of Codex's is its daemon.
pub(super) fn is_server(agent: &Process) -> bool {
    command_line(agent.pid()).is_some_and(|words| words.iter().any(|it| it == "app-server"))
}

/// The reply to a finished turn has no place for an image.
const BY_HOOKS: Steering = Steering { arrives: Arrival::NextCall, as_user: false, takes_images: false };
/// In Codex's home.
const CONTROL_SOCKET: &str = "app-server-control/app-server-control.sock";
/// Less than the hook waits for a new follower.
const FIRST_CONNECT_TIME: Duration = Duration::from_millis(700);
/// The wait before the next connection doubles from the first to the last.
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// How long a run may be without a daemon before it counts as over.
const RESTART_TIME: Duration = Duration::from_secs(30);
