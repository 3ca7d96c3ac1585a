//! Serves a Unix socket that the confined program can reach, with a thread for each caller.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Returns at once. A caller beyond `limit` is hung up on.
pub(crate) fn serve(listener: UnixListener, limit: usize, handle: impl Fn(UnixStream) + Send + Sync + 'static) {
    let handle = Arc::new(handle);
    thread::spawn(move || {
        for stream in listener.incoming() {
            match stream {
                // Each caller's thread holds one reference, and so does this one.
                Ok(stream) if Arc::strong_count(&handle) <= limit => {
                    let handle = handle.clone();
                    let _ = thread::Builder::new().spawn(move || handle(stream));
                }
                Ok(_) => {}
                Err(_) => thread::sleep(ACCEPT_RETRY),
            }
        }
    });
}

/// Reads a caller's request, which it must send at once.
pub(crate) fn read_request<T: DeserializeOwned>(stream: &UnixStream, limit: usize) -> io::Result<T> {
    stream.set_read_timeout(Some(REQUEST_TIMEOUT))?;
    let request = read_line(&mut BufReader::new(stream), limit)?;
    stream.set_read_timeout(None)?;
    Ok(request)
}

/// Reads one line of JSON of at most `limit` bytes.
pub(crate) fn read_line<T: DeserializeOwned>(reader: &mut impl BufRead, limit: usize) -> io::Result<T> {
    let mut line = Vec::new();
    reader.take(limit as u64 + 1).read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_slice(&line).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

pub(crate) fn write_line(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    stream.write_all(&line)
}

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Accepting fails while the process is out of descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
