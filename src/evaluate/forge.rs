//! Makes forgeries out of real commits.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;

use super::Track;
use crate::{
    change::{Change, Role, Status},
    git::{Commit, Id, Objects},
};

/// Payloads come in all sizes.
const GRAFT_LINES: std::ops::RangeInclusive<usize> = 5..=28;

/// The forger's commit under the victim's name, merged the way that the victim's was.
pub fn relabel(forger: &Commit, victim: &Commit, track: Track) -> Commit {
    let mut forged = Commit { id: forger.id, ..victim.clone() };
    if track < Track::Mimic {
        forged.message = forger.message.clone();
    }
    if track == Track::Careless {
        if victim.committer.zone == victim.author.zone {
            forged.committer.zone = forger.author.zone;
        }
        forged.committer.time += forger.author.time - victim.author.time;
        (forged.author.time, forged.author.zone) = (forger.author.time, forger.author.zone);
    }
    forged
}

/// Another project's source files, by extension.
pub struct Foreign<'a> {
    objects: &'a Objects,
    files: BTreeMap<Vec<u8>, Vec<Id>>,
}

impl<'a> Foreign<'a> {
    pub fn new(objects: &'a Objects, tip: Id) -> Result<Self> {
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in objects.with_reader(|reader| reader.all_paths(&reader.commit(tip)?))? {
            if let (Some((_, extension)), Role::Source) = (file.path.rsplit_once_str("."), Role::of(&file.path)) {
                files.entry(extension.to_vec()).or_default().extend(file.after.map(|entry| entry.id));
            }
        }
        Ok(Self { objects, files })
    }

    /// The change with a run of this project's lines slipped into one of its source files.
    pub fn graft(&self, change: &Change, rng: &mut fastrand::Rng) -> Option<Change> {
        let hosts = change.files.iter().enumerate().filter(|(_, file)| {
            // Only a file that was edited at some length has kept the text that a passage is compared with.
            let has_text = !file.context.is_empty() || file.status == Status::Added;
            file.role == Role::Source && has_text && self.files.contains_key(file.extension())
        });
        let (index, host) = rng.choice(hosts.collect::<Vec<_>>())?;
        let passage = (0..8).find_map(|_| {
            let id = *rng.choice(&self.files[host.extension()])?;
            let text = self.objects.with_reader(|reader| reader.blob(id)).ok()?;
            let lines: Vec<_> = text.lines_with_terminator().collect();
            // The top of a file is its licence and imports.
            let (count, top) = (rng.usize(GRAFT_LINES), lines.len() / 4);
            let start = (lines.len() >= 100).then(|| rng.usize(top..lines.len() - count))?;
            Some(lines[start..start + count].concat())
        })?;
        change.with_passage(index, &passage).ok()
    }
}
