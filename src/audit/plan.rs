//! Which commits an audit learns, and at which point it judges the others.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::Options;
use crate::finding::{Author, Cause, Finding, Verdict};
use crate::git::{Commit, Id, IdMap, Ref, Repository};
use crate::report::words;
use crate::settings::Settings;

/// A commit off the trusted history waits for this many trusted ones, so that an early date and
/// parent cannot get it passed over as too early to judge.
const MIN_LEARNED: usize = 100;

/// Where an audit starts from.
#[derive(Debug)]
pub(super) struct Tips {
    /// The history to learn.
    pub trusted: Ref,
    /// Everything to judge.
    pub refs: Vec<Ref>,
}

pub(super) struct Plan {
    /// Parents first.
    pub trusted: Vec<Commit>,
    /// By `after`.
    pub others: Vec<Other>,
    /// A finding for each ref whose history could not be walked.
    pub broken: Vec<Finding>,
}

/// A commit that is judged and never learned.
pub(super) struct Other {
    pub commit: Commit,
    /// The first ref that reaches it.
    pub reference: String,
    /// How many trusted commits come before it.
    pub after: usize,
}

impl Tips {
    pub fn read(repo: &Repository, settings: &Settings, options: &Options) -> Result<Self> {
        let named = |name: &String| anyhow::Ok(Ref { name: name.clone(), target: repo.resolve(name)? });
        let branch = settings.branch.as_deref();
        let default =
            || anyhow::Ok(Ref { target: repo.default_branch(branch)?, name: repo.default_branch_name(branch)? });
        let trusted = options.known_good.as_ref().or(options.rev.as_ref()).map_or_else(default, named)?;
        let refs = match &options.rev {
            Some(rev) => vec![named(rev)?],
            None => {
                let mut refs = repo.refs()?;
                // A commit is reported under the first ref that reaches it, and the default branch matters most.
                let default = repo.default_branch_name(branch).ok();
                refs.sort_by_key(|found| {
                    (Some(&found.name) != default.as_ref(), !found.name.starts_with("refs/heads/"))
                });
                let detached =
                    named(&"HEAD".to_owned()).ok().filter(|head| refs.iter().all(|found| found.target != head.target));
                refs.into_iter().chain(detached).collect()
            }
        };
        Ok(Self { trusted, refs })
    }

    /// What was seen and what was learned, in a sentence.
    pub fn describe(&self, options: &Options) -> String {
        let mut kinds = BTreeMap::<String, usize>::new();
        for Ref { name, .. } in &self.refs {
            let kind = name.match_indices('/').nth(1).map_or(name.clone(), |(at, _)| format!("{}/*", &name[..at]));
            *kinds.entry(kind).or_default() += 1;
        }
        let kinds: Vec<_> = kinds.iter().map(|(kind, &count)| format!("{} {kind}", words::number(count))).collect();
        let seen = match &options.rev {
            Some(rev) => format!("only the history of {rev}"),
            None => format!("{} ({})", words::count(self.refs.len(), "ref"), kinds.join(", ")),
        };
        let left_out = if options.known_good.is_some() { ", which is left out as known good" } else { "" };
        format!("saw {seen}; learned from {}{left_out}.", self.trusted.name)
    }
}

impl Plan {
    /// With `is_frozen`, the other commits are judged by the whole trusted history, whatever their dates.
    pub fn new(repo: &Repository, tips: &Tips, is_frozen: bool) -> Result<Self> {
        let objects = repo.objects();
        let trusted = objects.whole_history(tips.trusted.target)?;
        let mut times: Vec<_> = trusted.iter().map(|commit| commit.committer.time).collect();
        times.par_sort_unstable();
        let earliest = if is_frozen { trusted.len() } else { MIN_LEARNED.min(trusted.len()) };
        let mut placed: IdMap<usize> = trusted.iter().zip(1..).map(|(commit, after)| (commit.id, after)).collect();
        let (mut others, mut broken) = (Vec::new(), Vec::new());
        for Ref { name, target } in &tips.refs {
            let tip = objects.with_reader(|reader| reader.peel(*target));
            match tip.and_then(|tip| objects.history(tip.as_slice(), |id| placed.contains_key(&id))) {
                Err(error) => broken.push(unreadable_ref(name, *target, &error)),
                Ok(history) => others.extend(history.commits.into_iter().map(|commit| {
                    let by_date = times.partition_point(|&time| time < commit.committer.time);
                    let parents = commit.parents.iter().filter_map(|parent| placed.get(parent).copied());
                    let after = parents.fold(earliest.max(by_date), usize::max);
                    placed.insert(commit.id, after);
                    Other { commit, reference: name.clone(), after }
                })),
            }
        }
        others.sort_by_key(|other| other.after);
        broken.sort_by(|a, b| a.commit.cmp(&b.commit));
        broken.dedup_by(|a, b| a.commit == b.commit);
        Ok(Self { trusted, others, broken })
    }
}

fn unreadable_ref(name: &str, target: Id, error: &anyhow::Error) -> Finding {
    Finding {
        reasons: vec![format!("The history of this ref could not be read: {error:#}.")],
        cause: Some(Cause::Unreadable),
        reference: Some(name.to_owned()),
        ..Finding::new(target.to_string(), Author::default(), name.to_owned(), Verdict::Unsure)
    }
}
