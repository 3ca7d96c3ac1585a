//! The `wicket` binary: argument parsing and output. The rules live in the other crates.

mod args;
mod commands;
mod output;
mod process;
mod qr;

use std::process::ExitCode;

use clap::Parser;

use args::Cli;
use output::Output;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // To an agent, a usage error's exit code 2 means "block this call".
        Err(error) if args::names_hook() => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    commands::run(cli.command, cli.home.as_deref(), Output { json: cli.json }).unwrap_or_else(|error| {
        output::complain(error);
        ExitCode::FAILURE
    })
}
