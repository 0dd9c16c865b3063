//! The command line: each command parses its flags, calls the library and renders the result.

mod audit;
mod corpus;
mod decide;
mod demo;
mod evaluate;
mod examples;
mod explain;
mod hook;
mod input;
mod install;
mod log;
mod manuals;
mod open;
mod output;
mod progress;
mod pusher;
#[cfg(test)]
mod reference;
mod report;
mod scan;
mod status;
mod team;
mod train;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::store::decisions::Ruling;

const EXIT_STATUS: &str = "Exit status: 0, nothing flagged; 1, something flagged; 2, it could not do all of its job.";

/// Learns how a repository's team writes, and flags commits that probably came from someone else.
#[derive(Parser)]
#[command(name = "softid", version, after_help = EXIT_STATUS)]
struct Cli {
    /// How many threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the hook at work on a small fictional team
    Demo(demo::Args),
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
    /// Set up the hooks, and train
    Install(install::Args),
    /// Remove the hooks and restore the earlier ones; the log and decisions stay
    Uninstall(install::Targets),
    /// Say whether the hooks are live, how fresh the model is, and the last error
    Status(status::Args),
    /// List what the hooks flagged
    Log(log::Args),
    /// Record that a flagged commit is fine, so that it passes and is learned
    Approve(decide::Args),
    /// Record that a commit must never be learned
    Reject(decide::Args),
    /// What the hook scripts call
    #[command(subcommand)]
    Hook(hook::Args),
    /// Replay this repository with forgeries mixed in, and report what would be caught
    Evaluate(evaluate::Args),
    /// Merge saved JSON Lines findings and render them in another format
    Report(report::Args),
    /// Check or attribute plain files, learning from a folder per author
    #[command(subcommand)]
    Corpus(corpus::Command),
    /// Print a shell's completion script
    Completions(manuals::CompletionsArgs),
    /// Write the man pages
    Man(manuals::ManArgs),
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
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    let status = run(cli).unwrap_or_else(|error| {
        output::note(format_args!("softid: {error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn command() -> clap::Command {
    examples::add(Cli::command(), "softid")
}

fn run(cli: Cli) -> Result<Status> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match cli.command {
        Command::Evaluate(args) => evaluate::run(args),
        Command::Train(args) => train::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Audit(args) => audit::run(*args),
        Command::Explain(args) => explain::run(args),
        Command::Team(args) => team::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Install(args) => install::install(args),
        Command::Uninstall(args) => install::uninstall(args),
        Command::Status(args) => status::run(args),
        Command::Log(args) => log::run(args),
        Command::Approve(args) => decide::run(args, Ruling::Approved),
        Command::Reject(args) => decide::run(args, Ruling::Rejected),
        Command::Hook(args) => hook::run(args),
        Command::Report(args) => report::run(args),
        Command::Corpus(command) => corpus::run(command),
        Command::Completions(args) => manuals::completions(args),
        Command::Man(args) => manuals::man(args),
    }
}
