//! Turns a spec into mounts.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::sockets::sockets_outside;
use crate::control::{Protected, Protection};
use crate::error::Error;
use crate::no_follow::Entry;
use crate::spec::{Spec, is_within, located, real};

/// What is at each path inside. A folder sorts before what it holds, which is the order in which to mount.
pub(super) struct Layout(BTreeMap<PathBuf, Node>);

enum Node {
    /// The sandbox's own home or temporary folder.
    Private(PathBuf),
    Bind {
        source: PathBuf,
        writable: bool,
    },
    Link(PathBuf),
    PinnedLink,
    ReadOnly {
        source: PathBuf,
        inode: u64,
    },
    Hidden {
        source: PathBuf,
        is_folder: bool,
    },
}

impl Layout {
    pub(super) fn plan(spec: &Spec) -> Result<Self, Error> {
        let mut layout = Self(BTreeMap::new());
        let home = real(&spec.folders.user_home);
        let in_real_home = |path: &Path| match path.strip_prefix(&spec.folders.user_home) {
            Ok(rest) => home.join(rest).components().collect(),
            Err(_) => path.to_owned(),
        };
        for at in ["/tmp", "/var/tmp"] {
            layout.0.insert(at.into(), Node::Private(real(&spec.folders.tmp)));
        }
        layout.0.insert(home.clone(), Node::Private(real(&spec.folders.private_home())));

        let hidden: Vec<_> = spec.hidden.iter().map(|path| real(path)).collect();
        let writable = spec.writable.iter().map(|path| (path.clone(), true));
        let readable = spec.readable.iter().filter_map(|path| Some((path.canonicalize().ok()?, false)));
        let mut shared: Vec<_> = writable.chain(readable).collect();
        shared.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
        for (path, writable) in shared {
            if layout.0.get(&path).is_some_and(|node| matches!(node, Node::Private(_))) || path.parent().is_none() {
                return Err(Error::Setup(format!(
                    "{} cannot be shared as a whole. Name a folder in it.",
                    path.display()
                )));
            }
            let is_covered =
                matches!(layout.holder(&path), Some((_, Node::Bind { writable: outer, .. })) if *outer >= writable);
            if !is_covered && !is_within(&path, &hidden) {
                layout.0.insert(path.clone(), Node::Bind { source: path, writable });
            }
        }
        let shared: Vec<_> =
            layout.0.iter().filter(|it| matches!(it.1, Node::Bind { .. })).map(|it| it.0.clone()).collect();

        let mut handed_in = Vec::new();
        for mount in &spec.mounts {
            let source = mount.source.canonicalize().map_err(Error::file("find", &mount.source))?;
            handed_in.push(source.clone());
            layout.0.insert(in_real_home(&mount.at), Node::Bind { source, writable: mount.writable });
        }
        let sockets =
            sockets_outside(Vec::new()).into_iter().filter(|it| is_within(it, &shared) && !is_within(it, &handed_in));
        let hidden = hidden.into_iter().chain(sockets).map(|path| (path, true));
        let read_only = spec.read_only.iter().map(|path| (real(path), false));
        // A path that is both comes last as hidden, and that one is kept.
        for (path, is_hidden) in read_only.chain(hidden).collect::<BTreeMap<_, _>>() {
            layout.protect(path, is_hidden)?;
        }
        let on_the_way: BTreeSet<_> = spec.read_only.iter().chain(&spec.hidden).flat_map(|it| it.ancestors()).collect();
        for link in on_the_way.into_iter().filter(|path| path.is_symlink()).map(located) {
            if matches!(layout.holder(&link), Some((_, Node::Bind { writable: true, .. }))) {
                layout.0.insert(link, Node::PinnedLink);
            }
        }
        let wicket = real(&spec.wicket);
        layout.protect(wicket.clone(), false)?;
        if !matches!(layout.holder(&wicket), Some((_, Node::Bind { .. } | Node::ReadOnly { .. }))) {
            layout.0.insert(wicket.clone(), Node::Bind { source: wicket, writable: false });
        }

        let named = spec.readable.iter().chain([&spec.wicket]).map(|path| in_real_home(path));
        for path in named.chain([spec.folders.user_home.clone()]).collect::<BTreeSet<_>>() {
            layout.link(path);
        }
        if layout.0.len() > MAX_MOUNTS {
            return Err(Error::TooManyPaths { count: layout.0.len(), limit: MAX_MOUNTS });
        }
        Ok(layout)
    }

