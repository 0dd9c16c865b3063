//! An append-only JSON Lines file that survives concurrent writers, kills and a full disk.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use memchr::memmem;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{Store, cannot_read, cannot_write, if_exists};
use crate::report::json::write_line;
use crate::sharing;

/// The `v` of every line that this softid writes, and the newest that it reads.
pub const VERSION: u32 = 1;
/// A writer holds the lock for milliseconds; one that holds it this long is stuck.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// How much is read at a time, so that memory does not grow with the file.
const BLOCK: u64 = 1 << 18;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file of `T`, one to a line.
pub struct Journal<T> {
    store: Store,
    path: PathBuf,
    record: PhantomData<T>,
}

/// What reading a journal gave.
#[derive(Debug)]
pub struct Records<T> {
    /// The records, oldest first.
    pub records: Vec<T>,
    /// How many lines were not records. Softid writes none such.
    pub damaged: usize,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u32,
    #[serde(flatten)]
    record: T,
}

#[derive(Deserialize)]
struct Version {
    v: u32,
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    pub(super) fn new(store: &Store, name: &str) -> Self {
        Self { store: store.clone(), path: store.dir.join(name), record: PhantomData }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Appends all the records or, on an error, none. With `sync` they are on the disk when this returns.
    pub fn append(&self, records: &[T], sync: bool) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        records.iter().try_for_each(|record| write_line(&mut lines, &Versioned { v: VERSION, record }))?;
        self.store.create()?;
        append(&self.path, &lines, sync).with_context(|| cannot_write(&self.path))
    }

    /// Every record.
    pub fn read(&self) -> Result<Records<T>> {
        self.containing("")
    }

    /// The records whose line holds `text`. Only those are parsed, which keeps a search of a long file quick.
    pub fn containing(&self, text: &str) -> Result<Records<T>> {
        let mut found = Records { records: Vec::new(), damaged: 0 };
        let Some(file) = if_exists(File::open(&self.path)).with_context(|| cannot_read(&self.path))? else {
            return Ok(found);
        };
        // Appends that finish later lie past this length, and one that fails is never undone below it.
        wait_for(|| file.try_lock_shared()).with_context(|| cannot_read(&self.path))?;
        let length = file.metadata()?.len();
        file.unlock()?;

        let (mut file, mut block, finder) = (file.take(length), Vec::new(), memmem::Finder::new(text));
        loop {
            let is_last =
                file.by_ref().take(BLOCK).read_to_end(&mut block).with_context(|| cannot_read(&self.path))? == 0;
            let whole = if is_last { block.len() } else { block.rfind_byte(b'\n').map_or(0, |end| end + 1) };
            let mut rest = &block[..whole];
            while let Some(at) = finder.find(rest).filter(|_| !rest.is_empty()) {
                let start = rest[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
                let end = rest[at..].find_byte(b'\n').map_or(rest.len(), |end| at + end + 1);
                self.parse(&rest[start..end], &mut found)?;
                rest = &rest[end..];
            }
            if is_last {
                return Ok(found);
            }
            block.drain(..whole);
        }
    }

    /// The newest record, without reading the rest.
    pub fn last(&self) -> Result<Option<T>> {
        let mut found = Records { records: Vec::new(), damaged: 0 };
        if let Some(mut file) = if_exists(File::open(&self.path)).with_context(|| cannot_read(&self.path))? {
            let end = file.metadata()?.len().saturating_sub(1);
            self.parse(&line_ending_at(&mut file, end)?, &mut found)?;
        }
        Ok(found.records.pop())
    }

    fn parse(&self, line: &[u8], found: &mut Records<T>) -> Result<()> {
        let json = content(line);
        match serde_json::from_slice::<Versioned<T>>(json) {
            Ok(Versioned { v: ..=VERSION, record }) => found.records.push(record),
            _ => match serde_json::from_slice(json) {
                Ok(Version { v }) if v > VERSION => {
                    bail!("{} is in format {v}, from a newer softid; upgrade this one", self.path.display())
                }
                // An unfinished last line is what a killed writer leaves.
                _ => found.damaged += usize::from(!json.is_empty() && line.ends_with(b"\n")),
            },
        }
        Ok(())
    }
}

/// A line without what an editor may have added.
fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}

