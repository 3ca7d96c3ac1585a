//! Finds yamux's frames in its bytes, for the layers beneath it.

pub(super) type Header = [u8; HEADER];

#[derive(Default)]
pub(super) struct Framing {
    header: Vec<u8>,
    /// What is left of the current frame's data.
    body: usize,
}

pub(super) enum Part<'a> {
    Header(Header),
    Body(&'a [u8]),
}

impl Framing {
    /// Takes the next part off the bytes. None once they are used up.
    pub(super) fn next<'a>(&mut self, bytes: &mut &'a [u8]) -> Option<Part<'a>> {
        let wanted = if self.body > 0 { self.body } else { HEADER - self.header.len() };
        let taken = bytes.split_off(..wanted.min(bytes.len())).filter(|taken| !taken.is_empty())?;
        if self.body > 0 {
            self.body -= taken.len();
            return Some(Part::Body(taken));
        }
        self.header.extend(taken);
        let header = self.header.as_slice().try_into().ok()?;
        self.header.clear();
        self.body = data_length(header);
        Some(Part::Header(header))
    }
}

pub(super) fn data_length([_, kind, .., a, b, c, d]: Header) -> usize {
    if kind == DATA { u32::from_be_bytes([a, b, c, d]) as usize } else { 0 }
}

pub(super) const HEADER: usize = 12;
pub(super) const DATA: u8 = 0;
pub(super) const WINDOW_UPDATE: u8 = 1;
pub(super) const PING: u8 = 2;
pub(super) const SYN: u8 = 1;
pub(super) const ACK: u8 = 2;
pub(super) const FIN: u8 = 4;
pub(super) const RST: u8 = 8;