    /// Bubblewrap's arguments. It makes the files that they name: masks in `scratch`, and the mount points.
    pub(super) fn arguments(&self, scratch: &Path, skips_read_only: bool) -> Result<Vec<OsString>, Error> {
        let mut arguments = Vec::new();
        let mut add = |options: &str, paths: &[&Path]| {
            let words = options.split(' ').map(OsStr::new).chain(paths.iter().map(|path| path.as_os_str()));
            arguments.extend(words.map(OsString::from));
        };
        add("--proc /proc --dev /dev --ro-bind /proc/sys /proc/sys", &[]);
        if rustix::process::getuid().is_root() {
            KERNEL_SETTINGS.split(' ').map(Path::new).for_each(|path| add("--ro-bind-try", &[path, path]));
        }
        let pinned = self.pinned();
        for (number, (at, node)) in self.0.iter().enumerate() {
            let is_made = self.make_mount_point(at, node).map_err(Error::file("prepare the sandbox's", at))?;
            match node {
                // Bubblewrap would follow the link, so this is always left to the first process.
                Node::PinnedLink => {}
                Node::ReadOnly { .. } if skips_read_only => {}
                Node::Link(_) if is_made => {}
                Node::Link(target) => add("--symlink", &[target, at]),
                Node::Private(source) => add("--bind", &[source, at]),
                Node::Bind { source, writable: true } => {
                    // A folder that is a mount point cannot be renamed, even if that mount is covered by another. So
                    // these are pinned under a second mount, and moving a file between them still crosses no mount.
                    if let Some(folders) = pinned.get(at.as_path()) {
                        add("--bind", &[source, at]);
                        folders.iter().rev().for_each(|folder| add("--tmpfs", &[folder]));
                    }
                    add("--bind", &[source, at]);
                }
                Node::Bind { source, .. } | Node::ReadOnly { source, .. } => add("--ro-bind", &[source, at]),
                Node::Hidden { is_folder: true, .. } => add("--perms 0111 --tmpfs", &[at]),
                Node::Hidden { source, .. } => {
                    let mask = scratch.join(format!("mask-{number}-{skips_read_only}"));
                    make_mask(&mask, source).map_err(Error::file("hide", at))?;
                    add("--ro-bind", &[&mask, at]);
                }
            }
        }
        for (at, _) in self.0.iter().filter(|(_, node)| matches!(node, Node::Hidden { is_folder: true, .. })) {
            add("--remount-ro", &[at]);
        }
        add("--remount-ro /", &[]);
        Ok(arguments)
    }

    pub(super) fn protected(&self) -> Vec<Protected> {
        let protection = |node: &Node| match node {
            Node::ReadOnly { inode, .. } => Some(Protection::ReadOnly { inode: *inode }),
            Node::Hidden { .. } => Some(Protection::Hidden),
            Node::PinnedLink => Some(Protection::PinnedLink),
            Node::Private(_) | Node::Bind { .. } | Node::Link(_) => None,
        };
        self.0
            .iter()
            .filter_map(|(at, node)| Some(Protected { path: at.into(), protection: protection(node)? }))
            .collect()
    }

    /// The node at this path, or else the nearest one above it.
    fn holder(&self, path: &Path) -> Option<(&PathBuf, &Node)> {
        path.ancestors().find_map(|folder| self.0.get_key_value(folder))
    }

