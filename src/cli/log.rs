//! `softid log`

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use serde::Serialize;

use super::open::repository;
use super::output::{OutputArgs, note, write_to};
use super::{Status, decide};
use crate::finding::{FailOn, Finding};
use crate::hook::notice::{describe, describe_push};
use crate::report::json::write_line;
use crate::report::page::{BOLD, NOTICE, Page};
use crate::report::summary::Counts;
use crate::report::words::count;
use crate::report::{Format, Purpose, Report, text};
use crate::store::decisions::Decision;
use crate::store::log::{Entry, Event, Push};
use crate::store::{self, Store};

#[derive(clap::Args)]
pub(super) struct Args {
    /// List every commit, not only the flagged ones
    #[arg(long)]
    all: bool,
    /// List only what is not a commit: moved tags, rewrites, emergencies and failures
    #[arg(long)]
    events: bool,
    /// List only the pushes of the last N days
    #[arg(long, value_name = "N")]
    days: Option<u16>,
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

/// An entry, with the decision that now stands on it.
type Row<'a> = (Entry, Option<&'a Decision>);

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(flatten)]
    push: &'a Push,
    decision: Option<&'a Decision>,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let store = Store::new(repository(&args.repo)?.git_dir());
    let log = if args.all { store.log().read() } else { store.flagged() }?;
    if !store.log().path().exists() {
        note(
            "No push has been logged here. `softid status` says whether the hooks are live; `softid audit` judges the past.",
        );
    }
    let history = store.decision_history()?;
    let rows = select(&args, log.records, &history);
    let findings = || rows.iter().filter_map(|(entry, _)| entry.finding());

    let (format, path) = (args.output.format(), args.output.output.as_deref());
    ensure!(!args.events || matches!(format, Format::Text | Format::Jsonl), "--events needs --format text or jsonl");
    write_to(path, |out, look| match format {
        Format::Text => write_text(&mut Page::new(out, look), &rows),
        Format::Jsonl => rows.iter().try_for_each(|&(ref entry, decision)| match entry.finding() {
            Some(finding) => write_line(out, &Line { finding, push: &entry.push, decision }),
            None if args.events => write_line(out, entry),
            None => Ok(()),
        }),
        _ => report(&rows).write(out, format, look, args.output.fail_on.unwrap_or_default()),
    })?;
    match rows.len() - findings().count() {
        0 => note(Counts::of(findings())),
        events => note(format_args!("{}; {} (see --events)", Counts::of(findings()), count(events, "other event"))),
    }
    ensure!(log.damaged == 0, "{} of {} could not be read", count(log.damaged, "line"), store.log().path().display());

    let counts = |entry: &Entry| {
        entry.finding().is_none_or(|finding| {
            finding.is_failure() || finding.is_flagged(args.output.fail_on.unwrap_or(FailOn::Outsider))
        })
    };
    let is_open = rows.iter().any(|(entry, decision)| entry.flagged && decision.is_none() && counts(entry));
    Ok(if is_open { Status::Flagged } else { Status::Clean })
}

/// The newest push first, and in it the flagged entries first, by verdict.
fn select<'a>(args: &Args, mut entries: Vec<Entry>, history: &'a [Decision]) -> Vec<Row<'a>> {
    let oldest = args.days.map(|days| SignedDuration::from_hours(24 * i64::from(days)));
    let now = store::now();
    entries.retain(|entry| oldest.is_none_or(|oldest| now.duration_since(entry.push.arrived) <= oldest));
    entries.retain(|entry| !args.events || entry.finding().is_none());
    entries.sort_by_key(|entry| entry.finding().map(|finding| finding.verdict));
    entries.sort_by(|a, b| (&b.push.id, b.flagged).cmp(&(&a.push.id, a.flagged)));
    let keys = |(at, decision): (usize, &'a Decision)| {
        decision.digest.iter().chain([&decision.commit]).map(move |key| (key, at))
    };
    let latest: HashMap<_, _> = history.iter().enumerate().flat_map(keys).collect();
    let standing = |entry: &Entry| match &entry.event {
        Event::Commit { digest, finding } => {
            digest.iter().chain([&finding.commit]).filter_map(|key| latest.get(key)).max()
        }
        _ => None,
    };
    entries.into_iter().map(|entry| (standing(&entry).map(|&at| &history[at]), entry)).map(|(a, b)| (b, a)).collect()
}

fn write_text(page: &mut Page, rows: &[Row]) -> io::Result<()> {
    for push in rows.chunk_by(|a, b| a.0.push.id == b.0.push.id) {
        page.line(0, &[(BOLD.underline(), &describe_push(&push[0].0.push))])?;
        for (entry, decision) in push {
            match entry.finding() {
                Some(finding) => text::write_finding(page, finding)?,
                None => page.line(0, &[(NOTICE, &describe(&entry.event))])?,
            }
            decision.iter().try_for_each(|decision| page.line(2, &[(BOLD, &decide::describe(decision))]))?;
        }
        page.gap()?;
    }
    Ok(())
}

/// For the formats that have no place for a push or a decision but among the reasons.
fn report(rows: &[Row]) -> Report {
    let findings = rows.iter().filter_map(|(entry, decision)| {
        let mut finding = entry.finding()?.clone();
        let facts = [Some(describe_push(&entry.push)), decision.map(decide::describe)];
        finding.reasons.extend(facts.into_iter().flatten().map(|fact| format!("It was {fact}.")));
        Some(finding)
    });
    Report::new(findings.collect(), Purpose::Review)
}
