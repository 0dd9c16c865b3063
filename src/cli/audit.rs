//! `softid audit`: whole histories, of one repository or a fleet.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::open::{SettingsArgs, locate};
use super::output::{self, OutputArgs};
use super::progress::with_progress;
use super::{Status, input};
use crate::audit::{Audit, Filter, Filters, Options, Parts, Shard, Target, baseline, targets};
use crate::finding::{FailOn, Finding};
use crate::report::{Purpose, Report, words};
use crate::settings::Keys;
use crate::team::fleet::Fleet;

#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.hide(true)))]
pub(super) struct Args {
    /// Repositories, or folders to search for them [default: the current one]
    #[arg(value_name = "REPO")]
    places: Vec<PathBuf>,
    /// The same as a REPO argument
    #[arg(long, value_name = "DIR")]
    repo: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// How many suspects, episodes and outsiders the text shows
    #[arg(long, value_name = "N", default_value_t = Purpose::DEFAULT_TOP)]
    top: usize,
    /// Report only what is new since this run, saved as JSON Lines
    #[arg(long, value_name = "FILE", help_heading = "Filters")]
    baseline: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Filters")]
    filters: Filters,
    #[command(flatten, next_help_heading = "Fleets")]
    fleet: FleetArgs,
}

#[derive(clap::Args)]
struct FleetArgs {
    /// Keep each finished repository's findings here, and reuse those that still hold [default: beside --output, until the run ends]
    #[arg(long, value_name = "DIR")]
    resume: Option<PathBuf>,
    /// Audit only part I of N of the repositories, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Only gather the members' habits, into this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["habits", "shard", "output"])]
    write_habits: Option<PathBuf>,
    /// Take the members' habits from a file that --write-habits made
    #[arg(long, value_name = "FILE")]
    habits: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let paths = [&args.places[..], &args.repo].concat();
    let mut targets = targets::find(&if paths.is_empty() { vec![locate(".".as_ref())] } else { paths });
    report_mistyped(&targets);
    let earlier = args.baseline.as_deref().map(input::findings).transpose()?;
    args.output.check()?;
    let mut audit = Audit {
        options: args.options.clone(),
        filter: Filter::new(args.filters.clone())?,
        settings: &|repo| args.settings.resolve(repo),
        fleet: None,
        parts: None,
    };
    if let Some(path) = &args.fleet.write_habits {
        return write_habits(&audit, &targets, path);
    }
    audit.fleet = match &args.fleet.habits {
        Some(path) => Some(Arc::new(Fleet::load(path)?)),
        None => (targets.len() > 1).then(|| Arc::new(audit.gather_habits(&targets).0)),
    };
    targets.retain(|target| args.fleet.shard.is_none_or(|shard| shard.holds(target)));
    let beside_output = args.output.file().filter(|_| targets.len() > 1).map(|file| file.with_added_extension("parts"));
    let parts = args.fleet.resume.clone().or(beside_output).map(Parts::open).transpose()?;
    audit.parts = parts.as_ref();

    let (mut findings, mut scope, fail_on) = audit_each(&audit, &targets)?;
    scope.extend(audit.filter.describe());
    if let Some(earlier) = earlier {
        let known = baseline::subtract(&mut findings, &earlier, audit.fleet.is_some());
        scope.push(format!("Left out {} that the baseline already holds.", words::count(known, "commit")));
    }
    let mut report = Report::new(findings, Purpose::Audit { top: args.top });
    report.scope = scope;
    let status = args.output.emit(&report, fail_on)?;
    if let Some(parts) = parts.filter(|_| args.fleet.resume.is_none()) {
        parts.remove(&targets);
    }
    // The process is about to end, which frees it all at once.
    std::mem::forget(report);
    Ok(status)
}

/// Once for each key, which all the repositories may inherit. One that cannot be opened becomes a finding later.
fn report_mistyped(targets: &[Target]) {
    let mut reported = HashSet::new();
    for target in targets {
        let config = target.open().and_then(|repo| repo.config()).unwrap_or_default();
        for warning in Keys(&config).mistyped().into_iter().filter(|warning| reported.insert(warning.clone())) {
            output::note(format_args!("softid: {}: {warning}", target.name));
        }
    }
}

fn write_habits(audit: &Audit, targets: &[Target], path: &std::path::Path) -> Result<Status> {
    let (fleet, errors) = audit.gather_habits(targets);
    errors.iter().for_each(|error| output::note(format_args!("Passed over {error:#}")));
    anyhow::ensure!(errors.len() < targets.len(), "no repository could be read, so there are no habits to save");
    fleet.save(path)?;
    let (members, read) = (words::count(fleet.member_count(), "member"), targets.len() - errors.len());
    output::note(format_args!("Saved the habits of {members} from {}.", words::count(read, "repository")));
    Ok(Status::Clean)
}

/// The findings, a sentence on each repository, and the strictest of their settings for the exit status.
fn audit_each(audit: &Audit, targets: &[Target]) -> Result<(Vec<Finding>, Vec<String>, FailOn)> {
    let (mut findings, mut scope, mut fail_on, mut kept) = (Vec::new(), Vec::new(), FailOn::Suspect, 0);
    let run = |at: usize, target: &Target| {
        let place = if targets.len() > 1 { format!(" ({} of {})", at + 1, targets.len()) } else { String::new() };
        with_progress(&format!("Auditing {}{place}", target.name), |progress| audit.run(target, progress))
    };
    for audited in targets::side_by_side(targets, run) {
        let mut audited = audited?;
        audited.not_kept.iter().for_each(|error| output::note(format_args!("{error:#}")));
        // The order is set later, and the largest list need not be copied.
        if findings.len() < audited.findings.len() {
            std::mem::swap(&mut findings, &mut audited.findings);
        }
        findings.append(&mut audited.findings);
        scope.push(audited.scope);
        fail_on = audited.fail_on.filter(|&own| own == FailOn::Outsider).unwrap_or(fail_on);
        kept += usize::from(audited.was_kept);
    }
    if kept > 0 {
        output::note(format_args!("Reused the findings of {} from an earlier run.", words::count(kept, "repository")));
    }
    Ok((findings, scope, fail_on))
}
