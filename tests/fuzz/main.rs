//! The program that `scripts/fuzz` builds. It is no package of the workspace, since `cargo install --git` would then
//! have two programs to choose from.
#![no_main]

mod mutate;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use data_encoding::HEXLOWER;
use serde_json::Value;
use wicket_agents as agents;
use wicket_daemon::apps;

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| {
    run(bytes);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutate::json(&data[..size], seed).filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});

/// Returns whether it took the input for one of its kind.
type Parser = fn(&[u8]) -> bool;

static TARGET: LazyLock<&[Parser]> = LazyLock::new(|| match env::var("TARGET").unwrap_or_default().as_str() {
    "frames" => &[wicket_relay::fuzz::frames, wicket_transport::app::fuzz::streams],
    "links" => &[wicket_pairing::fuzz::links, wicket_relay::fuzz::addresses],
    "messages" => &[wicket_pairing::fuzz::messages, apps::fuzz::requests, wicket_api::fuzz::submissions],
    "entries" => &[wicket_pairing::fuzz::entries],
    "hooks" => &[agents::fuzz::hooks, agents::fuzz::requests, agents::fuzz::codex_daemon],
    "transcripts" => &[agents::fuzz::transcripts],
    "screens" => &[agents::fuzz::screens],
    "settings" => &[agents::fuzz::user_files],
    "imports" => &[agents::fuzz::imports],
    "git" => &[
        agents::fuzz::git,
        wicket_policy::fuzz::index,
        wicket_runner::fuzz::crossings,
        wicket_sandbox::fuzz::git_settings,
    ],
    "secrets" => &[wicket_api::fuzz::secrets, wicket_apps::fuzz::logs],
    "terminal" => &[wicket_runner::fuzz::terminals],
    "proxy" => &[wicket_sandbox::fuzz::proxy],
    "manifests" => &[wicket_apps::fuzz::files],
    "archives" => &[wicket_apps::fuzz::archives],
    "operations" => &[apps::fuzz::operations],
    "policy" => &[wicket_policy::fuzz::policy],
    "shell" => &[wicket_policy::fuzz::shell],
    other => panic!("there is no target {other:?}"),
});

fn run(bytes: &[u8]) -> bool {
    TARGET.iter().filter(|part| part(bytes)).count() > 0
}

/// Seeds the corpus with whatever the target takes of the examples: whole files, their lines and their JSON's parts.
fn start() {
    // libFuzzer's hook would abort at the panics of the shell's parser, which the policy catches.
    drop(std::panic::take_hook());
    let mut seeds = Vec::new();
    gather(Path::new("/examples"), &mut seeds);
    for (index, seed) in seeds.iter().enumerate().filter(|(_, seed)| run(seed)) {
        fs::write(format!("corpus/seed-{index}"), seed).expect("the corpus can be written");
    }
}

fn gather(path: &Path, seeds: &mut Vec<Vec<u8>>) {
    let Ok(text) = fs::read_to_string(path) else {
        return fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| gather(&entry.path(), seeds));
    };
    match serde_json::from_str(&text) {
        Ok(json) => split(&json, seeds),
        // In the table of commands, two columns come first.
        Err(_) => seeds.extend(text.lines().filter_map(|row| Some(row.get(9..)?.replace('⏎', "\n").into()))),
    }
    seeds.push(text.into());
}

fn split(json: &Value, seeds: &mut Vec<Vec<u8>>) {
    match json {
        Value::String(text) => {
            seeds.push(HEXLOWER.decode(text.replace(' ', "").as_bytes()).unwrap_or(text.clone().into()))
        }
        Value::Array(items) => items.iter().for_each(|item| split(item, seeds)),
        Value::Object(fields) => {
            seeds.push(json.to_string().into());
            fields.values().for_each(|field| split(field, seeds));
        }
        _ => {}
    }
}
