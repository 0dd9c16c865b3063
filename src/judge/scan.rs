//! Judges a list of commits against a finished model.

use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Assessed, Decisions, Knowledge, assess, conclude, detail,
    records::Assessment,
    runs,
    taint::{Taint, Tainted},
    unsure,
};
use crate::{
    change::{Change, OutOfTime},
    finding::{Cause, Finding, Verdict},
    git::{Commit, Objects},
    settings::Settings,
};

/// Commits that one thread reads in a row, which share delta chains.
const RUN: usize = 16;
/// How far to follow reverts of reverts, and cherry-picks of those.
const MAX_SOURCES: usize = 4;
/// A larger commit is not compared with the suspects of its own push, as keeping its lines would cost too much.
const MAX_KEPT_LINES: usize = 20_000;

/// Which findings get their diff and habits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Want {
    #[default]
    None,
    Suspects,
    /// Suspects, outsiders and those that could not be judged.
    Flagged,
    All,
}

pub struct Scan<'a> {
    pub objects: &'a Objects,
    pub knowledge: &'a Knowledge,
    pub settings: &'a Settings,
    pub decisions: &'a Decisions,
    /// Whether the commits are one push or range, parents first, whose evidence adds up.
    pub together: bool,
    pub detail: Want,
    /// The most diff lines in one finding's detail.
    pub detail_lines: usize,
    pub deadline: Option<Instant>,
    /// Hears how many more commits have been read.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

pub struct Judged {
    pub finding: Finding,
    /// Of the author and diff. It is there when the detail is.
    pub digest: Option<String>,
}

/// A commit on its way to a verdict.
enum Stage {
    Fresh(Box<Assessed>, Option<String>),
    Known(Assessment),
    Late,
}

impl Want {
    pub fn covers(self, verdict: Verdict) -> bool {
        match self {
            Self::None => false,
            Self::Suspects => verdict == Verdict::Suspect,
            Self::Flagged => verdict < Verdict::Team,
            Self::All => true,
        }
    }
}

impl<'a> Scan<'a> {
    /// Judges each commit on its own, with no detail and no deadline.
    pub fn new(
        objects: &'a Objects,
        knowledge: &'a Knowledge,
        settings: &'a Settings,
        decisions: &'a Decisions,
    ) -> Self {
        Self {
            objects,
            knowledge,
            settings,
            decisions,
            together: false,
            detail: Want::None,
            detail_lines: 200,
            deadline: None,
            progress: &|_| {},
        }
    }

    /// One result for each commit, in the same order.
    pub fn run(&self, commits: &[Commit]) -> Vec<Judged> {
        let run = commits.len().div_ceil(rayon::current_num_threads()).clamp(1, RUN);
        let mut stages: Vec<Stage> = commits.par_chunks(run).flat_map_iter(|run| self.stage(run)).collect();
        if self.together {
            self.add_up(commits, &mut stages);
        }
        commits.par_iter().zip(stages).with_min_len(RUN).map(|(commit, stage)| self.finish(commit, stage)).collect()
    }

    /// Judges a change that is not in the repository, such as a patch.
    pub fn run_on(&self, commit: &Commit, change: &Change) -> Finding {
        let mut assessed = assess(self.knowledge, commit, change);
        assessed.inherit(commit.id, self.knowledge.state.taint.iter());
        let mut finding = self.conclude(commit, Some(&change.digest(commit)), &assessed.assessment);
        if self.detail.covers(finding.verdict) {
            finding.detail =
                Some(detail::of(self.knowledge, commit, change, &assessed.assessment, &finding, self.detail_lines));
        }
        finding
    }

