//! The command line: each command parses its flags, calls the library and renders the result.

mod audit;
mod corpus;
mod explain;
mod input;
mod open;
mod output;
mod progress;
mod report;
mod scan;
mod team;
mod train;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Learns how a repository's team writes, and flags commits that probably came from someone else.
#[derive(Parser)]
#[command(name = "softid", version)]
struct Cli {
    /// How many threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Learn from the history of the default branch; a later run reads only what is new
    Train(train::Args),
    /// Judge commits, most suspicious first
    Scan(scan::Args),
    /// Judge whole histories, each commit by what came before it
    Audit(Box<audit::Args>),
    /// Show the evidence for a commit
    Explain(explain::Args),
    /// List the members, their aliases, and how much is known of each
    Team(team::Args),
    /// Merge saved JSON Lines findings and render them in another format
    Report(report::Args),
    /// Check or attribute plain files, learning from a folder per author
    #[command(subcommand)]
    Corpus(corpus::Command),
}

/// How a command ended, as its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Flagged = 1,
    Failed = 2,
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let status = run(Cli::parse()).unwrap_or_else(|error| {
        output::note(format_args!("softid: {error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn run(cli: Cli) -> Result<Status> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match cli.command {
        Command::Train(args) => train::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Audit(args) => audit::run(*args),
        Command::Explain(args) => explain::run(args),
        Command::Team(args) => team::run(args),
        Command::Report(args) => report::run(args),
        Command::Corpus(command) => corpus::run(command),
    }
}
