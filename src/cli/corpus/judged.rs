//! Judges many files, and accounts for those without a result.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::Status;
use crate::cli::output::note;
use crate::cli::progress::with_progress;
use crate::corpus::files::{self, Unusable};
use crate::report::words::{count, number};

/// Files held in memory at once while judging.
const BATCH: usize = 1024;

/// What is said of one file.
#[derive(Serialize)]
pub(super) struct Judged<T> {
    pub path: String,
    #[serde(flatten)]
    pub result: T,
    /// Why there is no result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip)]
    unread: bool,
}

/// Reads `paths` in batches and has `judge` give a result for each text. A file without text gets the default.
pub(super) fn judge_files<T: Default>(
    paths: &[PathBuf],
    judge: impl Fn(&[&[u8]]) -> Result<Vec<T>>,
) -> Result<Vec<Judged<T>>> {
    with_progress("Judging", |progress| {
        let mut judged = Vec::with_capacity(paths.len());
        for batch in paths.chunks(BATCH) {
            let texts: Vec<_> = batch.par_iter().map(|path| files::read(path)).collect();
            let mut results = judge(&texts.iter().flatten().map(Vec::as_slice).collect::<Vec<_>>())?.into_iter();
            judged.extend(batch.iter().zip(texts).map(|(path, text)| Judged {
                path: path.to_string_lossy().into_owned(),
                result: text.as_ref().ok().and_then(|_| results.next()).unwrap_or_default(),
                unread: matches!(text, Err(Unusable::Unread(_))),
                reason: text.err().map(|unusable| unusable.reason().to_owned()),
            }));
            progress(judged.len() as u64, paths.len() as u64);
        }
        Ok(judged)
    })
}

/// Ends a run with its counts. One that could not read everything fails, whatever else it found.
pub(super) fn conclude<T>(judged: &[Judged<T>], counts: &str, status: Status) -> Status {
    let unread = judged.iter().filter(|file| file.unread).count();
    let empty = judged.iter().filter(|file| file.reason.is_some()).count() - unread;
    let rest = [(empty, "empty"), (unread, "could not be read")].into_iter().filter(|&(files, _)| files > 0);
    let rest: String = rest.map(|(files, state)| format!(", {} {state}", number(files))).collect();
    note(format_args!("{}: {counts}{rest}.", count(judged.len(), "file")));
    if unread > 0 { Status::Failed } else { status }
}
