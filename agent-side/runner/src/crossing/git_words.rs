//! Which git commands can cross. Options are matched whole against a list, since git takes abbreviations and several of
//! its options name a program to run.

/// A push, a fetch or a listing of a remote, with only known options.
#[derive(Debug, PartialEq)]
pub(super) struct Transfer<'a> {
    pub(super) subcommand: &'a str,
    /// What stands where git expects a remote.
    pub(super) remote: Option<&'a str>,
}

impl<'a> Transfer<'a> {
    /// `words` follow `git`. The error is a clause that says why they cannot cross.
    pub(super) fn parse(words: &'a [String]) -> Result<Self, String> {
        let (subcommand, arguments) = words.split_first().ok_or("it names no subcommand")?;
        let (own_flags, with_value): (&[&str], &[&str]) = match subcommand.as_str() {
            "push" => (&PUSH_FLAGS, &["-o", "--push-option"]),
            "fetch" => (&FETCH_FLAGS, &["--depth", "--deepen", "--shallow-since", "-j", "--jobs"]),
            "ls-remote" => (&LIST_FLAGS, &["--sort"]),
            _ => return Err("only git's push, fetch and ls-remote use the user's logins".into()),
        };
        let is_flag = |word: &str| COMMON_FLAGS.contains(&word) || own_flags.contains(&word);
        let (mut arguments, mut remote) = (arguments.iter().map(String::as_str), None);
        while let Some(word) = arguments.next() {
            let name = word.split_once('=').map(|(name, _)| name);
            let has_value = name.is_some_and(|name| with_value.contains(&name) || name == "--force-with-lease");
            let is_bundle = word.len() > 2 && word.chars().skip(1).all(|letter| is_flag(&format!("-{letter}")));
            if !word.starts_with('-') {
                remote = remote.or(Some(word));
            } else if with_value.contains(&word) {
                arguments.next();
            } else if !(is_flag(word) || has_value || is_bundle) {
                return Err(format!("wicket does not know that the option {word} is safe outside"));
            }
        }
        Ok(Self { subcommand, remote })
    }
}

/// Splits the arguments of `git pull` into those of its fetch, and the options of the merge or rebase that follows.
pub(super) fn split_pull(arguments: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut fetch, mut merge) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter().cloned();
    while let Some(word) = arguments.next() {
        match word.split('=').next().unwrap_or_default() {
            "-q" | "--quiet" => (fetch.push(word.clone()), merge.push(word)).0,
            "-s" | "--strategy" | "-X" | "--strategy-option" if !word.contains('=') => {
                merge.extend([word].into_iter().chain(arguments.next()));
            }
            "--depth" | "--deepen" | "--unshallow" | "--all" | "-p" | "--prune" | "-t" | "--tags" | "--no-tags" => {
                fetch.push(word);
            }
            name if name.starts_with('-') => merge.push(word),
            _ => fetch.push(word),
        }
    }
    (fetch, merge)
}

const COMMON_FLAGS: [&str; 5] = ["-q", "--quiet", "--tags", "--progress", "--no-progress"];
const PUSH_FLAGS: [&str; 22] = [
    "-u",
    "--set-upstream",
    "-f",
    "--force",
    "--force-with-lease",
    "--force-if-includes",
    "-d",
    "--delete",
    "-n",
    "--dry-run",
    "-v",
    "--verbose",
    "--all",
    "--branches",
    "--mirror",
    "--prune",
    "--follow-tags",
    "--no-follow-tags",
    "--atomic",
    "--porcelain",
    "--verify",
    "--no-verify",
];
const FETCH_FLAGS: [&str; 17] = [
    "--all",
    "-p",
    "--prune",
    "-P",
    "--prune-tags",
    "-t",
    "-n",
    "--no-tags",
    "-f",
    "--force",
    "-v",
    "--verbose",
    "--dry-run",
    "--unshallow",
    "--atomic",
    "--porcelain",
    "--no-recurse-submodules",
];
const LIST_FLAGS: [&str; 7] = ["--heads", "--branches", "-b", "-t", "--refs", "--symref", "--exit-code"];

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }

    #[test]
    fn the_remote_is_found_behind_known_options() {
        for (text, remote) in [
            ("push", None),
            ("push -fu origin main", Some("origin")),
            ("push -o ci.skip --force-with-lease=main:abc upstream HEAD", Some("upstream")),
            ("fetch --depth 1 ../evil main", Some("../evil")),
            ("ls-remote --heads origin", Some("origin")),
        ] {
            assert_eq!(Transfer::parse(&words(text)).unwrap().remote, remote, "{text}");
        }
    }

    #[test]
    fn nothing_crosses_that_could_name_a_program_or_a_second_repository() {
        for text in [
            "push --receive-pack=sh origin",
            "push --exec sh origin",
            "push --rec=sh origin",
            "push --repo=../evil",
            "push --recurse-submodules=on-demand",
            "push -- ../evil",
            "fetch --upload-pack sh origin",
            "fetch --multiple origin ../evil",
            "fetch -m origin ../evil",
            "ls-remote -u sh origin",
            "-c core.sshCommand=sh push",
            "status",
        ] {
            assert!(Transfer::parse(&words(text)).is_err(), "{text}");
        }
    }

    #[test]
    fn a_pull_is_a_fetch_and_then_a_merge() {
        let (fetch, merge) = split_pull(&words("-q --rebase -X ours --depth 3 origin main"));
        assert_eq!((fetch, merge), (words("-q --depth 3 origin main"), words("-q --rebase -X ours")));
    }
}
