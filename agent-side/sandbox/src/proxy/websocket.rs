//! Carries a WebSocket to a secret's host, and masks the server's messages.

use std::io::{self, Cursor};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::OpCode;

use super::limits::MAX_MESSAGE;
use super::mask::Mask;
use super::network::Stream;

pub(super) async fn carry(client: Stream, server: Stream, mask: Mask) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (from_server, mut to_server) = tokio::io::split(server);
    tokio::select! {
        sent = tokio::io::copy(&mut from_client, &mut to_server) => sent.map(drop),
        received = mask_messages(BufReader::new(from_server), &mut to_client, &mask) => received,
    }
}

/// Joins each message's fragments, since a key could lie across two. Pings and closes pass between them.
async fn mask_messages(
    mut server: impl AsyncRead + Unpin,
    mut client: impl AsyncWrite + Unpin,
    mask: &Mask,
) -> io::Result<()> {
    let mut message = Vec::new();
    let mut message_kind = None;
    loop {
        let (header, length) = read_header(&mut server).await?;
        let is_readable = !header.rsv1 && header.mask.is_none();
        let length = usize::try_from(length).ok().filter(|length| *length <= MAX_MESSAGE - message.len());
        let length = length.filter(|_| is_readable).ok_or(io::ErrorKind::InvalidData)?;
        let mut payload = vec![0; length];
        server.read_exact(&mut payload).await?;

        let mut opcode = header.opcode;
        if matches!(opcode, OpCode::Data(_)) {
            message.append(&mut payload);
            opcode = message_kind.take().unwrap_or(opcode);
            if !header.is_final {
                message_kind = Some(opcode);
                continue;
            }
            payload = std::mem::take(&mut message);
        }
        mask.whole(&mut payload);
        let mut frame = Vec::new();
        FrameHeader { opcode, ..header }.format(payload.len() as u64, &mut frame).map_err(io::Error::other)?;
        frame.append(&mut payload);
        client.write_all(&frame).await?;
        client.flush().await?;
    }
}

/// A header is 2 to 14 bytes long, and the parser says when it is whole.
async fn read_header(server: &mut (impl AsyncRead + Unpin)) -> io::Result<(FrameHeader, u64)> {
    let mut bytes = Vec::new();
    loop {
        bytes.push(server.read_u8().await?);
        if let Some(header) = FrameHeader::parse(&mut Cursor::new(&bytes)).map_err(io::Error::other)? {
            return Ok(header);
        }
    }
}
