//! The diffs that phones show.

use std::time::Duration;

use similar::TextDiff;

/// Lines end at line feeds only. The library would also end them at a lone carriage return, and phones would
/// then draw an added line as part of the one before it.
///
/// After `time_limit` the diff is still right, but no longer the shortest.
pub fn unified(old: &str, new: &str, time_limit: Duration) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(time_limit).diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let end = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            text += &format!("{}{}{end}", change.tag(), change.value());
        }
    }
    text
}
