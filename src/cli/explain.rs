//! `softid explain`: the evidence for one commit.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Status;
use super::open::{Opened, RepoArgs};
use super::output::{self, OutputArgs};
use super::scan::{Work, is_patch_file};
use crate::finding::{Finding, Verdict};
use crate::judge::Want;
use crate::report::{Purpose, Report};
use crate::store::Store;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A commit, which may be one that the hook refused, or a patch file
    #[arg(default_value = "HEAD")]
    commit: String,
    /// The most lines of diff to show; the most foreign come first
    #[arg(long, value_name = "N", default_value_t = 200)]
    lines: usize,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let opened = args.repo.open()?;
    let findings = args.findings(&opened)?;
    args.output.emit(&Report::new(findings, Purpose::Evidence), opened.settings.fail_on)
}

impl Args {
    fn findings(&self, opened: &Opened) -> Result<Vec<Finding>> {
        let judge = |work: Work| work.judge(opened, |scan| (scan.detail, scan.detail_lines) = (Want::All, self.lines));
        let mut work = Work::default();
        if is_patch_file(&self.commit) {
            work.add_patches(Path::new(&self.commit))?;
            return judge(work);
        }
        ensure!(!self.commit.contains(".."), "explain takes one commit; `softid scan` lists those of a range");
        let store = Store::new(opened.repo.git_dir());
        let id = match opened.repo.resolve(&self.commit) {
            Ok(id) => id,
            Err(error) => return Ok(vec![from_log(store.finding(&self.commit).ok().flatten().ok_or(error)?)]),
        };
        work.commits.push(opened.repo.objects().commit(id)?);
        let findings = judge(work)?;
        // The hook also had the rest of the push as evidence, so it may have flagged what looks ordinary alone.
        let looks_ordinary =
            findings.iter().all(|finding| matches!(finding.verdict, Verdict::Team | Verdict::Outsider));
        let logged = if looks_ordinary { store.finding(&id.to_string())? } else { None };
        Ok(logged.filter(|logged| logged.verdict == Verdict::Suspect).map_or(findings, |logged| vec![from_log(logged)]))
    }
}

fn from_log(finding: Finding) -> Finding {
    output::note("This is the finding that the hook recorded when the commit was pushed.");
    finding
}
