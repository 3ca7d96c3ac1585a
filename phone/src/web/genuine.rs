//! Tells whether what a server gives out is this release's web app, whatever pool it was filled in with.

use wicket_transport::Origin;

use super::{PAGE, unfilled_boot_files, unfilled_files};

/// Whether these bytes are the web app's file of that name, or the boot file.
pub fn is_genuine(name: &str, served: &[u8]) -> bool {
    let mut built = unfilled_files().into_iter().chain(unfilled_boot_files()).filter(|file| file.0 == name);
    built.any(|(_, built)| match str::from_utf8(built).ok().zip(str::from_utf8(served).ok()) {
        Some((built, served)) => matches_template(built, served).is_some(),
        None => built == served,
    })
}

/// The digest that names this build of the web app. Its page holds it.
pub fn build() -> &'static str {
    let page = unfilled_files().into_iter().find(|file| file.0 == PAGE).and_then(|file| str::from_utf8(file.1).ok());
    page.and_then(build_of).expect("the build puts its digest in the page")
}

/// The build that a page says it is of. Nothing vouches for that.
pub fn build_of(page: &str) -> Option<&str> {
    page.split_once(r#"name="wicket-build" content=""#)?.1.split('"').next()
}

/// Whether this looks like the web app's page, of any version.
pub fn is_page(text: &str) -> bool {
    text.contains("<title>wicket</title>")
}

/// The origins on which this `index.html` opens mini apps.
pub fn app_origins(index: &str) -> Vec<Origin> {
    let sources = index.split_once("frame-src ").and_then(|(_, rest)| rest.split(';').next()).unwrap_or_default();
    let origins = sources.split(' ').filter(|source| source.contains("://")).filter_map(|source| source.parse().ok());
    origins.take(super::pool::SIZE).collect()
}

/// A hole may hold only what a list of plain origins can, which is nothing that ends a string or a directive.
fn matches_template(built: &str, served: &str) -> Option<()> {
    let mut pieces = built.split("__WICKET_");
    let mut rest = served.strip_prefix(pieces.next()?)?;
    for piece in pieces {
        let is_of_origins = |it: char| it.is_ascii_alphanumeric() || "-.:/ ".contains(it);
        let after_hole = rest.strip_prefix("'none'").unwrap_or_else(|| rest.trim_start_matches(is_of_origins));
        rest = after_hole.strip_prefix(piece.split_once("__")?.1)?;
    }
    rest.is_empty().then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::web::{Pool, boot_files, files};

    #[test]
    fn every_file_is_genuine_with_any_pool_and_none_with_a_change() {
        for pool in [Pool::default(), Pool::new(vec!["w.example".parse().unwrap()], "app-{}.example").unwrap()] {
            for file in files(&pool).into_iter().chain(boot_files(&pool)) {
                assert!(is_genuine(file.name, &file.bytes), "{}", file.name);
                assert!(!is_genuine(file.name, &[&file.bytes, &b";"[..]].concat()), "{}", file.name);
            }
            assert_eq!(app_origins(str::from_utf8(&files(&pool)[0].bytes).unwrap()), pool.apps());
        }
    }

    #[test]
    fn a_hole_hides_no_code() {
        assert!(matches_template("f(`__WICKET_A__`)", "f(`https://a.example https://b.example`)").is_some());
        for served in ["f(`${steal()}`)", "f(``);steal(``)", "g(``)"] {
            assert!(matches_template("f(`__WICKET_A__`)", served).is_none(), "{served}");
        }
    }
}
