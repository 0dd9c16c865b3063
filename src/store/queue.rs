//! Work that is still to do, one JSON file each: a job stays until it is done, whoever dies meanwhile.

use std::fs;
use std::marker::PhantomData;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, cannot_read, cannot_write, if_exists, replace};
use crate::sharing;

/// A folder of `T`, in the order of their names.
pub struct Queue<T> {
    store: Store,
    dir: PathBuf,
    job: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Queue<T> {
    /// The queue in the store's subfolder `name`.
    pub fn new(store: &Store, name: &str) -> Self {
        Self { store: store.clone(), dir: store.dir.join(name), job: PhantomData }
    }

    /// Adds a job, or replaces the one of that name.
    pub fn put(&self, name: &str, job: &T) -> Result<()> {
        self.store.create()?;
        sharing::create_dir(&self.dir, &self.store.dir).with_context(|| cannot_write(&self.dir))?;
        replace(&self.path(name), job)
    }

    /// The names of the jobs, first to do first.
    pub fn names(&self) -> Result<Vec<String>> {
        let entries = if_exists(fs::read_dir(&self.dir)).with_context(|| cannot_read(&self.dir))?;
        let mut names = Vec::new();
        for entry in entries.into_iter().flatten() {
            names.extend(entry?.file_name().to_str().and_then(|name| name.strip_suffix(".json")).map(str::to_owned));
        }
        names.sort();
        Ok(names)
    }

    /// One job. A damaged one is set aside, so that it fails once and holds up no other.
    pub fn get(&self, name: &str) -> Result<T> {
        let path = self.path(name);
        let bytes = fs::read(&path).with_context(|| cannot_read(&path))?;
        serde_json::from_slice(&bytes).or_else(|error| {
            let aside = path.with_extension("damaged");
            fs::rename(&path, &aside).with_context(|| cannot_write(&aside))?;
            Err(error).with_context(|| format!("set aside the damaged {}", aside.display()))
        })
    }

    /// Marks a job as done.
    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        if_exists(fs::remove_file(&path)).map(drop).with_context(|| cannot_write(&path))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.json"))
    }
}
