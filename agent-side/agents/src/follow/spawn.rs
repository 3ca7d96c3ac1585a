//! A follower as a process of its own: how a hook starts it, and what it then does.

use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wicket_api::Home;
use wicket_api::ask::Source;
use wicket_platform::hang_up::wait_readable;
use wicket_platform::process::{Process, leave_terminal};

use super::{Conversation, Follower};

/// What a follower is told at its start, as the first JSON value on its standard input.
#[derive(Serialize, Deserialize)]
pub struct Start {
    /// The run, without a subagent.
    pub(crate) source: Source,
    pub(crate) began_in: PathBuf,
    /// The agent's own process.
    pub(crate) agent: Process,
    /// The short fields of the hook's input, such as the path of the transcript.
    pub(crate) payload: Value,
}

/// Starts a follower, and waits a moment for it, so that it sees the repository before the agent's first edit.
pub(crate) fn spawn(home: &Home, agent: &str, start: &Start) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["hook", agent, "--follow", "--home"]).arg(home.path());
    // The agent waits until nothing holds the hook's own output open.
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    if let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) {
        serde_json::to_writer(io::BufWriter::new(input), start)?;
        wait_readable(&BufReader::new(output), Some(Instant::now() + START_TIME), None)?;
    }
    Ok(())
}

/// The work of the process that [`spawn`] has started. `open` is given the cursor of the run's last follower.
pub(crate) fn run(
    home: Home,
    open: impl FnOnce(&Start, Option<&str>) -> Option<Box<dyn Conversation>>,
) -> io::Result<()> {
    // Ctrl-C in the agent's terminal must not end it before it has read the last lines.
    leave_terminal();
    let start: Start = serde_json::from_reader(io::stdin().lock())?;
    // Without the daemon's cursor it would send the conversation a second time. A later hook tries again.
    let follower = Follower::start(home, start.source.clone(), &start.began_in).filter(Follower::is_attached);
    let Some(follower) = follower else { return Ok(()) };
    let Some(mut conversation) = open(&start, follower.cursor()) else { return Ok(()) };
    let follower = follower.announce(conversation.as_ref());
    // The hook may have stopped waiting.
    let _ = writeln!(io::stdout());
    let outlives_agent = conversation.outlives_agent();
    follower.run(conversation.as_mut(), || outlives_agent || start.agent.is_alive());
    Ok(())
}

/// The fields of a hook's input that are short enough to pass on.
pub(crate) fn short_fields(payload: &Value) -> Value {
    let is_short =
        |value: &Value| value.as_str().map_or(!value.is_object() && !value.is_array(), |it| it.len() <= MAX_FIELD);
    let fields = payload.as_object().into_iter().flatten().filter(|(_, value)| is_short(value));
    fields.take(MAX_FIELDS).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Once for each run. In a large repository the follower takes longer, and the agent goes on meanwhile.
const START_TIME: Duration = Duration::from_secs(1);
/// The longest path that Linux has.
const MAX_FIELD: usize = 4096;
const MAX_FIELDS: usize = 32;
