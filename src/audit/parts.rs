//! Keeps each finished repository's findings, so that an interrupted audit resumes.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_128;

use super::Target;
use crate::finding::Finding;

/// A folder with one file for each repository.
pub struct Parts {
    folder: PathBuf,
}

impl Parts {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let parts = Self { folder };
        fs::create_dir_all(&parts.folder).with_context(|| parts.cannot_write())?;
        Ok(parts)
    }

    /// Removes the files of `targets`, and the folder if nothing else is in it. One left behind does no harm.
    pub fn remove(self, targets: &[Target]) {
        targets.iter().for_each(|target| _ = fs::remove_file(self.file(target)));
        _ = fs::remove_dir(&self.folder);
    }

    /// The findings that were kept for the same `inputs`. A damaged file only means doing the work again.
    pub(super) fn get(&self, target: &Target, inputs: u128) -> Option<Vec<Finding>> {
        let (kept_for, findings): (u128, _) = serde_json::from_slice(&fs::read(self.file(target)).ok()?).ok()?;
        (kept_for == inputs).then_some(findings)
    }

    pub(super) fn put(&self, target: &Target, inputs: u128, findings: &[Finding]) -> Result<()> {
        let write = || {
            let mut out = BufWriter::new(fs::File::create(self.file(target))?);
            serde_json::to_writer(&mut out, &(inputs, findings))?;
            out.flush()
        };
        write().with_context(|| self.cannot_write())
    }

    fn file(&self, target: &Target) -> PathBuf {
        self.folder.join(format!("{:032x}.json", xxh3_128(target.name.as_bytes())))
    }

    fn cannot_write(&self) -> String {
        format!("cannot write in {}; check that it can be created and has room", self.folder.display())
    }
}