    fn stage(&self, run: &[Commit]) -> Vec<Stage> {
        let stage = |commit: &Commit| {
            // A model never judges what it has learned: such a commit keeps the assessment it got before.
            if let Some(assessment) = self.knowledge.records.get(commit.id) {
                return Stage::Known(assessment);
            }
            match self.read(commit) {
                Ok(change) => {
                    let mut assessed = assess(self.knowledge, commit, &change);
                    let sources = self.suspect_sources(commit);
                    assessed.inherit(commit.id, self.knowledge.state.taint.iter().chain(&sources));
                    assessed.lesson.release();
                    if assessed.lines.len() > MAX_KEPT_LINES {
                        assessed.lines = Default::default();
                    }
                    Stage::Fresh(Box::new(assessed), self.decisions.has_digests().then(|| change.digest(commit)))
                }
                Err(error) if error.is::<OutOfTime>() => Stage::Late,
                Err(error) => Stage::Known(Assessment::unreadable(&error)),
            }
        };
        let stages = run.iter().map(stage).collect();
        (self.progress)(run.len());
        stages
    }

    fn read(&self, commit: &Commit) -> Result<Change> {
        anyhow::ensure!(
            !self.objects.is_shallow_boundary(commit.id),
            "this shallow clone lacks its parent; run `git fetch --deepen=1`"
        );
        Change::read(self.objects, commit, self.deadline)
    }

    /// The passages of the unlearned suspects that a commit says it reverts or copies.
    fn suspect_sources(&self, commit: &Commit) -> Vec<Tainted> {
        let source = |commit: &Commit| {
            let mut named = commit.reverts().chain(commit.named_after("cherry picked from commit "));
            self.objects.commit(named.next().filter(|&id| !self.knowledge.records.contains(id))?).ok()
        };
        let passage = |source: Commit| {
            let change = self.read(&source).ok()?;
            assess(self.knowledge, &source, &change).suspect_passage(self.settings).cloned()
        };
        let sources = std::iter::successors(source(commit), source).take(MAX_SOURCES);
        sources.filter(|source| !self.decisions.approved.contains(source.id, None)).filter_map(passage).collect()
    }

    fn add_up(&self, commits: &[Commit], stages: &mut [Stage]) {
        let mut taint = Taint::default();
        let mut fresh = Vec::new();
        for (commit, stage) in commits.iter().zip(stages) {
            if let Stage::Fresh(assessed, digest) = stage
                && !self.decisions.approved.contains(commit.id, digest.as_deref())
            {
                assessed.inherit(commit.id, taint.iter());
                assessed.suspect_passage(self.settings).into_iter().for_each(|passage| taint.add(passage.clone()));
                if let Assessment::Scored(scored) = &mut assessed.assessment {
                    fresh.push(&mut **scored);
                }
            }
        }
        runs::add_up(fresh.into_iter());
    }

    fn finish(&self, commit: &Commit, stage: Stage) -> Judged {
        let (assessment, digest) = match stage {
            Stage::Fresh(assessed, digest) => (assessed.assessment, digest),
            Stage::Known(assessment) => (assessment, None),
            Stage::Late => {
                let finding = unsure(commit, Cause::Deadline, "The deadline passed before it was judged.");
                return Judged { finding, digest: None };
            }
        };
        let finding = self.conclude(commit, digest.as_deref(), &assessment);
        let may_be_approved = self.decisions.has_digests() && finding.verdict < Verdict::Team;
        let may_be_decided = digest.is_none() && (may_be_approved || !self.decisions.rejected.digests.is_empty());
        let is_wanted =
            !matches!(assessment, Assessment::Unreadable(_)) && (may_be_decided || self.detail.covers(finding.verdict));
        // Few commits need their diff again, and keeping every one would take memory without bound.
        let Some(Ok(change)) = is_wanted.then(|| self.read(commit)) else {
            return Judged { finding, digest };
        };
        let digest = change.digest(commit);
        let mut finding = self.conclude(commit, Some(&digest), &assessment);
        if self.detail.covers(finding.verdict) {
            finding.detail =
                Some(detail::of(self.knowledge, commit, &change, &assessment, &finding, self.detail_lines));
        }
        Judged { finding, digest: Some(digest) }
    }

    fn conclude(&self, commit: &Commit, digest: Option<&str>, assessment: &Assessment) -> Finding {
        conclude(self.knowledge, self.settings, self.decisions, commit, digest, assessment)
    }
}
