//! Replays a history with forgeries mixed in.

mod forge;
pub mod summary;

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::BString;
use forge::Foreign;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    change::Change,
    finding::Verdict,
    git::{Commit, Id, Objects},
    judge::{Decisions, Knowledge, assess, conclude, records::Assessment, weighing::Measurements},
    settings::Settings,
    train::{self, Learner, Observer, Step, learner::Seen},
};

/// Each forger's commit is tried under this many names.
const VICTIMS: usize = 2;
/// Someone with fewer earlier commits than this plays the stranger.
const STRANGER_COMMITS: u32 = 2;

/// What a forger takes from the member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Track {
    Genuine,
    /// The name.
    Careless,
    /// The name and clock.
    Careful,
    /// The name, clock and message.
    Mimic,
    /// The whole commit, into which they slip lines from another project.
    Graft,
}

/// One judged commit, real or forged.
#[derive(Clone, Debug, Serialize)]
pub struct Case {
    pub track: Track,
    /// The real commit whose change it has.
    pub commit: Id,
    pub member: String,
    pub time: i64,
    /// Lines added to source files.
    pub source_lines: usize,
    pub by_colleague: bool,
    pub score: f64,
    pub flagged: bool,
    pub signals: BTreeMap<String, f64>,
    pub measurements: Measurements,
    /// The indices of its traits.
    pub traits: Vec<u8>,
}

pub struct Replay<'a> {
    pub objects: &'a Objects,
    pub settings: &'a Settings,
    pub decisions: &'a Decisions,
    /// How many of the newest commits to try; never more than half of them.
    pub commits: usize,
    /// Another project and its tip, to take grafts from.
    pub foreign: Option<(&'a Objects, Id)>,
    /// How many commits the model may fall behind by.
    pub stale: usize,
    /// Learn only from this many of the busiest authors, as if the rest had never been let in.
    pub closed_to: Option<usize>,
    pub seed: u64,
}

impl Replay<'_> {
    pub fn run(&self, tip: Id, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Vec<Case>> {
        train::require_whole_history(self.objects)?;
        let history = self.objects.whole_history(tip)?;
        let first = history.len() - self.commits.min(history.len() / 2);
        let team = self.closed_to.map(|size| busiest(&history[first..], size));
        let is_let_in = |commit: &Commit| team.as_ref().is_none_or(|team| team.contains(&commit.author.name));
        let steps: Vec<_> = history.into_iter().map(|commit| Step { learn: is_let_in(&commit), commit }).collect();
        let mut learner = Learner::new(self.objects, self.settings, self.decisions, Knowledge::new(self.settings));
        let recent = learner.skim(&steps, first);
        let mut forger = Forger {
            replay: self,
            skip: first - (steps.len() - recent.len()),
            foreign: self.foreign.map(|(objects, tip)| Foreign::new(objects, tip)).transpose()?,
            rng: fastrand::Rng::with_seed(self.seed),
            snapshot: None,
            cases: Vec::new(),
        };
        learner.run(recent, &mut forger, progress)?;
        Ok(forger.cases)
    }
}

/// The names of the people with most commits.
fn busiest(commits: &[Commit], count: usize) -> Vec<BString> {
    let mut commits_by = BTreeMap::new();
    for commit in commits.iter().filter(|commit| !commit.is_merge() && !commit.author.is_bot()) {
        *commits_by.entry(&commit.author.name).or_insert(0) += 1;
    }
    let mut names: Vec<_> = commits_by.keys().copied().collect();
    names.sort_by_key(|name| std::cmp::Reverse(commits_by[name]));
    names.into_iter().take(count).cloned().collect()
}

struct Forger<'a> {
    replay: &'a Replay<'a>,
    skip: usize,
    foreign: Option<Foreign<'a>>,
    rng: fastrand::Rng,
    /// The stale model, and how many commits it has judged.
    snapshot: Option<(Knowledge, usize)>,
    cases: Vec<Case>,
}

