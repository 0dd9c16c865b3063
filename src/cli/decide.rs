//! `softid approve` and `softid reject`

use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use super::hook::environment;
use super::open::repository;
use super::output::say;
use crate::hook::{input, review};
use crate::report::words::short_id;
use crate::store::decisions::{Decision, Ruling};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Commits in the repository, or ids from `softid log`
    #[arg(required = true, value_name = "COMMIT")]
    commits: Vec<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
}

pub(super) fn run(args: Args, ruling: Ruling) -> Result<Status> {
    let repo = repository(&args.repo)?;
    // Under `sudo -u git`, the account says nothing about who decided.
    let by = environment("SUDO_USER").or_else(|| input::pusher(&environment)).unwrap_or("an unknown user".into());
    for decision in review::decide(&repo, &args.commits, ruling, &by, args.reason.as_deref())? {
        say(format_args!("{} {}", short_id(&decision.commit), describe(&decision)))?;
    }
    Ok(Status::Clean)
}

/// "approved by NAME at TIME: REASON"
pub(super) fn describe(decision: &Decision) -> String {
    let reason = decision.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{} by {} at {}{reason}", decision.ruling.as_str(), decision.by, decision.time)
}
