//! Walks a history in order, assessing each batch of commits just before learning it.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{
    read_ahead::{self, ReadAhead},
    teach::Taught,
};
use crate::{
    change::Change,
    git::{Commit, Objects, parse_mailmap},
    judge::{Assessed, Decisions, Knowledge, assess, knowledge::Held, records::Assessment},
    settings::Settings,
};

/// Commits are read this many ahead of the learning.
const CHUNK: usize = 512;
/// Commits assessed by the same model. In a push, too, the model lacks the commits just before.
const MAX_BATCH: usize = 64;
const ASSESSED_TOGETHER: usize = 16;
/// How long a suspect commit stands on the default branch before it is learned.
const PROBATION: i64 = 30 * 86_400;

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
    pub knowledge: Knowledge,
    /// Files, or whole commits, that could not be read.
    pub unreadable: usize,
}

impl<'a> Learner<'a> {
    pub fn new(objects: &'a Objects, settings: &'a Settings, decisions: &'a Decisions, knowledge: Knowledge) -> Self {
        Self { objects, settings, decisions, warm_up: 0, knowledge, unreadable: 0 }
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
        if let Some(round) = self.knowledge.softid_round(true) {
            self.knowledge.softid = round();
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
        let objects = self.objects;
        let read = |chunk: &[Step]| read_ahead::read(objects, &Vec::from_iter(chunk.iter().map(|step| &step.commit)));
        let mut chunks = steps.chunks(CHUNK);
        let mut current = chunks.next().map(|chunk| (chunk, read(chunk)));
        let mut done = 0;
        while let Some((chunk, changes)) = current {
            let next = chunks.next();
            let softid_round = self.knowledge.softid_round(next.is_none());
            let (result, (softid, next)) = rayon::join(
                || self.run_chunk(chunk, changes, observer),
                || rayon::join(|| softid_round.map(|round| round()), || next.map(|chunk| (chunk, read(chunk)))),
            );
            result?;
            if let Some(softid) = softid {
                self.knowledge.softid = softid;
            }
            done += chunk.len();
            progress(done as u64, steps.len() as u64);
            current = next;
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

    fn run_chunk(&mut self, steps: &[Step], ahead: Vec<ReadAhead>, observer: &mut dyn Observer) -> Result<()> {
        let (mut ahead, mut start) = (ahead.into_iter(), 0);
        while start < steps.len() {
            // A young history changes too fast for large batches.
            let mut room = (self.knowledge.state.learned as usize / 16).clamp(1, MAX_BATCH);
            let batch = steps[start..].iter().take_while(|step| {
                let has_room = room > 0;
                room -= usize::from(has_room && step.learn);
                has_room
            });
            let changes = read_ahead::take(&mut ahead, self.objects, batch.map(|step| &step.commit));
            self.run_batch(&steps[start..start + changes.len()], &changes, observer)?;
            start += changes.len();
        }
        Ok(())
    }

    fn run_batch(&mut self, steps: &[Step], changes: &[Result<Change>], observer: &mut dyn Observer) -> Result<()> {
        let nothing = Change::default();
        let inputs: Vec<_> = steps
            .iter()
            .zip(changes)
            .map(|(step, change)| (&step.commit, change.as_ref().unwrap_or(&nothing)))
            .collect();
        let knowledge = &self.knowledge;
        let mut assessed: Vec<Assessed> =
            inputs.par_chunks(ASSESSED_TOGETHER).flat_map_iter(|inputs| assess(knowledge, inputs)).collect();
        let mut is_taught = Vec::with_capacity(steps.len());
        for ((step, change), assessed) in steps.iter().zip(changes).zip(&mut assessed) {
            self.unreadable += read_ahead::unread(change);
            if let Err(error) = change {
                assessed.assessment = Assessment::unreadable(error);
            }
            assessed.inherit(step.commit.id, self.knowledge.state.taint.iter());
            is_taught.push(step.learn && self.admit(&step.commit, change.as_ref().unwrap_or(&nothing), assessed)?);
        }
        let seen = steps.iter().zip(changes).zip(&assessed);
        let seen: Vec<_> = seen
            .map(|((step, change), assessed)| Seen {
                commit: &step.commit,
                change: change.as_ref().ok(),
                assessment: &assessed.assessment,
            })
            .collect();
        observer.observe(&self.knowledge, &seen)?;
        let taught = inputs.iter().zip(&assessed).zip(is_taught).filter(|(_, is_taught)| *is_taught);
        let taught: Vec<_> =
            taught.map(|(((commit, change), assessed), _)| self.taught(commit, change, assessed)).collect();
        self.knowledge.teach(&taught);
        self.release_held();
        Ok(())
    }

    pub(super) fn taught<'b>(&self, commit: &'b Commit, change: &Change, assessed: &'b Assessed) -> Taught<'b> {
        let arrival = self.decisions.arrivals.get(&commit.id).copied();
        Taught { commit, lesson: &assessed.lesson, arrival, teaches_style: !change.files.is_empty() }
    }

    /// Records a commit of the default branch, and says whether it may be learned now.
    fn admit(&mut self, commit: &Commit, change: &Change, assessed: &Assessed) -> Result<bool> {
        let kept = if self.warm_up > 0 { Assessment::Skimmed } else { assessed.assessment.brief() };
        self.warm_up = self.warm_up.saturating_sub(1);
        self.knowledge.records.insert(commit.id, &kept)?;
        self.drop_reverted(commit, change);
        self.advance_to(commit);
        let state = &mut self.knowledge.state;
        let is_suspect = assessed.is_suspect(self.settings) || self.decisions.flagged.contains(&commit.id);
        let digest = (is_suspect || self.decisions.has_digests()).then(|| change.digest(commit));
        let is_rejected = self.decisions.rejected.contains(commit.id, digest.as_deref());
        let is_held = is_suspect && !self.decisions.approved.contains(commit.id, digest.as_deref());
        if is_rejected || is_held {
            assessed.passage.iter().for_each(|passage| state.taint.add(passage.clone()));
            let log_odds = assessed.weighed.as_ref().map_or(0.0, |(_, log_odds)| *log_odds);
            let held = Held { id: commit.id, digest: digest.unwrap_or_default(), since: state.clock, log_odds };
            state.held.extend((!is_rejected).then_some(held));
            return Ok(false);
        }
        // Bots nearly always fit, and counting them would spend their share of the false alarms on people.
        if let (Assessment::Scored(scored), Some((_, log_odds))) = (&assessed.assessment, &assessed.weighed)
            && !commit.author.is_bot()
        {
            self.calibrate(scored.is_member, *log_odds);
        }
        Ok(true)
    }

    pub(super) fn advance_to(&mut self, commit: &Commit) {
        let state = &mut self.knowledge.state;
        state.tip = Some(commit.id);
        // One wild date must not end every probation at once, nor stop the clock for good.
        if commit.committer.time <= self.decisions.now {
            state.clock += (commit.committer.time - state.latest).clamp(0, PROBATION / 3);
            state.latest = state.latest.max(commit.committer.time);
        }
    }

    fn calibrate(&mut self, is_member: bool, log_odds: f32) {
        let state = &mut self.knowledge.state;
        if is_member { &mut state.members } else { &mut state.outsiders }.record(log_odds);
    }

    /// A held commit that is reverted, by name or by removing its passage, is never learned.
    fn drop_reverted(&mut self, commit: &Commit, change: &Change) {
        let state = &mut self.knowledge.state;
        if state.held.is_empty() {
            return;
        }
        let mut removed: FxHashSet<u64> =
            change.files.iter().flat_map(|file| file.removed()).map(|line| line.hash).collect();
        change.files.iter().flat_map(|file| file.added()).for_each(|line| _ = removed.remove(&line.hash));
        let undone = state.taint.iter().filter(|tainted| tainted.is_among(&removed)).map(|tainted| tainted.commit);
        let reverted: Vec<_> = commit.reverts().chain(undone).collect();
        state.held.retain(|held| !reverted.contains(&held.id));
    }

    /// Learns the held commits that were approved or have stood long enough, then recalibrates.
    fn release_held(&mut self) {
        let (decisions, state) = (self.decisions, &mut self.knowledge.state);
        state.held.retain(|held| !decisions.rejected.contains(held.id, Some(&held.digest)));
        let is_due = |held: &mut Held| {
            // A pushed commit's own dates can be forged, so its probation runs on the server's clock.
            let stood =
                decisions.arrivals.get(&held.id).map_or(state.clock - held.since, |arrival| decisions.now - arrival);
            stood >= PROBATION || decisions.approved.contains(held.id, Some(&held.digest))
        };
        let due: Vec<Held> = state.held.extract_if(.., is_due).collect();
        // One at a time, since a whole push falls due together and each commit may be huge.
        due.iter().for_each(|held| _ = self.release(held));
        self.knowledge.state.members.refresh();
        self.knowledge.state.outsiders.refresh();
    }

    /// `None` if the commit can no longer be read.
    fn release(&mut self, held: &Held) -> Option<()> {
        self.knowledge.state.taint.clear(held.id);
        let commit = self.objects.commit(held.id).ok()?;
        let change = self.objects.with_reader(|reader| Change::read(reader, &commit, None)).ok()?;
        if let Some(Assessment::Scored(scored)) = self.knowledge.records.get(held.id)
            && !commit.author.is_bot()
        {
            self.calibrate(scored.is_member, held.log_odds);
        }
        let assessed = assess(&self.knowledge, &[(&commit, &change)]).remove(0);
        let taught = self.taught(&commit, &change, &assessed);
        self.knowledge.teach(&[taught]);
        Some(())
    }
}

fn learned(steps: &[Step]) -> impl DoubleEndedIterator<Item = &Commit> {
    steps.iter().filter(|step| step.learn).map(|step| &step.commit)
}
