//! The lines that a commit's author wrote, as opposed to moved, restored or copied from trusted history.

use super::text::{STYLE_LINE_BYTES, shortened};
use crate::model::ngram::mix;
use crate::{
    change::{Change, Line, known_runs},
    model::seen::Lookup,
};

/// The lines of a large commit are measured on all threads, this many at a time.
pub const LINES_PER_TASK: usize = 128;
/// A shorter run of known lines is as likely typed afresh as copied.
const MIN_RESTORED: usize = 200;
/// Style is read from this much of a commit, spread over its files.
const SAMPLE_BYTES: usize = 3000;
/// Removals are read from this many lines of this many blocks, leaving out lines too short to tell apart.
const BLOCK_LINES: usize = 6;
const SAMPLE_BLOCKS: usize = 60;
const MIN_DISTINCT: u32 = 12;

/// One line that the author wrote.
#[derive(Clone, Copy)]
pub struct WrittenLine<'a> {
    pub file: u32,
    /// Counts the commit's blocks, across files.
    pub block: u32,
    pub number: u32,
    /// Whether its block replaces nothing.
    pub inserted: bool,
    pub line: &'a Line,
}

pub struct Written<'a> {
    /// Those that are not blank, in every file.
    pub lines: Vec<WrittenLine<'a>>,
    /// The text that style is read from.
    pub sample: Vec<u8>,
}

impl<'a> Written<'a> {
    pub fn of(change: &'a Change, trusted: Lookup<'_>) -> Self {
        let mut written = Self { lines: Vec::new(), sample: Vec::new() };
        let has_writing = |file: &&crate::change::File| file.is_handwritten() && file.added().any(|line| !line.moved);
        let mut files_left = change.files.iter().filter(has_writing).count();
        let mut block_number = 0;
        for (file, index) in change.files.iter().zip(0..) {
            let mut room = 0;
            if has_writing(&file) {
                let left = SAMPLE_BYTES.saturating_sub(written.sample.len());
                room = written.sample.len() + (left / files_left).max(STYLE_LINE_BYTES).min(left);
                files_left -= 1;
            }
            for block in &file.blocks {
                block_number += 1;
                // The table has false hits, and one of them must not be enough to hide a long line.
                let is_trusted = |line: &Line| (line.weight as usize) < MIN_RESTORED / 2 && is_known(line, trusted);
                let mut restored = known_runs(&block.added, MIN_RESTORED, is_trusted).into_iter().peekable();
                for (at, line) in block.added.iter().enumerate() {
                    restored.next_if(|run| run.end <= at);
                    let carried = line.moved || restored.peek().is_some_and(|run| run.contains(&at));
                    if !carried && written.sample.len() < room {
                        written.sample.extend_from_slice(shortened(change.text(line)));
                        written.sample.push(b'\n');
                    }
                    if !carried && line.weight > 0 {
                        let (number, inserted) = (block.line + at as u32, block.removed.is_empty());
                        written.lines.push(WrittenLine { file: index, block: block_number, number, inserted, line });
                    }
                }
            }
        }
        written
    }

    /// Leaves out even single lines that trusted history holds.
    pub fn keep_unknown(&mut self, trusted: Lookup<'_>) {
        self.lines.retain(|written| !is_known(written.line, trusted));
    }

    /// What marks these lines as trusted once the commit is learned.
    pub fn trust(&self) -> Vec<u32> {
        self.lines.iter().flat_map(|written| trust_hashes(written.line)).collect()
    }
}

/// Of the source lines that a change removes, how many a sample has and how many of those are newer than the history
/// learned. Members rework what has just landed; strangers seldom do.
pub fn recent_removals(change: &Change, trusted: Lookup<'_>) -> (usize, usize) {
    let blocks = change.files.iter().filter(|file| file.is_source()).flat_map(|file| &file.blocks).take(SAMPLE_BLOCKS);
    let lines =
        blocks.flat_map(|block| block.removed.iter().filter(|line| line.weight >= MIN_DISTINCT).take(BLOCK_LINES));
    lines.fold((0, 0), |(all, recent), line| (all + 1, recent + usize::from(!is_known(line, trusted))))
}

fn is_known(line: &Line, trusted: Lookup<'_>) -> bool {
    trust_hashes(line).map(|hash| trusted.has(hash)) == [true; 2]
}

fn trust_hashes(line: &Line) -> [u32; 2] {
    [line.hash as u32, mix(line.hash, 0)]
}
