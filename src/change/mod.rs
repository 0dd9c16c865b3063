//! What a commit changes: its files and lines, and which of those are the author's own writing.

mod diff;
mod patch;
mod role;
mod text;

use std::{ops::Range, time::Instant};

use anyhow::{Result, bail};
use bstr::BString;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

pub use role::Role;

use crate::git::{Bytes, Commit, Entry, IdSet, Mode, PathChange, Reader};

/// Past this much added and removed text, or this many lines, a commit's remaining files count as unread.
const MAX_TEXT: usize = 128 << 20;
const MAX_LINES: usize = 3_000_000;
/// How much of the files' earlier text one commit keeps, to tell whether added code belongs there.
const MAX_CONTEXT: usize = 1 << 20;
/// A shorter edit is too little to compare with its file.
const MIN_PASSAGE: usize = 120;
/// Fewer bytes than this, such as a lone brace, match a removed line by chance.
const MIN_MOVED: usize = 16;
const SMALL_LINES: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub files: Vec<File>,
    text: Vec<u8>,
    line_count: usize,
    context_bytes: usize,
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: BString,
    pub status: Status,
    pub content: Content,
    pub role: Role,
    pub made_executable: bool,
    pub blocks: Vec<Block>,
    /// The earlier text around the blocks.
    pub context: Vec<u8>,
    /// For a file whose bytes are not all in `blocks`, what identifies them.
    entry: Option<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Added,
    Modified,
    Deleted,
    /// The content of a deleted file, unchanged, under a new path.
    Renamed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text,
    /// Its blocks hold only its long runs of text.
    Binary,
    Symlink,
    Submodule,
    LfsPointer,
    /// With the cause.
    Unread(String),
}

/// Adjacent removed and added lines.
#[derive(Clone, Debug)]
pub struct Block {
    /// The number of the first added line, from 1.
    pub line: u32,
    pub removed: Vec<Line>,
    pub added: Vec<Line>,
}

