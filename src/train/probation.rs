//! Holds suspect commits back from learning, until they are approved or have stood for long enough.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Learner;
use crate::{
    change::Change,
    git::Commit,
    judge::{Assessed, Survey, knowledge::Held, records::Assessment, taint::Tainted},
};

/// How long a suspect commit stands on the default branch before it is learned.
const PROBATION: i64 = 30 * 86_400;
/// A whole push falls due together, and each of its commits may be huge.
const RELEASED_TOGETHER: usize = 4;

impl Learner<'_> {
    /// Records a commit of the default branch, and says whether it may be learned now.
    pub(super) fn admit(
        &mut self,
        commit: &Commit,
        change: &Change,
        assessed: &Assessed,
        digest: Option<&str>,
    ) -> Result<bool> {
        let kept = if self.warm_up > 0 { Assessment::Skimmed } else { assessed.assessment.brief() };
        self.warm_up = self.warm_up.saturating_sub(1);
        self.knowledge.records.insert(commit.id, &kept)?;
        self.drop_reverted(commit, change);
        self.advance_to(commit);
        let state = &mut self.knowledge.state;
        let is_suspect = assessed.is_suspect(self.settings) || self.decisions.flagged.contains(&commit.id);
        let is_rejected = self.decisions.rejected.contains(commit.id, digest);
        let is_held = is_suspect && !self.decisions.approved.contains(commit.id, digest);
        if is_rejected || is_held {
            assessed.passage.iter().for_each(|passage| state.taint.add(passage.clone()));
            let log_odds = assessed.weighed.as_ref().map_or(0.0, |(_, log_odds)| *log_odds);
            let digest = digest.unwrap_or_default().to_owned();
            let held = Held { id: commit.id, digest, since: state.clock, log_odds };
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
        let is_held = |tainted: &&Tainted| state.held.iter().any(|held| held.id == tainted.commit);
        let watched: Vec<_> = state.taint.iter().filter(is_held).collect();
        let lines: FxHashSet<u64> = watched.iter().flat_map(|tainted| &tainted.lines).map(|&(hash, _)| hash).collect();
        let removed = change.files.iter().flat_map(|file| file.removed()).map(|line| line.hash);
        let mut removed: FxHashSet<u64> = removed.filter(|hash| lines.contains(hash)).collect();
        if !removed.is_empty() {
            change.files.iter().flat_map(|file| file.added()).for_each(|line| _ = removed.remove(&line.hash));
        }
        let undone = watched.iter().filter(|tainted| tainted.is_among(&removed)).map(|tainted| tainted.commit);
        let reverted: Vec<_> = commit.reverts().chain(undone).collect();
        state.held.retain(|held| !reverted.contains(&held.id));
    }

    /// Learns the held commits that were approved or have stood long enough, then recalibrates.
    pub(super) fn release_held(&mut self) {
        let (decisions, state) = (self.decisions, &mut self.knowledge.state);
        state.held.retain(|held| !decisions.rejected.contains(held.id, Some(&held.digest)));
        let is_due = |held: &mut Held| {
            // A pushed commit's own dates can be forged, so its probation runs on the server's clock.
            let stood =
                decisions.arrivals.get(&held.id).map_or(state.clock - held.since, |arrival| decisions.now - arrival);
            stood >= PROBATION || decisions.approved.contains(held.id, Some(&held.digest))
        };
        let due: Vec<Held> = state.held.extract_if(.., is_due).collect();
        let commits: Vec<_> = due.iter().filter_map(|held| self.release(held)).collect();
        for (round, commits) in commits.chunks(RELEASED_TOGETHER).enumerate() {
            if round > 0 {
                self.absorb();
            }
            let lesson = |commit| {
                let change = Change::read(self.objects, commit, None).ok()?;
                let survey = Survey::of(&self.knowledge.familiar, commit, &change, true);
                Some((commit, Assessed::of(&self.knowledge, survey).lesson, !change.files.is_empty()))
            };
            for (commit, lesson, teaches_style) in Vec::from_par_iter(commits.par_iter().filter_map(lesson)) {
                self.teach(commit, lesson, teaches_style);
            }
        }
        self.knowledge.state.members.refresh();
        self.knowledge.state.outsiders.refresh();
    }

    /// A later decision may name a held commit by its digest. Most are released before a run ends, and need none.
    pub(super) fn digest_held(&mut self) {
        self.knowledge.state.held.par_iter_mut().filter(|held| held.digest.is_empty()).for_each(|held| {
            let digest =
                |commit: Commit| Change::read(self.objects, &commit, None).map(|change| change.digest(&commit));
            held.digest = self.objects.commit(held.id).and_then(digest).unwrap_or_default();
        });
    }

    /// `None` if the commit can no longer be read.
    fn release(&mut self, held: &Held) -> Option<Commit> {
        self.knowledge.state.taint.clear(held.id);
        let commit = self.objects.commit(held.id).ok()?;
        if let Some(Assessment::Scored(scored)) = self.knowledge.records.get(held.id)
            && !commit.author.is_bot()
        {
            self.calibrate(scored.is_member, held.log_odds);
        }
        Some(commit)
    }
}
