//! The values that an app's server gets in its environment. They are in one private file for each app.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wicket_api::home::replace_file;
use wicket_api::{Error, Home};
use wicket_pairing::text::visible_line;

use crate::check_app_name;

/// Values by name.
pub type Secrets = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    values: Secrets,
}

/// Sets a value, or removes it.
pub fn set(home: &Home, app: &str, name: &str, value: Option<&str>) -> Result<(), Error> {
    check_names(app, name)?;
    let mut values = all(home, app)?;
    match value {
        Some(value) if value.is_empty() || value.len() > MAX_VALUE || value.contains('\0') => {
            let most = MAX_VALUE / 1024;
            return Err(Error::AppSecret(format!("A secret is text of up to {most} KiB, and is not empty")));
        }
        Some(value) => values.insert(name.into(), value.into()),
        None => values.remove(name),
    };
    let path = file(home, app);
    let json = serde_json::to_vec(&Stored { format: FORMAT, values }).map_err(std::io::Error::from);
    let json = fs::create_dir_all(folder(home)).and(json).map_err(Error::at(&path))?;
    replace_file(&path, &json)
}

/// Whether an app and a secret can have these names.
pub fn check_names(app: &str, name: &str) -> Result<(), Error> {
    check_app_name(app)?;
    check_name(name).map(drop).map_err(|cause| Error::AppSecret(format!("A secret {cause}")))
}

/// All that were set for an app.
pub fn all(home: &Home, app: &str) -> Result<Secrets, Error> {
    let path = file(home, app);
    let json = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Secrets::new()),
        read => read.map_err(Error::at(&path))?,
    };
    // The parser's own message could quote a value.
    match serde_json::from_slice(&json) {
        Ok(Stored { format: FORMAT, values }) => Ok(values),
        Ok(_) => Err(Error::Newer(path)),
        Err(_) => Err(Error::AppData(path)),
    }
}

/// Exactly those that `app.toml` names. Fails if one has no value.
pub fn named(home: &Home, app: &str, names: &[String]) -> Result<Secrets, Error> {
    let mut values = all(home, app)?;
    values.retain(|name, _| names.contains(name));
    match names.iter().find(|name| !values.contains_key(*name)) {
        Some(name) => Err(Error::AppSecretMissing { app: app.into(), name: name.clone() }),
        None => Ok(values),
    }
}

/// The file of one app.
pub fn file(home: &Home, app: &str) -> PathBuf {
    folder(home).join(format!("{app}.json"))
}

/// The folder of all apps' files.
pub fn folder(home: &Home) -> PathBuf {
    home.apps_folder().join("secrets")
}

/// Fails with the rest of a sentence about the secret.
pub(crate) fn check_name(name: &str) -> Result<String, String> {
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let starts_well = name.starts_with(|it: char| !it.is_ascii_digit());
    if !is_plain || !starts_well || name.len() > MAX_NAME {
        Err(format!("cannot be named \"{}\": use letters, digits and underscores, as in API_KEY", visible_line(name)))
    } else if RESERVED.contains(&name) || name.starts_with("WICKET_") {
        Err(format!("cannot be named {name}, which wicket sets itself: choose another name"))
    } else {
        Ok(name.into())
    }
}

const FORMAT: u32 = 1;
const MAX_NAME: usize = 64;
/// Room for a service account's JSON, or for a private key.
pub const MAX_VALUE: usize = 16 * 1024;
const RESERVED: [&str; 5] = ["PORT", "PATH", "HOME", "TMPDIR", "PWD"];
