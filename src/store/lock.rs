//! Locks that the system releases when their holder dies, so a killed process leaves none behind.

use std::fs::{self, File, TryLockError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Store, cannot_write};
use crate::sharing;

/// No live writer holds a draft for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// Work that only one process does at a time.
#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Judging what pushes left over, and updating the model.
    Train,
    /// Emptying the outbox.
    Deliver,
}

/// Held until dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Task {
    fn file(self, suffix: &str) -> String {
        format!("{}.{suffix}", format!("{self:?}").to_lowercase())
    }
}

impl Store {
    /// Waits until nobody else is doing `task`.
    pub fn lock(&self, task: Task) -> Result<Lock> {
        let file = self.lock_file(&task.file("lock"))?;
        file.lock().with_context(|| format!("cannot lock a file in {}", self.dir.display()))?;
        self.remove_abandoned_drafts();
        Ok(Lock { _file: file })
    }

    /// Like [`Store::lock`], but `None` if a process is already waiting: that one will see the caller's work too.
    pub fn queue_for(&self, task: Task) -> Result<Option<Lock>> {
        let place = self.lock_file(&task.file("queue"))?;
        match place.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            _ => self.lock(task).map(Some),
        }
    }

    /// Whether some process is doing `task` now.
    pub fn is_busy(&self, task: Task) -> bool {
        File::open(self.dir.join(task.file("lock")))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        self.create()?;
        let path = self.dir.join(name);
        sharing::open(&path).with_context(|| cannot_write(&path))
    }

    /// A trainer killed while saving leaves a file as large as the model.
    fn remove_abandoned_drafts(&self) {
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if sharing::is_draft(&entry.path()) && age.is_some_and(|age| age > ABANDONED_AFTER) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
