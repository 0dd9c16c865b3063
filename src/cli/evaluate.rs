//! `softid evaluate`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Status, open::RepoArgs, output, progress::with_progress};
use crate::{
    evaluate::{Replay, Track, summary::Summary},
    git::Repository,
    report::{evaluation, json},
};

#[derive(clap::Args)]
pub struct Args {
    /// Replay the history of this revision [default: the default branch]
    #[arg(long)]
    rev: Option<String>,
    /// How many of the newest commits to try, up to half of the history
    #[arg(long, value_name = "N", default_value_t = 1500)]
    commits: usize,
    /// Also try passages pasted from this repository, which should be in the same language
    #[arg(long, value_name = "DIR")]
    foreign: Option<PathBuf>,
    /// Let the model fall up to this many commits behind, as one that is rarely retrained does
    #[arg(long, value_name = "N", default_value_t = 0)]
    stale: usize,
    /// Learn only from this many of the busiest authors, as in a team that takes no outside commits
    #[arg(long, value_name = "N")]
    closed_to: Option<usize>,
    /// Chooses which member each forgery names
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Also write every case, with its measurements, to this file as JSON Lines
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    #[command(flatten)]
    output: output::RecordArgs,
    #[command(flatten)]
    repo: RepoArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let opened = args.repo.open()?;
    let tip = opened.trusted_tip(args.rev.as_deref())?;
    let foreign = args.foreign.as_deref().map(Repository::open).transpose()?;
    let replay = Replay {
        objects: opened.repo.objects(),
        settings: &opened.settings,
        decisions: &opened.decisions()?,
        commits: args.commits,
        foreign: foreign.as_ref().map(|repo| repo.resolve("HEAD").map(|tip| (repo.objects(), tip))).transpose()?,
        stale: args.stale,
        closed_to: args.closed_to,
        seed: args.seed,
    };
    let cases = with_progress("Replaying", |progress| replay.run(tip, progress))?;
    ensure!(
        cases.iter().any(|case| case.track == Track::Genuine),
        "too little history to evaluate; try again once members have made about 50 commits"
    );
    if args.cases.is_some() {
        output::write_to(args.cases.as_deref(), |out, _| json::write_lines(out, &cases))?;
    }
    let summary = Summary::of(&cases);
    args.output.emit(&[&summary], |page| evaluation::write(page, &summary))?;
    Ok(Status::Clean)
}
