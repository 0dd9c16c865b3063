//! Which commits a push brings, and what it does to refs that should not move.

use anyhow::Result;

use super::input::{Request, is_judged};
use crate::git::{Commit, Id, IdMap, IdSet, Repository};
use crate::store::Store;
use crate::store::log::{Event, Outcome, RefUpdate};

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";

/// The commits of a push.
pub struct Incoming {
    /// Parents first.
    pub commits: Vec<Commit>,
    /// For each commit, the index of an update that brings it.
    pub brought_by: IdMap<usize>,
}

/// What the branches and tags point at; in a clone, what it knows of the remote's branches.
pub fn known_tips(repo: &Repository, request: &Request) -> Result<Vec<Id>> {
    let Some(remote) = &request.remote else {
        return Ok([repo.targets_under(BRANCHES)?, repo.targets_under(TAGS)?].concat());
    };
    // A push to a URL has no tracking branches of its own.
    let mut tips = repo.targets_under(&format!("refs/remotes/{remote}/"))?;
    if tips.is_empty() {
        tips = repo.targets_under("refs/remotes/")?;
    }
    tips.extend(request.updates.iter().filter_map(|update| id(&update.old)));
    Ok(tips)
}

impl Incoming {
    /// The commits that the updates reach and `known` does not, which is by default [`known_tips`].
    pub fn find(repo: &Repository, request: &Request, known: Option<&[Id]>) -> Result<Self> {
        let objects = repo.objects();
        let mut tips = Vec::new();
        for (index, update) in request.updates.iter().enumerate().filter(|(_, update)| is_judged(&update.name)) {
            let tip = id(&update.new).map(|new| objects.with_reader(|reader| reader.peel(new))).transpose()?;
            tips.extend(tip.flatten().map(|tip| (tip, index)));
        }
        let include: Vec<_> = tips.iter().map(|&(tip, _)| tip).collect();
        // A tip that cannot be read excludes nothing, so more is judged, never less.
        let beyond = |known: &[Id]| {
            let peeled =
                objects.with_reader(|reader| Vec::from_iter(known.iter().filter_map(|&id| reader.peel(id).ok()?)));
            objects.between(&include, &peeled)
        };
        let commits = match known {
            Some(known) => beyond(known)?,
            None => match on_top(repo, request, &include)? {
                Some(commits) => commits,
                None => beyond(&known_tips(repo, request)?)?,
            },
        };

        let mut unassigned: IdMap<_> = commits.iter().map(|commit| (commit.id, &commit.parents)).collect();
        let mut brought_by = IdMap::default();
        tips.reverse();
        while let Some((id, update)) = tips.pop() {
            if let Some(parents) = unassigned.remove(&id) {
                brought_by.insert(id, update);
                tips.extend(parents.iter().map(|&parent| (parent, update)));
            }
        }
        Ok(Self { commits, brought_by })
    }

    /// Moved tags and a rewritten default branch.
    pub fn ref_events(&self, repo: &Repository, request: &Request, default_branch: Option<&str>) -> Result<Vec<Event>> {
        let creates_tag = request.updates.iter().any(|update| update.name.starts_with(TAGS) && update.old.is_none());
        let deletions = if creates_tag { deleted_tags(&Store::new(repo.git_dir()))? } else { Vec::new() };
        let mut events = Vec::new();
        for (index, update) in request.updates.iter().enumerate() {
            if update.name.starts_with(TAGS) {
                let deleted = || deletions.iter().rfind(|deletion| deletion.name == update.name)?.old.clone();
                let update = RefUpdate { old: update.old.clone().or_else(deleted), ..update.clone() };
                match (&update.old, &update.new) {
                    (Some(_), None) => events.push(Event::TagDeleted(update)),
                    (Some(old), Some(new)) if old != new => events.push(Event::TagMoved(update)),
                    _ => {}
                }
            } else if Some(update.name.as_str()) == default_branch && self.loses_commits(repo, index, update)? {
                events.push(Event::BranchRewritten(update.clone()));
            }
        }
        Ok(events)
    }

    fn loses_commits(&self, repo: &Repository, index: usize, update: &RefUpdate) -> Result<bool> {
        let Some(old) = id(&update.old) else { return Ok(false) };
        let Some(new) = id(&update.new) else { return Ok(true) };
        let builds_on =
            |commit: &Commit| commit.parents.contains(&old) && self.brought_by.get(&commit.id) == Some(&index);
        Ok(!self.commits.iter().any(builds_on) && !repo.objects().is_ancestor(old, new)?)
    }
}

/// The commits of the usual push: objects that the repository never had, on top of the branches that they update.
/// This spares reading every branch and tag.
fn on_top(repo: &Repository, request: &Request, tips: &[Id]) -> Result<Option<Vec<Commit>>> {
    let is_stored = repo.objects().outside_quarantine();
    let history = repo.objects().history(tips, is_stored)?;
    // The old ids in a request are the pusher's claim, which git has not checked yet.
    let branches =
        request.updates.iter().filter(|update| request.remote.is_none() && update.name.starts_with(BRANCHES));
    let updated: IdSet = branches.filter_map(|update| repo.target(&update.name)).collect();
    Ok(history.boundary.is_subset(&updated).then_some(history.commits))
}

fn deleted_tags(store: &Store) -> Result<Vec<RefUpdate>> {
    let entries = store.log().containing(r#""event":"tag-deleted""#)?.records.into_iter();
    let deletions = entries.filter_map(|entry| match entry.event {
        Event::TagDeleted(update) if entry.push.outcome == Outcome::Accepted => Some(update),
        _ => None,
    });
    Ok(deletions.collect())
}

/// One side of a ref update.
pub fn id(side: &Option<String>) -> Option<Id> {
    Id::from_hex(side.as_deref()?.as_bytes())
}
