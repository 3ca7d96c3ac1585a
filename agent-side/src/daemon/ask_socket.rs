//! Serves the `ask` socket.

use wicket_pairing::prompt::Outcome;

use super::caller::{Caller, Serve};
use crate::Error;
use crate::ask::{Ask, Submission, Taken};
use crate::host::Host;

impl Serve for Submission {
    async fn serve(self, host: &Host, caller: &mut Caller) -> Result<(), Error> {
        match self {
            Self::Ask(ask) => wait_for_answer(host, *ask, caller).await,
            Self::Report(report) => {
                host.state().report(report)?;
                caller.reply(()).await
            }
        }
    }
}

async fn wait_for_answer(host: &Host, ask: Ask, caller: &mut Caller) -> Result<(), Error> {
    let timeout = ask.timeout;
    let mut prompt = host.state().submit(ask)?;
    // If this fails the caller is gone, which is noticed below.
    let _ = caller.reply(Taken { fleet: prompt.fleet }).await;
    let unanswered = tokio::select! {
        () = caller.gone() => Outcome::Cancelled,
        resolution = &mut prompt.resolution => return caller.reply(resolution.map_err(|_| Error::Stopped)?).await,
        () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => Outcome::TimedOut,
    };
    // An answer may have won in the meantime, so the caller gets whatever the phones were told.
    host.state().withdraw(prompt.id, unanswered);
    caller.reply(prompt.resolution.await.map_err(|_| Error::Stopped)?).await
}
