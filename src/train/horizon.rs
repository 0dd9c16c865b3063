//! Which commits of a long history are too old to be worth reading in full.

use rustc_hash::FxHashMap;

use super::Step;
use crate::{git::IdSet, judge::Decisions, team::identity::Key};

/// This many commits are read before the first one that matters, not counting merges. Older ones have faded from
/// the style models by then.
const RECENT: usize = 4000;
/// A history is skimmed only if that passes over this many, since reading the files at the horizon costs too.
const MIN_SKIMMED: usize = 2000;
/// Whatever is skimmed has stood for this long, well past any probation.
const MIN_AGE: i64 = 90 * 86_400;
/// The style of someone with `REGULAR` commits is known from their last `STYLE_COMMITS`, however long ago those were.
const REGULAR: usize = 10;
const STYLE_COMMITS: usize = 16;
/// Only the newest of those are read. In a team that large, later people take over the lanes of the earliest.
const MAX_STUDIED: usize = 1500;

/// How many of the oldest steps to skim, when the verdicts from `wanted` on matter. The last of them is on the
/// first-parent line, so its files are what they all led to.
pub fn find(steps: &[Step], wanted: usize, decisions: &Decisions) -> usize {
    // A rejected change may be anywhere under another id, and only reading the diffs keeps it from being learned.
    let Some(last) = steps.last().filter(|_| decisions.rejected.is_empty()) else { return 0 };
    let was_pushed =
        |step: &Step| decisions.arrivals.contains_key(&step.commit.id) || decisions.flagged.contains(&step.commit.id);
    let mut written = (0..wanted).rev().filter(|&at| !steps[at].commit.is_merge());
    let limit = written.nth(RECENT).unwrap_or(0).min(steps.iter().take_while(|step| !was_pushed(step)).count());
    let mut first_parent = Some(last.commit.id);
    let mut line = steps.iter().enumerate().rev().filter(|(_, step)| {
        let is_on_line = first_parent == Some(step.commit.id);
        first_parent = if is_on_line { step.commit.parents.first().copied() } else { first_parent };
        is_on_line
    });
    let is_old = |step: &Step| last.commit.committer.time - step.commit.committer.time >= MIN_AGE;
    line.find(|&(at, step)| at < limit && is_old(step))
        .map(|(at, _)| at + 1)
        .filter(|&count| count >= MIN_SKIMMED)
        .unwrap_or(0)
}

/// For each of the first `skimmed` steps, whether its diff is read all the same. `keys` identifies each step's author.
pub fn studied(steps: &[Step], keys: &[Vec<Key>], skimmed: usize) -> Vec<bool> {
    let name = |at: usize| keys[at].last();
    let mut totals = FxHashMap::<_, usize>::default();
    (0..steps.len()).for_each(|at| *totals.entry(name(at)).or_default() += 1);
    let mut later = FxHashMap::<_, usize>::default();
    let mut is_studied = vec![false; steps.len()];
    for at in (0..steps.len()).rev().filter(|&at| !steps[at].commit.is_merge()) {
        let later = later.entry(name(at)).or_default();
        is_studied[at] = *later < STYLE_COMMITS && totals[&name(at)] >= REGULAR;
        *later += 1;
    }
    is_studied.truncate(skimmed);
    is_studied.iter_mut().rev().filter(|is_studied| **is_studied).skip(MAX_STUDIED).for_each(|older| *older = false);
    is_studied
}

/// The commits that others say they revert. One of them may be an attack that was found.
pub fn reverted(steps: &[Step]) -> IdSet {
    steps.iter().flat_map(|step| step.commit.reverts()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::{Commit, Id, Signature, Stamp};

    const DAY: i64 = 86_400;

    fn id(at: usize) -> Id {
        format!("{at:040x}").parse().unwrap()
    }

    /// A commit every `gap` seconds. In every ten, the last merges the four before it.
    fn history(count: usize, gap: i64) -> Vec<Step> {
        let commit = |at: usize| {
            let stamp = Stamp { time: at as i64 * gap, ..Stamp::default() };
            let parents = match at {
                0 => Vec::new(),
                _ if at % 10 == 9 => vec![id(at - 5), id(at - 1)],
                _ => vec![id(at - 1)],
            };
            let (author, signature) = (stamp.clone(), Signature::None);
            Commit { id: id(at), tree: id(0), parents, author, committer: stamp, signature, message: "".into() }
        };
        Step::all((0..count).map(commit).collect())
    }

    #[test]
    fn it_falls_on_the_first_parent_line_well_before_what_is_wanted() {
        let (steps, mut rng) = (history(12_000, DAY), fastrand::Rng::with_seed(9));
        for wanted in (0..50).map(|_| rng.usize(7000..=steps.len())) {
            let skimmed = find(&steps, wanted, &Decisions::default());
            let read = steps[skimmed..wanted].iter().filter(|step| !step.commit.is_merge()).count();
            assert!((RECENT..RECENT + 10).contains(&read), "{read}");
            assert!(!(5..9).contains(&((skimmed - 1) % 10)), "{skimmed}");
        }
        assert_eq!(find(&steps, 6000, &Decisions::default()), 0);
    }

    #[test]
    fn nothing_new_pushed_or_rejected_is_skimmed() {
        assert_eq!(find(&history(12_000, 60), 12_000, &Decisions::default()), 0);
        let (steps, mut decisions) = (history(12_000, DAY), Decisions::default());
        decisions.arrivals.insert(id(3000), 0);
        assert_eq!(find(&steps, steps.len(), &decisions), 3000);
        decisions.rejected.digests.insert("a rebased change".to_owned());
        assert_eq!(find(&steps, steps.len(), &decisions), 0);
    }
}
