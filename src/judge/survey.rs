//! Measures what a commit holds, which is most of the work of judging it and needs nothing known of its author.

use rustc_hash::FxHashSet;

use super::familiar::{Familiar, NewText};
use crate::{
    change::Change,
    features::{
        mannerisms::Mannerisms,
        message,
        novelty::{Novelty, Tally},
        passages::{self, Passage},
        spots::{self, Spot},
        views::Views,
        written::{Written, recent_removals},
    },
    git::Commit,
};

/// SoftId reads this much of a commit's code, and needs at least the minimum.
const DOCUMENT_BYTES: std::ops::Range<usize> = 40..2000;

pub struct Survey<'a> {
    pub commit: &'a Commit,
    pub change: &'a Change,
    pub written: Written<'a>,
    /// The hashes of the lines written.
    pub lines: FxHashSet<u64>,
    pub has_prose: bool,
    pub views: Views,
    pub mannerisms: Mannerisms,
    /// Over all the lines written.
    pub grams: Tally,
    pub passages: Vec<Passage>,
    pub spots: Vec<Spot>,
    pub p_other: Option<f32>,
    /// Of the removed lines, how many were sampled, and how many of those had just landed.
    pub removals: (usize, usize),
    pub text: NewText,
}

impl<'a> Survey<'a> {
    pub fn of(familiar: &Familiar, commit: &'a Commit, change: &'a Change, may_be_learned: bool) -> Self {
        let (seen, trusted) = (familiar.seen.lookup(), familiar.trusted.lookup());
        let (written, prose) = (Written::of(change, trusted), message::own_prose(commit));
        let foreign = || {
            let novelty = Novelty::of(change, &written, seen, may_be_learned);
            (passages::find(change, &written, &novelty, seen), novelty.grams(), novelty.unseen)
        };
        let rare = || {
            let lines = written.lines.iter().map(|written| written.line.hash).collect();
            let trust = if may_be_learned { written.trust() } else { Vec::new() };
            (spots::find(change, commit.is_merge(), &written, seen), lines, trust)
        };
        let manner = || {
            let document = document(&written.sample).filter(|_| familiar.softid.is_trained());
            let p_other = document.map(|document| familiar.softid.p_other(&[document])[0]);
            (p_other, Mannerisms::of(prose.as_deref(), change), recent_removals(change, trusted))
        };
        let views = || Views::of(prose.as_deref(), change, &written);
        let ((foreign, rare), (views, manner)) =
            rayon::join(|| rayon::join(foreign, rare), || rayon::join(views, manner));
        let ((passages, grams, mut unseen), ((spots, hosts), lines, trust)) = (foreign, rare);
        let ((p_other, mannerisms, removals), has_prose) = (manner, prose.is_some());
        unseen.push(hosts);
        let text = NewText { unseen, trust };
        Self {
            commit,
            change,
            written,
            lines,
            has_prose,
            views,
            mannerisms,
            grams,
            passages,
            spots,
            p_other,
            removals,
            text,
        }
    }
}

/// The part of a commit's sample of code that SoftId reads.
pub fn document(sample: &[u8]) -> Option<&[u8]> {
    (sample.len() >= DOCUMENT_BYTES.start).then(|| &sample[..sample.len().min(DOCUMENT_BYTES.end)])
}
