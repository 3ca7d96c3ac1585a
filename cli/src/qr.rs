//! A link as a QR, for a terminal or a file.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use qrcode::render::svg;
use qrcode::{Color, EcLevel, QrCode};

pub(crate) struct Qr(QrCode);

/// A file that holds a live code. It is deleted on drop.
pub(crate) struct Image(PathBuf);

impl Qr {
    /// A screen is never torn or stained, so the lowest error correction, and the smallest size, will do.
    pub(crate) fn new(link: &str) -> Result<Self> {
        let code = QrCode::with_error_correction_level(link, EcLevel::L);
        code.map(Self).map_err(|_| anyhow!("The pairing link is too long for a QR. Use a shorter --web-url."))
    }

    pub(crate) fn columns(&self) -> usize {
        self.0.width() + 2 * QUIET_ZONE
    }

    /// The rows, ready to print. Without colours they are drawn for light text on a dark ground, as most terminals have.
    pub(crate) fn lines(&self) -> Vec<String> {
        if !crate::output::wants_colour() {
            let opposite = |cell| match cell {
                '█' => ' ',
                '▀' => '▄',
                '▄' => '▀',
                _ => '█',
            };
            return self.rows().iter().map(|row| row.chars().map(opposite).collect()).collect();
        }
        self.rows().iter().map(|row| format!("\x1b[38;5;{INK};48;5;{PAPER}m{row}\x1b[0m")).collect()
    }

    /// Two modules to a character, to be drawn in [`INK`] on [`PAPER`].
    pub(crate) fn rows(&self) -> Vec<String> {
        let is_dark = |x: usize, y: usize| {
            let inside = |at: usize| at.checked_sub(QUIET_ZONE).filter(|at| *at < self.0.width());
            inside(x).zip(inside(y)).is_some_and(|at| self.0[at] == Color::Dark)
        };
        let cell = |x, y| match (is_dark(x, y), is_dark(x, y + 1)) {
            (true, true) => '█',
            (true, false) => '▀',
            (false, true) => '▄',
            (false, false) => ' ',
        };
        let line = |y| (0..self.columns()).map(|x| cell(x, y)).collect::<String>();
        (0..self.columns()).step_by(2).map(line).collect()
    }

    /// The file is made anew, so that only the owner can read it even if an earlier one was left behind.
    pub(crate) fn save(&self, path: &Path) -> Result<Image> {
        let failed = |error| anyhow!("Cannot write {}: {error}. Choose another --qr-image.", path.display());
        if path.is_file() {
            fs::remove_file(path).map_err(failed)?;
        }
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path).map_err(failed)?;
        let image = Image(path.into());
        file.write_all(self.0.render::<svg::Color>().min_dimensions(400, 400).build().as_bytes()).map_err(failed)?;
        Ok(image)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// The standard asks for four light modules on every side.
const QUIET_ZONE: usize = 4;
/// Black in the fixed part of the palette: a terminal's own colours could invert or tint the code.
pub(crate) const INK: u8 = 16;
/// White, likewise.
pub(crate) const PAPER: u8 = 231;
