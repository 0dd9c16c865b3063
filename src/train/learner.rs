//! Walks a history in order, assessing each batch of commits just before learning it.

use anyhow::Result;
use rayon::prelude::*;

use super::{
    pace::{self, CHUNK},
    read_ahead::{self, Chunk, Source},
    teach::Unabsorbed,
};
use crate::{
    change::Change,
    git::{Commit, Objects, parse_mailmap},
    judge::{Assessed, Decisions, Knowledge, Survey, evidence::Lesson, records::Assessment},
    settings::Settings,
};

/// Commits assessed by the same model. In a push, too, the model lacks the commits just before.
const MAX_BATCH: usize = 64;

pub struct Step {
    pub commit: Commit,
    /// If not, the commit is judged and leaves no trace.
    pub learn: bool,
}

impl Step {
    /// Steps that learn each of the commits.
    pub fn all(commits: Vec<Commit>) -> Vec<Self> {
        commits.into_iter().map(|commit| Self { commit, learn: true }).collect()
    }
}

/// A commit just after it was assessed.
pub struct Seen<'a> {
    pub commit: &'a Commit,
    pub change: Option<&'a Change>,
    pub assessment: &'a Assessment,
    /// Of its author and diff, if any decision goes by that.
    pub digest: Option<&'a str>,
}

/// Hears of each batch, with the knowledge that it was assessed by.
pub trait Observer: Send {
    fn observe(&mut self, knowledge: &Knowledge, batch: &[Seen]) -> Result<()>;
}

impl Observer for () {
    fn observe(&mut self, _: &Knowledge, _: &[Seen]) -> Result<()> {
        Ok(())
    }
}

pub struct Learner<'a> {
    pub(super) objects: &'a Objects,
    pub(super) settings: &'a Settings,
    pub(super) decisions: &'a Decisions,
    /// How many more commits to learn before their verdicts are kept.
    pub(super) warm_up: usize,
    /// They are absorbed while the next commits are surveyed.
    lessons: Vec<Unabsorbed>,
    pub knowledge: Knowledge,
    /// Files, or whole commits, that could not be read.
    pub unreadable: usize,
}

impl<'a> Learner<'a> {
    pub fn new(objects: &'a Objects, settings: &'a Settings, decisions: &'a Decisions, knowledge: Knowledge) -> Self {
        Self { objects, settings, decisions, warm_up: 0, lessons: Vec::new(), knowledge, unreadable: 0 }
    }

