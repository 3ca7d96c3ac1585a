//! JetStream's streams as tables: the last message on a subject is that key's row.
//!
//! NATS's own key-value buckets would read from replicas that lag, and keep a marker for every key that is deleted.
//! Here reads go to the leader. Each write names the row that it replaces, so one that is delayed changes nothing.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use async_nats::Client;
use async_nats::connection::State;
use async_nats::jetstream::context::{GetStreamErrorKind, PublishErrorKind};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{
    Config, DeleteMessageErrorKind, DiscardPolicy, RawMessageError, RawMessageErrorKind, Stream,
};
use async_nats::jetstream::{self, Context, ErrorCode};
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::records::{Host, Invite};
use super::{ClusterError, unreachable};
use crate::frame::HostAddress;
use crate::limits::{MAX_CLUSTER_HOSTS, NAMEPLATE_LIFETIME};

pub(super) struct Tables {
    pub(super) hosts: Table<Json<Host>>,
    pub(super) invites: Table<Json<Invite>>,
    pub(super) nameplates: Table<Json<HostAddress>>,
    pub(super) mail: Table<Raw>,
}

pub(super) struct Table<F> {
    prefix: String,
    stream: Stream,
    context: Context,
    client: Client,
    requests: Arc<Semaphore>,
    format: PhantomData<F>,
}

/// How a table's values are written.
pub(super) trait Format {
    type Value: Clone + PartialEq;
    fn encode(value: &Self::Value) -> Result<Bytes, ClusterError>;
    fn decode(bytes: Bytes) -> Result<Self::Value, ClusterError>;
}

pub(super) struct Json<T>(PhantomData<T>);
pub(super) struct Raw;

impl Tables {
    /// Also returns whether there was no table of hosts yet.
    pub(super) async fn open(client: &Client) -> Result<(Self, bool), ClusterError> {
        let requests = Arc::new(Semaphore::new(MAX_REQUESTS));
        let plain = Config::default;
        let bounded = Config { max_messages: MAX_CLUSTER_HOSTS, ..plain() };
        let (hosts, is_new) = Table::open(client, &requests, "hosts", bounded).await?;
        let (invites, _) = Table::open(client, &requests, "invites", plain()).await?;
        let (mail, _) = Table::open(client, &requests, "mail", plain()).await?;
        let expiring = Config { max_age: NAMEPLATE_LIFETIME, ..plain() };
        let (nameplates, _) = Table::open(client, &requests, "nameplates", expiring).await?;
        Ok((Self { hosts, invites, nameplates, mail }, is_new))
    }
}

impl<F: Format> Table<F> {
    /// A stream that exists keeps whatever its operator has changed.
    async fn open(
        client: &Client,
        requests: &Arc<Semaphore>,
        table: &str,
        limits: Config,
    ) -> Result<(Self, bool), ClusterError> {
        let name = format!("WICKET_{}", table.to_uppercase());
        let prefix = format!("wicket.{table}.");
        let mut context = jetstream::new(client.clone());
        context.set_timeout(REQUEST_TIMEOUT);
        let is_clustered = client.server_info().cluster.is_some();
        let config = Config {
            name: name.clone(),
            description: Some(FORMAT.into()),
            subjects: vec![format!("{prefix}>")],
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            num_replicas: if is_clustered { 3 } else { 1 },
            ..limits
        };
        let (began, mut is_new) = (Instant::now(), false);
        let stream = loop {
            match find_or_create(&context, &config, &mut is_new).await {
                Err(_) if is_clustered && began.elapsed() < CLUSTER_FORMING => tokio::time::sleep(FORMING_PAUSE).await,
                opened => break opened?,
            }
        };
        if stream.cached_info().config.description.as_deref() != Some(FORMAT) {
            return Err(ClusterError::Newer(name));
        }
        let (client, requests) = (client.clone(), requests.clone());
        Ok((Self { prefix, stream, context, client, requests, format: PhantomData }, is_new))
    }

    pub(super) async fn get(&self, key: &str) -> Result<Option<F::Value>, ClusterError> {
        Ok(self.row(key).await?.map(|(_, value)| value))
    }

    /// Replaces a row with what `change` makes of it; none deletes it. If another gets in between, `change` is asked
    /// again. Returns the row before and after.
    pub(super) async fn change(
        &self,
        key: &str,
        mut change: impl FnMut(Option<F::Value>) -> Option<F::Value>,
    ) -> Result<[Option<F::Value>; 2], ClusterError> {
        for _ in 0..MAX_TRIES {
            let (sequence, old) = self.row(key).await?.unzip();
            let (sequence, new) = (sequence.unwrap_or(0), change(old.clone()));
            let is_done = match &new {
                _ if new == old => true,
                Some(new) => self.replace(key, sequence, F::encode(new)?).await?,
                None => self.delete(sequence).await?,
            };
            if is_done {
                return Ok([old, new]);
            }
        }
        Err(failed("a row keeps changing"))
    }

