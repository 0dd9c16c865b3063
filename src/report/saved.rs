//! Reads findings back from JSON Lines, and merges runs.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::finding::Finding;

/// The findings in the file at `path`, or on standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<Finding>> {
    let bytes = if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        fs::read(path)
    };
    let parsed = bytes.map_err(Into::into).and_then(|bytes| parse(&bytes));
    parsed.with_context(|| format!("cannot read findings from {}", path.display()))
}

fn parse(bytes: &[u8]) -> Result<Vec<Finding>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not UTF-8 text; use the file as `--format jsonl` wrote it");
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
