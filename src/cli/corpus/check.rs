//! `softid corpus check`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::judged::{conclude, judge_files};
use super::methods::MethodArgs;
use super::read_corpus;
use super::table::TableArgs;
use crate::cli::Status;
use crate::cli::output::note;
use crate::corpus::check::{self, Checker};
use crate::corpus::files;
use crate::report;
use crate::report::words::{CAVEAT, number};

#[derive(clap::Args)]
pub struct Args {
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

#[derive(Default, Serialize)]
struct Checked {
    class: Option<&'static str>,
    p_other: Option<f32>,
}

pub(super) fn run(args: &Args) -> Result<Status> {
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
