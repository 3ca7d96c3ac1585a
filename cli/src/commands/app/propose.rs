//! `ask --deploy`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use wicket_api::apps::{PROPOSAL_PIECE, Proposal, Proposed};
use wicket_api::ask::{AskStatus, Resolution, Source, Submission};
use wicket_api::socket::Call;
use wicket_api::{Error, Home};
use wicket_apps::archive;

/// Sends each write to the daemon.
struct Upload<'a> {
    home: &'a Home,
    source: &'a Source,
    id: Option<String>,
    failure: Option<Error>,
}

/// Resolves with an allow only once the app is deployed.
pub(crate) fn propose(
    home: &Home,
    source: &Source,
    app: String,
    folder: &Path,
    timeout: Option<Duration>,
) -> Result<Resolution> {
    let real = folder.canonicalize().ok().filter(|real| real.is_dir());
    let real =
        real.with_context(|| format!("{} is not a folder. Give the app's own with --from.", folder.display()))?;
    let mut upload = Upload { home, source, id: None, failure: None };
    let packed = archive::pack_app(&real, BufWriter::with_capacity(PROPOSAL_PIECE, &mut upload));
    let sent = packed.and_then(|mut writer| writer.flush().map_err(Error::at(&real)));
    upload.failure.take().map_or(sent, Err)?;

    let in_app = |holder: PathBuf| holder.strip_prefix(&real).map_or(holder.clone(), PathBuf::from);
    let search_path =
        wicket_sandbox::path_without(|_| false).into_iter().map(in_app).filter(|it| it.to_str().is_some());
    let proposed = Proposed { app, folder: real.to_string_lossy().into_owned(), search_path: search_path.collect() };
    let id = upload.id.take().unwrap_or_default();
    let mut call = upload.send(Proposal::Ask { upload: id, proposed, timeout })?;
    call.wait(None, None)?;
    if let AskStatus::Settled(resolution) = call.reply()? {
        return Ok(resolution);
    }
    call.wait(None, None)?;
    call.reply().map_err(|error| match error {
        Error::Stopped => {
            anyhow::anyhow!("The daemon stopped before it said whether the app is deployed. Run this again.")
        }
        error => error.into(),
    })
}

impl Upload<'_> {
    fn send(&self, step: Proposal) -> Result<Call, Error> {
        Call::start(&self.home.ask_socket(), &Submission::Propose(Box::new(self.source.clone()), step), IO_TIMEOUT)
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PROPOSAL_PIECE)];
        if self.failure.is_none() {
            let step = Proposal::Piece { upload: self.id.take(), base64: data_encoding::BASE64.encode(piece) };
            match self.send(step).and_then(|mut call| call.reply()) {
                Ok(id) => self.id = Some(id),
                Err(error) => self.failure = Some(error),
            }
        }
        if self.failure.is_some() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(piece.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

const IO_TIMEOUT: Duration = Duration::from_secs(30);
