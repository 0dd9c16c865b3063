//! Leaves out what an earlier audit already showed.

use std::collections::HashMap;

use crate::finding::Finding;

/// Removes the findings that `earlier` holds with the same verdict or a worse one, and returns how many.
///
/// A lone repository may have been cloned under another name since, so names count only in a fleet.
pub fn subtract(findings: &mut Vec<Finding>, earlier: &[Finding], is_fleet: bool) -> usize {
    let key = |finding: &Finding| (finding.repo.clone().filter(|_| is_fleet), finding.commit.clone());
    let judged = earlier.iter().filter(|finding| !finding.is_failure());
    let seen: HashMap<_, _> = judged.map(|finding| (key(finding), finding.verdict)).collect();
    let before = findings.len();
    findings.retain(|finding| finding.is_failure() || seen.get(&key(finding)).is_none_or(|&was| finding.verdict < was));
    before - findings.len()
}