fn append(path: &Path, lines: &[u8], sync: bool) -> io::Result<()> {
    let mut file = sharing::open(path)?;
    wait_for(|| file.try_lock())?;
    let length = finish_last_line(&mut file, path)?;
    let written = file.write_all(lines).and_then(|()| if sync { file.sync_data() } else { Ok(()) });
    written.or_else(|error| truncate(path, length).and(Err(error)))
}

/// Drops the fragment that a killed writer left, or ends a whole record that lacks only its newline.
fn finish_last_line(file: &mut File, path: &Path) -> io::Result<u64> {
    let length = file.metadata()?.len();
    let tail = line_ending_at(file, length)?;
    if tail.is_empty() {
        Ok(length)
    } else if serde_json::from_slice::<IgnoredAny>(content(&tail)).is_ok() {
        file.write_all(b"\n").map(|()| length + 1)
    } else {
        let whole = length - tail.len() as u64;
        truncate(path, whole).map(|()| whole)
    }
}

/// The bytes between `end` and the newline before it.
fn line_ending_at(file: &mut File, end: u64) -> io::Result<Vec<u8>> {
    let mut reach = 1;
    loop {
        let (mut tail, start) = (Vec::new(), end.saturating_sub(reach));
        file.seek(SeekFrom::Start(start))?;
        file.take(end - start).read_to_end(&mut tail)?;
        match tail.rfind_byte(b'\n') {
            Some(newline) => return Ok(tail.split_off(newline + 1)),
            None if start == 0 => return Ok(tail),
            None => reach *= 64,
        }
    }
}

/// Opens the file again because Windows lets no appending handle shorten it.
fn truncate(path: &Path, length: u64) -> io::Result<()> {
    File::options().write(true).open(path)?.set_len(length)
}

fn wait_for(try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => thread::sleep(Duration::from_millis(1)),
            Err(TryLockError::WouldBlock) => return Err(io::Error::other("another process keeps it locked")),
            result => return result.map_err(io::Error::from),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Note {
        text: String,
    }

    fn notes(texts: &[impl ToString]) -> Vec<Note> {
        texts.iter().map(|text| Note { text: text.to_string() }).collect()
    }

    fn journal() -> (tempfile::TempDir, Journal<Note>) {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("objects")).unwrap();
        let journal = Journal::new(&Store::new(dir.path()), "notes.jsonl");
        (dir, journal)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn a_write_cut_at_any_byte_loses_only_itself(texts in prop::collection::vec("(?s:.){0,90}", 1..5), cut: u16) {
            let (_dir, journal) = journal();
            journal.append(&notes(&texts), false).unwrap();
            let bytes = fs::read(journal.path())?;
            let cut = usize::from(cut) % bytes.len();
            truncate(journal.path(), cut as u64)?;
            let mut expected = notes(&texts[..bytes[..=cut].iter().filter(|&&byte| byte == b'\n').count()]);
            prop_assert_eq!(&journal.read().unwrap().records, &expected);

            journal.append(&notes(&["after"]), false).unwrap();
            expected.extend(notes(&["after"]));
            let read = journal.read().unwrap();
            prop_assert_eq!((read.records, read.damaged), (expected, 0));
        }
    }

    #[test]
    fn concurrent_writers_lose_nothing_and_a_search_finds_lines_across_blocks() {
        let (_dir, journal) = journal();
        thread::scope(|scope| {
            for writer in 0..8 {
                let (journal, text) = (&journal, format!("{} writer {writer}", "x".repeat(9000)));
                scope.spawn(move || (0..20).for_each(|_| journal.append(&notes(&[&text]), false).unwrap()));
            }
        });
        assert_eq!(journal.read().unwrap().records.len(), 160);
        assert_eq!(journal.containing("writer 3").unwrap().records.len(), 20);
    }

    #[test]
    fn an_edited_file_reads_the_same_and_damage_is_counted() {
        let (_dir, journal) = journal();
        journal.store.create().unwrap();
        fs::write(journal.path(), "\u{feff}{\"v\":1,\"text\":\"a\"}\r\n\r\noops\n{\"v\":1,\"text\":\"b\"}").unwrap();
        let read = journal.read().unwrap();
        assert_eq!((read.records, read.damaged), (notes(&["a", "b"]), 1));
    }

    #[test]
    fn a_newer_format_is_refused() {
        let (_dir, journal) = journal();
        journal.store.create().unwrap();
        fs::write(journal.path(), "{\"v\":2,\"text\":\"a\"}\n").unwrap();
        assert!(journal.read().unwrap_err().to_string().contains("upgrade"));
    }
}
