//! When commits reached the default branch, by the server's clock. Their own dates can be forged.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::journal::Journal;
use crate::git::Id;

/// One move of the default branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// When it was noticed.
    pub time: Timestamp,
    /// Where the branch then stood.
    pub tip: Id,
    /// What it had gained. `None` takes the whole history as found, and sets the earlier records aside.
    pub commits: Option<Vec<Id>>,
}

impl Store {
    /// The moves of the default branch since the hooks were installed.
    pub fn arrivals(&self) -> Journal<Arrival> {
        Journal::new(self, "arrivals.jsonl")
    }
}
