//! softid learns how a repository's team writes, and flags commits that probably came from someone else.
//!
//! Its interface is the `softid` program. To build on it, run a command with `--format jsonl` and read each line as a
//! [`finding::Finding`]:
//!
//! ```
//! use softid::finding::{FailOn, Finding};
//!
//! let line = r#"{"commit": "1a2b3c4", "author": {"name": "Ada", "email": "ada@example.org"}, "subject": "Fix",
//!                "verdict": "outsider", "score": 0.7, "signals": {}, "reasons": [], "hunks": []}"#;
//! let finding: Finding = serde_json::from_str(line)?;
//! assert!(finding.is_flagged(FailOn::Outsider) && !finding.is_flagged(FailOn::Suspect));
//! # Ok::<(), serde_json::Error>(())
//! ```

#[warn(missing_docs)]
pub mod cli;
#[warn(missing_docs)]
pub mod finding;

mod audit;
mod change;
mod corpus;
mod demo;
mod evaluate;
mod features;
mod git;
mod hook;
mod install;
mod judge;
mod model;
mod report;
mod settings;
mod sharing;
mod store;
mod team;
mod train;

#[doc(hidden)]
pub mod fixture;

/// What the integration tests and examples look inside.
#[doc(hidden)]
pub mod internals {
    pub use crate::change::Change;
    pub use crate::features::{message::prose, text::shape, written::Written};
    pub use crate::git::Repository;
    pub use crate::judge::Knowledge;
    pub use crate::model::{metrics::roc_auc, softid::SoftId};
    pub use crate::settings::Settings;
    pub use crate::sharing::is_draft;
    pub use crate::store::Store;
    pub use crate::store::lock::Task;
    pub use crate::store::log::{Entry, Event, Outcome};
}
