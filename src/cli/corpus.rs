//! `softid corpus`: authorship of plain files.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::RangedU64ValueParser;
use rayon::prelude::*;
use serde::Serialize;

use super::Status;
use super::output::{note, write_to};
use super::progress::with_progress;
use crate::corpus::attribute::{self, Attributor, Candidate};
use crate::corpus::check::{self, Checker, Method};
use crate::corpus::evaluate::{METRICS, Metrics, Protocol};
use crate::corpus::files::{self, Corpus, Unusable};
use crate::model::metrics::Estimate;
use crate::model::ngram;
use crate::model::softid::Representation;
use crate::report::page::Page;
use crate::report::words::{CAVEAT, count, number};
use crate::report::{self, csv, json};

/// How many left-out known files are named before the rest are only counted.
const NAMED_OMISSIONS: usize = 10;
/// Files held in memory at once while judging.
const BATCH: usize = 1024;
/// The paper's team sizes.
const TEAMS: [usize; 3] = [3, 5, 12];

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Say whether each file is by one of the known authors, or by someone else
    Check(CheckArgs),
    /// Say which known author most likely wrote each file
    Attribute(AttributeArgs),
    /// Measure how well `check` works on your authors, by the SoftId paper's protocol
    Evaluate(EvaluateArgs),
}

#[derive(clap::Args)]
pub(super) struct CheckArgs {
    /// A folder with one subfolder of source files per author
    #[arg(long, value_name = "DIR")]
    known: PathBuf,
    /// The files to judge, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    methods: MethodArgs,
    #[command(flatten)]
    output: TableArgs,
}