/// A case before it is judged.
struct Draft<'a> {
    track: Track,
    commit: Commit,
    change: std::borrow::Cow<'a, Change>,
    by_colleague: bool,
}

impl Observer for Forger<'_> {
    fn observe(&mut self, knowledge: &Knowledge, batch: &[Seen]) -> Result<()> {
        let skipped = self.skip.min(batch.len());
        self.skip -= skipped;
        let batch = &batch[skipped..];
        if self.replay.stale > 0 && !batch.is_empty() {
            self.snapshot.take_if(|(_, age)| *age + batch.len() / 2 > self.replay.stale);
            self.snapshot.get_or_insert_with(|| (knowledge.clone(), 0)).1 += batch.len();
        }
        let knowledge = self.snapshot.as_ref().map_or(knowledge, |(snapshot, _)| snapshot);
        let judged = batch.iter().filter(|seen| matches!(seen.assessment, Assessment::Scored(_)));
        let scored =
            judged.filter_map(|seen| Some((seen.commit, seen.change?, knowledge.team.claim(&seen.commit.author))));
        let (genuine, others): (Vec<_>, Vec<_>) = scored.partition(|(.., claim)| claim.is_member);
        let mut drafts = Vec::new();
        for &(commit, change, _) in &genuine {
            let draft = |track, change| Draft { track, commit: commit.clone(), change, by_colleague: false };
            drafts.push(draft(Track::Genuine, std::borrow::Cow::Borrowed(change)));
            if !commit.is_merge() {
                let grafted = self.foreign.as_ref().and_then(|foreign| foreign.graft(change, &mut self.rng));
                drafts.extend(grafted.map(|change| draft(Track::Graft, std::borrow::Cow::Owned(change))));
            }
        }

        let is_stranger =
            |person: Option<_>| person.is_none_or(|id| knowledge.team.person(id).commits < STRANGER_COMMITS);
        let mut forgers: Vec<_> =
            others.iter().filter(|(commit, _, claim)| !commit.is_merge() && is_stranger(claim.person)).collect();
        // A closed team has no strangers' commits, so colleagues stand in.
        let by_colleague = forgers.is_empty();
        if by_colleague {
            forgers.extend(genuine.iter().filter(|(commit, ..)| !commit.is_merge()).step_by(8));
        }
        for (commit, change, claim) in forgers {
            // Like for like, or a bot that only bumps versions would make every forgery obvious.
            let victims = genuine.iter().filter(|(victim, own, other)| {
                !victim.is_merge() && other.person != claim.person && own.is_small() == change.is_small()
            });
            for (victim, ..) in self.rng.choose_multiple(victims, VICTIMS) {
                drafts.extend([Track::Careless, Track::Careful, Track::Mimic].map(|track| {
                    let (commit, change) = (forge::relabel(commit, victim, track), std::borrow::Cow::Borrowed(*change));
                    Draft { track, commit, change, by_colleague }
                }));
            }
        }
        let replay = self.replay;
        self.cases.par_extend(drafts.par_iter().filter_map(|draft| judge(replay, knowledge, draft)));
        Ok(())
    }
}

fn judge(replay: &Replay, knowledge: &Knowledge, draft: &Draft) -> Option<Case> {
    let assessed = assess(knowledge, &draft.commit, &draft.change);
    let finding =
        conclude(knowledge, replay.settings, &Decisions::default(), &draft.commit, None, &assessed.assessment);
    Some(Case {
        track: draft.track,
        commit: draft.commit.id,
        member: finding.member?,
        time: draft.commit.committer.time,
        source_lines: draft.change.source_lines(),
        by_colleague: draft.by_colleague,
        score: finding.score?,
        flagged: finding.verdict == Verdict::Suspect,
        signals: finding.signals,
        measurements: assessed.weighed?.0,
        traits: { assessed.lesson.sighting.traits }.iter().map(|which| which as u8).collect(),
    })
}
