//! Whether a folder app would open on an error, or on a white page.

use std::path::Path;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;
use wicket_pairing::text::visible_line;

use crate::public::pattern;

/// What is wrong with the start page of the snapshot in this folder, and how to mend it.
pub fn start_page_problem(snapshot: &Path) -> Option<String> {
    let Ok(page) = std::fs::read(snapshot.join("index.html")) else {
        return Some("The folder has no index.html. Is there a built folder, such as dist?".into());
    };
    let page = String::from_utf8_lossy(&page);
    let page = COMMENT.replace_all(&page, "");
    // With a base, the paths below would be read from another folder.
    if page.contains("<base ") {
        return None;
    }
    let urls = SCRIPT.captures_iter(&page).filter_map(|found| Some(found.get(1)?.as_str()));
    urls.filter(|url| !url.contains(':') && !url.starts_with("//") && !url.contains("..")).find_map(|url| {
        let path = percent_decode_str(url.trim_start_matches('/')).decode_utf8_lossy();
        let shown = visible_line(url);
        if [".ts", ".tsx", ".jsx"].iter().any(|ending| path.ends_with(ending)) {
            Some(format!("The index.html loads {shown}, which no browser can run. Build it, and give that folder."))
        } else {
            let is_missing = !snapshot.join(&*path).is_file();
            is_missing.then(|| format!("The index.html loads {shown}, which is not among its public files."))
        }
    })
}

static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)<script\b[^>]*\ssrc=["']([^"'?#]+)"#));

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_cannot_load_is_named() {
        let folder = tempfile::tempdir().unwrap();
        assert!(start_page_problem(folder.path()).unwrap().contains("no index.html"));
        std::fs::write(folder.path().join("a b.js"), "").unwrap();
        let problem = |page: &str| {
            std::fs::write(folder.path().join("index.html"), page).unwrap();
            start_page_problem(folder.path())
        };
        let fine = r#"<script src="/a%20b.js?v=1"></script><script src="https://a.example/x.js"></script>
            <!-- <script src="old.js"></script> -->"#;
        assert_eq!(problem(fine), None);
        assert!(problem("<SCRIPT type=module src='./gone.js'>").unwrap().contains("./gone.js, which is not among"));
        assert!(problem("<script src='/src/main.tsx'>").unwrap().contains("Build it"));
    }
}