    /// Gives the path a mount of its own, unless it is missing or as well protected already.
    fn protect(&mut self, path: PathBuf, is_hidden: bool) -> Result<(), Error> {
        let (top, source) = match self.holder(&path) {
            Some((top, Node::Bind { source, writable })) if *writable || is_hidden => (top, source),
            Some((top, Node::ReadOnly { source, .. })) if is_hidden => (top, source),
            _ => return Ok(()),
        };
        let source: PathBuf = source.components().chain(path.components().skip(top.components().count())).collect();
        let stat = match Entry::at(&source).and_then(|entry| entry.stat()) {
            Ok(stat) => stat,
            Err(error) if UNREACHABLE.contains(&error.kind()) => return Ok(()),
            Err(error) => return Err(Error::file("protect", &path)(error)),
        };
        let node = match FileType::from_raw_mode(stat.st_mode) {
            // The path is resolved, so this link is part of a loop.
            FileType::Symlink => return Ok(()),
            kind if is_hidden => Node::Hidden { source, is_folder: kind.is_dir() },
            _ => Node::ReadOnly { source, inode: stat.st_ino },
        };
        self.0.insert(path, node);
        Ok(())
    }

    /// Makes a path that leads through a link outside lead to the same place inside.
    fn link(&mut self, path: PathBuf) {
        let Ok(target) = path.canonicalize() else { return };
        let is_free = matches!(self.holder(&path), None | Some((_, Node::Private(_))));
        let holds_a_node = self.0.range(path.clone()..).next().is_some_and(|(next, _)| next.starts_with(&path));
        if target != path && is_free && !holds_a_node {
            self.0.insert(path, Node::Link(target));
        }
    }

    /// For each writable mount, the folders in it that lie above another mount.
    fn pinned(&self) -> BTreeMap<&Path, BTreeSet<&Path>> {
        let mut pinned = BTreeMap::<_, BTreeSet<_>>::new();
        for at in self.0.keys() {
            if let Some((top, Node::Bind { writable: true, .. })) = at.parent().and_then(|it| self.holder(it)) {
                for folder in at.ancestors().skip(1).take_while(|folder| folder != top) {
                    pinned.entry(top.as_path()).or_default().insert(folder);
                }
            }
        }
        pinned
    }

    /// In a private folder, an earlier program may have left a link where a mount is to go, and bubblewrap would
    /// follow it. Returns whether the path is in such a folder.
    fn make_mount_point(&self, at: &Path, node: &Node) -> io::Result<bool> {
        let Some((top, Node::Private(folder))) = at.parent().and_then(|it| self.holder(it)) else { return Ok(false) };
        let path = folder.join(at.strip_prefix(top).map_err(io::Error::other)?);
        let entry = Entry::make_way(folder, &path)?;
        match node {
            Node::PinnedLink => {}
            Node::Link(target) => entry.link_to(target)?,
            Node::Private(source)
            | Node::Bind { source, .. }
            | Node::ReadOnly { source, .. }
            | Node::Hidden { source, .. } => {
                entry.make(if source.is_dir() { FileType::Directory } else { FileType::RegularFile })?;
            }
        }
        Ok(true)
    }
}

/// An empty file that nobody may open. It has the size and the time of the file that it hides, so that git takes a
/// tracked file for unchanged, and neither fails on it nor commits it as empty.
fn make_mask(mask: &Path, hidden: &Path) -> io::Result<()> {
    let (file, hidden) = (File::create_new(mask)?, fs::symlink_metadata(hidden)?);
    file.set_len(hidden.len())?;
    file.set_modified(hidden.modified()?)?;
    file.set_permissions(Permissions::from_mode(hidden.mode() & 0o100))
}

/// Root can write to these and to /proc/sys with no capability, and they act on the whole computer.
const KERNEL_SETTINGS: &str =
    "/proc/acpi /proc/asound /proc/bus /proc/driver /proc/dynamic_debug /proc/fs /proc/irq /proc/scsi";
/// Bubblewrap takes 9,000 arguments.
const MAX_MOUNTS: usize = 2000;
const UNREACHABLE: [io::ErrorKind; 3] =
    [io::ErrorKind::NotFound, io::ErrorKind::NotADirectory, io::ErrorKind::PermissionDenied];
