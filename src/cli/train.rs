//! `softid train`

use anyhow::Result;

use super::{Status, open::RepoArgs};

#[derive(clap::Args)]
pub struct Args {
    /// Learn from the history of this revision [default: the default branch]
    #[arg(long)]
    rev: Option<String>,
    #[command(flatten)]
    repo: RepoArgs,
}

pub fn run(args: Args) -> Result<Status> {
    args.repo.open()?.train(args.rev.as_deref())?;
    Ok(Status::Clean)
}
