//! Reads the files that commands are given; `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::output;
use crate::finding::Finding;
use crate::git::Patch;
use crate::report::saved;

pub(super) const STDIN: &str = "-";
const MAX_PATCH_MIB: u64 = 128;
const MAX_TEXT_MIB: u64 = 4096;

pub(super) fn findings(path: &Path) -> Result<Vec<Finding>> {
    let findings = text(path).and_then(|text| saved::parse(&text));
    let findings = findings.with_context(|| format!("cannot read findings from {}", path.display()))?;
    if findings.is_empty() {
        output::note(format_args!("{} holds no findings; check that the run that wrote it finished.", path.display()));
    }
    Ok(findings)
}

pub(super) fn patches(path: &Path) -> Result<Vec<Patch>> {
    let patches = bytes(path, MAX_PATCH_MIB).and_then(|bytes| Patch::parse_all(&bytes));
    patches.with_context(|| format!("cannot read {} as a file from `git format-patch`", path.display()))
}

/// UTF-8, or whatever a byte-order mark says.
pub(super) fn text(path: &Path) -> Result<String> {
    let bytes = bytes(path, MAX_TEXT_MIB)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "it is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

fn bytes(path: &Path, max_mib: u64) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == STDIN { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take((max_mib << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_mib << 20, "it is larger than {max_mib} MiB; split it");
    Ok(bytes)
}
