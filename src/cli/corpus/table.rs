//! Results as a table, CSV or JSON Lines.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use crate::cli::output::write_to;
use crate::report::page::Page;
use crate::report::{self, csv, json};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Jsonl,
    Csv,
}

#[derive(clap::Args)]
pub(super) struct TableArgs {
    /// How to write the results [default: by the extension of --output, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the results to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl TableArgs {
    pub(super) fn format(&self) -> Format {
        self.format.unwrap_or(match self.output.as_deref().and_then(report::Format::of_file) {
            Some(report::Format::Jsonl) => Format::Jsonl,
            Some(report::Format::Csv) => Format::Csv,
            _ => Format::Text,
        })
    }

    /// Writes `records` as JSON Lines, or as a table of their `cells`.
    pub(super) fn emit<T: Serialize + Sync, const N: usize>(
        &self,
        records: &[T],
        headings: [&str; N],
        cells: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        write_to(self.output.as_deref(), |out, look| match self.format() {
            Format::Jsonl => json::write_lines(out, records),
            Format::Csv => csv::write_table(out, headings, records.iter().map(cells)),
            Format::Text => Page::new(out, look).table(0, headings, &records.iter().map(cells).collect::<Vec<_>>()),
        })
    }
}
