//! Learns one repository's trusted history, and judges each commit by what was known before it.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use super::filter::Filter;
use super::plan::{Other, Plan};
use crate::change::Change;
use crate::finding::{Finding, Verdict};
use crate::git::{Commit, Objects};
use crate::judge::{Decisions, Knowledge, Scan, Want, conclude, detail};
use crate::settings::Settings;
use crate::train::learner::Seen;
use crate::train::{Learner, Observer, Step};

/// How many lines of diff a finding keeps.
const DIFF_LINES: usize = 120;
/// Besides the suspects, this many of the highest-scoring commits keep their diff.
const OTHERS_WITH_DIFF: usize = 200;
/// Commits off the trusted history are judged this many at a time, which bounds memory.
const SCANNED_TOGETHER: usize = 2048;

pub(super) struct Replay<'a> {
    pub objects: &'a Objects,
    pub settings: &'a Settings,
    pub decisions: &'a Decisions,
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

/// Gathers findings as the learner advances.
struct Collector<'a> {
    replay: &'a Replay<'a>,
    /// For each trusted commit, whether to report it.
    is_wanted: Vec<bool>,
    /// The other commits that are still to judge.
    waiting: &'a [Other],
    observed: usize,
    done: AtomicU64,
    total: u64,
    findings: Vec<Finding>,
}

impl Replay<'_> {
    pub fn run(
        &self,
        knowledge: Knowledge,
        plan: Plan,
        filter: &Filter,
        reports_trusted: bool,
    ) -> Result<Vec<Finding>> {
        let admits = |commit: &Commit| filter.admits(self.objects, commit);
        let others: Vec<_> = plan.others.into_par_iter().filter(|other| admits(&other.commit)).collect();
        let is_wanted: Vec<_> = plan.trusted.par_iter().map(|commit| reports_trusted && admits(commit)).collect();
        let count = is_wanted.iter().filter(|&&is_wanted| is_wanted).count() + others.len() + plan.broken.len();
        let mut collector = Collector {
            replay: self,
            is_wanted,
            waiting: &others,
            observed: 0,
            done: AtomicU64::new(0),
            total: (plan.trusted.len() + others.len()) as u64,
            findings: Vec::with_capacity(count),
        };
        // The others are no steps of the learner, so that a ref or a filter never changes another commit's verdict.
        let steps = Step::all(plan.trusted);
        let mut learner = Learner::new(self.objects, self.settings, self.decisions, knowledge);
        learner.run(&steps, &mut collector, &|_, _| {})?;
        collector.judge_others(&learner.knowledge, usize::MAX);

        let mut findings = collector.findings;
        findings.retain(|finding| filter.admits_finding(finding));
        rayon::join(|| self.add_diffs(&mut findings), || (drop(learner), steps.into_par_iter().for_each(drop)));
        findings.extend(plan.broken);
        Ok(findings)
    }

    fn judge(&self, knowledge: &Knowledge, seen: &Seen) -> Finding {
        let mut finding = conclude(knowledge, self.settings, self.decisions, seen.commit, seen.digest, seen.assessment);
        if let Some(change) = seen.change.filter(|_| finding.verdict == Verdict::Suspect) {
            finding.detail = Some(detail::of(knowledge, seen.commit, change, seen.assessment, &finding, DIFF_LINES));
        }
        finding
    }

    fn add_diffs(&self, findings: &mut [Finding]) {
        let mut scored: Vec<_> =
            findings.iter_mut().filter(|found| found.detail.is_none() && found.score.is_some()).collect();
        // Positive floats order like their bits.
        scored.par_sort_by_cached_key(|finding| std::cmp::Reverse(finding.score.map(f64::to_bits)));
        scored.into_par_iter().take(OTHERS_WITH_DIFF).for_each(|finding| {
            let commit = finding.commit.parse().and_then(|id| self.objects.commit(id));
            let change = commit.and_then(|commit| Change::read(self.objects, &commit, None));
            finding.detail = change.ok().map(|change| Box::new(detail::diff(&change, finding, DIFF_LINES)));
        });
    }
}

impl Collector<'_> {
    /// Judges the other commits that follow fewer than `limit` trusted ones.
    fn judge_others(&mut self, knowledge: &Knowledge, limit: usize) {
        let (due, later) = self.waiting.split_at(self.waiting.partition_point(|other| other.after < limit));
        self.waiting = later;
        let Replay { objects, settings, decisions, .. } = self.replay;
        for others in due.chunks(SCANNED_TOGETHER) {
            let progress = |count| self.advance(count);
            let scan = Scan::new(objects, knowledge, settings, decisions);
            let scan = Scan { detail: Want::Suspects, detail_lines: DIFF_LINES, progress: &progress, ..scan };
            let judged = scan.run(&Vec::from_iter(others.iter().map(|other| other.commit.clone())));
            let findings = judged.into_iter().zip(others);
            self.findings.extend(
                findings.map(|(judged, other)| Finding { reference: Some(other.reference.clone()), ..judged.finding }),
            );
        }
    }

    fn advance(&self, count: usize) {
        (self.replay.progress)(self.done.fetch_add(count as u64, Ordering::Relaxed) + count as u64, self.total);
    }
}

impl Observer for Collector<'_> {
    fn observe(&mut self, knowledge: &Knowledge, batch: &[Seen]) -> Result<()> {
        let wanted =
            batch.par_iter().zip(&self.is_wanted[self.observed..]).with_min_len(8).filter(|(_, wanted)| **wanted);
        self.findings.par_extend(wanted.map(|(seen, _)| self.replay.judge(knowledge, seen)));
        self.observed += batch.len();
        self.advance(batch.len());
        self.judge_others(knowledge, self.observed);
        Ok(())
    }
}
