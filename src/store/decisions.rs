//! What people decided about flagged commits.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::journal::Journal;
use crate::judge::Decisions;

/// What a person can decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    /// The change is fine.
    Approved,
    /// The change must never be learned.
    Rejected,
}

/// One decision. A later one on the same commit or change overrules it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// When it was made.
    pub time: Timestamp,
    /// Which way.
    #[serde(rename = "decision")]
    pub ruling: Ruling,
    /// The full commit id.
    pub commit: String,
    /// Names the change across a rebase; `None` if the diff could not be read.
    pub digest: Option<String>,
    /// Who made it.
    pub by: String,
    /// Why, in their words.
    pub reason: Option<String>,
}

impl Ruling {
    /// The word used in every output format.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Rejected => "rejected",
        }
    }
}

impl Store {
    /// Records decisions, all or none.
    pub fn decide(&self, decisions: &[Decision]) -> Result<()> {
        self.decision_journal().append(decisions, true)
    }

    /// Every decision, oldest first. A damaged line is an error, because it may have been a rejection.
    pub fn decision_history(&self) -> Result<Vec<Decision>> {
        let journal = self.decision_journal();
        let read = journal.read()?;
        let path = journal.path().display();
        ensure!(read.damaged == 0, "{path} has lines that are not decisions; repair them, or restore it from a backup");
        Ok(read.records)
    }

    /// The decisions that stand.
    pub fn decisions(&self) -> Result<Decisions> {
        let mut decisions = Decisions { now: super::now().as_second(), ..Decisions::default() };
        for Decision { ruling, commit, digest, .. } in self.decision_history()? {
            let (chosen, overruled) = match ruling {
                Ruling::Approved => (&mut decisions.approved, &mut decisions.rejected),
                Ruling::Rejected => (&mut decisions.rejected, &mut decisions.approved),
            };
            let id = commit.parse()?;
            overruled.ids.remove(&id);
            chosen.ids.insert(id);
            if let Some(digest) = digest {
                overruled.digests.remove(&digest);
                chosen.digests.insert(digest);
            }
        }
        Ok(decisions)
    }

    fn decision_journal(&self) -> Journal<Decision> {
        Journal::new(self, "decisions.jsonl")
    }
}
