//! Adds text to a change, within its limits.

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::{Block, Change, File, Line, Role, diff, known_runs, role, text};
use crate::git::Bytes;

/// Past this much added and removed text, or this many lines, a commit's remaining files count as unread.
const MAX_TEXT: usize = 128 << 20;
pub(super) const MAX_LINES: usize = 3_000_000;
/// How much of the files' earlier text one commit keeps, to tell whether added code belongs there.
const MAX_CONTEXT: usize = 1 << 20;
const FILE_CONTEXT: usize = 64 << 10;
/// A shorter edit is too little to compare with its file.
const MIN_PASSAGE: usize = 120;
/// Fewer bytes than this, such as a lone brace, match a removed line by chance.
const MIN_MOVED: usize = 16;

impl Change {
    /// Whether files of this many bytes are sure to meet no limit. Decoding may make a text three times as long.
    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        self.text.len() + 3 * bytes <= MAX_TEXT && self.line_count + bytes <= MAX_LINES
    }

    pub(super) fn append(&mut self, part: Self) {
        let shift = self.text.len() as u32;
        self.text.extend(part.text);
        self.line_count += part.line_count;
        for mut file in part.files {
            for line in file.blocks.iter_mut().flat_map(|block| block.removed.iter_mut().chain(&mut block.added)) {
                line.span = line.span.start + shift..line.span.end + shift;
            }
            if !self.reserve_context(file.context.len()) {
                file.context = Vec::new();
            }
            self.files.push(file);
        }
    }

    pub(super) fn add_content(&mut self, file: &mut File, before: &[Bytes], after: &[u8]) -> Result<()> {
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
        if let (Some(old), Some(longest)) = (before.first(), edits.iter().max_by_key(|edit| edit.added.len())) {
            let start = longest.offset.saturating_sub(FILE_CONTEXT / 2).min(old.len().saturating_sub(FILE_CONTEXT));
            let context = &old[start..old.len().min(start + FILE_CONTEXT)];
            if longest.added.len() >= MIN_PASSAGE && self.reserve_context(context.len()) {
                file.context = context.to_vec();
            }
        }
        Ok(())
    }

    pub(super) fn add_block(&mut self, file: &mut File, line: u32, removed: &[u8], added: &[u8]) -> Result<()> {
        let bytes = self.text.len() + removed.len() + added.len();
        ensure!(bytes <= MAX_TEXT, "the commit changes more than {} MiB of text", MAX_TEXT >> 20);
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

    pub(super) fn mark_moved_lines(&mut self) {
        let removed: FxHashSet<u64> = self.files.iter().flat_map(File::removed).map(|line| line.hash).collect();
        for block in self.files.iter_mut().flat_map(|file| &mut file.blocks) {
            for run in known_runs(&block.added, MIN_MOVED, |line| removed.contains(&line.hash)) {
                block.added[run].iter_mut().for_each(|line| line.moved = true);
            }
        }
    }

    fn reserve_context(&mut self, bytes: usize) -> bool {
        let fits = self.context_bytes + bytes <= MAX_CONTEXT;
        self.context_bytes += if fits { bytes } else { 0 };
        fits
    }
}
