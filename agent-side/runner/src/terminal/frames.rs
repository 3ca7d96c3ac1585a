//! What a runner and a terminal that shows its program tell each other. A frame is a tag, a length in four bytes, and a body.

use std::io::{self, Read};

use super::pty::Size;

#[derive(Debug, PartialEq)]
pub(super) enum ToRunner {
    /// Show the program here, in place of any other terminal.
    Show(Size),
    Hide,
    Resize(Size),
    Keys(Vec<u8>),
    /// The user has pressed the key that takes a text for the clipboard.
    Copy,
    /// Show this line for a moment.
    Hint(String),
}

#[derive(Debug, PartialEq)]
pub(super) enum ToViewer {
    /// The next output draws everything, and expects a terminal in its usual state.
    Reset,
    Output(Vec<u8>),
    /// Another terminal shows the program now.
    Hidden,
    /// A notice for a viewer that has no screen.
    Notice(String),
    /// The user has agreed to have this in the clipboard.
    Clipboard(String),
    Finished,
}

impl ToRunner {
    pub(super) fn encode(&self) -> Vec<u8> {
        let sides = |size: &Size| [size.rows.to_be_bytes(), size.columns.to_be_bytes()].concat();
        match self {
            Self::Show(size) => frame(b's', &sides(size)),
            Self::Hide => frame(b'h', &[]),
            Self::Resize(size) => frame(b'r', &sides(size)),
            Self::Keys(keys) => frame(b'k', keys),
            Self::Copy => frame(b'c', &[]),
            Self::Hint(text) => frame(b'n', text.as_bytes()),
        }
    }

    pub(super) fn read(source: &mut impl Read) -> io::Result<Self> {
        let (tag, body) = read_frame(source)?;
        let size = |a, b, c, d| Size::new(u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]));
        Ok(match (tag, &body[..]) {
            (b's', &[a, b, c, d]) => Self::Show(size(a, b, c, d)),
            (b'h', []) => Self::Hide,
            (b'r', &[a, b, c, d]) => Self::Resize(size(a, b, c, d)),
            (b'k', _) => Self::Keys(body),
            (b'c', []) => Self::Copy,
            (b'n', text) => Self::Hint(String::from_utf8_lossy(text).into()),
            _ => return Err(unreadable()),
        })
    }
}

impl ToViewer {
    pub(super) fn encode(&self) -> Vec<u8> {
        match self {
            Self::Reset => frame(b'R', &[]),
            Self::Output(bytes) => bytes.chunks(MAX_BODY).flat_map(|part| frame(b'O', part)).collect(),
            Self::Hidden => frame(b'H', &[]),
            Self::Notice(text) => frame(b'N', text.as_bytes()),
            Self::Clipboard(text) => frame(b'C', text.as_bytes()),
            Self::Finished => frame(b'F', &[]),
        }
    }

    pub(super) fn read(source: &mut impl Read) -> io::Result<Self> {
        let (tag, body) = read_frame(source)?;
        Ok(match tag {
            b'R' => Self::Reset,
            b'O' => Self::Output(body),
            b'H' => Self::Hidden,
            b'N' => Self::Notice(String::from_utf8_lossy(&body).into()),
            b'C' => Self::Clipboard(String::from_utf8_lossy(&body).into()),
            b'F' => Self::Finished,
            _ => return Err(unreadable()),
        })
    }
}

fn frame(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag][..], &u32::try_from(body.len()).unwrap_or(u32::MAX).to_be_bytes(), body].concat()
}

fn read_frame(source: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 5];
    source.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    let length = usize::try_from(u32::from_be_bytes(length)).ok().filter(|length| *length <= MAX_BODY);
    let mut body = vec![0; length.ok_or_else(unreadable)?];
    source.read_exact(&mut body)?;
    Ok((tag, body))
}

fn unreadable() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the run was started by another version of wicket")
}

/// The longest text for the clipboard fits.
const MAX_BODY: usize = 64 * 1024;
