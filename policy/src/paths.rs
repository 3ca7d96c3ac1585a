//! Finds what a path or a glob really names.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::analysis::{Access, MAX_PATH, Part, Risk, Touch};
use crate::call::Scene;
use crate::glob::Glob;
use crate::tree::{self, Budget, Reach};

/// The file system, with one call's allowance of work.
pub(crate) struct Disk {
    /// With symlinks resolved.
    pub(crate) project: PathBuf,
    pub(crate) home: Option<PathBuf>,
    /// As the agent spells it.
    spelled_project: PathBuf,
    budget: Budget,
    touches: usize,
}

impl Disk {
    pub(crate) fn new(scene: &Scene) -> Self {
        Self {
            project: resolve(&scene.project).map_or_else(|| scene.project.clone(), |(real, _)| real),
            home: scene.user_home.clone(),
            spelled_project: tidy(&scene.project),
            budget: Budget::default(),
            touches: 0,
        }
    }

    /// Records that `part` uses the absolute `path` and, given a `reach`, what is below it.
    pub(crate) fn touch(&mut self, part: &mut Part, path: &Path, access: Access, reach: Option<&Reach>) {
        self.touches += 1;
        if self.touches > MAX_TOUCHES {
            return part.doubt("it names too many paths");
        }
        if path.as_os_str().len() > MAX_PATH {
            // To an unknown program, this is text: no system call takes it as a path.
            if access != Access::Unknown {
                part.doubt("a path is too long");
            }
            return;
        }
        let spelled = tidy(path);
        let (real, mut via) = resolve(path).unwrap_or_else(|| {
            part.doubt("a path leads through too many symlinks, or through /proc");
            (spelled.clone(), Vec::new())
        });
        if real.to_str().is_none() {
            part.doubt("a path is not UTF-8");
        }
        via.push(spelled);
        for name in &mut via {
            if let Ok(rest) = name.strip_prefix(&self.spelled_project) {
                *name = self.project.iter().chain(rest).collect();
            }
        }
        via.retain(|name| *name != real);
        via.dedup();
        if matches!(access, Access::Write | Access::Replace) && !real.starts_with(&self.project) {
            part.risks.insert(Risk::WritesOutsideProject);
        }
        let tree = reach.filter(|_| real.is_dir()).map(|reach| tree::list(part, &real, reach, &mut self.budget));
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        part.touches.push(Touch { access, path: text(&real), via: via.iter().map(text).collect(), tree });
    }

    /// The words that a shell in `cwd` makes of a glob. `None` if there are too many, or one is not UTF-8.
    pub(crate) fn expand(&mut self, cwd: &Path, pattern: &str) -> Option<Vec<String>> {
        let mut found = vec![String::new()];
        for (index, segment) in pattern.split('/').enumerate() {
            if index > 0 {
                found.iter_mut().for_each(|path| path.push('/'));
            }
            let glob = Glob::parse(segment);
            if let Some(name) = glob.as_literal() {
                found.iter_mut().for_each(|path| path.push_str(&name));
                continue;
            }
            for folder in std::mem::take(&mut found) {
                let Ok(entries) = fs::read_dir(cwd.join(&folder)) else { continue };
                // Before bash 5.2, `.*` matches `..`.
                for name in entries.flatten().map(|entry| entry.file_name()).chain(["..".into()]) {
                    self.budget.visit()?;
                    let text = name.to_string_lossy();
                    if (glob.starts_with_dot() || !text.starts_with('.')) && glob.matches(&text, false) {
                        found.push(format!("{folder}{}", name.to_str()?));
                    }
                }
                if found.len() > MAX_MATCHES {
                    return None;
                }
            }
        }
        found.retain(|path| cwd.join(path).symlink_metadata().is_ok());
        found.sort();
        Some(found)
    }
}

/// Follows symlinks as the kernel would, dangling ones too, and keeps components that do not exist.
///
/// Also returns each symlink that was the last component, since a rule may name any link of a chain.
pub(crate) fn resolve(path: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
    let reversed = |path: &Path| path.iter().rev().map(ToOwned::to_owned).collect::<Vec<_>>();
    let (mut real, mut via, mut rest, mut links) = (PathBuf::from("/"), Vec::new(), reversed(path), 0);
    while let Some(name) = rest.pop() {
        if name == ".." {
            real.pop();
        } else if name != "." {
            real.push(name);
            let Ok(target) = fs::read_link(&real) else { continue };
            links += 1;
            // The links in /proc would describe the hook's process, not the command's.
            if links > MAX_LINKS || real.starts_with("/proc") {
                return None;
            }
            if rest.iter().all(|name| name != "..") {
                via.push(real.iter().chain(rest.iter().rev().map(AsRef::as_ref)).collect());
            }
            real.pop();
            rest.extend(reversed(&target));
        }
    }
    Some((real, via))
}

/// Removes `.` and `..` without looking at the disk.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(tidy.pop()),
            Component::CurDir => {}
            other => tidy.push(other),
        }
    }
    tidy
}

/// Whether this is a device through which no file is read or changed.
pub(crate) fn is_stream(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2")
}

/// Where Linux gives up too.
const MAX_LINKS: usize = 40;
/// About what fits in an analysis.
const MAX_TOUCHES: usize = 2000;
/// Half of that for one glob.
const MAX_MATCHES: usize = 1000;
