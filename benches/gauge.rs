//! What a process uses, how long work takes, and taking turns.

use std::fs;
use std::path::Path;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;

/// One side of a comparison. Each call is one turn, and gives what it measured.
pub(crate) type Side<'a, T> = (&'a str, Box<dyn FnMut() -> LocalBoxFuture<'a, T> + 'a>);

pub(crate) fn side<'a, T, F: Future<Output = T> + 'a>(name: &'a str, mut turn: impl FnMut() -> F + 'a) -> Side<'a, T> {
    (name, Box::new(move || Box::pin(turn())))
}

/// After one round that does not count, each round starts with another side.
pub(crate) async fn in_turns<'a, T>(rounds: usize, mut sides: Vec<Side<'a, T>>) -> Vec<(&'a str, Vec<T>)> {
    let mut all: Vec<_> = sides.iter().map(|(name, _)| (*name, Vec::new())).collect();
    for round in 0..=rounds {
        for index in (0..sides.len()).map(|index| (index + round) % all.len()).collect::<Vec<_>>() {
            let measured = sides[index].1().await;
            all[index].1.extend((round > 0).then_some(measured));
        }
    }
    all
}

/// tokio asks the kernel for events before each return to its main future, but not between tasks.
pub(crate) async fn as_task<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    tokio::spawn(work).await.unwrap()
}

pub(crate) async fn seconds<T>(work: impl Future<Output = T>) -> f64 {
    let began = Instant::now();
    let _done = work.await;
    began.elapsed().as_secs_f64()
}

pub(crate) fn resident_megabytes(pid: u32) -> f64 {
    megabytes(pid, "VmRSS:")
}

/// The part of that which is not code or other files' pages, and so is no other process's too.
pub(crate) fn own_megabytes(pid: u32) -> f64 {
    megabytes(pid, "RssAnon:")
}

/// The kernel's own high-water mark, which misses no moment.
pub(crate) fn peak_megabytes(pid: u32) -> f64 {
    megabytes(pid, "VmHWM:")
}

/// Of the threads that it has now, in the kernel too.
pub(crate) fn cpu_seconds(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads.filter_map(|thread| thread_seconds(&thread.ok()?.path())).sum()
}

pub(crate) fn main_thread_seconds(pid: u32) -> f64 {
    thread_seconds(format!("/proc/{pid}").as_ref()).unwrap()
}

/// Runs a server on a thread of its own, as another process would, for as long as the benchmark does.
pub(crate) fn on_own_thread(server: impl AsyncFnOnce() + Send + 'static) {
    std::thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(server())
    });
}

fn thread_seconds(thread: &Path) -> Option<f64> {
    Some(fs::read_to_string(thread.join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()? / 1e9)
}

fn megabytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}
