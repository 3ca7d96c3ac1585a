//! What a phone's browser feels on a mobile link, beside a plain tunnel and the released build. It is all in `link/`.

use crate::browser;
use crate::peers::released_binary;

pub(crate) async fn run() {
    browser::vitest("link", released_binary().await.map(|path| ("WICKET_RELEASED", path))).await;
}
