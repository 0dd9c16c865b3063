//! `softid status`

use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use super::open::repository;
use super::output::write_to;
use crate::hook::notice::describe_push;
use crate::install::status::{Freshness, Health};
use crate::report::page::{BOLD, PLAIN, Page};
use crate::report::words::count;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The repository [default: the current one]
    #[arg(value_name = "REPO", conflicts_with = "repo")]
    place: Option<PathBuf>,
    /// The same as REPO
    #[arg(long, value_name = "DIR", default_value = ".", hide_default_value = true)]
    repo: PathBuf,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let health = Health::of(&repository(&args.place.unwrap_or(args.repo))?)?;
    write_to(None, |out, look| {
        let mut page = Page::new(out, look);
        rows(&health).iter().try_for_each(|(name, text)| page.line(0, &[(BOLD, &format!("{name:14}")), (PLAIN, text)]))
    })?;
    Ok(if health.is_sound() { Status::Clean } else { Status::Failed })
}

fn rows(health: &Health) -> Vec<(&'static str, String)> {
    let settings = &health.settings;
    let mut rows = vec![("host", health.host.to_string())];
    for (hook, path, problem) in &health.hooks {
        rows.push((hook.name(), problem.clone().unwrap_or_else(|| format!("live, at {}", path.display()))));
    }
    let mode = settings.mode.unwrap_or_default().as_str();
    rows.push(("mode", format!("{mode}, with a deadline of {} s", settings.deadline.as_secs_f64())));
    rows.extend(settings.fault.clone().map(|fault| ("fault", fault)));
    rows.push(match &health.model {
        Ok(Some(model)) => ("model", describe_model(model)),
        Ok(None) => ("model", "none yet; the first push will teach it".to_owned()),
        Err(error) => ("model", format!("unusable: {error:#}")),
    });
    rows.extend(health.is_training.then(|| ("trainer", "running".to_owned())));
    rows.extend(
        (health.backlog > 0).then(|| ("backlog", format!("{} of the pushes not fully judged", health.backlog))),
    );
    let receivers: Vec<_> = settings.receivers.iter().map(|receiver| receiver.kind()).collect();
    rows.push(match receivers.join(" and ") {
        kinds if kinds.is_empty() => ("notices", "go to nobody; set softid.webhook or softid.notifyCommand".to_owned()),
        kinds => ("notices", format!("go to the {kinds}")),
    });
    rows.extend(
        (health.outbox > 0).then(|| ("outbox", format!("{} not yet delivered", count(health.outbox, "notice")))),
    );
    rows.push(("last push", health.last_push.as_ref().map_or("none in the log".to_owned(), describe_push)));
    let error = health.last_error.as_ref().map(|error| format!("at {}: {}", error.time, error.message));
    rows.push(("last error", error.unwrap_or("none".to_owned())));
    rows
}

fn describe_model(model: &Freshness) -> String {
    let state =
        if model.behind == 0 { "up to date".to_owned() } else { format!("{} behind", count(model.behind, "commit")) };
    let (commits, members) = (count(model.commits, "commit"), count(model.members, "member"));
    let young = if model.is_young { "; too young to judge by" } else { "" };
    format!("{state}, trained {}: {commits}, {members}, {} held back{young}", model.trained, model.held)
}
