//! Reads a commit's change from a repository.

use std::{
    cell::Cell,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::{Change, Content, File, Status};
use crate::git::{Bytes, Commit, Entry, Id, IdSet, Mode, Objects, PathChange, Reader};

/// A commit with many files is read in parts, on all threads, until those hold `PARTS_BYTES`.
const PART_FILES: usize = 4;
const PARTS_BYTES: usize = 32 << 20;
/// A part whose files are larger is left to one thread, so that memory does not grow with the number of threads.
const PART_SOURCE_BYTES: usize = 1 << 20;

type Listed = (PathChange, Status);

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

    /// A part that is large, or near a limit, is read after those before it, so the result is that of reading in order.
    fn of_files(objects: &Objects, paths: &[Listed], deadline: Option<Instant>) -> Result<Self> {
        let bytes = AtomicUsize::new(0);
        let read_part = |paths: &[Listed]| {
            let has_room = bytes.load(Relaxed) <= PARTS_BYTES && OutOfTime::check(deadline).is_ok();
            let part = has_room.then(|| objects.with_reader(|reader| Self::of_small_files(reader, paths)))??;
            bytes.fetch_add(part.bytes(), Relaxed);
            Some(part)
        };
        let parts =
            if paths.len() > PART_FILES { paths.par_chunks(PART_FILES).map(read_part).collect() } else { vec![None] };
        let mut change = Self::default();
        for (paths, part) in paths.chunks(PART_FILES).zip(parts) {
            match part.filter(|_| change.has_room_for(PART_SOURCE_BYTES)) {
                Some(part) => change.append(part),
                None => objects.with_reader(|reader| {
                    let read = |path| OutOfTime::check(deadline).map(|()| change.read_file(path, |id| reader.blob(id)));
                    paths.iter().try_for_each(read)
                })?,
            }
        }
        Ok(change)
    }

    /// `None` unless all their versions can be read, and fit in `PART_SOURCE_BYTES`.
    fn of_small_files(reader: &Reader, paths: &[Listed]) -> Option<Self> {
        let (mut part, room) = (Self::default(), Cell::new(Some(PART_SOURCE_BYTES)));
        let blob = |id| {
            let found = room.take().and_then(|left| Some((left, reader.small_blob(id, left as u64)?)));
            let (left, data) = found.context("the part has no room for it")?;
            room.set(Some(left - data.len()));
            Ok(data)
        };
        paths.iter().for_each(|path| part.read_file(path, blob));
        room.get().map(|_| part)
    }

    fn read_file(&mut self, &(ref path, status): &Listed, blob: impl Fn(Id) -> Result<Bytes>) {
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
                if entry.mode == Mode::Submodule { Ok(Bytes::default()) } else { blob(entry.id) }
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
fn with_statuses(paths: Vec<PathChange>) -> Vec<Listed> {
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
