//! `softid scan`: commits and patches, in the order to review them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, anyhow};

use super::open::{Opened, RepoArgs};
use super::output::{self, OutputArgs};
use super::progress::with_progress;
use super::{Status, input};
use crate::change::Change;
use crate::finding::Finding;
use crate::git::{Commit, Patch};
use crate::judge::{Scan, Want};
use crate::report::{Format, Purpose, Report, links};

/// Up to this many commits, the HTML report shows the diff of every one.
const MAX_WITH_DIFF: usize = 500;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Commits, ranges, or .patch, .mbox and .eml files [default: what HEAD has that the default branch lacks]
    #[arg(value_name = "RANGE")]
    ranges: Vec<String>,
    /// Read commit ids from standard input, and judge each on its own
    #[arg(long, conflicts_with_all = ["ranges", "patches"])]
    stdin: bool,
    /// Judge a file from `git format-patch`; `-` is standard input
    #[arg(long = "patch", value_name = "FILE")]
    patches: Vec<PathBuf>,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// What to judge.
#[derive(Default)]
pub(super) struct Work {
    pub commits: Vec<Commit>,
    /// Each with the name of its file.
    pub patches: Vec<(String, Patch)>,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let opened = args.repo.open()?;
    let work = args.work(&opened)?;
    let detail = match args.output.format() {
        Format::Html if work.commits.len() + work.patches.len() <= MAX_WITH_DIFF => Want::All,
        Format::Html | Format::Jsonl => Want::Flagged,
        _ => Want::None,
    };
    let findings = work.judge(&opened, |scan| (scan.together, scan.detail) = (!args.stdin, detail))?;
    args.output.emit(&Report::new(findings, Purpose::Review), opened.settings.fail_on)
}

impl Args {
    fn work(&self, opened: &Opened) -> Result<Work> {
        let (files, ranges): (Vec<_>, Vec<_>) = self.ranges.iter().cloned().partition(|name| is_patch_file(name));
        let mut work = Work::default();
        for path in files.iter().map(Path::new).chain(self.patches.iter().map(PathBuf::as_path)) {
            work.add_patches(path)?;
        }
        if self.stdin {
            let text = input::text(Path::new(input::STDIN)).context("cannot read commit ids from standard input")?;
            let ids: Vec<_> =
                text.lines().filter_map(|line| line.split_whitespace().next()).map(str::to_owned).collect();
            work.commits = opened.repo.select(&ids)?;
        } else if !ranges.is_empty() {
            work.commits = opened.repo.select(&ranges).map_err(|error| {
                match ranges.iter().find(|name| Path::new(name).exists()) {
                    Some(path) => anyhow!("{error:#}. If you meant the path {path}, pass --repo DIR or --patch FILE"),
                    None => error,
                }
            })?;
        } else if work.patches.is_empty() {
            work.commits =
                opened.repo.objects().between(&[opened.repo.resolve("HEAD")?], &[opened.trusted_tip(None)?])?;
            if work.commits.is_empty() {
                output::note("HEAD has nothing that the default branch lacks; name a range, or run `softid audit`.");
            }
        }
        Ok(work)
    }
}

/// Only these endings count, so that a file in an untrusted checkout cannot stand in for a range.
pub(super) fn is_patch_file(name: &str) -> bool {
    [".patch", ".mbox", ".eml"].iter().any(|ending| name.ends_with(ending))
        && !Path::new(name).iter().any(|part| part != ".." && part.to_string_lossy().contains(".."))
        && Path::new(name).is_file()
}

impl Work {
    pub fn add_patches(&mut self, path: &Path) -> Result<()> {
        self.patches.extend(input::patches(path)?.into_iter().map(|patch| (path.display().to_string(), patch)));
        Ok(())
    }

    pub fn judge(&self, opened: &Opened, configure: impl FnOnce(&mut Scan)) -> Result<Vec<Finding>> {
        if self.commits.is_empty() && self.patches.is_empty() {
            return Ok(Vec::new());
        }
        let (mut knowledge, decisions) = (opened.knowledge()?, opened.decisions()?);
        if self.commits.iter().any(|commit| knowledge.records.is_skimmed(commit.id)) {
            match opened.knowledge_with_skimmed() {
                Ok(complete) => knowledge = complete,
                // Those commits stay `unsure`, and the others still get their verdicts.
                Err(error) => output::note(format_args!("softid: {error:#}")),
            }
        }
        let mut scan = Scan::new(opened.repo.objects(), &knowledge, &opened.settings, &decisions);
        configure(&mut scan);
        let mut findings: Vec<_> = with_progress("Judging", |progress| {
            let (done, total) = (AtomicU64::new(0), self.commits.len() as u64);
            let progress = |more| progress(done.fetch_add(more as u64, Ordering::Relaxed) + more as u64, total);
            Scan { progress: &progress, ..scan }.run(&self.commits).into_iter().map(|judged| judged.finding).collect()
        });
        links::add(&opened.repo, &mut findings);
        for (file, patch) in &self.patches {
            let change = Change::of_patch(patch, |path| opened.repo.file(knowledge.state.tip?, path));
            findings.push(Finding { reference: Some(file.clone()), ..scan.run_on(&patch.commit, &change) });
        }
        Ok(findings)
    }
}
