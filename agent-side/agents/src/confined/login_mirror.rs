//! Keeps a login that refreshes itself the same inside and outside. A refresh ends the old token, so a side that missed
//! one would be logged out.
//!
//! The user's own file is not mounted. An agent outside replaces that file, after which a mount would show the old one,
//! and it holds other logins too.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};
use wicket_api::Error;
use wicket_api::home::replace_file;

use super::read_object;

/// Copies a changed login in either direction until it is dropped, and once more then.
#[derive(Debug)]
pub struct LoginMirror {
    stop: SyncSender<()>,
    thread: Option<JoinHandle<()>>,
}

/// Where a login is in an agent's JSON file.
#[derive(Clone, Copy)]
pub(crate) struct LoginField {
    pub(crate) name: &'static str,
    /// The texts that a whole login has.
    pub(crate) tokens: &'static [&'static str],
}

struct Files {
    field: LoginField,
    outside: PathBuf,
    /// The sandbox can write anything to it.
    inside: File,
    /// What both sides had when they were last the same.
    agreed: Value,
}

impl LoginMirror {
    /// `inside` is an empty file, which has the login when this returns.
    pub(super) fn start(field: LoginField, outside: PathBuf, inside: File) -> Result<Self, Error> {
        let mut files = Files { field, outside, inside, agreed: Value::Null };
        files.copy_change()?;
        let (stop, stopped) = sync_channel(1);
        let thread = thread::spawn(move || {
            let mut is_last = false;
            while !is_last {
                is_last = stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
                // A file that is being written is read again the next time.
                let _ = files.copy_change();
            }
        });
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for LoginMirror {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Files {
    /// The outside wins, and only it can log out.
    fn copy_change(&mut self) -> Result<(), Error> {
        let name = self.field.name;
        let mut outside = read_object(&self.outside)?;
        if outside[name] != self.agreed {
            let text = json!({ name: outside[name] }).to_string();
            let written = self.inside.write_all_at(text.as_bytes(), 0);
            written.and_then(|()| self.inside.set_len(text.len() as u64)).map_err(Error::at(&self.outside))?;
            self.agreed = outside[name].take();
        } else if let Some(login) = self.login_inside().filter(|login| *login != self.agreed) {
            outside[name] = login.clone();
            replace_file(&self.outside, outside.to_string().as_bytes())?;
            self.agreed = login;
        }
        Ok(())
    }

    fn login_inside(&self) -> Option<Value> {
        let mut bytes = vec![0; MAX_FILE];
        let length = self.inside.read_at(&mut bytes, 0).ok()?;
        let login = serde_json::from_slice::<Value>(&bytes[..length]).ok()?.get_mut(self.field.name)?.take();
        let is_whole = self.field.tokens.iter().all(|token| login[token].as_str().is_some_and(|it| !it.is_empty()));
        is_whole.then_some(login)
    }
}

const INTERVAL: Duration = Duration::from_millis(500);
/// A login is under a kilobyte, and so is each for an MCP server that is made inside.
const MAX_FILE: usize = 64 * 1024;
