//! When commits reached the default branch, by the server's clock. Their own dates can be forged.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::journal::Journal;

/// One move of the default branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// When it was noticed.
    pub time: Timestamp,
    /// Where the branch then stood.
    pub tip: String,
    /// What it had gained. Empty in the first record: the history before it is taken as found.
    pub commits: Vec<String>,
}

impl Store {
    /// The moves of the default branch since the hooks were installed.
    pub fn arrivals(&self) -> Journal<Arrival> {
        Journal::new(self, "arrivals.jsonl")
    }
}
