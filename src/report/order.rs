//! The order in which to read findings, and the hunks inside them.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::Purpose;
use crate::finding::{FailOn, Finding, Hunk};

/// In a commit that is not flagged, a hunk is suspicious when it is more foreign than not.
const SUSPICIOUS_HUNK: f64 = 0.5;

pub(super) fn sort(findings: &mut [Finding], purpose: Purpose) {
    if matches!(purpose, Purpose::Audit { .. }) {
        return findings.par_sort_unstable_by(by_verdict_and_score);
    }
    for finding in findings.iter_mut() {
        let flagged = is_flagged(finding);
        finding
            .hunks
            .sort_by(|a, b| is_urgent(b, flagged).cmp(&is_urgent(a, flagged)).then(b.score.total_cmp(&a.score)));
    }
    findings.sort_by(|a, b| review_group(a).cmp(&review_group(b)).then_with(|| by_verdict_and_score(a, b)));
}

fn is_flagged(finding: &Finding) -> bool {
    finding.is_flagged(FailOn::Outsider)
}

fn is_urgent(hunk: &Hunk, in_flagged_commit: bool) -> bool {
    hunk.sensitive && (in_flagged_commit || hunk.score >= SUSPICIOUS_HUNK)
}

/// Flagged commits, then those that could not be read, then the rest; sensitive places lead each group.
fn review_group(finding: &Finding) -> (bool, bool, bool) {
    let flagged = is_flagged(finding);
    let urgent = finding.hunks.first().is_some_and(|hunk| is_urgent(hunk, flagged));
    (!flagged, !finding.is_failure(), !urgent)
}

/// A total order, so that the same findings give the same report however they were gathered.
fn by_verdict_and_score(a: &Finding, b: &Finding) -> Ordering {
    let score = |finding: &Finding| finding.score.unwrap_or(-1.0);
    (a.verdict.cmp(&b.verdict))
        .then(b.is_failure().cmp(&a.is_failure()))
        .then(score(b).total_cmp(&score(a)))
        .then(b.time.cmp(&a.time))
        .then_with(|| (&a.repo, &a.commit).cmp(&(&b.repo, &b.commit)))
}
