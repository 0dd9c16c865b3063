//! Renders findings. Each format is one file, and all of them treat a finding's text as hostile.

mod annotation;
pub mod csv;
pub mod escape;
pub mod evaluation;
pub mod explain;
mod github;
mod gitlab;
mod html;
pub mod json;
pub mod links;
mod order;
pub mod page;
mod sarif;
pub mod saved;
pub mod summary;
pub mod text;
pub mod words;

use std::io::{self, Write};
use std::path::Path;

use crate::finding::{FailOn, Finding};
use page::{Look, Page};

/// An output format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// JSON Lines, one object per commit; `softid report` turns it into any other format
    Jsonl,
    /// One row per commit
    Csv,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// One self-contained web page
    Html,
    /// GitHub Actions annotations
    Github,
    /// GitLab Code Quality
    Gitlab,
}

impl Format {
    /// The format that a file's extension implies.
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "csv" => Some(Self::Csv),
            "sarif" => Some(Self::Sarif),
            "html" | "htm" => Some(Self::Html),
            _ => None,
        }
    }
}

/// Whom a report is for, which decides its order and how much of it the text format shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A reviewer: every commit, with suspicion in sensitive places first.
    Review,
    /// Someone who checks a finding: the same, with all the evidence in the text format.
    Evidence,
    /// An audit: by score, and in text only the `top` suspects, episodes and outsiders.
    Audit {
        /// How many of each to show.
        top: usize,
    },
}

impl Purpose {
    /// As many as a person reads before their first decision.
    pub const DEFAULT_TOP: usize = 10;
}

/// Findings in the order to read them.
pub struct Report {
    findings: Vec<Finding>,
    purpose: Purpose,
    /// Sentences that say what was looked at, for the formats that people read.
    pub scope: Vec<String>,
}

impl Report {
    /// Puts `findings`, and the hunks inside them, in order.
    pub fn new(mut findings: Vec<Finding>, purpose: Purpose) -> Self {
        order::sort(&mut findings, purpose);
        Self { findings, purpose, scope: Vec::new() }
    }

    /// The findings, first to read first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Writes the report. `fail_on` sets the severity of outsiders in the formats that have one.
    pub fn write(&self, out: &mut dyn Write, format: Format, look: Look, fail_on: FailOn) -> io::Result<()> {
        match format {
            Format::Text => text::write(&mut Page::new(out, look), self),
            Format::Jsonl => json::write_lines(out, &self.findings),
            Format::Csv => csv::write(out, &self.findings),
            Format::Sarif => sarif::write(out, &self.findings, fail_on),
            Format::Html => html::write(out, self),
            Format::Github => github::write(out, &self.findings, fail_on),
            Format::Gitlab => gitlab::write(out, &self.findings, fail_on),
        }
    }
}
