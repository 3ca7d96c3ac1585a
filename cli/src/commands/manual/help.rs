//! The page that `wicket --help` prints. clap itself can list commands only under one heading.

use std::fmt::Write;

use clap::Command;

/// Lists the commands by task, each with the first sentence of its description.
pub(crate) fn grouped(wicket: Command) -> Command {
    let (heading, literal) = (wicket.get_styles().get_header(), wicket.get_styles().get_literal());
    let mut page = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let _ = writeln!(page, "\n{heading}{title}:{heading:#}");
        for name in names.split(' ') {
            let about = wicket.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
            let summary = about.as_deref().and_then(|about| about.split(". ").next()).unwrap_or_default();
            let _ = writeln!(page, "  {literal}{name:<NAME_WIDTH$}{literal:#}  {summary}");
        }
    }
    let _ = write!(page, "\n{heading}Options:{heading:#}\n{{options}}\n\n{heading}Examples:{heading:#}\n{EXAMPLES}");
    wicket.help_template(page)
}

const GROUPS: [(&str, &str); 9] = [
    ("Get started", "demo setup status doctor"),
    ("Work with agents", "run connect disconnect sandbox runs attach project acp"),
    ("Answer prompts", "board away back ask notify policy audit"),
    ("Manage phones", "pair devices rename renew passkey fleet"),
    ("If a phone is lost", "revoke recovery"),
    ("Share mini apps", "app people"),
    ("Look after this computer", "init up service logs link backup restore confirm uninstall"),
    ("Serve the relay and the web app", "relay web"),
    ("Other", "phone hook outside completions man"),
];
/// That of `completions`.
const NAME_WIDTH: usize = 11;
const EXAMPLES: &str = "  wicket                          Show the state and the next step
  wicket setup                    Go from nothing to a prompt on your phone
  wicket run claude               Run Claude Code in the sandbox
  wicket ask 'Deploy?'            Wait for a yes or a no from the phone
  wicket policy check 'npm test'  See whether a command would be asked about
  wicket revoke Pixel             Shut a lost phone out
  wicket help pair                Show a command's options
";
