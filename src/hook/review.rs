//! Approving and rejecting commits, from a shell or through push options.

use anyhow::{Context, Result, bail, ensure};

use super::input::Request;
use super::settings::HookSettings;
use crate::change::Change;
use crate::finding::Finding;
use crate::git::Repository;
use crate::store::decisions::{Decision, Ruling};
use crate::store::log::{Entry, Event};
use crate::store::{self, Store};

/// What a maintainer's push options brought about.
#[derive(Debug, Default)]
pub struct Review {
    /// The findings that they asked to see.
    pub explained: Vec<Finding>,
    /// The decisions that were recorded.
    pub decided: Vec<Decision>,
}

/// Records one ruling on every revision, or on none. A commit that git discarded is found in the log.
pub fn decide(
    repo: &Repository,
    revisions: &[String],
    ruling: Ruling,
    by: &str,
    reason: Option<&str>,
) -> Result<Vec<Decision>> {
    let store = Store::new(repo.git_dir());
    let decisions = revisions.iter().map(|revision| {
        let (commit, digest) = match repo.resolve(revision) {
            Ok(id) => {
                let commit = repo.objects().commit(id)?;
                let change = Change::read(repo.objects(), &commit, None);
                (id.to_string(), change.ok().map(|change| change.digest(&commit)))
            }
            Err(error) => change_in(&store.entries_for(revision)?)
                .ok_or(error)
                .with_context(|| format!("`{revision}` is neither in the repository nor in `softid log --all`"))?,
        };
        Ok(Decision { time: store::now(), ruling, commit, digest, by: by.into(), reason: reason.map(Into::into) })
    });
    let decisions = decisions.collect::<Result<Vec<_>>>()?;
    store.decide(&decisions)?;
    Ok(decisions)
}

/// Carries out the `softid.explain`, `softid.approve` and `softid.reject` options of a push.
pub(super) fn by_push(store: &Store, settings: &HookSettings, request: &Request, is_writable: bool) -> Result<Review> {
    let mut review = Review::default();
    for (name, revision) in &request.options {
        let ruling = match name.as_str() {
            "approve" => Some(Ruling::Approved),
            "reject" => Some(Ruling::Rejected),
            "explain" => None,
            "reason" | "emergency" => continue,
            _ => bail!("unknown push option softid.{name}; use explain, approve, reject, reason or emergency"),
        };
        ensure!(is_writable, "softid.{name} needs the log, and this host keeps none");
        let by = request.pusher.clone().filter(|pusher| settings.maintainers.contains(pusher));
        let by = by.with_context(|| format!("softid.{name} is only for the pushers named in softid.maintainer"))?;
        let entries = store.entries_for(revision)?;
        let (commit, digest) =
            change_in(&entries).with_context(|| format!("`{revision}` is not the id of a commit in the log"))?;
        // Otherwise one stolen credential could read the evidence against its own commit, and approve it.
        let mut same_change = entries;
        same_change.extend(
            digest
                .as_deref()
                .map(|text| store.log().containing(text))
                .transpose()?
                .into_iter()
                .flat_map(|log| log.records),
        );
        let is_own = same_change.iter().any(|entry| entry.push.pusher.as_ref() == Some(&by));
        ensure!(!is_own || ruling == Some(Ruling::Rejected), "you pushed {revision}, so ask another maintainer");
        match ruling {
            Some(ruling) => {
                let reason = request.option("reason").map(Into::into);
                review.decided.push(Decision { time: store::now(), ruling, commit, digest, by, reason });
            }
            None => review.explained.extend(store.finding(&commit)?),
        }
    }
    store.decide(&review.decided)?;
    Ok(review)
}

/// The commit id and digest that the entries of one commit record.
fn change_in(entries: &[Entry]) -> Option<(String, Option<String>)> {
    let changes = entries.iter().filter_map(|entry| match &entry.event {
        Event::Commit { digest, finding } => Some((finding.commit.clone(), digest.clone())),
        _ => None,
    });
    changes.max_by_key(|(_, digest)| digest.is_some())
}
