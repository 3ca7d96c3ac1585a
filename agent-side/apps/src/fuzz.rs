//! What the fuzzer runs. Each returns whether its input was taken, and panics if a rule is broken.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

use tar::{Builder, EntryType, Header};
use walkdir::WalkDir;

use crate::snapshot::MANIFEST;
use crate::{archive, manifest, server, start_page_problem};

/// An `app.toml`, or an `index.html`.
pub fn files(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for name in [MANIFEST, "index.html"] {
        fs::write(folder.path().join(name), bytes).expect("the folder can be written");
    }
    let problem = start_page_problem(folder.path());
    assert!(!problem.iter().any(|problem| problem.contains(char::is_control)), "a page writes to the terminal");
    match manifest::read(&folder.path().join(MANIFEST)) {
        Ok(manifest) => {
            let data = manifest.server.iter().flat_map(|server| &server.data);
            for path in manifest.public.iter().chain(&manifest.private).chain(data) {
                let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                assert!(Path::new(path).components().all(is_inside), "{path} leaves the app");
            }
            for origin in &manifest.network {
                assert!(!origin.contains([' ', ';', ',', '*', '\'']), "{origin} would widen a content security policy");
            }
            manifest.server.is_some() || manifest.title.is_some()
        }
        Err(error) => {
            assert!(!error.to_string().contains('\x1b'), "a manifest writes to the terminal");
            problem.is_some()
        }
    }
}

/// An agent's proposal, with `KIND PATH LINK` on each line, since the fuzzer would never guess a header's checksum.
pub fn archives(bytes: &[u8]) -> bool {
    let mut builder = Builder::new(Vec::new());
    for line in bytes.split(|byte| *byte == b'\n') {
        let [&[kind], path, link] = line.splitn(3, |byte| *byte == b' ').collect::<Vec<_>>()[..] else { return false };
        let mut header = Header::new_gnu();
        header.as_old_mut().name.iter_mut().zip(path).for_each(|(to, from)| *to = *from);
        header.as_old_mut().linkname.iter_mut().zip(link).for_each(|(to, from)| *to = *from);
        header.set_entry_type(EntryType::new(kind));
        header.set_size(link.len() as u64);
        header.set_mode(0o6777);
        header.set_mtime(1);
        header.set_cksum();
        builder.append(&header, link).expect("memory can be written");
    }
    let outer = tempfile::tempdir().expect("there is a temporary folder");
    let (inside, beside) = (outer.path().join("inside"), outer.path().join("beside"));
    fs::create_dir(&inside).and_then(|()| fs::write(&beside, "kept")).expect("the folder can be written");
    let unpacked = archive::unpack(builder.into_inner().expect("memory can be written").as_slice(), &inside);

    assert_eq!(fs::read_dir(outer.path()).map(Iterator::count).ok(), Some(2), "it wrote outside its folder");
    assert_eq!(fs::read_to_string(&beside).ok().as_deref(), Some("kept"));
    for file in WalkDir::new(&inside).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        assert!(file.metadata().is_ok_and(|found| found.mode() & 0o6022 == 0 && found.nlink() == 1));
    }
    unpacked.is_ok()
}

/// What a server prints.
pub fn logs(bytes: &[u8]) -> bool {
    server::fuzz::log(bytes)
}

#[test]
fn the_targets_tell_input_from_rubbish() {
    assert!(files(b"title = 'Notes'") && files(b"<script src=\"a.ts\"></script>") && !files(b"title = 1"));
    assert!(archives(b"5 a \n0 a/b text") && !archives(b"2 a ..\n0 a/b text"));
    assert!(logs(b"token: KEY") && !logs(b"plain"));
}
