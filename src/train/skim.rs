//! Learns the old part of a long history from its stamps and messages, a few of its diffs, and the files it left.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{
    Learner, Step, horizon,
    read_ahead::{self, unread},
    teach::{Taught, teach_text},
};
use crate::{
    change::Change,
    features::{mannerisms::Mannerisms, message, passages::Novelty, spots, written::Written},
    git::{Commit, PathChange},
    judge::{assess, records::Assessment},
    team::{Sighting, identity},
};

/// After a skim, this many commits are learned before the model's verdicts are good enough to keep.
const WARM_UP: usize = 500;
const STUDIED_TOGETHER: usize = 128;
/// Files are read in rounds of this many tasks, each of a few files.
const TASKS: usize = 64;
const FILES_PER_TASK: usize = 4;

impl Learner<'_> {
    /// Skims as many of the steps as it can, which must be a whole history, and returns the rest. The verdicts from
    /// `wanted` on will be kept.
    pub fn skim<'s>(&mut self, steps: &'s [Step], wanted: usize) -> Result<&'s [Step]> {
        let (old, recent) = steps.split_at(horizon::find(steps, wanted, self.decisions));
        let Some(horizon) = old.last() else { return Ok(steps) };
        self.learn_founding_mailmap(steps);
        let keys: Vec<_> =
            steps.par_iter().map(|step| identity::keys(&step.commit.author.name, &step.commit.author.email)).collect();
        let (reverted, is_studied) =
            rayon::join(|| horizon::reverted(steps), || horizon::studied(steps, &keys, old.len()));
        let sightings: Vec<_> = old.par_iter().map(|step| unread_sighting(&step.commit)).collect();
        let (mut studied, mut their_authors) = (Vec::new(), FxHashSet::default());
        for (((step, keys), sighting), is_studied) in old.iter().zip(&keys).zip(sightings).zip(is_studied) {
            self.knowledge.records.insert(step.commit.id, &Assessment::Skimmed)?;
            self.advance_to(&step.commit);
            if !step.learn || reverted.contains(&step.commit.id) {
                continue;
            }
            let author = self.knowledge.team.claim_by(keys).person;
            // Those studied wait to be read together, but each person's commits must be learned in order.
            if studied.len() == STUDIED_TOGETHER || !is_studied && author.is_some_and(|id| their_authors.contains(&id))
            {
                self.study(&std::mem::take(&mut studied));
                their_authors.clear();
            }
            if is_studied {
                studied.push(&step.commit);
                their_authors.extend(author);
            } else {
                self.learn_stamps(&step.commit, keys, sighting);
            }
        }
        self.study(&studied);
        self.learn_files(&horizon.commit);
        self.warm_up = WARM_UP;
        Ok(recent)
    }

    fn learn_stamps(&mut self, commit: &Commit, keys: &[identity::Key], mut sighting: Sighting) {
        let (_, own) = self.knowledge.team.claim_with_habits(keys, commit.committer.time);
        sighting.traits = self.knowledge.stamp_traits(commit, &sighting, own);
        self.knowledge.team.learn(keys, &commit.author, sighting, None);
        self.knowledge.state.rarity.learn_committer(&sighting);
    }

    /// Learns the style of commits. Nothing tells whether one was an attack that a later commit removed, so their text
    /// is not trusted, and a suspect one teaches no style.
    fn study(&mut self, commits: &[&Commit]) {
        let mut ahead = read_ahead::read(self.objects, commits).into_iter();
        let mut left = commits;
        while !left.is_empty() {
            let changes = read_ahead::take(&mut ahead, self.objects, left.iter().copied());
            let batch = left.split_off(..changes.len()).unwrap_or_default();
            self.unreadable += changes.iter().map(unread).sum::<usize>();
            let readable =
                batch.iter().zip(&changes).filter_map(|(commit, change)| Some((*commit, change.as_ref().ok()?)));
            let inputs: Vec<_> = readable.collect();
            let mut assessed = assess(&self.knowledge, &inputs);
            assessed
                .iter_mut()
                .for_each(|assessed| (assessed.lesson.unseen, assessed.lesson.trust) = Default::default());
            let taught = inputs.iter().zip(&assessed).map(|((commit, change), assessed)| {
                let taught = self.taught(commit, change, assessed);
                Taught { teaches_style: taught.teaches_style && !assessed.is_suspect(self.settings), ..taught }
            });
            self.knowledge.teach(&Vec::from_iter(taught));
        }
    }

    /// Makes the text of every file familiar, as reading the commits that wrote it would have.
    fn learn_files(&mut self, commit: &Commit) {
        let Ok(paths) = self.objects.with_reader(|reader| reader.all_paths(commit)) else {
            self.unreadable += 1;
            return;
        };
        for round in paths.chunks(TASKS * FILES_PER_TASK) {
            let (seen, trusted) = (self.knowledge.seen.lookup(), self.knowledge.trusted.lookup());
            let read = |paths: &[PathChange]| {
                let change = self.objects.with_reader(|reader| Change::of_paths(reader, paths.to_vec(), None)).ok()?;
                let written = Written::of(&change, trusted);
                let mut unseen = Novelty::of(&change, &written, seen).unseen;
                spots::find(&change, false, &written, seen, &mut unseen);
                Some((unseen, written.trust(), paths.len() - change.unread().count()))
            };
            let found: Vec<_> = round.par_chunks(FILES_PER_TASK).filter_map(read).collect();
            self.unreadable += round.len() - found.iter().map(|(.., read)| read).sum::<usize>();
            let texts: Vec<_> = found.iter().map(|(unseen, trust, _)| (&unseen[..], &trust[..])).collect();
            teach_text(&mut self.knowledge.seen, &mut self.knowledge.trusted, &texts);
        }
    }
}

fn unread_sighting(commit: &Commit) -> Sighting {
    let mut sighting = Sighting::of(commit);
    sighting.mannerisms = Mannerisms::of(message::own_prose(commit).as_deref(), &Change::default());
    sighting.mark_skimmed();
    sighting
}
