//! `softid scan`

use anyhow::Result;

use super::{Status, open::RepoArgs, output::OutputArgs};
use crate::{
    judge::Scan,
    report::{Purpose, Report},
};

#[derive(clap::Args)]
pub struct Args {
    /// Commits or ranges [default: what HEAD has that the default branch lacks]
    #[arg(value_name = "RANGE")]
    ranges: Vec<String>,
    /// Read commit ids from standard input, and judge each on its own
    #[arg(long, conflicts_with = "ranges")]
    stdin: bool,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let opened = args.repo.open()?;
    let (repo, settings) = (&opened.repo, &opened.settings);
    let commits = if args.stdin {
        let input = std::io::read_to_string(std::io::stdin())?;
        repo.select(&input.split_whitespace().map(str::to_owned).collect::<Vec<_>>())?
    } else if args.ranges.is_empty() {
        repo.objects().between(&[repo.resolve("HEAD")?], &[opened.trusted_tip(None)?])?
    } else {
        repo.select(&args.ranges)?
    };
    let (knowledge, decisions) = (opened.knowledge()?, opened.decisions()?);
    let scan = Scan { together: !args.stdin, ..Scan::new(repo.objects(), &knowledge, settings, &decisions) };
    let findings = scan.run(&commits).into_iter().map(|judged| judged.finding).collect();
    args.output.emit(&Report::new(findings, Purpose::Review), settings.fail_on)
}
