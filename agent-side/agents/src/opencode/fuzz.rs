//! What the fuzzer runs.

use std::path::Path;

use serde_json::Value;

use super::history::History;
use super::log::Log;
use crate::follow::Feed;

/// Each record, as a page of a session's history and as a live event.
pub(crate) fn transcript(records: &[Value], feed: &mut Feed) {
    let directory = Path::new("/fuzz/shop");
    let (mut history, mut log) = (History::new("s", 0), Log::new("s", directory.into(), None));
    for page in records {
        if history.next_request().is_some() {
            history.take_page(page, directory);
        }
    }
    for entry in history.finish().0 {
        log.write(entry, feed);
    }
    for event in records {
        log.take_event(event, feed);
    }
}