    pub(super) async fn all(&self) -> Result<BTreeMap<String, F::Value>, ClusterError> {
        let mut rows = BTreeMap::new();
        let mut from = 1;
        let subjects = format!("{}>", self.prefix);
        while let Some(row) = self.fetch(self.stream.get_first_raw_message_by_subject(&subjects, from)).await? {
            from = row.sequence + 1;
            rows.insert(row.subject.trim_start_matches(&self.prefix).into(), F::decode(row.payload)?);
        }
        Ok(rows)
    }

    async fn row(&self, key: &str) -> Result<Option<(u64, F::Value)>, ClusterError> {
        let row = self.fetch(self.stream.get_last_raw_message_by_subject(&format!("{}{key}", self.prefix))).await?;
        row.map(|row| Ok((row.sequence, F::decode(row.payload)?))).transpose()
    }

    async fn fetch(
        &self,
        request: impl Future<Output = Result<StreamMessage, RawMessageError>>,
    ) -> Result<Option<StreamMessage>, ClusterError> {
        let _turn = self.turn().await?;
        match request.await {
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            fetched => fetched.map(Some).map_err(failed),
        }
    }

    async fn replace(&self, key: &str, sequence: u64, bytes: Bytes) -> Result<bool, ClusterError> {
        let _turn = self.turn().await?;
        let message = PublishMessage::build().payload(bytes).expected_last_subject_sequence(sequence);
        match self.context.send_publish(format!("{}{key}", self.prefix), message).await.map_err(failed)?.await {
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(false),
            // A cluster says this while another write to the row is still under way.
            Err(error) if code_of(&error) == Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT) => {
                tokio::time::sleep(RETRY_PAUSE).await;
                Ok(false)
            }
            stored => stored.map(|_| true).map_err(failed),
        }
    }

    async fn delete(&self, sequence: u64) -> Result<bool, ClusterError> {
        let _turn = self.turn().await?;
        let gone = [ErrorCode::SEQUENCE_NOT_FOUND, ErrorCode::STREAM_MESSAGE_DELETE_FAILED];
        self.stream.delete_message(sequence).await.or_else(|error| match error.kind() {
            DeleteMessageErrorKind::JetStream(it) if gone.contains(&it.error_code()) => Ok(false),
            _ => Err(failed(error)),
        })
    }

    /// Without a connection, a request would only wait for its deadline.
    async fn turn(&self) -> Result<SemaphorePermit<'_>, ClusterError> {
        let turn = self.requests.acquire().await.ok().filter(|_| self.client.connection_state() == State::Connected);
        turn.ok_or_else(|| unreachable("the connection is lost"))
    }
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned> Format for Json<T> {
    type Value = T;

    fn encode(value: &T) -> Result<Bytes, ClusterError> {
        serde_json::to_vec(value).map(Bytes::from).map_err(failed)
    }

    fn decode(bytes: Bytes) -> Result<T, ClusterError> {
        serde_json::from_slice(&bytes).map_err(|_| failed("a row is damaged"))
    }
}

impl Format for Raw {
    type Value = Bytes;

    fn encode(value: &Bytes) -> Result<Bytes, ClusterError> {
        Ok(value.clone())
    }

    fn decode(bytes: Bytes) -> Result<Bytes, ClusterError> {
        Ok(bytes)
    }
}

/// Sets `was_missing` before it creates the stream, since a request that times out may still have done so.
async fn find_or_create(context: &Context, config: &Config, was_missing: &mut bool) -> Result<Stream, ClusterError> {
    let is_missing =
        |kind| matches!(kind, GetStreamErrorKind::JetStream(it) if it.error_code() == ErrorCode::STREAM_NOT_FOUND);
    match context.get_stream(&config.name).await {
        Err(error) if is_missing(error.kind()) => {
            *was_missing = true;
            context.create_stream(config.clone()).await.map_err(failed)
        }
        found => found.map_err(failed),
    }
}

fn code_of(error: &dyn std::error::Error) -> Option<ErrorCode> {
    error.source()?.downcast_ref().map(jetstream::Error::error_code)
}

fn failed(cause: impl ToString) -> ClusterError {
    ClusterError::JetStream(cause.to_string())
}

/// Each stream's description.
const FORMAT: &str = "wicket relay, format 1";
/// One node's requests that are under way at once.
const MAX_REQUESTS: usize = 64;
/// Only a host's own logins and its operator write its row, so this many in a row do not collide by chance.
const MAX_TRIES: usize = 8;
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// Short of a handshake's time, so that a caller is told.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
/// NATS servers that start together with the relay take connections before they have a leader and know all their peers.
const CLUSTER_FORMING: Duration = Duration::from_secs(30);
const FORMING_PAUSE: Duration = Duration::from_millis(250);
