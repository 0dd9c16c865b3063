//! Where results go, in which format, and the exit status that they add up to.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use serde::Serialize;

use super::Status;
use crate::finding::{FailOn, Finding};
use crate::report::escape::visible;
use crate::report::page::{Look, PLAIN, Page};
use crate::report::summary::Counts;
use crate::report::{Format, Report, json};

/// The flags of every command that reports findings.
#[derive(clap::Args)]
pub(super) struct OutputArgs {
    /// How to write the results [default: by the extension of --output, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the results to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The mildest verdict that exits with status 1 [default: softid.failOn, else outsider]
    #[arg(long, value_enum, value_name = "VERDICT")]
    pub fail_on: Option<FailOn>,
}

impl OutputArgs {
    pub fn format(&self) -> Format {
        self.format.or_else(|| Format::of_file(self.output.as_deref()?)).unwrap_or_default()
    }

    /// The ordinary file that the results go to.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != "-" && is_replaceable(path))
    }

    /// Fails now if the results of long work could not be written later.
    pub fn check(&self) -> Result<()> {
        self.file().map_or(Ok(()), |path| draft(path).map(drop).with_context(|| cannot_write(path)))
    }

    /// Writes `report`, then its scope and counts on standard error. `--fail-on` overrides `configured`.
    pub fn emit(&self, report: &Report, configured: FailOn) -> Result<Status> {
        let fail_on = self.fail_on.unwrap_or(configured);
        write_to(self.output.as_deref(), |out, look| report.write(out, self.format(), look, fail_on))?;
        report.scope.iter().for_each(note);
        note(Counts::of(report.findings()));
        Ok(status(report.findings(), fail_on))
    }
}

/// The flags of a command whose results are not findings.
#[derive(clap::Args)]
pub(super) struct RecordArgs {
    /// How to write the results [default: by the extension of --output, else text]
    #[arg(long, value_enum)]
    format: Option<RecordFormat>,
    /// Write the results to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RecordFormat {
    Text,
    Jsonl,
}

impl RecordArgs {
    /// Writes `records` as JSON Lines, or else has `text` write them.
    pub fn emit(
        &self,
        records: &[impl Serialize + Sync],
        text: impl FnOnce(&mut Page) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.output.as_deref();
        let is_named_jsonl = path.and_then(Format::of_file) == Some(Format::Jsonl);
        write_to(path, |out, look| match self.format.map_or(is_named_jsonl, |format| format == RecordFormat::Jsonl) {
            true => json::write_lines(out, records),
            false => text(&mut Page::new(out, look)),
        })
    }
}

/// A run that could not look at everything fails, whatever else it found.
pub(super) fn status(findings: &[Finding], fail_on: FailOn) -> Status {
    if findings.iter().any(Finding::is_failure) {
        Status::Failed
    } else if findings.iter().any(|finding| finding.is_flagged(fail_on)) {
        Status::Flagged
    } else {
        Status::Clean
    }
}

/// Writes one escaped line on standard error. There is nowhere to report a failure to do so.
pub(super) fn note(message: impl Display) {
    let mut line = Vec::new();
    let written = Page::new(&mut line, Look::default()).line(0, &[(PLAIN, &message.to_string())]);
    let _ = written.and_then(|()| io::stderr().write_all(&line));
}

/// Writes one escaped line on standard output.
pub(super) fn say(message: impl Display) -> Result<()> {
    write_to(None, |out, _| writeln!(out, "{}", visible(&message.to_string())))
}

/// Runs `write` on the file at `path`, or on standard output. A reader that stops early is no error.
pub(super) fn write_to(path: Option<&Path>, write: impl FnOnce(&mut dyn Write, Look) -> io::Result<()>) -> Result<()> {
    let buffered = |out: &mut dyn Write, look| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match write(&mut out, look).and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result,
        }
    };
    match path.filter(|path| *path != Path::new("-")) {
        None => buffered(&mut io::stdout().lock(), terminal_look()).context("cannot write to standard output"),
        Some(path) => replace(path, |file| buffered(file, Look::default())).with_context(|| cannot_write(path)),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; check that its folder exists and has room", path.display())
}

/// A device, a pipe or a link is written through instead.
fn is_replaceable(path: &Path) -> bool {
    fs::symlink_metadata(path).ok().is_none_or(|metadata| metadata.is_file())
}

fn draft(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |name| File::create_new(name))
}

/// Replaces a file all at once, since half a report would read as a whole one.
fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    if !is_replaceable(path) {
        return write(&mut File::create(path)?);
    }
    let mut draft = draft(path)?;
    if let Ok(metadata) = fs::metadata(path) {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    write(draft.as_file_mut())?;
    draft.persist(path)?;
    Ok(())
}

fn terminal_look() -> Look {
    Look {
        color: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        width: terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()),
    }
}
