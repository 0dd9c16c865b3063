//! Turns what was found into log entries and notices.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::input::Request;
use super::notice::Notice;
use super::notify;
use super::settings::HookSettings;
use crate::finding::FailOn;
use crate::store::Store;
use crate::store::log::{Entry, Event, Push};

/// Even when the deadline is used up, the only record of a flag deserves one short try.
const LAST_CHANCE: Duration = Duration::from_millis(400);

/// Whether a maintainer should look.
pub fn is_flagged(event: &Event, fail_on: FailOn) -> bool {
    match event {
        Event::Commit { finding, .. } => finding.is_flagged(fail_on) || finding.is_failure(),
        Event::TagDeleted(_) => false,
        _ => true,
    }
}

pub fn entries(push: &Push, events: Vec<Event>, fail_on: FailOn) -> Vec<Entry> {
    events.into_iter().map(|event| Entry { push: push.clone(), flagged: is_flagged(&event, fail_on), event }).collect()
}

/// Appends to the log. Syncing would take longer than judging an ordinary push, so only flags wait for the disk.
pub fn log(store: &Store, entries: &[Entry]) -> Result<()> {
    store.log().append(entries, entries.iter().any(|entry| entry.flagged))
}

/// Leaves a notice in the outbox, if anything is flagged.
pub fn post(store: &Store, hook: &HookSettings, request: &Request, name: &str, entries: &[Entry]) -> Result<()> {
    notice(store, request, entries).map_or(Ok(()), |notice| notify::post(store, &hook.receivers, name, &notice))
}

/// Sends the notice at once, for when the outbox cannot be written.
pub fn send_now(store: &Store, hook: &HookSettings, request: &Request, entries: &[Entry], by: Instant) -> Result<()> {
    let Some(notice) = notice(store, request, entries).filter(|_| !hook.receivers.is_empty()) else { return Ok(()) };
    let limit = by.saturating_duration_since(Instant::now()).max(LAST_CHANCE) / hook.receivers.len() as u32;
    hook.receivers
        .iter()
        .map(|receiver| receiver.send(&notice, limit.min(hook.notify_timeout)))
        .fold(Ok(()), Result::and)
}

fn notice(store: &Store, request: &Request, entries: &[Entry]) -> Option<Notice> {
    let path = || store.dir().parent().unwrap_or(store.dir()).display().to_string();
    Notice::of(&request.repository.clone().unwrap_or_else(path), entries)
}
