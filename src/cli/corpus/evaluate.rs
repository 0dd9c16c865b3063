//! `softid corpus evaluate`

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use serde::Serialize;

use super::methods::{MethodArgs, or_default};
use super::table::{Format, TableArgs};
use super::{read_corpus, within};
use crate::cli::Status;
use crate::cli::output::note;
use crate::cli::progress::with_progress;
use crate::corpus::check::Method;
use crate::corpus::evaluate::{METRICS, Metrics, Protocol};
use crate::model::metrics::Estimate;
use crate::model::softid::Representation;
use crate::report::words::count;

/// The paper's team sizes.
const TEAMS: [usize; 3] = [3, 5, 12];

#[derive(clap::Args)]
#[command(after_help = "--team, --method, --ngram and --vectors take lists, such as 3,5,12; every combination is run.")]
pub struct Args {
    /// A folder with one subfolder of source files per author
    #[arg(long, value_name = "DIR")]
    known: PathBuf,
    /// Learn all of a team's known files and test on this folder, laid out alike [default: hold back a tenth]
    #[arg(long, value_name = "DIR")]
    test: Option<PathBuf>,
    /// How many authors make a team [default: those of 3,5,12 that there are authors for]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = within(1..=100_000))]
    team: Vec<usize>,
    #[command(flatten)]
    methods: MethodArgs,
    /// How many files an author needs to be drawn for a team
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = within(2..=1_000_000))]
    min_files: usize,
    /// How many random teams to train and test
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = within(1..=10_000))]
    splits: usize,
    /// How many times to draw other authors' files for each team
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = within(1..=1000))]
    draws: usize,
    /// How many other authors' files to draw for every 100 of the team's that are tested
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = within(1..=10_000))]
    others: usize,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: TableArgs,
}

#[derive(Serialize)]
struct Evaluated {
    team: usize,
    method: &'static str,
    vectors: Option<&'static str>,
    ngram: Option<usize>,
    splits: usize,
    #[serde(flatten)]
    metrics: Metrics<Estimate>,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let methods = args.methods.grid()?;
    let (known, test) = (read_corpus(&args.known)?, args.test.as_deref().map(read_corpus).transpose()?);
    let &Args { min_files, splits, draws, seed, .. } = args;
    let others_per_original = args.others as f64 / 100.0;
    let protocol = Protocol { known: &known, test: test.as_ref(), min_files, splits, draws, others_per_original, seed };
    let mut teams = args.team.clone();
    if teams.is_empty() {
        teams.extend(TEAMS.into_iter().filter(|&size| size <= protocol.largest_team()));
        teams = or_default(&teams, protocol.largest_team().max(1));
    }
    teams.iter().try_for_each(|&size| protocol.ensure_fits(size))?;

    let grid: Vec<_> = teams.iter().flat_map(|&team| methods.iter().map(move |&method| (team, method))).collect();
    let done = AtomicU64::new(0);
    let results = with_progress("Evaluating", |progress| {
        let advance = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, (grid.len() * splits) as u64);
        let results = grid.iter().map(|&(team, method)| {
            let metrics = protocol.run(method, team, advance)?;
            let (method, variant) = match method {
                Method::Ridge => ("ridge", None),
                Method::SoftId(variant) => ("softid", Some(variant)),
                Method::Svm(variant) => ("svm", Some(variant)),
            };
            let vectors =
                variant.map(|variant| if variant.representation == Representation::Lsi { "lsi" } else { "tfidf" });
            Ok(Evaluated { team, method, vectors, ngram: variant.map(|variant| variant.ngram), splits, metrics })
        });
        results.collect::<Result<Vec<_>>>()
    })?;

    emit_evaluation(&args.output, &results)?;
    note(format_args!(
        "Means over {}, with 95% intervals. As in the paper, auc is the mean of recall and specificity, \
         and auprc that of precision and recall.",
        count(splits, "split")
    ));
    Ok(Status::Clean)
}

fn emit_evaluation(output: &TableArgs, results: &[Evaluated]) -> Result<()> {
    let setting = |row: &Evaluated| {
        let variant = row.vectors.zip(row.ngram).map(|(vectors, length)| format!(" {vectors} {length}"));
        [row.team.to_string(), row.method.to_owned() + variant.as_deref().unwrap_or_default()]
    };
    if output.format() == Format::Csv {
        // A row per metric, so that a spreadsheet gets plain numbers.
        let rows = results.iter().flat_map(|row| {
            METRICS.into_iter().zip(row.metrics.into_array()).map(move |(metric, Estimate { mean, margin })| {
                let ([team, method], margin) = (setting(row), margin.map(|margin| margin.to_string()));
                [team, method, metric.to_owned(), mean.to_string(), margin.unwrap_or_default()]
            })
        });
        return output.emit(&rows.collect::<Vec<_>>(), ["team", "method", "metric", "mean", "margin"], Clone::clone);
    }
    let headings: [_; 10] = std::array::from_fn(|at| if at < 2 { ["team", "method"][at] } else { METRICS[at - 2] });
    output.emit(results, headings, |row| {
        std::array::from_fn(|at| {
            if at < 2 { setting(row)[at].clone() } else { row.metrics.into_array()[at - 2].to_string() }
        })
    })
}
