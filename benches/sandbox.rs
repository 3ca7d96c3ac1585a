//! What `wicket run` adds to a program's start, and to a build.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::report::{Target, figure, judge};
use crate::sized;
use crate::world::{WICKET, World};

pub(crate) async fn run() {
    let world = World::new().await;
    let project = world.path("shop");
    write_files(&project, sized(100_000, 100));
    let outside = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&project).stdin(Stdio::null());
        command.env_clear().env("HOME", world.folder("user")).env("PATH", "/usr/bin:/bin");
        command
    };
    let inside = |words: &[&str]| outside(&[&[WICKET, "--home", &world.folder("host"), "run", "--"], words].concat());
    assert!(outside(&["git", "init", "--quiet"]).status().unwrap().success());

    let [plain, confined] = take_turns(sized(30, 1), [outside(&["echo", STARTED]), inside(&["echo", STARTED])]);
    let start = |subject, times: &[Times]| {
        figure("a program's start, in 100,000 files", subject, "ms", &Vec::from_iter(times.iter().map(|it| it.started)))
    };
    let added = start("wicket run", &confined) - start("outside", &plain);
    judge("what a launch adds, in ms", "", added, Target::AtMost(150.0));
    figure("from the start to wicket's exit", "wicket run", "ms", &Vec::from_iter(confined.iter().map(|it| it.ended)));

    write_c_program(&project.join("build"), sized(400, 2));
    let script =
        format!("echo {STARTED}; cd build; rm -f *.o; ls *.c | xargs -P$(nproc) -n1 cc -O1 -c && cc *.o && ./a.out");
    let [plain, confined] = take_turns(sized(5, 1), [outside(&["sh", "-c", &script]), inside(&["sh", "-c", &script])]);
    let build = |subject, times: &[Times]| {
        figure(
            "a build of 400 C files, launch included",
            subject,
            "ms",
            &Vec::from_iter(times.iter().map(|it| it.ended)),
        )
    };
    judge("a build inside", "outside", build("wicket run", &confined) / build("outside", &plain), Target::AtMost(1.1));
}

/// In ms from the command's start.
struct Times {
    /// The program's first line has arrived.
    started: f64,
    ended: f64,
}

/// The first round fills the system's caches, and does not count.
fn take_turns(rounds: usize, mut commands: [Command; 2]) -> [Vec<Times>; 2] {
    let mut times = [Vec::new(), Vec::new()];
    let warm_up = sized(1, 0);
    for round in 0..warm_up + rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let began = Instant::now();
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap().contains(STARTED)));
            let started = began.elapsed().as_secs_f64() * 1e3;
            lines.for_each(drop);
            assert!(child.wait().unwrap().success());
            times.extend((round >= warm_up).then(|| Times { started, ended: began.elapsed().as_secs_f64() * 1e3 }));
        }
    }
    times
}

/// Ten to a folder, as in large repositories. Half of the names start like one that a default rule protects.
fn write_files(project: &Path, count: usize) {
    let names = "index.ts config.ts model.ts tools.rs README.md commands.py a_test.go hooks.tsx style.css package.json";
    for number in 0..count / 10 {
        let folder = project.join(format!("package-{}/module-{}/part-{}", number / 500, number / 20 % 25, number % 20));
        fs::create_dir_all(&folder).unwrap();
        names.split(' ').for_each(|name| fs::write(folder.join(name), "").unwrap());
    }
    fs::write(project.join(".env"), "TOKEN=none").unwrap();
}

/// Small files, so that the time goes to starting programs and opening files, which is where a sandbox costs.
fn write_c_program(folder: &Path, files: usize) {
    fs::create_dir(folder).unwrap();
    for number in 0..files {
        let text = format!(
            "#include <stdio.h>\n#include <stdlib.h>\nint show_{number}(char *it) {{ return printf(\"%d\", atoi(it)); }}\n"
        );
        fs::write(folder.join(format!("{number}.c")), text).unwrap();
    }
    fs::write(folder.join("main.c"), "int main(void) { return 0; }\n").unwrap();
}

const STARTED: &str = "the-program-has-started";
