//! Keeps the source tree in the shape that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const MAX_FILES: usize = 25;
const SOURCE_FOLDERS: [&str; 9] =
    ["agent-side", "benches", "cli", "pairing", "phone", "policy", "relay", "tests", "transport"];
const NOT_SOURCE: [&str; 4] = ["node_modules", "target", "dist", "payloads"];
/// The crates whose top-level modules are features.
const CRATES: [&str; 6] =
    ["agent-side/apps", "agent-side/core", "agent-side/daemon", "agent-side/agents", "agent-side/runner", "cli"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).expect("the folder exists").flatten().map(|entry| entry.path());
    let sources = paths.filter(|path| !NOT_SOURCE.iter().any(|name| path.ends_with(name)));
    sources.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The first name after each `prefix` in the text, or each of the first names in a `{…}` there.
fn names_after<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let first_name = |path: &'a str| path.trim().split(|it: char| !it.is_alphanumeric() && it != '_').next();
    let paths = text.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').take(1).flat_map(|list| list.split(',')).collect(),
        None => vec![rest],
    });
    paths.filter_map(first_name).collect()
}

/// For each top-level module of a crate, the others that it names. Tests may name any.
fn imports(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for file in files_below(source).iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
        let path = file.strip_prefix(source).expect("it is below the source").with_extension("");
        let parts: Vec<_> = path.iter().filter_map(|part| part.to_str()).collect();
        if parts.iter().any(|part| ["tests", "fuzz", "lib", "main"].contains(part)) {
            continue;
        }
        let text = fs::read_to_string(file).expect("source is text");
        let code = text.split("#[cfg(test)]\nmod tests {").take(1).flat_map(str::lines);
        let code = code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        let named = [names_after(&code, "crate::"), names_after(&code, &"super::".repeat(parts.len()))].concat();
        imports
            .entry(parts[0].into())
            .or_default()
            .extend(named.into_iter().filter(|it| *it != parts[0]).map(String::from));
    }
    imports
}

/// A path of imports that leads from the last module of `path` back to its first.
fn cycle<'a>(imports: &'a BTreeMap<String, BTreeSet<String>>, path: &[&'a str]) -> Option<String> {
    imports.get(path[path.len() - 1])?.iter().find_map(|next| match path.iter().position(|known| known == next) {
        Some(0) => Some(format!("{} → {next}", path.join(" → "))),
        Some(_) => None,
        None => cycle(imports, &[path, &[next]].concat()),
    })
}

#[test]
fn no_source_folder_holds_more_than_25_files() {
    let mut counts = BTreeMap::<PathBuf, usize>::new();
    for file in SOURCE_FOLDERS.iter().flat_map(|folder| files_below(&root().join(folder))) {
        *counts.entry(file.with_file_name("")).or_default() += 1;
    }
    counts.retain(|_, count| *count > MAX_FILES);
    assert_eq!(counts, BTreeMap::new());
}

#[test]
fn no_import_cycle_joins_two_features() {
    assert!(imports(&root().join("agent-side/core/src"))["prompts"].contains("runs"), "the imports are not found");
    let mut cycles = Vec::new();
    for name in CRATES {
        let imports = imports(&root().join(name).join("src"));
        cycles.extend(
            imports.keys().filter_map(|module| cycle(&imports, &[module])).map(|cycle| format!("{name}: {cycle}")),
        );
    }
    assert_eq!(cycles, [""; 0]);
}

/// By the lock file, which lists every dependency of each package under any feature.
#[test]
fn the_core_links_no_io_and_the_hooks_link_no_daemon() {
    let lock = fs::read_to_string(root().join("Cargo.lock")).expect("the lock file exists");
    let dependencies = |name: &str| -> Vec<String> {
        let heading = format!("name = \"{name}\"\n");
        let package = lock.split("[[package]]\n").find(|package| package.starts_with(&heading)).unwrap_or_default();
        let listed = package.lines().filter_map(|line| line.strip_prefix(" \"")?.split([' ', '"']).next());
        listed.map(String::from).collect()
    };
    for (name, forbidden) in [
        ("wicket-core", ["tokio", "sled", "wicket-transport", "wicket-relay"]),
        ("wicket-agents", ["tokio", "sled", "wicket-core", "wicket-daemon"]),
        ("wicket-sandbox", ["wicket-api", "wicket-agents", "wicket-core", "wicket-daemon"]),
        ("wicket-runner", ["sled", "wicket-transport", "wicket-core", "wicket-daemon"]),
    ] {
        let (mut linked, mut next) = (BTreeSet::new(), dependencies(name));
        while let Some(dependency) = next.pop() {
            if linked.insert(dependency.clone()) && dependency.starts_with("wicket-") {
                next.extend(dependencies(&dependency));
            }
        }
        assert!(linked.contains("serde"), "the dependencies of {name} are not found");
        assert!(forbidden.iter().all(|it| !linked.contains(*it)), "{name} links {linked:?}");
    }
}

/// The page cites a test as a list item with its file, and words from its name.
#[test]
fn each_promise_cites_tests_that_exist() {
    let page = fs::read_to_string(root().join("docs/security.md")).expect("the page exists");
    let promises: Vec<_> = page.split("\n### ").filter(|section| section.starts_with(char::is_numeric)).collect();
    assert_eq!(promises.len(), 9);
    for promise in promises {
        let cited =
            promise.lines().filter_map(|line| line.strip_prefix("  - `")?.strip_suffix('`')?.split_once("`: `"));
        let cited: Vec<_> = cited.collect();
        assert!(!cited.is_empty(), "no test is cited for {promise}");
        for (file, words) in cited {
            let source = fs::read_to_string(root().join(file)).unwrap_or_default();
            assert!(source.contains(words), "docs/security.md cites a test that {file} does not have: {words}");
        }
    }
}
