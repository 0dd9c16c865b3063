//! Learns the old part of a long history from its stamps and messages, a few of its diffs, and the files it left.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{
    Learner, Step, horizon,
    read_ahead::{Chunk, Source, unread},
};
use crate::{
    change::Change,
    features::{mannerisms::Mannerisms, message, novelty::Novelty, spots, written::Written},
    git::{Commit, Objects, PathChange},
    judge::{
        evidence::Lesson,
        familiar::{Familiar, NewText},
    },
    team::{Sighting, identity},
};

/// After a skim, this many commits are learned before the model's verdicts are good enough to keep.
const WARM_UP: usize = 500;
const STUDIED_TOGETHER: usize = 128;
/// A commit's sample of code comes from about this many of its files, so a larger one is studied no further.
const STUDIED_FILES: usize = 16;
/// The diffs among this many skimmed commits are read while those before them are learned.
const SKIMMED_TOGETHER: usize = 4096;
/// Files are read in rounds of this many tasks, each of a few files.
const TASKS: usize = 64;
const FILES_PER_TASK: usize = 4;

/// A skimmed commit that is learned.
struct Skimmed<'a> {
    commit: &'a Commit,
    keys: &'a [identity::Key],
    /// `None` if its diff is read.
    sighting: Option<Sighting>,
}

impl Learner<'_> {
    /// Skims as many of the steps as it can, which must be a whole history, and returns the rest. The verdicts from
    /// `wanted` on will be kept.
    pub fn skim<'s>(&mut self, steps: &'s [Step], wanted: usize) -> &'s [Step] {
        let (old, recent) = steps.split_at(horizon::find(steps, wanted, self.decisions));
        let Some(horizon) = old.last() else { return steps };
        let objects = self.objects;
        let ((), (files, unreadable)) =
            rayon::join(|| self.learn_people(steps, old.len()), || learn_files(objects, &horizon.commit));
        (self.knowledge.familiar.seen, self.knowledge.familiar.trusted) = (files.seen, files.trusted);
        self.unreadable += unreadable;
        self.warm_up = WARM_UP;
        recent
    }

    /// Learns the team, its habits and its styles from the first `count` steps.
    fn learn_people(&mut self, steps: &[Step], count: usize) {
        let keys = |step: &Step| identity::keys(&step.commit.author.name, &step.commit.author.email);
        let (keys, reverted): (Vec<_>, _) =
            rayon::join(|| steps.par_iter().map(keys).collect(), || horizon::reverted(steps));
        let (is_studied, ()) = rayon::join(
            || horizon::studied(steps, &keys, count),
            || {
                self.learn_founding_mailmap(steps);
                self.knowledge.records.mark_skimmed(steps[..count].iter().map(|step| step.commit.id));
            },
        );
        let source = Source::first_files(self.objects, STUDIED_FILES);
        let read = |start: usize| {
            let learned = (start..count.min(start + SKIMMED_TOGETHER)).into_par_iter();
            let learned = learned.filter(|&at| steps[at].learn && !reverted.contains(&steps[at].commit.id));
            let skimmed: Vec<_> = learned
                .map(|at| {
                    let commit = &steps[at].commit;
                    Skimmed { commit, keys: &keys[at], sighting: (!is_studied[at]).then(|| unread_sighting(commit)) }
                })
                .collect();
            let studied = source.read(skimmed.iter().filter(|it| it.sighting.is_none()).map(|it| it.commit));
            (skimmed, studied)
        };
        let mut ahead = read(0);
        for start in (0..count).step_by(SKIMMED_TOGETHER) {
            let (skimmed, studied) = ahead;
            ahead = rayon::join(|| self.learn_skimmed(skimmed, studied), || read(start + SKIMMED_TOGETHER)).1;
        }
        self.absorb();
    }

    fn learn_skimmed(&mut self, skimmed: Vec<Skimmed>, mut studied: Chunk) {
        let (mut waiting, mut their_authors) = (0, FxHashSet::default());
        for Skimmed { commit, keys, sighting } in skimmed {
            self.advance_to(commit);
            let author = self.knowledge.team.claim_by(keys).person;
            // Those studied wait to be assessed together, but each person's commits must be learned in order.
            if waiting == STUDIED_TOGETHER || sighting.is_some() && author.is_some_and(|id| their_authors.contains(&id))
            {
                self.study(&mut studied, std::mem::take(&mut waiting));
                their_authors.clear();
            }
            if let Some(sighting) = sighting {
                self.learn_stamps(commit, keys, sighting);
            } else {
                waiting += 1;
                their_authors.extend(author);
            }
        }
        self.study(&mut studied, waiting);
    }

    fn learn_stamps(&mut self, commit: &Commit, keys: &[identity::Key], mut sighting: Sighting) {
        let (claim, own) = self.knowledge.team.claim_with_habits(keys, commit.committer.time);
        sighting.traits = self.knowledge.stamp_traits(commit, &sighting, own);
        let id = self.knowledge.team.learn(keys, &commit.author, sighting, None);
        // Or else everyone active at the horizon would ask for a lane at once, and many would be given the same.
        if !commit.is_merge() {
            self.knowledge.occupy_lane(id, claim.is_member);
        }
        self.knowledge.state.rarity.learn_committer(&sighting);
    }

    /// Learns the style of commits. Nothing tells whether one was an attack that a later commit removed, so their text
    /// is not trusted, and a suspect one teaches no style.
    fn study(&mut self, chunk: &mut Chunk, mut count: usize) {
        while count > 0 {
            let batch = chunk.batch(count);
            count -= batch.len();
            self.unreadable += batch.iter().map(|(_, change)| unread(change)).sum::<usize>();
            let inputs = batch.iter().filter_map(|(commit, change)| Some((*commit, change.as_ref().ok()?)));
            let inputs: Vec<_> = inputs.collect();
            for (assessed, (commit, change)) in self.assess(&inputs).into_iter().zip(inputs) {
                let teaches_style = !change.files.is_empty() && !assessed.is_suspect(self.settings);
                self.teach(commit, Lesson { text: NewText::default(), ..assessed.lesson }, teaches_style);
            }
        }
    }
}

