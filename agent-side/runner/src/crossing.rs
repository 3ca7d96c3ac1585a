//! Crossings: single commands that a confined program has run outside the sandbox, once a rule or a person allows it.
//!
//! | module       | where it runs | job                                                              |
//! | ------------ | ------------- | ---------------------------------------------------------------- |
//! | `shim`       | inside        | sends a command's words, and prints what comes back              |
//! | `snapshot`   | inside        | describes the repository, and applies what a command did to it   |
//! | `worktrees`  | inside        | refuses a new worktree that would exist only in the sandbox      |
//! | `serve`      | outside       | checks the words, asks, and runs them                            |
//! | `stand_in`   | outside       | the private repository in which git and `gh` run                 |
//! | `process`    | outside       | the command's process                                            |
//! | `git_words`  | both          | which git commands can cross                                     |

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod git_words;
mod process;
mod serve;
mod shim;
mod snapshot;
mod stand_in;
mod worktrees;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::process::exec_in_new_session;
pub(crate) use self::serve::{Crossings, Places};
pub(crate) use self::shim::write_shims;
pub use self::shim::{Asked, cross};
pub use self::stand_in::relay_pre_push;
pub(crate) use self::worktrees::WRITABLE_VARIABLE;

/// The one request on a connection. The runner believes none of it.
#[derive(Serialize, Deserialize)]
struct Request {
    words: Vec<String>,
    cwd: PathBuf,
    /// The command's standard input.
    input: Option<String>,
    /// For git, `gh` and `glab`, in a repository.
    repository: Option<Snapshot>,
}

/// A repository's refs. What a push sends is fixed by these, so it cannot change while a person reads the prompt.
#[derive(Serialize, Deserialize)]
struct Snapshot {
    /// The folder with its objects and its settings.
    common: PathBuf,
    /// A branch's full name, or a commit.
    head: String,
    /// The object of each ref.
    refs: BTreeMap<String, String>,
    /// The commits at which a shallow clone's history ends.
    shallow: Vec<String>,
    has_pre_push_hook: bool,
}

/// What a command did to the stand-in, for the shim to do to the repository.
#[derive(Serialize, Deserialize)]
struct Update {
    refs: BTreeMap<String, String>,
    shallow: Vec<String>,
    fetch_head: Option<String>,
    /// The folder with the objects that were fetched, relative to that of the runner's sockets.
    objects: Option<PathBuf>,
}

/// A call of git's `pre-push` hook, which must run inside. The reply is its exit code.
#[derive(Serialize, Deserialize)]
struct PrePush {
    arguments: Vec<String>,
    input: String,
}

/// From the runner to the shim.
#[derive(Serialize, Deserialize)]
enum Reply {
    /// The command gains nothing from the outside, or cannot run there safely. The text says why.
    StaysInside(String),
    /// It did not run, for this reason.
    Refused(String),
    /// In base64.
    Output {
        is_error: bool,
        bytes: String,
    },
    PrePush(PrePush),
    /// The last reply. The folder of objects lasts until the shim hangs up.
    Exited {
        code: u8,
        update: Option<Update>,
    },
}

/// The programs that work on the repository through git, and so run in a stand-in too.
const FORGE_CLIENTS: [&str; 2] = ["gh", "glab"];
/// Bytes of one line in either direction: room for about 150,000 refs.
const MAX_LINE: usize = 16 * 1024 * 1024;
/// Bytes. With the command, a prompt shows this much whole.
const MAX_INPUT: usize = 64 * 1024;
