//! The arguments of `git push`.

use super::Untold;

#[derive(Default)]
pub(super) struct Options<'a> {
    pub(super) remote: Option<&'a str>,
    pub(super) refspecs: Vec<&'a str>,
    pub(super) is_forced: bool,
    /// The branches of `--force-with-lease=BRANCH`, which forces only those.
    pub(super) leased: Vec<&'a str>,
    pub(super) deletes: bool,
    pub(super) all_branches: bool,
    pub(super) all_tags: bool,
    pub(super) mirrors: bool,
    pub(super) follows_tags: Option<bool>,
    pub(super) is_dry_run: bool,
}

impl<'a> Options<'a> {
    pub(super) fn parse(arguments: &'a [String]) -> Result<Self, Untold> {
        let (mut options, mut operands) = (Self::default(), Vec::new());
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word.split_once('=') {
                _ if word == "--" => operands.extend(&mut words),
                _ if !word.starts_with('-') => operands.push(word),
                _ if word == "-o" || word == "--push-option" => _ = words.next(),
                Some(("--push-option" | "--signed", _)) => {}
                Some(("--force-with-lease", lease)) => options.leased.extend(lease.split(':').next()),
                _ if word.starts_with("--") => options.set(word)?,
                _ => word.chars().skip(1).try_for_each(|letter| options.set(&format!("-{letter}")))?,
            }
        }
        let mut operands = operands.into_iter();
        options.remote = operands.next();
        options.refspecs = operands.collect();
        Ok(options)
    }

    fn set(&mut self, switch: &str) -> Result<(), Untold> {
        match switch {
            "-f" | "--force" | "--force-with-lease" => self.is_forced = true,
            "-d" | "--delete" => self.deletes = true,
            "--all" | "--branches" => self.all_branches = true,
            "--tags" => self.all_tags = true,
            "--mirror" => self.mirrors = true,
            "--follow-tags" => self.follows_tags = Some(true),
            "--no-follow-tags" => self.follows_tags = Some(false),
            "-n" | "--dry-run" => self.is_dry_run = true,
            _ if WITHOUT_BEARING.split_whitespace().any(|known| known == switch) => {}
            _ => return Err(Untold::because(&format!("wicket does not follow the option `{switch}`"))),
        }
        Ok(())
    }
}

/// They change nothing about which refs are sent.
const WITHOUT_BEARING: &str = "-u --set-upstream -q --quiet -v --verbose --progress --no-progress --porcelain --verify \
    --no-verify --atomic --no-atomic --thin --no-thin --signed --no-signed --force-if-includes -4 -6 --ipv4 --ipv6";