#[derive(clap::Args)]
pub(super) struct AttributeArgs {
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

#[derive(clap::Args)]
#[command(after_help = "--team, --method, --ngram and --vectors take lists, such as 3,5,12; every combination is run.")]
pub(super) struct EvaluateArgs {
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

fn within(range: RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MethodName {
    /// Kernel ridge regression on runs of tokens: the most accurate
    #[value(alias = "fused")]
    Ridge,
    /// The paper's autoencoder
    Softid,
    /// The one-class SVM that the paper compares it with
    Svm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Vectors {
    /// TF-IDF reduced to 300 dimensions
    Lsi,
    /// TF-IDF of 4,000 n-grams; its network is far slower
    Tfidf,
}

#[derive(clap::Args)]
struct MethodArgs {
    /// How to tell the known authors from others [default: ridge, or softid with --ngram or --vectors]
    #[arg(long, alias = "detector", value_enum, value_delimiter = ',')]
    method: Vec<MethodName>,
    /// The n-gram length for softid and svm; the paper has 5, 6, 8 and 10 [default: 6]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = within(1..=ngram::MAX_LENGTH as u64))]
    ngram: Vec<usize>,
    /// What softid and svm are given [default: lsi]
    #[arg(long, value_enum, value_delimiter = ',')]
    vectors: Vec<Vectors>,
}

fn or_default<T: Copy>(given: &[T], default: T) -> Vec<T> {
    if given.is_empty() { vec![default] } else { given.to_vec() }
}

impl MethodArgs {
    /// Every combination asked for.
    fn grid(&self) -> Result<Vec<Method>> {
        let varied = !self.ngram.is_empty() || !self.vectors.is_empty();
        ensure!(
            !varied || self.method != [MethodName::Ridge],
            "--ngram and --vectors apply only to --method softid and svm"
        );
        let variants = or_default(&self.vectors, Vectors::Lsi).into_iter().flat_map(|vectors| {
            let representation = match vectors {
                Vectors::Lsi => Representation::Lsi,
                Vectors::Tfidf => Representation::TfIdf,
            };
            or_default(&self.ngram, 6).into_iter().map(move |length| check::variant(length, representation))
        });
        let names = or_default(&self.method, if varied { MethodName::Softid } else { MethodName::Ridge });
        let methods = names.into_iter().flat_map(|name| match name {
            MethodName::Ridge => vec![Method::Ridge],
            MethodName::Softid => variants.clone().map(Method::SoftId).collect(),
            MethodName::Svm => variants.clone().map(Method::Svm).collect(),
        });
        Ok(methods.collect())
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Jsonl,
    Csv,
}

#[derive(clap::Args)]
struct TableArgs {
    /// How to write the results [default: by the extension of --output, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the results to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl TableArgs {
    fn format(&self) -> Format {
        self.format.unwrap_or(match self.output.as_deref().and_then(report::Format::of_file) {
            Some(report::Format::Jsonl) => Format::Jsonl,
            Some(report::Format::Csv) => Format::Csv,
            _ => Format::Text,
        })
    }

    /// Writes `records` as JSON Lines, or as a table of their `cells`.
    fn emit<T: Serialize, const N: usize>(
        &self,
        records: &[T],
        headings: [&str; N],
        cells: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        write_to(self.output.as_deref(), |out, look| match self.format() {
            Format::Jsonl => records.iter().try_for_each(|record| json::write_line(out, record)),
            Format::Csv => csv::write_table(out, headings, records.iter().map(cells)),
            Format::Text => Page::new(out, look).table(0, headings, &records.iter().map(cells).collect::<Vec<_>>()),
        })
    }
}

pub(super) fn run(command: Command) -> Result<Status> {
    match command {
        Command::Check(args) => check(&args),
        Command::Attribute(args) => attribute(&args),
        Command::Evaluate(args) => evaluate(&args),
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

/// What is said of one file.
#[derive(Serialize)]
struct Judged<T> {
    path: String,
    #[serde(flatten)]
    result: T,
    /// Why there is no result.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip)]
    unread: bool,
}

/// Reads `paths` in batches and has `judge` give a result for each text. A file without text gets the default.
fn judge_files<T: Default>(paths: &[PathBuf], judge: impl Fn(&[&[u8]]) -> Result<Vec<T>>) -> Result<Vec<Judged<T>>> {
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
fn conclude<T>(judged: &[Judged<T>], counts: &str, status: Status) -> Status {
    let unread = judged.iter().filter(|file| file.unread).count();
    let empty = judged.iter().filter(|file| file.reason.is_some()).count() - unread;
    let rest = [(empty, "empty"), (unread, "could not be read")].into_iter().filter(|&(files, _)| files > 0);
    let rest: String = rest.map(|(files, state)| format!(", {} {state}", number(files))).collect();
    note(format_args!("{}: {counts}{rest}.", count(judged.len(), "file")));
    if unread > 0 { Status::Failed } else { status }
}

#[derive(Default, Serialize)]
struct Checked {
    class: Option<&'static str>,
    p_other: Option<f32>,
}

fn check(args: &CheckArgs) -> Result<Status> {
    let methods = args.methods.grid()?;
    ensure!(methods.len() == 1, "`corpus check` uses one method at a time; `corpus evaluate` compares several");
    let paths = files::find(&args.paths)?;
    let checker = Checker::train(methods[0], &read_corpus(&args.known)?.writings())?;
    let judged = judge_files(&paths, |texts| {
        let class = |p_other| if check::is_other(p_other) { "other" } else { "original" };
        Ok(checker.p_other(texts).into_iter().map(|p| Checked { class: Some(class(p)), p_other: Some(p) }).collect())
    })?;
    args.output.emit(&judged, ["class", "p_other", "path", "reason"], |file| {
        let (class, p_other) =
            (file.result.class.unwrap_or("-").to_owned(), report::words::score(file.result.p_other.map(f64::from)));
        [class, p_other, file.path.clone(), file.reason.clone().unwrap_or_default()]
    })?;
    let [originals, others] =
        ["original", "other"].map(|class| judged.iter().filter(|file| file.result.class == Some(class)).count());
    if others > 0 {
        note(CAVEAT);
    }
    let counts = format!("{} original, {} other", number(originals), number(others));
    Ok(conclude(&judged, &counts, if others > 0 { Status::Flagged } else { Status::Clean }))
}

#[derive(Default, Serialize)]
struct Attributed<'a> {
    author: Option<&'a str>,
    candidates: Vec<Candidate<'a>>,
}

fn attribute(args: &AttributeArgs) -> Result<Status> {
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

fn evaluate(args: &EvaluateArgs) -> Result<Status> {
    let methods = args.methods.grid()?;
    let (known, test) = (read_corpus(&args.known)?, args.test.as_deref().map(read_corpus).transpose()?);
    let &EvaluateArgs { min_files, splits, draws, seed, .. } = args;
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
