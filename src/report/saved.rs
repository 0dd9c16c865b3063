//! Reads findings back from JSON Lines, and merges runs.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use crate::finding::Finding;

/// The findings that `--format jsonl` wrote.
pub fn parse(text: &str) -> Result<Vec<Finding>> {
    // Files that were joined with `cat` keep their byte-order marks.
    let lines: Vec<_> = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).collect();
    let findings: Vec<_> = (lines.par_iter().enumerate().filter(|(_, line)| !line.is_empty()))
        .map(|(index, line)| {
            serde_json::from_str(line).map_err(|error| {
                let error = error.to_string().replace(" at line 1 column", " at column");
                anyhow::anyhow!("line {} is not a finding ({error}); save the run with `--format jsonl`", index + 1)
            })
        })
        .collect();
    findings.into_iter().collect()
}

/// One finding for each commit of each repository. A later one replaces an earlier, unless it could not look.
pub fn merge(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut merged = BTreeMap::new();
    for finding in findings {
        let key = (finding.repo.clone(), finding.commit.clone());
        if !(finding.is_failure() && merged.contains_key(&key)) {
            merged.insert(key, finding);
        }
    }
    merged.into_values().collect()
}
