//! The findings log: what the hooks saw, and what they did about it.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::journal::{Journal, Records};
use crate::finding::Finding;

/// The fewest digits that name a commit, as in git.
const SHORTEST_ID: usize = 4;

/// One line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The push that it belongs to.
    #[serde(flatten)]
    pub push: Push,
    /// Whether a maintainer should look.
    pub flagged: bool,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// What all the entries of one push have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Push {
    /// Unique to the push.
    #[serde(rename = "push")]
    pub id: String,
    /// When it arrived, by the server's clock.
    pub arrived: Timestamp,
    /// Whom the host authenticated.
    pub pusher: Option<String>,
    /// Softid's answer. Another hook may still have refused an accepted push.
    pub outcome: Outcome,
}

/// Softid's answer to a push.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Let through.
    Accepted,
    /// Turned away.
    Refused,
}

/// Something that the hooks record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// A commit was judged.
    Commit {
        /// Names the change across a rebase; `None` if the diff could not be read.
        digest: Option<String>,
        /// The verdict, with its detail if it was flagged.
        finding: Box<Finding>,
    },
    /// A tag now names something else.
    TagMoved(RefUpdate),
    /// A tag was deleted. Recorded so that deleting it and pushing it anew counts as moving it.
    TagDeleted(RefUpdate),
    /// The default branch lost commits.
    BranchRewritten(RefUpdate),
    /// The pusher asked to bypass the check.
    Emergency {
        /// The reason they gave; untrusted.
        reason: String,
        /// Whether they are allowed to.
        granted: bool,
    },
    /// Not every commit was judged before the hook returned.
    Unfinished {
        /// How many were left; `None` if they could not even be counted.
        commits: Option<usize>,
        /// Why.
        reason: String,
    },
}

/// One line of a hook's input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefUpdate {
    /// The full name, with bytes that are not UTF-8 escaped.
    #[serde(rename = "ref")]
    pub name: String,
    /// What it named before; `None` if it is new.
    pub old: Option<String>,
    /// What it names now; `None` if it is deleted.
    pub new: Option<String>,
}

impl Outcome {
    /// The word used in every output format.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Refused => "refused",
        }
    }
}

impl Entry {
    /// The finding, if this entry is a commit's.
    pub fn finding(&self) -> Option<&Finding> {
        match &self.event {
            Event::Commit { finding, .. } => Some(finding),
            _ => None,
        }
    }
}

impl Store {
    /// The findings log.
    pub fn log(&self) -> Journal<Entry> {
        Journal::new(self, "findings.jsonl")
    }

    /// The entries that a maintainer should look at.
    pub fn flagged(&self) -> Result<Records<Entry>> {
        self.log().containing(r#""flagged":true"#)
    }

    /// Every entry for the commit whose id starts with `prefix`, oldest first.
    pub fn entries_for(&self, prefix: &str) -> Result<Vec<Entry>> {
        let prefix = prefix.to_ascii_lowercase();
        if prefix.len() < SHORTEST_ID || !prefix.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Vec::new());
        }
        let mut entries = self.log().containing(&format!(r#""commit":"{prefix}"#))?.records;
        entries.retain(|entry| entry.finding().is_some_and(|finding| finding.commit.starts_with(&prefix)));
        let mut commits = entries.iter().filter_map(Entry::finding).map(|finding| &finding.commit);
        if let Some(first) = commits.next()
            && let Some(other) = commits.find(|commit| *commit != first)
        {
            bail!("{prefix} could be {first} or {other}; give more of the id");
        }
        Ok(entries)
    }

    /// The latest finding recorded for a commit, preferring one with its detail. Works for a refused commit too.
    pub fn finding(&self, prefix: &str) -> Result<Option<Finding>> {
        let entries = self.entries_for(prefix)?;
        Ok(entries.iter().filter_map(Entry::finding).max_by_key(|finding| finding.detail.is_some()).cloned())
    }
}
