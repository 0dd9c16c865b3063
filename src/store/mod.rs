//! What softid keeps in `softid/` inside the git directory. `docs/stored-formats.md` describes the files.

pub mod arrivals;
pub mod decisions;
pub mod journal;
pub mod lock;
pub mod log;
pub mod queue;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::STATE_DIR;
use crate::sharing;

const LAST_ERROR: &str = "last-error.json";

/// One repository's state. Reading never creates a file.
#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
}

/// Something that went wrong while nobody was watching.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastError {
    /// When.
    pub time: Timestamp,
    /// What failed, and what to do.
    pub message: String,
}

/// The time, in whole seconds.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

impl Store {
    /// The store of the repository whose git directory, shared by all its work trees, is `common_dir`.
    pub fn new(common_dir: &Path) -> Self {
        Self { dir: common_dir.join(STATE_DIR) }
    }

    /// The folder that holds everything.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Creates the folder, for everyone who may write the repository's objects.
    pub fn create(&self) -> Result<()> {
        sharing::create_dir(&self.dir, &self.dir.with_file_name("objects")).with_context(|| cannot_write(&self.dir))
    }

    /// Keeps an error for `softid status`. There is nowhere to report a failure to do so.
    pub fn record_error(&self, error: &anyhow::Error) {
        let error = LastError { time: now(), message: format!("{error:#}") };
        let _ = self.create().and_then(|()| replace(&self.dir.join(LAST_ERROR), &error));
    }

    /// The latest error of a hook or of the background work.
    pub fn last_error(&self) -> Option<LastError> {
        serde_json::from_slice(&fs::read(self.dir.join(LAST_ERROR)).ok()?).ok()
    }
}

/// Writes a JSON file all at once.
fn replace(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || {
        let mut draft = sharing::draft(path.parent().unwrap_or(path))?;
        draft.write_all(&serde_json::to_vec(value)?)?;
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        io::Result::Ok(())
    };
    write().with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {} (check the free space, and that this user may write there)", path.display())
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {} (check that this user may read it)", path.display())
}

/// A missing file is an empty one.
fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
