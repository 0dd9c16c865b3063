//! CSV, one row per commit.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

use super::escape::visible;
use super::words;
use crate::finding::Finding;

const COLUMNS: [&str; 15] = [
    "repo",
    "commit",
    "verdict",
    "score",
    "date",
    "name",
    "email",
    "member",
    "subject",
    "reasons",
    "path",
    "line",
    "sensitive",
    "ref",
    "url",
];

pub(super) fn write(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    write_table(out, COLUMNS, findings.iter().map(row))
}

/// Writes any table, keeping every cell inert.
pub fn write_table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    // Quoting all text keeps a spreadsheet that splits on `;` from starting a cell in the middle of one.
    let mut table = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(out);
    table.write_record(headings).map_err(io_error)?;
    for row in rows {
        table.write_record(row.map(|text| cell(&text))).map_err(io_error)?;
    }
    table.flush()
}

fn row(finding: &Finding) -> [String; COLUMNS.len()] {
    let hunk = finding.hunks.first();
    [
        finding.repo.clone(),
        Some(finding.commit.clone()),
        Some(finding.verdict.as_str().to_owned()),
        finding.score.map(|score| score.to_string()),
        finding.date().map(words::day),
        Some(finding.author.name.clone()),
        Some(finding.author.email.clone()),
        finding.member.clone(),
        Some(finding.subject.clone()),
        Some(finding.reasons.join(" ")),
        hunk.map(|hunk| hunk.path.clone()),
        hunk.map(|hunk| hunk.line.to_string()),
        Some(finding.hunks.iter().any(|hunk| hunk.sensitive).to_string()),
        finding.reference.clone(),
        words::link(finding).map(Into::into),
    ]
    .map(Option::unwrap_or_default)
}

/// A leading apostrophe tells a spreadsheet that the cell is text and not a formula.
fn cell(text: &str) -> String {
    let text = visible(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text.into_owned() }
}

/// Keeps the kind of error, by which a closed pipe is recognised.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
