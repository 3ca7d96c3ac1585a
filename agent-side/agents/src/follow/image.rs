//! A message's image as a file, for agents that take only a path.

use std::io::Write;
use std::path::PathBuf;

use data_encoding::BASE64;
use wicket_api::follow::Image;

/// Writes the image to a private file in the temporary folder, and returns its path or why the message fails.
///
/// The file stays, since the agent may read it at any later time. The system cleans that folder.
pub(crate) fn save(image: &Image) -> Result<PathBuf, String> {
    let extension = format!(".{}", image.media_type.trim_start_matches("image/"));
    let saved = || -> std::io::Result<PathBuf> {
        let bytes = BASE64.decode(image.base64.as_bytes()).map_err(std::io::Error::other)?;
        let mut file = tempfile::Builder::new().prefix("wicket-photo-").suffix(&extension).tempfile()?;
        file.write_all(&bytes)?;
        Ok(file.keep()?.1)
    };
    saved().map_err(|error| format!("Its image could not be saved for the agent: {error}."))
}