    /// The steps come parents first.
    pub fn run(
        &mut self,
        steps: &[Step],
        observer: &mut dyn Observer,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<()> {
        self.learn_founding_mailmap(steps);
        self.run_steps(steps, observer, progress)?;
        self.release_held();
        self.absorb();
        if let Some(round) = self.knowledge.softid_round(true) {
            self.knowledge.familiar.softid = round();
        }
        self.learn_mailmap(learned(steps).next_back(), false);
        Ok(())
    }

    pub(super) fn run_steps(
        &mut self,
        steps: &[Step],
        observer: &mut dyn Observer,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<()> {
        let source = Source::whole(self.objects);
        let read =
            |start: usize| source.read(steps[pace::read_together(start, steps.len())].iter().map(|step| &step.commit));
        let (mut ahead, mut done) = (read(0), 0);
        while done < steps.len() {
            let end = pace::end_of_round(done, steps.len());
            let round = self.knowledge.softid_round(end == steps.len());
            let run = || {
                while done < end {
                    let now = &steps[pace::read_together(done, steps.len())];
                    done += now.len();
                    let run = || now.chunks(CHUNK).try_for_each(|steps| self.run_chunk(steps, &mut ahead, observer));
                    let (result, next) = rayon::join(run, || read(done));
                    result?;
                    ahead = next;
                    progress(done as u64, steps.len() as u64);
                }
                anyhow::Ok(())
            };
            let (result, softid) = rayon::join(run, || round.map(|round| round()));
            result?;
            if let Some(softid) = softid {
                self.knowledge.familiar.softid = softid;
            }
        }
        Ok(())
    }

    /// Only a `.mailmap` from before the hook was installed may join two members.
    pub(super) fn learn_founding_mailmap(&mut self, steps: &[Step]) {
        let founding = learned(steps).take_while(|commit| !self.decisions.arrivals.contains_key(&commit.id)).last();
        let is_founded = self.decisions.arrivals.keys().any(|&id| self.knowledge.records.contains(id));
        self.learn_mailmap(founding.filter(|_| !is_founded), true);
    }

    fn learn_mailmap(&mut self, commit: Option<&Commit>, may_join_members: bool) {
        let text =
            commit.and_then(|commit| self.objects.with_reader(|reader| reader.top_file(commit, ".mailmap")).ok()?);
        self.knowledge.team.learn_mailmap(&parse_mailmap(&text.unwrap_or_default()), may_join_members);
    }

    fn run_chunk(&mut self, mut steps: &[Step], chunk: &mut Chunk, observer: &mut dyn Observer) -> Result<()> {
        while !steps.is_empty() {
            // A young history changes too fast for large batches.
            let room = (self.knowledge.state.learned as usize / 16).clamp(1, MAX_BATCH);
            let last = (0..steps.len()).filter(|&at| steps[at].learn).nth(room - 1);
            let batch = chunk.batch(last.map_or(steps.len(), |at| at + 1));
            self.run_batch(steps.split_off(..batch.len()).unwrap_or_default(), &batch, observer)?;
            rayon::join(|| self.release_held(), || batch.into_par_iter().with_min_len(16).for_each(drop));
        }
        Ok(())
    }

    fn run_batch(
        &mut self,
        steps: &[Step],
        batch: &[(&Commit, Result<Change>)],
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let nothing = Change::default();
        let inputs: Vec<_> =
            batch.iter().map(|(commit, change)| (*commit, change.as_ref().unwrap_or(&nothing))).collect();
        let has_digests = self.decisions.has_digests();
        let digests = || {
            Vec::from_par_iter(inputs.par_iter().filter(|_| has_digests).map(|(commit, change)| change.digest(commit)))
        };
        let (mut assessed, digests) = rayon::join(|| self.assess(&inputs), digests);
        let digest = |at: usize| digests.get(at).map(String::as_str);
        let (mut is_taught, mut left_out) = (Vec::with_capacity(steps.len()), 0);
        for (at, (&(commit, change), assessed)) in inputs.iter().zip(&mut assessed).enumerate() {
            self.unreadable += read_ahead::unread(&batch[at].1);
            if let Err(error) = &batch[at].1 {
                assessed.assessment = Assessment::unreadable(error);
            }
            // It was assessed before the suspects of its own batch were known.
            assessed.inherit(commit.id, self.knowledge.state.taint.iter().rev().take(left_out));
            is_taught.push(steps[at].learn && self.admit(commit, change, assessed, digest(at))?);
            left_out += usize::from(!is_taught[at]);
        }
        let seen = batch.iter().zip(&assessed).enumerate().map(|(at, ((commit, change), assessed))| {
            let change = change.as_ref().ok();
            Seen { commit, change, assessment: &assessed.assessment, digest: change.and(digest(at)) }
        });
        observer.observe(&self.knowledge, &Vec::from_iter(seen))?;
        for (((commit, change), assessed), _) in
            inputs.into_iter().zip(assessed).zip(is_taught).filter(|(_, is_taught)| *is_taught)
        {
            self.teach(commit, assessed.lesson, !change.files.is_empty());
        }
        Ok(())
    }

    /// Absorbs the lessons so far, and assesses commits by what is then known.
    pub(super) fn assess(&mut self, inputs: &[(&Commit, &Change)]) -> Vec<Assessed> {
        let surveys: Vec<_> = self.knowledge.absorb(std::mem::take(&mut self.lessons), |familiar| {
            inputs
                .par_iter()
                .with_max_len(1)
                .map(|(commit, change)| Survey::of(familiar, commit, change, true))
                .collect()
        });
        let assess = |survey: Survey| {
            let (id, mut assessed) = (survey.commit.id, Assessed::of(&self.knowledge, survey));
            assessed.inherit(id, self.knowledge.state.taint.iter());
            assessed
        };
        surveys.into_par_iter().map(assess).collect()
    }

    pub(super) fn teach(&mut self, commit: &Commit, lesson: Lesson, teaches_style: bool) {
        let arrival = self.decisions.arrivals.get(&commit.id).copied();
        self.lessons.extend(self.knowledge.teach(commit, lesson, arrival, teaches_style));
    }

    pub(super) fn absorb(&mut self) {
        self.knowledge.absorb(std::mem::take(&mut self.lessons), |_| ());
    }
}

fn learned(steps: &[Step]) -> impl DoubleEndedIterator<Item = &Commit> {
    steps.iter().filter(|step| step.learn).map(|step| &step.commit)
}
