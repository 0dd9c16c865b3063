//! Learning from history.

mod horizon;
pub mod learner;
mod pace;
mod probation;
mod read_ahead;
mod skim;
mod teach;

use anyhow::{Result, ensure};
pub use learner::{Learner, Observer, Step};

use crate::{
    git::{Commit, FAULT_REMEDY, Id, Objects},
    judge::{Decisions, Knowledge},
    settings::Settings,
};

/// What a training run did.
#[derive(Clone, Debug, Default)]
pub struct Training {
    /// Commits read by this run.
    pub read: usize,
    /// Files, or whole commits, that it passed over.
    pub unreadable: usize,
    /// Why the existing model was not built on.
    pub restarted: Option<String>,
}

/// Brings the model file up to date with the history of `tip`, reading only what is new.
pub fn train(
    objects: &Objects,
    settings: &Settings,
    decisions: &Decisions,
    tip: Id,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<(Knowledge, Training)> {
    require_whole_history(objects)?;
    let mut restarted = None;
    let resumed = settings.model.exists().then(|| resume(objects, settings, decisions, tip)).transpose()?;
    let (knowledge, commits) = match resumed {
        Some(Ok(resumed)) => resumed,
        other => {
            restarted = other.and_then(Result::err);
            (Knowledge::new(settings), objects.whole_history(tip)?)
        }
    };
    let (learned_before, is_new) = (knowledge.state.learned, knowledge.state.tip.is_none());
    let mut learner = Learner::new(objects, settings, decisions, knowledge);
    let steps = Step::all(commits);
    let recent = if is_new { learner.skim(&steps, steps.len()) } else { &steps };
    learner.run(recent, &mut (), progress)?;
    learner.digest_held();
    let training = Training { read: steps.len(), unreadable: learner.unreadable, restarted };
    require_most_files(objects, &learner)?;
    let mut knowledge = learner.knowledge;
    if training.read > 0 || knowledge.state.learned != learned_before {
        knowledge.state.fingerprint = fingerprint(settings, decisions, &knowledge);
        // Freeing a long history takes as long as writing the model.
        rayon::join(|| knowledge.save(&settings.model), || drop(steps)).0?;
    }
    Ok((knowledge, training))
}

/// Gives the commits that training skimmed the verdicts that an audit gives them. What was learned stays as it is.
pub fn judge_skimmed(
    objects: &Objects,
    settings: &Settings,
    decisions: &Decisions,
    knowledge: &mut Knowledge,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<()> {
    require_whole_history(objects)?;
    let steps = Step::all(knowledge.state.tip.map_or(Ok(Vec::new()), |tip| objects.whole_history(tip))?);
    let skimmed = steps.iter().take_while(|step| knowledge.records.is_skimmed(step.commit.id)).count();
    let mut learner = Learner::new(objects, settings, decisions, Knowledge::new(settings));
    learner.learn_founding_mailmap(&steps);
    learner.run_steps(&steps[..skimmed], &mut (), progress)?;
    require_most_files(objects, &learner)?;
    let people = learner.knowledge.team.ids_in(&knowledge.team);
    for id in steps[..skimmed].iter().map(|step| step.commit.id) {
        if let Some(mut assessment) = learner.knowledge.records.get(id) {
            assessment.renumber(&people);
            knowledge.records.insert(id, &assessment)?;
        }
    }
    Ok(())
}

/// A few absent files do no harm, but a model of a history with most of its code missing would be wrong.
fn require_most_files(objects: &Objects, learner: &Learner) -> Result<()> {
    let state = &learner.knowledge.state;
    ensure!(
        2 * objects.faults() <= state.learned as usize + state.held.len(),
        "{} files could not be read, as their objects are missing or corrupt; {FAULT_REMEDY}",
        learner.unreadable
    );
    Ok(())
}

pub fn require_whole_history(objects: &Objects) -> Result<()> {
    ensure!(!objects.is_shallow(), "cannot learn from a shallow clone; run `git fetch --unshallow`");
    Ok(())
}

/// The existing model with the commits that it lacks, or why it cannot be built on.
fn resume(
    objects: &Objects,
    settings: &Settings,
    decisions: &Decisions,
    tip: Id,
) -> Result<Result<(Knowledge, Vec<Commit>), String>> {
    let Ok(knowledge) = Knowledge::load(settings) else {
        return Ok(Err("the model file was damaged or of another version".to_owned()));
    };
    if knowledge.state.fingerprint != fingerprint(settings, decisions, &knowledge) {
        return Ok(Err("the roster, the false-alarm budget or the rejected commits changed".to_owned()));
    }
    let history = objects.history(&[tip], |id| knowledge.records.contains(id))?;
    // What was dropped from the branch cannot be unlearned, and may be what it was rewritten to remove.
    if knowledge.state.tip.is_some_and(|old| !history.boundary.contains(&old)) {
        return Ok(Err("the history no longer holds what the model had learned".to_owned()));
    }
    Ok(Ok((knowledge, history.commits)))
}

/// Changes whenever the same history would now be learned differently.
fn fingerprint(settings: &Settings, decisions: &Decisions, knowledge: &Knowledge) -> u64 {
    let mut rejected: Vec<_> = decisions.rejected.ids.iter().filter(|&&id| knowledge.records.contains(id)).collect();
    rejected.sort();
    let inputs = format!("{:?}", (&settings.roster, &settings.former, settings.false_alarms, rejected));
    xxhash_rust::xxh3::xxh3_64(inputs.as_bytes())
}
