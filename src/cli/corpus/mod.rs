//! `softid corpus`: authorship of plain files.

mod attribute;
mod check;
mod evaluate;
mod judged;
mod methods;
mod table;

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;

use super::Status;
use super::output::note;
use crate::corpus::files::Corpus;
use crate::report::words::{count, number};

/// How many left-out known files are named before the rest are only counted.
const NAMED_OMISSIONS: usize = 10;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Say whether each file is by one of the known authors, or by someone else
    Check(check::Args),
    /// Say which known author most likely wrote each file
    Attribute(attribute::Args),
    /// Measure how well `check` works on your authors, by the SoftId paper's protocol
    Evaluate(evaluate::Args),
}

pub(super) fn run(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Attribute(args) => attribute::run(&args),
        Command::Evaluate(args) => evaluate::run(&args),
    }
}

fn read_corpus(folder: &Path) -> Result<Corpus> {
    let corpus = Corpus::read(folder)?;
    for (path, reason) in corpus.passed_over.iter().take(NAMED_OMISSIONS) {
        note(format_args!("Left out {}: {reason}.", path.display()));
    }
    if let more @ 1.. = corpus.passed_over.len().saturating_sub(NAMED_OMISSIONS) {
        note(format_args!("Left out {} more.", number(more)));
    }
    let files = corpus.authors.iter().map(|author| author.texts.len()).sum();
    note(format_args!("{}: {} by {}.", folder.display(), count(files, "file"), count(corpus.authors.len(), "author")));
    Ok(corpus)
}

fn within(range: RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}
