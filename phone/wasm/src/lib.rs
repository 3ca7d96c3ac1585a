//! iroh for a browser: dial an endpoint through given relays, and use one stream. It knows nothing of wicket.
//!
//! A call that fails throws its [`Failure`] as a string in lower case.

use std::sync::Arc;

use iroh::endpoint::{
    ConnectOptions, ConnectingError, Connection, ConnectionError, NetReportConfig, QuicTransportConfig, RecvStream,
    SendStream, TransportErrorCode, presets,
};
use iroh::{EndpointAddr, EndpointId, RelayMode, RelayUrl, SecretKey};
use iroh_relay::client::ClientBuilder;
use js_sys::Uint8Array;
use rustls::CipherSuite;
use tokio::sync::Mutex;
use wasm_bindgen::prelude::*;

/// An endpoint with a new random key. It has no relay of its own, and contacts only those that a call names.
#[wasm_bindgen]
pub struct Endpoint(iroh::Endpoint);

#[wasm_bindgen]
impl Endpoint {
    /// `window` bounds the bytes that a connection holds in each direction.
    pub async fn bind(window: u32) -> Result<Endpoint, Failure> {
        let transport = QuicTransportConfig::builder()
            .max_concurrent_bidi_streams(0u8.into())
            .max_concurrent_uni_streams(0u8.into())
            .datagram_receive_buffer_size(None)
            .stream_receive_window(window.into())
            .send_window(window.into());
        #[expect(deprecated, reason = "it is the provider that iroh's `tls-ring` uses")]
        let mut crypto = rustls::crypto::ring::default_provider();
        // WebAssembly has no instructions for AES.
        crypto.cipher_suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_CHACHA20_POLY1305_SHA256);
        let builder = iroh::Endpoint::builder(presets::Minimal)
            .crypto_provider(Arc::new(crypto))
            .relay_mode(RelayMode::custom([]))
            .net_report_config(NetReportConfig::minimal())
            .transport_config(transport.build());
        Ok(Self(builder.bind().await?))
    }

    /// Connects to `id` through all the relays at once, and opens a stream. An endpoint that is not there is silent.
    pub async fn dial(&self, id: Vec<u8>, relays: Vec<String>, alpns: Vec<Uint8Array>) -> Result<Stream, Failure> {
        let mut address = EndpointAddr::new(EndpointId::try_from(id.as_slice()).map_err(|_| Failure::Invalid)?);
        for relay in relays {
            address = address.with_relay_url(relay.parse()?);
        }
        let (alpn, more) = alpns.split_first().ok_or(Failure::Failed)?;
        let options = ConnectOptions::new().with_additional_alpns(more.iter().map(Uint8Array::to_vec).collect());
        self.until_closed(async {
            let connecting = self.0.connect_with_opts(address, &alpn.to_vec(), options).await?;
            let connection = connecting.await.map_err(Failure::of_handshake)?;
            let (send, receive) = connection.open_bi().await?;
            Ok(Stream { send: send.into(), receive: receive.into(), _connection: connection })
        })
        .await
    }

    /// Logs in at a relay and leaves again, since a dial does not tell a dead relay from an absent endpoint.
    pub async fn probe(&self, relay: String) -> Result<(), Failure> {
        // With this endpoint's key, the login would displace a dial's.
        let client = ClientBuilder::new(relay.parse::<RelayUrl>()?, SecretKey::generate());
        self.until_closed(async { Ok(client.connect().await.map(drop)?) }).await
    }

    /// Closes its connections, and so ends every call that is waiting. Data that was not acknowledged is lost.
    pub async fn close(&self) {
        self.0.close().await;
    }

    async fn until_closed<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.0.closed().run_until(work).await.unwrap_or(Err(Failure::Failed))
    }
}

/// The one bidirectional stream of a connection.
#[wasm_bindgen]
pub struct Stream {
    send: Mutex<SendStream>,
    receive: Mutex<RecvStream>,
    _connection: Connection,
}

#[wasm_bindgen]
impl Stream {
    /// Waits for bytes, and gives those that are there, up to `most`. Nothing means that the other end has finished.
    pub async fn read(&self, most: usize) -> Result<Option<Vec<u8>>, Failure> {
        let mut bytes = vec![0; most];
        let length = self.receive.lock().await.read(&mut bytes).await?;
        bytes.truncate(length.unwrap_or(0));
        Ok(length.map(|_| bytes))
    }

    /// Resolves once the bytes have fitted into the window.
    pub async fn write(&self, bytes: Vec<u8>) -> Result<(), Failure> {
        Ok(self.send.lock().await.write_chunk(bytes.into()).await?)
    }

    /// Ends this direction, and resolves once the other end has acknowledged all of it.
    pub async fn finish(&self) -> Result<(), Failure> {
        let mut send = self.send.lock().await;
        send.finish()?;
        Ok(send.stopped().await.map(drop)?)
    }
}

/// Why a call failed.
pub enum Failure {
    /// The other end turned the connection down. Nothing authenticates this.
    Refused,
    /// The id is no public key.
    Invalid,
    /// Anything else.
    Failed,
}

impl Failure {
    fn of_handshake(error: ConnectingError) -> Self {
        match error {
            ConnectingError::ConnectionError { source: ConnectionError::ConnectionClosed(close), .. }
                if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
            {
                Self::Refused
            }
            _ => Self::Failed,
        }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(_: E) -> Self {
        Self::Failed
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused => "refused".into(),
            Failure::Invalid => "invalid".into(),
            Failure::Failed => "failed".into(),
        }
    }
}
