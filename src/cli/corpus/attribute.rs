//! `softid corpus attribute`

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::judged::{conclude, judge_files};
use super::table::TableArgs;
use super::{read_corpus, within};
use crate::cli::Status;
use crate::cli::output::note;
use crate::cli::progress::with_progress;
use crate::corpus::attribute::{self, Attributor, Candidate};
use crate::corpus::files;
use crate::report;
use crate::report::words::number;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with one subfolder of source files per author
    #[arg(long, value_name = "DIR", required_unless_present = "model")]
    known: Option<PathBuf>,
    /// Use a saved model instead of learning
    #[arg(long, value_name = "FILE", conflicts_with_all = ["known", "method", "cost", "save"])]
    model: Option<PathBuf>,
    /// Save the model, for use with --model
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The files to attribute, or folders of them
    #[arg(required_unless_present = "save", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to name the author
    #[arg(long, value_enum, default_value_t)]
    method: attribute::Method,
    /// The C of logistic regression, for paper and words. The paper states 1, which falls well short of its result
    #[arg(long, value_name = "C", default_value_t = 100, value_parser = within(1..=1000))]
    cost: usize,
    /// How many candidates to give for each file
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = within(1..=1_000_000))]
    top: usize,
    #[command(flatten)]
    output: TableArgs,
}

#[derive(Default, Serialize)]
struct Attributed<'a> {
    author: Option<&'a str>,
    candidates: Vec<Candidate<'a>>,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let paths = files::find(&args.paths)?;
    if let Some(path) = &args.save {
        Attributor::ensure_savable(args.method, path)?;
    }
    let model = match &args.known {
        Some(known) => {
            let corpus = read_corpus(known)?;
            with_progress("Learning", |progress| Attributor::train(args.method, args.cost as f32, &corpus, progress))?
        }
        None => Attributor::load(&args.model.clone().unwrap_or_default())?,
    };
    if let Some(path) = &args.save {
        model.save(path)?;
        note(format_args!("Saved the model as {}.", path.display()));
    }
    if paths.is_empty() {
        return Ok(Status::Clean);
    }
    let judged = judge_files(&paths, |texts| {
        let attributed = texts.par_iter().map(|text| {
            let candidates = model.candidates(text, args.top)?;
            Ok(Attributed { author: candidates.first().map(|best| best.author), candidates })
        });
        attributed.collect()
    })?;
    args.output.emit(&judged, ["author", "probability", "path", "runners_up", "reason"], |file| {
        let chance = |candidate: Option<&Candidate<'_>>| report::words::score(candidate.map(|c| c.probability.into()));
        let rest = file.result.candidates.iter().skip(1).map(|next| format!("{} {}", next.author, chance(Some(next))));
        [
            file.result.author.unwrap_or("-").to_owned(),
            chance(file.result.candidates.first()),
            file.path.clone(),
            rest.collect::<Vec<_>>().join(", "),
            file.reason.clone().unwrap_or_default(),
        ]
    })?;
    note("These probabilities suppose that a known author wrote each file; `softid corpus check` tests that.");
    let attributed = judged.iter().filter(|file| file.reason.is_none()).count();
    Ok(conclude(&judged, &format!("{} attributed", number(attributed)), Status::Clean))
}