#[derive(Clone, Debug)]
pub struct Line {
    span: Range<u32>,
    /// Of the text without what formatters change.
    pub hash: u64,
    /// The length of the hashed text.
    pub weight: u32,
    /// The commit only moved or reformatted it.
    pub moved: bool,
}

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
    pub fn read(reader: &Reader, commit: &Commit, deadline: Option<Instant>) -> Result<Self> {
        OutOfTime::check(deadline)?;
        let mut change = Self::of_paths(reader, reader.changed_paths(commit)?, deadline)?;
        if commit.is_merge() {
            // Resolving a conflict by choosing among the parents' lines writes nothing.
            change.files.retain(|file| !file.is_plain_edit() || file.added().any(|line| line.weight > 0));
        }
        change.mark_moved_lines();
        Ok(change)
    }

    /// The change at some paths, with no line marked as moved between them.
    pub fn of_paths(reader: &Reader, paths: Vec<PathChange>, deadline: Option<Instant>) -> Result<Self> {
        let only = |entry: fn(&PathChange) -> Option<Entry>| -> IdSet {
            paths.iter().filter_map(entry).map(|entry| entry.id).collect()
        };
        let deleted = only(|path| path.before.first().copied().filter(|_| path.after.is_none()));
        let added = only(|path| path.after.filter(|_| path.before.is_empty()));
        let mut change = Self::default();
        for path in paths {
            OutOfTime::check(deadline)?;
            let status = match (path.before.first(), path.after) {
                (Some(before), None) if added.contains(&before.id) => continue,
                (None, Some(after)) if deleted.contains(&after.id) => Status::Renamed,
                (None, _) => Status::Added,
                (_, None) => Status::Deleted,
                _ => Status::Modified,
            };
            change.read_file(reader, path, status);
        }
        Ok(change)
    }

    pub fn text(&self, line: &Line) -> &[u8] {
        &self.text[line.span.start as usize..line.span.end as usize]
    }

    /// A copy with `text` pasted below the other edits of one of its files.
    pub fn with_passage(&self, file: usize, text: &[u8]) -> Result<Self> {
        let mut change = self.clone();
        let mut host = change.files.remove(file);
        let line = host.blocks.last().map_or(1, |block| block.line + block.added.len() as u32 + 1);
        change.add_block(&mut host, line, b"", text)?;
        change.files.insert(file, host);
        change.mark_moved_lines();
        Ok(change)
    }

    /// How many lines it adds to source files.
    pub fn source_lines(&self) -> usize {
        self.files
            .iter()
            .filter(|file| file.is_source())
            .flat_map(|file| &file.blocks)
            .map(|block| block.added.len())
            .sum()
    }

    /// Whether it adds next to no code, like a version bump or an edit to the manual.
    pub fn is_small(&self) -> bool {
        self.source_lines() < SMALL_LINES
    }

    /// Roughly how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.context_bytes + self.line_count * size_of::<Line>() + size_of_val(&self.files[..])
    }

    /// The files that could not be read, with the cause.
    pub fn unread(&self) -> impl Iterator<Item = (&File, &str)> {
        self.files.iter().filter_map(|file| match &file.content {
            Content::Unread(cause) => Some((file, cause.as_str())),
            _ => None,
        })
    }

    /// Identifies the author and the diff, without line numbers or dates, so that it survives a rebase.
    pub fn digest(&self, commit: &Commit) -> String {
        let mut hasher = Sha256::new();
        let mut put = |tag: u8, bytes: &[u8]| {
            hasher.update([tag]);
            hasher.update((bytes.len() as u64).to_le_bytes());
            hasher.update(bytes);
        };
        put(b'n', &commit.author.name);
        put(b'e', &commit.author.email);
        // Or else rejecting one clean merge would reject all of its author's.
        if self.files.is_empty() {
            put(b'c', commit.id.as_bytes());
        }
        for file in &self.files {
            put(b'f', &file.path);
            put(b's', &[file.status as u8, u8::from(file.made_executable)]);
            file.entry.iter().for_each(|entry| put(b'0' + entry.mode as u8, entry.id.as_bytes()));
            for block in &file.blocks {
                put(b'@', b"");
                block.removed.iter().for_each(|line| put(b'-', self.text(line)));
                block.added.iter().for_each(|line| put(b'+', self.text(line)));
            }
        }
        hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn read_file(&mut self, reader: &Reader, path: PathChange, status: Status) {
        let mode = path.after.or(path.before.first().copied()).map_or(Mode::File, |entry| entry.mode);
        let mut file = File::new(path.path, status);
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

    fn add_content(&mut self, file: &mut File, before: &[Bytes], after: &[u8]) -> Result<()> {
        let (after, content) = text::readable(after, file.extension());
        let before: Vec<_> = before.iter().map(|data| text::readable(data, file.extension()).0).collect();
        file.content = content;
        // A commit cannot excuse an edit by adding the mark along with it.
        if file.role == Role::Source && before.iter().chain([&after]).all(|text| role::says_generated(text)) {
            file.role = Role::Generated;
        }
        let edits = diff::edits(&before, &after, MAX_LINES - self.line_count)?;
        for edit in &edits {
            self.add_block(file, edit.line, edit.removed, edit.added)?;
        }
        let room = MAX_CONTEXT.saturating_sub(self.context_bytes).min(MAX_CONTEXT / 16);
        if let (Some(old), Some(longest)) = (before.first(), edits.iter().max_by_key(|edit| edit.added.len())) {
            let start = longest.offset.saturating_sub(room / 2).min(old.len().saturating_sub(room));
            if longest.added.len() >= MIN_PASSAGE {
                file.context = old[start..old.len().min(start + room)].to_vec();
                self.context_bytes += file.context.len();
            }
        }
        Ok(())
    }

    fn add_block(&mut self, file: &mut File, line: u32, removed: &[u8], added: &[u8]) -> Result<()> {
        if self.text.len() + removed.len() + added.len() > MAX_TEXT {
            bail!("the commit changes more than {} MiB of text", MAX_TEXT >> 20);
        }
        let (mut old_essence, mut new_essence) = (Vec::with_capacity(removed.len()), Vec::with_capacity(added.len()));
        let removed = self.add_lines(removed, &mut old_essence);
        let mut added = self.add_lines(added, &mut new_essence);
        if old_essence == new_essence {
            added.iter_mut().for_each(|line| line.moved = true);
        }
        file.blocks.push(Block { line, removed, added });
        Ok(())
    }

    fn add_lines(&mut self, text: &[u8], essence: &mut Vec<u8>) -> Vec<Line> {
        self.text.reserve(text.len());
        let mut lines = Vec::with_capacity(diff::newlines(text));
        lines.extend(bstr::ByteSlice::lines(text).map(|line| {
            let (start, essence_start) = (self.text.len() as u32, essence.len());
            self.text.extend_from_slice(line);
            text::append_essence(line, essence);
            let hashed = &essence[essence_start..];
            let hash = xxhash_rust::xxh3::xxh3_64(hashed);
            Line { span: start..self.text.len() as u32, hash, weight: hashed.len() as u32, moved: false }
        }));
        self.line_count = (self.line_count + lines.len()).min(MAX_LINES);
        lines
    }

    fn mark_moved_lines(&mut self) {
        let removed: FxHashSet<u64> = self.files.iter().flat_map(File::removed).map(|line| line.hash).collect();
        for block in self.files.iter_mut().flat_map(|file| &mut file.blocks) {
            for run in known_runs(&block.added, MIN_MOVED, |line| removed.contains(&line.hash)) {
                block.added[run].iter_mut().for_each(|line| line.moved = true);
            }
        }
    }
}

impl File {
    fn new(path: BString, status: Status) -> Self {
        let (role, content) = (Role::of(&path), Content::Text);
        Self {
            path,
            status,
            content,
            role,
            made_executable: false,
            blocks: Vec::new(),
            context: Vec::new(),
            entry: None,
        }
    }

    pub fn added(&self) -> impl Iterator<Item = &Line> {
        self.blocks.iter().flat_map(|block| &block.added)
    }

    pub fn removed(&self) -> impl Iterator<Item = &Line> {
        self.blocks.iter().flat_map(|block| &block.removed)
    }

    /// The ending of its name, or the whole name if it has none.
    pub fn extension(&self) -> &[u8] {
        self.path.rsplit(|&byte| byte == b'.' || byte == b'/').next().unwrap_or_default()
    }

    /// Whether a person typed its lines, as opposed to a tool or another project.
    pub fn is_handwritten(&self) -> bool {
        self.content == Content::Text && !matches!(self.role, Role::Vendored | Role::Generated | Role::Lock)
    }

    pub fn is_source(&self) -> bool {
        self.role == Role::Source && self.is_handwritten()
    }

    /// The path for output: valid UTF-8, with other bytes escaped.
    pub fn display_path(&self) -> String {
        let chunks = self.path.utf8_chunks();
        chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
    }

    fn is_plain_edit(&self) -> bool {
        self.content == Content::Text && self.status != Status::Deleted && !self.made_executable
    }
}

/// The runs of lines that are all `known` or blank and weigh at least `min_weight` together.
pub fn known_runs(lines: &[Line], min_weight: usize, known: impl Fn(&Line) -> bool) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let (mut start, mut weight) = (0, 0);
    for end in 0..=lines.len() {
        match lines.get(end).filter(|line| line.weight == 0 || known(line)) {
            Some(line) => weight += line.weight as usize,
            None => {
                runs.extend((weight >= min_weight).then_some(start..end));
                (start, weight) = (end + 1, 0);
            }
        }
    }
    runs
}
