//! What the hook tells the pusher: which commits and what to do, but nothing that would coach a forger.

use super::decide;
use crate::finding::Verdict;
use crate::hook::input::Request;
use crate::hook::notice::describe;
use crate::hook::receive::Answer;
use crate::report::summary::Counts;
use crate::report::words::{CAVEAT, number, short_id};
use crate::store::log::{Entry, Event, Outcome};

const LISTED: usize = 20;

/// Nothing, for a push with nothing to judge.
pub(super) fn lines(answer: &Answer, request: &Request) -> Vec<String> {
    let mut lines = match &answer.review {
        Ok(review) => {
            Vec::from_iter(review.decided.iter().map(|it| format!("{} {}", short_id(&it.commit), decide::describe(it))))
        }
        Err(error) => vec![format!("{error:#}")],
    };
    let notable =
        answer.entries.iter().filter(|entry| entry.flagged || matches!(entry.event, Event::Unfinished { .. }));
    let (mut commits, events): (Vec<&Entry>, Vec<&Entry>) = notable.partition(|entry| entry.finding().is_some());
    commits.sort_by_key(|entry| entry.finding().map(|finding| finding.verdict));
    for group in [&commits, &events] {
        lines.extend(group.iter().take(LISTED).map(|entry| describe_entry(entry)));
        lines.extend((group.len() > LISTED).then(|| format!("and {} more", number(group.len() - LISTED))));
    }
    lines.extend(answer.errors.iter().map(|error| format!("failed: {error:#}")));

    let counts = Counts::of(answer.entries.iter().filter_map(Entry::finding)).with(Verdict::Unsure, answer.unjudged);
    lines.extend((counts.total() > 0).then(|| counts.to_string()));
    if answer.is_young && request.updates.iter().any(|update| update.new.is_some()) {
        lines.push("There is too little history to judge by yet; softid will learn from the default branch.".into());
    }
    lines.extend(advice(answer, !commits.is_empty(), request.remote.is_some()).map(str::to_owned));
    lines.extend((!commits.is_empty()).then(|| CAVEAT.to_owned()));
    lines
}

fn describe_entry(entry: &Entry) -> String {
    // Why a commit could not be read says nothing about how commits are judged. For a suspect it follows the evidence.
    let unread = entry.finding().filter(|finding| finding.is_failure());
    let cause = unread.and_then(|finding| match finding.verdict {
        Verdict::Unsure => finding.reasons.first(),
        _ => finding.reasons.last(),
    });
    let cause = cause.map(|cause| format!(": {cause}"));
    describe(&entry.event) + &cause.unwrap_or_default()
}

fn advice(answer: &Answer, flags_commits: bool, is_local: bool) -> Option<&'static str> {
    let has_failed = answer.is_incomplete;
    Some(match answer.outcome {
        Outcome::Refused if flags_commits && is_local => {
            "The push is refused. Read `softid explain COMMIT`; if it is fine, run `softid approve COMMIT`."
        }
        Outcome::Refused if flags_commits => {
            "The push is refused. Ask a maintainer to look at these commits and approve them, then push again."
        }
        Outcome::Refused if answer.unjudged > 0 && answer.errors.is_empty() => {
            "The push is refused, as not all of it was judged. Push it in smaller parts, or tell a maintainer."
        }
        Outcome::Refused if has_failed => "The push is refused, as it could not be checked. Tell a maintainer.",
        Outcome::Refused => "The push is refused.",
        Outcome::Accepted if answer.is_deferred => "The push is accepted; the rest will be judged after the push.",
        Outcome::Accepted if flags_commits && is_local => "The push goes ahead. Read `softid explain COMMIT`.",
        Outcome::Accepted if flags_commits => {
            "The push is accepted. If you do not recognise these commits, tell a maintainer now."
        }
        Outcome::Accepted if has_failed => "The push is accepted, though softid failed. Tell a maintainer.",
        Outcome::Accepted => return None,
    })
}