/// The text of every file, as familiar as reading the commits that wrote it would have made it, and how many files
/// could not be read.
fn learn_files(objects: &Objects, commit: &Commit) -> (Familiar, usize) {
    let (mut familiar, mut unreadable) = (Familiar::default(), 0);
    let Ok(paths) = objects.with_reader(|reader| reader.all_paths(commit)) else { return (familiar, 1) };
    for round in paths.chunks(TASKS * FILES_PER_TASK) {
        let (seen, trusted) = (familiar.seen.lookup(), familiar.trusted.lookup());
        let read = |paths: &[PathChange]| {
            let change = Change::of_paths(objects, paths.to_vec()).ok()?;
            let mut written = Written::of(&change, trusted);
            written.keep_unknown(trusted);
            let mut unseen = Novelty::of(&change, &written, seen, true).unseen;
            unseen.push(spots::hosts(&change, &written, seen));
            Some((NewText { unseen, trust: written.trust() }, paths.len() - change.unread().count()))
        };
        let found: Vec<_> = round.par_chunks(FILES_PER_TASK).filter_map(read).collect();
        unreadable += round.len() - found.iter().map(|(_, read)| read).sum::<usize>();
        familiar.learn(found.iter().map(|(text, _)| text));
    }
    (familiar, unreadable)
}

fn unread_sighting(commit: &Commit) -> Sighting {
    let mut sighting = Sighting::of(commit);
    sighting.mannerisms = Mannerisms::of(message::own_prose(commit).as_deref(), &Change::default());
    sighting.mark_skimmed();
    sighting
}
