//! What a commit changes: its files and lines, and which of those are the author's own writing.

mod build;
mod diff;
mod patch;
mod read;
mod role;
mod text;

use std::ops::Range;

use anyhow::Result;
use bstr::BString;
use sha2::{Digest, Sha256};

pub use read::OutOfTime;
pub use role::Role;

use crate::git::{Commit, Entry};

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

impl Change {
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
