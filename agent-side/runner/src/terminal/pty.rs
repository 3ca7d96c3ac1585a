//! The master's end of the program's pty.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::Signal;
use rustix::pty::OpenptFlags;
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Winsize};

/// A terminal's size in characters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Size {
    pub(super) rows: u16,
    pub(super) columns: u16,
}

pub(super) struct Pty {
    pub(super) master: File,
    /// The slave's file system and device number.
    pub(super) device: (u64, u64),
}

impl Size {
    /// For a program that nobody watches yet.
    pub const DEFAULT: Self = Self { rows: 40, columns: 120 };

    /// The nearest size that a screen can have. A terminal that does not know its size says zero.
    pub fn new(rows: u16, columns: u16) -> Self {
        if rows == 0 || columns == 0 {
            return Self::DEFAULT;
        }
        Self { rows: rows.clamp(MIN_SIDE, MAX_SIDE), columns: columns.clamp(MIN_SIDE, MAX_SIDE) }
    }

    /// The size of this process's terminal, or the default if it has none.
    pub fn here() -> Self {
        termios::tcgetwinsize(io::stdout()).map_or(Self::DEFAULT, |size| Self::new(size.ws_row, size.ws_col))
    }
}

impl Pty {
    pub(super) fn open(size: Size) -> io::Result<(Self, OwnedFd)> {
        let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        let name = rustix::pty::ptsname(&master, Vec::new())?;
        let slave = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        // Ctrl-S would hold the program's output, and so the program, until someone came to the desk.
        settings.input_modes -= InputModes::IXON;
        // No shell is there to bring a suspended program back.
        settings.special_codes[SpecialCodeIndex::VSUSP] = DISABLED;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        set_size(&slave, size)?;
        let slave = File::from(slave);
        let device = slave.metadata().map(|file| (file.dev(), file.rdev()))?;
        Ok((Self { master: master.into(), device }, slave.into()))
    }

    pub(super) fn resize(&self, size: Size) {
        // It fails only once the program is gone.
        let _ = set_size(&self.master, size);
    }

    pub(super) fn stop_echo(&self) -> io::Result<()> {
        let mut settings = termios::tcgetattr(&self.master)?;
        settings.local_modes -= LocalModes::ECHO;
        Ok(termios::tcsetattr(&self.master, OptionalActions::Now, &settings)?)
    }

    /// Whether the program reads single keys, as a terminal UI does.
    pub(super) fn is_raw(&self) -> bool {
        termios::tcgetattr(&self.master).is_ok_and(|settings| !settings.local_modes.contains(LocalModes::ICANON))
    }

    /// Does what `fg` would for a terminal UI that has suspended itself, which leaves raw mode first.
    pub(super) fn resume(&self) {
        if !self.is_raw()
            && let Ok(group) = termios::tcgetpgrp(&self.master)
        {
            let _ = rustix::process::kill_process_group(group, Signal::CONT);
        }
    }
}

fn set_size(pty: impl AsFd, size: Size) -> io::Result<()> {
    Ok(termios::tcsetwinsize(pty, Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}

/// A wide character needs two columns, and a notice a second row.
const MIN_SIDE: u16 = 2;
/// More than any display has. It bounds the screen's memory.
pub(super) const MAX_SIDE: u16 = 1000;
/// `_POSIX_VDISABLE`.
const DISABLED: u8 = if cfg!(target_os = "linux") { 0 } else { 0xff };
