//! `attach`: shows a confined run's terminal here.

use std::io::ErrorKind;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use clap::Args;
use wicket_api::{Error, Home};
use wicket_daemon::admin;
use wicket_pairing::activity::RunInfo;
use wicket_runner::terminal::{self, ATTACH_SOCKET, Ended};

use crate::output::Output;

#[derive(Args)]
#[command(after_help = "Keys:\n  Ctrl-Z  leave, while the run goes on\n  Ctrl-]  open the board")]
pub(crate) struct AttachArgs {
    /// The run's id as `wicket runs` shows it, or its start
    #[arg(allow_hyphen_values = true)]
    run: String,
}

pub(crate) fn run(home: &Home, args: &AttachArgs, out: Output) -> Result<ExitCode> {
    let id = RunInfo::find(&admin::runs(home)?, &args.run).ok_or(Error::NoSuchRun)?.id;
    let Some(launch) = admin::launch_of(home, id)? else {
        bail!(
            "That run is not confined, so wicket does not have its terminal. Follow it with `wicket runs log {id} -f`."
        )
    };
    let has_ended = format!("That run has ended. Read it with `wicket runs log {id}`.");
    let Some(folder) = home.launch_folder(launch) else { bail!(has_ended) };
    if !terminal::is_interactive() || out.json {
        bail!("`wicket attach` needs a terminal, and prints no JSON. In a script, use `wicket runs log {id} -f`.");
    }
    let mut board = Command::new(std::env::current_exe()?);
    board.arg("--home").arg(home.path()).arg("board");
    match terminal::attach(&folder.join(ATTACH_SOCKET), Some(board)) {
        Ok(Ended::Finished) => out.say("\nThe run has ended."),
        Ok(Ended::Detached) => out.say(format!("\nThe run goes on. `wicket attach {id}` brings it back.")),
        Ok(Ended::Signal(signal)) => return Ok(u8::try_from(128 + signal).map_or(ExitCode::FAILURE, ExitCode::from)),
        // A runner that was killed has left its folder.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => bail!(has_ended),
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
            bail!("The connection to the run has closed. `wicket runs` shows whether it goes on.")
        }
        Err(error) => bail!("The run's terminal cannot be shown: {error}."),
    }
    Ok(ExitCode::SUCCESS)
}
