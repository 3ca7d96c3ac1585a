//! Works out what `[server]` means on this computer, so that the owner agrees to real paths.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use wicket_api::Home;
use wicket_api::apps::Server;
use wicket_sandbox::{check_shareable, is_system_path};

use crate::folders::entries_of;

/// `folder` is the app's, and `staged` its copy. A relative folder of `search_path` is in the app. Fails with the cause.
pub(crate) fn resolve(
    server: &mut Server,
    home: &Home,
    folder: &Path,
    staged: &Path,
    search_path: &[PathBuf],
) -> Result<(), String> {
    let user_home = user_home()?;
    for (key, paths) in [("read", &mut server.read), ("write", &mut server.write)] {
        for path in paths {
            let given = path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user_home.join(rest));
            let refuse = |cause: String| format!("`{key}` cannot hold \"{}\": {cause}", path.display());
            if given.is_relative() {
                return Err(refuse("start it with / or ~/".into()));
            }
            let real = given.canonicalize().map_err(|error| refuse(error.to_string()))?;
            check_shareable(&real, &user_home, home.path()).map_err(|reason| refuse(reason.into()))?;
            *path = real;
        }
    }
    if entries_of(staged).count() > MAX_TOP_ENTRIES {
        return Err(format!("an app with a server has at most {MAX_TOP_ENTRIES} files and folders at its top"));
    }
    let holding_data = entries_of(staged).filter(|path| holds_only_databases(path));
    server.data.extend(holding_data.filter_map(|path| Some(path.file_name()?.to_str()?.into())));
    server.data.sort();
    server.data.dedup();
    server.programs = programs(server.command.first().map_or("", String::as_str), folder, search_path)?;
    Ok(())
}

pub(crate) fn user_home() -> Result<PathBuf, String> {
    std::env::home_dir().ok_or_else(|| "HOME is not set, and the sandbox needs it".into())
}

/// The folders that the server needs on its `PATH` besides the system's. A relative one is in the app.
fn programs(program: &str, folder: &Path, search_path: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let on_path = || search_path.iter().map(|holder| folder.join(holder).join(program)).find(|path| path.is_file());
    let found = if program.contains('/') { Some(folder.join(program)) } else { on_path() };
    let real = found.as_ref().and_then(|found| found.canonicalize().ok()).filter(|real| real.is_file());
    let (Some(found), Some(real)) = (found, real) else {
        return Err(format!("`command` starts \"{program}\", which is neither in the folder nor on the PATH"));
    };
    // A virtual environment's `python` is a link, and works only from the folder in which it was found.
    let holders = [found.parent().and_then(|parent| parent.canonicalize().ok()), real.parent().map(PathBuf::from)];
    let mut programs = Vec::new();
    for holder in holders.into_iter().flatten().filter(|holder| !DEFAULT_PATH.iter().any(|it| holder == Path::new(it)))
    {
        let holds_programs = holder.ends_with("bin") || holder.ends_with("shims");
        match holder.strip_prefix(folder) {
            Ok(_) if !holds_programs => {}
            Ok(inside) => programs.push(inside.into()),
            Err(_) if holds_programs || is_system_path(&holder) && programs.is_empty() => programs.push(holder),
            // The sandbox adds what the programs in a `bin` folder link to.
            Err(_) if programs.iter().any(|it: &PathBuf| it.is_absolute()) => {}
            Err(_) if is_system_path(&holder) => {}
            Err(_) => {
                return Err(format!(
                    "`command` starts {}, which must be in the app or in a bin folder",
                    real.display()
                ));
            }
        }
    }
    programs.dedup();
    Ok(programs)
}

/// A database, or a folder that holds nothing else, is there to be written. So is an empty folder.
fn holds_only_databases(path: &Path) -> bool {
    let is_database = |path: &Path| {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        ["db", "sqlite", "sqlite3"].contains(&extension.split('-').next().unwrap_or_default())
    };
    WalkDir::new(path).into_iter().all(|entry| entry.is_ok_and(|it| it.file_type().is_dir() || is_database(it.path())))
}

pub(crate) const DEFAULT_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// Each is a mount of its own.
const MAX_TOP_ENTRIES: usize = 256;
