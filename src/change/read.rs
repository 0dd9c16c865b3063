//! Reads a commit's change from a repository.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::{Change, Content, File, Status};
use crate::git::{Bytes, Commit, Entry, IdSet, Mode, Objects, PathChange, Reader};

/// A large commit is read in parts of this many files, on all threads, until those hold this much.
const PART_FILES: usize = 4;
const PARTS_BYTES: usize = 32 << 20;

/// The deadline passed while a commit was being read or judged.
#[derive(Debug)]
pub struct OutOfTime;

impl std::fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the deadline passed")
    }
}

impl std::error::Error for OutOfTime {}

impl OutOfTime {
    pub fn check(deadline: Option<Instant>) -> Result<()> {
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            bail!(OutOfTime);
        }
        Ok(())
    }
}

impl Change {
    /// For a merge, only what no parent has.
    pub fn read(objects: &Objects, commit: &Commit, deadline: Option<Instant>) -> Result<Self> {
        Self::read_first(objects, commit, usize::MAX, deadline)
    }

    /// What a commit changes at its first `count` paths.
    pub fn read_first(objects: &Objects, commit: &Commit, count: usize, deadline: Option<Instant>) -> Result<Self> {
        OutOfTime::check(deadline)?;
        let mut paths = with_statuses(objects.with_reader(|reader| reader.changed_paths(commit))?);
        paths.truncate(count);
        let mut change = Self::of_files(objects, &paths, deadline)?;
        if commit.is_merge() {
            // Resolving a conflict by choosing among the parents' lines writes nothing.
            change.files.retain(|file| !file.is_plain_edit() || file.added().any(|line| line.weight > 0));
        }
        change.mark_moved_lines();
        Ok(change)
    }

    /// The change at some paths, with no line marked as moved between them.
    pub fn of_paths(objects: &Objects, paths: Vec<PathChange>) -> Result<Self> {
        Self::of_files(objects, &with_statuses(paths), None)
    }

    /// Near a limit, a part is read again after those before it, so the result is that of reading in order.
    fn of_files(objects: &Objects, paths: &[(PathChange, Status)], deadline: Option<Instant>) -> Result<Self> {
        let read_into = |change: &mut Self, paths: &[(PathChange, Status)]| {
            objects.with_reader(|reader| {
                let read =
                    |(path, status): &_| OutOfTime::check(deadline).map(|()| change.read_file(reader, path, *status));
                paths.iter().try_for_each(read)
            })
        };
        let bytes = AtomicUsize::new(0);
        let read_part = |paths| {
            if bytes.load(Relaxed) > PARTS_BYTES {
                return Ok(None);
            }
            let mut part = Self::default();
            read_into(&mut part, paths)?;
            bytes.fetch_add(part.bytes(), Relaxed);
            Ok(Some(part))
        };
        let mut parts = paths.par_chunks(PART_FILES).map(read_part).collect::<Result<Vec<_>>>()?;
        let mut change = Self::default();
        for (paths, part) in paths.chunks(PART_FILES).zip(&mut parts) {
            match part.take() {
                Some(part) if change.files.is_empty() => change = part,
                Some(part) if change.has_room_for(&part) => change.append(part),
                _ => read_into(&mut change, paths)?,
            }
        }
        Ok(change)
    }

    fn read_file(&mut self, reader: &Reader, path: &PathChange, status: Status) {
        let mode = path.after.or(path.before.first().copied()).map_or(Mode::File, |entry| entry.mode);
        let mut file = File::new(path.path.clone(), status);
        file.made_executable = mode == Mode::Executable && path.before.iter().all(|before| before.mode != mode);
        // Moving a file to where it runs by itself is as good as writing it there.
        let same_content = match status {
            Status::Renamed => !file.role.is_sensitive(),
            _ => path.before.iter().any(|before| Some(before.id) == path.after.map(|after| after.id)),
        };
        if mode == Mode::Submodule {
            file.content = Content::Submodule;
        } else if !same_content {
            let blob = |entry: &Entry| {
                if entry.mode == Mode::Submodule { Ok(Bytes::default()) } else { reader.blob(entry.id) }
            };
            let read = path.after.as_ref().map_or(Ok(Bytes::default()), blob).and_then(|after| {
                self.add_content(&mut file, &path.before.iter().map(blob).collect::<Result<Vec<_>>>()?, &after)
            });
            match read {
                // Nothing can hide in a file that is gone.
                Err(_) if status == Status::Deleted => {}
                Err(error) => file.content = Content::Unread(format!("{error:#}")),
                Ok(()) if mode == Mode::Symlink => file.content = Content::Symlink,
                Ok(()) => {}
            }
        }
        file.entry = path.after.filter(|_| file.content != Content::Text || status == Status::Renamed);
        self.files.push(file);
    }
}

/// A file that moved unchanged is listed under its new path only.
fn with_statuses(paths: Vec<PathChange>) -> Vec<(PathChange, Status)> {
    let only = |entry: fn(&PathChange) -> Option<Entry>| -> IdSet {
        paths.iter().filter_map(entry).map(|entry| entry.id).collect()
    };
    let deleted = only(|path| path.before.first().copied().filter(|_| path.after.is_none()));
    let added = only(|path| path.after.filter(|_| path.before.is_empty()));
    let with_status = |path: PathChange| {
        let status = match (path.before.first(), path.after) {
            (Some(before), None) if added.contains(&before.id) => return None,
            (None, Some(after)) if deleted.contains(&after.id) => Status::Renamed,
            (None, _) => Status::Added,
            (_, None) => Status::Deleted,
            _ => Status::Modified,
        };
        Some((path, status))
    };
    paths.into_iter().filter_map(with_status).collect()
}
