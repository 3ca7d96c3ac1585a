//! What a phone's browser feels on a mobile link, beside a plain tunnel and the released build. It is all in `link/`.

use std::process::Stdio;

use tokio::process::Command;

use crate::{browser, sized};

pub(crate) async fn run() {
    let released = if sized(true, false) { Some(released_binary().await) } else { None };
    browser::vitest("link", released.map(|path| ("WICKET_RELEASED", path))).await;
}

async fn released_binary() -> String {
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/build-released"));
    let built = script.stdout(Stdio::piped()).spawn().unwrap().wait_with_output().await.unwrap();
    assert!(built.status.success(), "run scripts/build-released first: there is no network here");
    String::from_utf8(built.stdout).unwrap().trim().to_owned()
}
