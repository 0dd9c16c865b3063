//! `softid report`: saved findings in another format.

use std::path::PathBuf;

use anyhow::Result;

use super::output::OutputArgs;
use super::{Status, input};
use crate::finding::FailOn;
use crate::report::{Purpose, Report, saved};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files written with `--format jsonl`; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How many suspects, episodes and outsiders the text of an audit shows
    #[arg(long, value_name = "N", default_value_t = Purpose::DEFAULT_TOP)]
    top: usize,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let runs = args.files.iter().map(|file| input::findings(file)).collect::<Result<Vec<_>>>()?;
    let findings = saved::merge(runs.into_iter().flatten());
    // Only an audit names the repository in its findings.
    let is_audit = findings.iter().any(|finding| finding.repo.is_some());
    let purpose = if is_audit { Purpose::Audit { top: args.top } } else { Purpose::Review };
    args.output.emit(&Report::new(findings, purpose), FailOn::default())
}
