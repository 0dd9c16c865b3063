//! Tells training when each commit reached the default branch, and which ones the hook flagged.

use anyhow::{Result, ensure};

use super::settings::HookSettings;
use crate::finding::Verdict;
use crate::git::{Id, Repository};
use crate::judge::Decisions;
use crate::judge::knowledge::MIN_COMMITS;
use crate::store::arrivals::Arrival;
use crate::store::log::Entry;
use crate::store::{self, Store};

/// Trusts the history of `tip` as at installation, whenever and however it arrived.
pub fn take_as_found(store: &Store, tip: Id) -> Result<()> {
    store.arrivals().append(&[Arrival { time: store::now(), tip, commits: None }], true)
}

/// Records that the default branch stands at `tip`.
pub fn note(repo: &Repository, tip: Id) -> Result<()> {
    let store = Store::new(repo.git_dir());
    match since_found(&store)? {
        recorded if recorded.is_empty() => take_as_found(&store, tip),
        recorded => store.arrivals().append(next(repo, &recorded, tip)?.as_slice(), true),
    }
}

/// People's decisions, with what the hooks know about the history of `tip`. Writes nothing.
pub fn decisions_for_training(repo: &Repository, tip: Id) -> Result<Decisions> {
    let store = Store::new(repo.git_dir());
    let mut decisions = store.decisions()?;
    let log = store.flagged()?.records;
    let held = log.iter().filter_map(Entry::finding).filter(|finding| finding.verdict != Verdict::Outsider);
    decisions.flagged = held.filter_map(|finding| finding.commit.parse().ok()).collect();

    let mut arrivals = since_found(&store)?;
    // Training by hand may come before the background work has noted a push.
    if HookSettings::read(&repo.config()?).mode.is_some() {
        arrivals.extend(next(repo, &arrivals, tip)?);
    }
    for Arrival { time, commits, .. } in arrivals {
        for id in commits.into_iter().flatten() {
            // A flagged commit that left the branch and came back starts its wait again.
            if decisions.flagged.contains(&id) || !decisions.arrivals.contains_key(&id) {
                decisions.arrivals.insert(id, time.as_second());
            }
        }
    }
    Ok(decisions)
}

/// The records from the last one that took the history as found.
fn since_found(store: &Store) -> Result<Vec<Arrival>> {
    let journal = store.arrivals();
    let mut read = journal.read()?;
    ensure!(read.damaged == 0, "{} is damaged; remove the lines that are not JSON", journal.path().display());
    let found = read.records.iter().rposition(|arrival| arrival.commits.is_none());
    Ok(read.records.split_off(found.unwrap_or(0)))
}

/// The move to `tip`, if it is not recorded yet and the hooks are keeping a record.
fn next(repo: &Repository, recorded: &[Arrival], tip: Id) -> Result<Option<Arrival>> {
    let objects = repo.objects();
    let Some(found) = recorded.first().filter(|_| recorded.last().is_some_and(|last| last.tip != tip)) else {
        return Ok(None);
    };
    // After a rewrite, git may have pruned an earlier tip.
    let exists = |id: &Id| objects.commit(*id).is_ok();
    let known = [Some(found.tip).filter(exists), recorded.iter().rev().map(|arrival| arrival.tip).find(exists)];
    let known: Vec<_> = known.into_iter().flatten().collect();
    // Until there is a team to protect, what is pushed founds it. That covers importing a project's history.
    let is_young = recorded.len() == 1
        && !known.is_empty()
        && objects.history(&known, |_| false)?.commits.len() < MIN_COMMITS as usize;
    let commits = (!is_young).then(|| objects.between(&[tip], &known)).transpose()?;
    let commits = commits.map(|commits| commits.iter().map(|commit| commit.id).collect());
    Ok(Some(Arrival { time: store::now(), tip, commits }))
}
