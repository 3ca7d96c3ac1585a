//! The images that devices leave for a run's messages. They lie in the folder of its log.

use std::fs;
use std::path::PathBuf;

use data_encoding::{BASE64, BASE64URL_NOPAD, HEXLOWER};
use sha2::{Digest, Sha256};
use wicket_api::follow::Image;
use wicket_pairing::conversation::MAX_IMAGE;
use wicket_pairing::steering::ImageId;

use super::Log;

impl Log {
    /// `None` if it is no image, is too large, or cannot be stored.
    pub(crate) fn store_image(&self, data: &str) -> Option<ImageId> {
        let bytes = BASE64URL_NOPAD.decode(data.as_bytes()).ok().filter(|bytes| bytes.len() <= MAX_IMAGE)?;
        media_type(&bytes)?;
        let id = id_of(&bytes)?;
        self.replace_file(&file_name(id), &bytes).ok()?;
        for oldest in self.images_newest_first().into_iter().skip(MAX_IMAGES) {
            let _ = fs::remove_file(oldest);
        }
        Some(id)
    }

    pub(crate) fn image(&self, id: ImageId) -> Option<Image> {
        let bytes = fs::read(self.folder().join(file_name(id))).ok().filter(|bytes| id_of(bytes) == Some(id))?;
        Some(Image { media_type: media_type(&bytes)?.into(), base64: BASE64.encode(&bytes) })
    }

    fn images_newest_first(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder()).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut images: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).collect();
        images.sort_by_cached_key(|path| std::cmp::Reverse(fs::metadata(path).and_then(|file| file.modified()).ok()));
        images
    }
}

/// The four kinds that models take.
fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

fn id_of(bytes: &[u8]) -> Option<ImageId> {
    Sha256::digest(bytes).first_chunk().copied().map(ImageId)
}

fn file_name(id: ImageId) -> String {
    format!("{}.{EXTENSION}", HEXLOWER.encode(&id.0))
}

const EXTENSION: &str = "image";
/// For each run: one for each message that can wait.
const MAX_IMAGES: usize = 8;
