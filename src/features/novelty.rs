//! What each line of a commit holds that the repository never has.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    text::{self, hash},
    written::{LINES_PER_TASK, Written, WrittenLine},
};
use crate::{
    change::Change,
    model::{
        ngram::{hashes, mix},
        seen::Lookup,
    },
};

/// How many things of one kind a text has, and how many of them were never seen.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub total: u32,
    pub unseen: u32,
}

#[derive(Clone, Copy, Default)]
pub struct LineNovelty {
    pub grams: Tally,
    pub shapes: Tally,
    pub pairs: Tally,
}

/// The first and last written lines that use a name.
pub struct Span {
    pub first: usize,
    pub last: usize,
    pub is_new: bool,
}

/// By the hash of the name.
pub type Spans = FxHashMap<u32, Span>;

#[derive(Default)]
pub struct Novelty {
    /// One for each written line.
    pub lines: Vec<LineNovelty>,
    pub spans: Spans,
    /// What learning the commit adds to the seen table.
    pub unseen: Vec<u32>,
}

impl Tally {
    /// Pulled toward zero when there is little to count.
    pub fn share(self, caution: u32) -> f32 {
        self.unseen as f32 / (self.total + caution) as f32
    }

    #[inline]
    fn count(hashes: impl Iterator<Item = u32>, seen: Lookup<'_>, unseen: &mut Vec<u32>) -> Self {
        let before = unseen.len();
        unseen.extend(hashes);
        let (added, mut kept) = (&mut unseen[before..], 0);
        // With no branch on the answer, the processor waits for many lookups at once.
        for at in 0..added.len() {
            added[kept] = added[at];
            kept += usize::from(!seen.has(added[at]));
        }
        let total = added.len() as u32;
        unseen.truncate(before + kept);
        Self { total, unseen: (unseen.len() - before) as u32 }
    }

    pub fn sum(tallies: impl Iterator<Item = Self>) -> Self {
        tallies.fold(Self::default(), |a, b| Self { total: a.total + b.total, unseen: a.unseen + b.unseen })
    }

    pub fn add(&mut self, unseen: bool) {
        self.total += 1;
        self.unseen += u32::from(unseen);
    }
}

impl Novelty {
    pub fn of(change: &Change, written: &Written, seen: Lookup<'_>) -> Self {
        let parts = written.lines.par_chunks(LINES_PER_TASK).map(|lines| Self::of_lines(change, lines, seen));
        parts.reduce_with(Self::followed_by).unwrap_or_default()
    }

    /// Over all the lines.
    pub fn grams(&self) -> Tally {
        Tally::sum(self.lines.iter().map(|line| line.grams))
    }

    fn of_lines(change: &Change, written: &[WrittenLine], seen: Lookup<'_>) -> Self {
        let (mut unseen, mut spans, mut shape) = (Vec::new(), Spans::default(), Vec::new());
        let mut lines = vec![LineNovelty::default(); written.len()];
        spans.reserve(2 * written.len());
        for (at, line) in written.iter().enumerate() {
            // Other people's code and tools' output are foreign by nature; only their traits are looked at.
            if !change.files[line.file as usize].is_handwritten() {
                continue;
            }
            let text = measured_part(change.text(line.line));
            shape.clear();
            shape.extend_from_slice(b"\n\n\n");
            text::append_shape(text, &mut shape);
            shape.extend_from_slice(b"\n\n");
            lines[at].grams = Tally::count(hashes(text.trim_ascii_start(), 6), seen, &mut unseen);
            lines[at].shapes = Tally::count(hashes(&shape, 7), seen, &mut unseen);
            let mut previous = 0;
            for (_, word) in text::words(text) {
                let name = hash(b'n', word);
                let pair = mix(std::mem::replace(&mut previous, name).into(), name.into());
                lines[at].pairs.add(!seen.has(pair));
                unseen.extend((!seen.has(pair)).then_some(pair));
                if is_name(word) {
                    let span = spans.entry(name).or_insert_with(|| {
                        let is_new = !has_name(seen, name);
                        if is_new {
                            unseen.extend([name, name.rotate_left(13)]);
                            unseen.extend(text::parts(word).map(text::caseless_hash));
                        }
                        Span { first: at, last: at, is_new }
                    });
                    span.last = at;
                }
            }
        }
        Self { lines, spans, unseen }
    }

    fn followed_by(mut self, later: Self) -> Self {
        let shift = self.lines.len();
        for (name, span) in later.spans {
            self.spans.entry(name).or_insert(Span { first: span.first + shift, ..span }).last = span.last + shift;
        }
        self.lines.extend(later.lines);
        self.unseen.extend(later.unseen);
        self
    }
}

/// Past this length a line is data, and a sample tells as much. Its end is where code gets hidden.
pub fn measured_part(line: &[u8]) -> &[u8] {
    &line[line.len().saturating_sub(2000)..]
}

pub fn is_name(word: &[u8]) -> bool {
    word.len() > 2 && !word[0].is_ascii_digit()
}

/// Names matter most, so each takes two bits of the table, against false hits.
pub fn has_name(seen: Lookup<'_>, name: u32) -> bool {
    seen.has(name) && seen.has(name.rotate_left(13))
}
