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
    pub first: u32,
    pub last: u32,
    pub is_new: bool,
}

/// By the hash of the name.
pub type Spans = FxHashMap<u32, Span>;

#[derive(Default)]
pub struct Novelty {
    /// One for each written line.
    pub lines: Vec<LineNovelty>,
    pub spans: Spans,
    /// What learning the commit adds to the seen table. It can be far larger than the text, so its parts are not joined.
    pub unseen: Vec<Vec<u32>>,
}

impl Tally {
    /// Pulled toward zero when there is little to count.
    pub fn share(self, caution: u32) -> f32 {
        self.unseen as f32 / (self.total + caution) as f32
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
    /// Leaves `unseen` empty unless the commit may be learned.
    pub fn of(change: &Change, written: &Written, seen: Lookup<'_>, may_be_learned: bool) -> Self {
        let part = |lines| {
            let mut part = Self::of_lines(change, lines, seen);
            part.unseen.retain(|_| may_be_learned);
            part
        };
        written.lines.par_chunks(LINES_PER_TASK).map(part).reduce_with(Self::followed_by).unwrap_or_default()
    }

    /// Over all the lines.
    pub fn grams(&self) -> Tally {
        Tally::sum(self.lines.iter().map(|line| line.grams))
    }

    /// The table is too large for the processor's cache. So everything is hashed first, and then looked up in one
    /// loop with no branch, in which the processor waits for many lookups at once.
    fn of_lines(change: &Change, written: &[WrittenLine], seen: Lookup<'_>) -> Self {
        let bytes: usize = written.iter().map(|line| measured_part(change.text(line.line)).len()).sum();
        let (mut found, mut shape, mut names) = (Vec::with_capacity(2 * bytes), Vec::new(), Vec::new());
        let mut spans = Spans::with_capacity_and_hasher(2 * written.len(), Default::default());
        let mut lines = vec![LineNovelty::default(); written.len()];
        // Other people's code and tools' output are foreign by nature; only their traits are looked at.
        let is_handwritten = |(_, line): &(_, &WrittenLine)| change.files[line.file as usize].is_handwritten();
        for (at, line) in written.iter().enumerate().filter(is_handwritten) {
            let text = measured_part(change.text(line.line));
            shape.clear();
            shape.extend_from_slice(b"\n\n\n");
            text::append_shape(text, &mut shape);
            shape.extend_from_slice(b"\n\n");
            let (grams, shapes) = (hashes(text.trim_ascii_start(), 6), hashes(&shape, 7));
            (lines[at].grams.total, lines[at].shapes.total) = (grams.len() as u32, shapes.len() as u32);
            found.extend(grams);
            found.extend(shapes);
            let mut previous = 0;
            for (_, word) in text::words(text) {
                let name = hash(b'n', word);
                found.push(mix(std::mem::replace(&mut previous, name).into(), name.into()));
                lines[at].pairs.total += 1;
                if is_name(word) {
                    let first_use = || {
                        names.push((name, word));
                        Span { first: at as u32, last: 0, is_new: false }
                    };
                    spans.entry(name).or_insert_with(first_use).last = at as u32;
                }
            }
        }
        found.extend(names.iter().flat_map(|&(name, _)| name_hashes(name)));
        let is_unseen: Vec<_> = found.iter().map(|&hash| !seen.has(hash)).collect();
        let (mut start, mut kept) = (0, 0);
        for tally in lines.iter_mut().flat_map(|line| [&mut line.grams, &mut line.shapes, &mut line.pairs]) {
            let end = start + tally.total as usize;
            tally.unseen = is_unseen[start..end].iter().map(|&is_unseen| u32::from(is_unseen)).sum();
            start = end;
        }
        for (at, &is_unseen) in is_unseen[..start].iter().enumerate() {
            found[kept] = found[at];
            kept += usize::from(is_unseen);
        }
        found.truncate(kept);
        for ((name, word), _) in
            names.into_iter().zip(is_unseen[start..].chunks(2)).filter(|(_, bits)| bits.contains(&true))
        {
            spans.entry(name).and_modify(|span| span.is_new = true);
            found.extend(name_hashes(name).into_iter().chain(text::parts(word).map(text::caseless_hash)));
        }
        Self { lines, spans, unseen: vec![found.to_vec()] }
    }

    fn followed_by(mut self, later: Self) -> Self {
        let shift = self.lines.len() as u32;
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
fn name_hashes(name: u32) -> [u32; 2] {
    [name, name.rotate_left(13)]
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::{git::Patch, model::seen::Seen};

    #[test]
    fn a_commit_measured_in_parts_is_as_new_as_when_measured_whole() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut change = |lines: usize| {
            let code: String = (0..lines).map(|_| format!("+use{} = get{}();\n", rng.u8(..), rng.u8(..))).collect();
            let head = "From: A <a@example.org>\nDate: 1 Jan 2024 10:00 +0000\nSubject: Add\n\ndiff --git a/a.c b/a.c";
            let patch = format!("{head}\n--- /dev/null\n+++ b/a.c\n@@ -0,0 +1,{lines} @@\n{code}");
            Change::of_patch(&Patch::parse_all(patch.as_bytes()).unwrap()[0], |_| None)
        };
        let (earlier, change) = (change(100), change(5 * LINES_PER_TASK + 9));
        let (nothing, mut seen) = (Seen::default(), Seen::default());
        seen.learn(
            &Novelty::of(&earlier, &Written::of(&earlier, nothing.lookup()), nothing.lookup(), true).unseen[0],
            1 << 20,
        );

        let written = Written::of(&change, nothing.lookup());
        let summary = |novelty: Novelty| {
            let lines = novelty.lines.iter().map(|line| [line.grams, line.shapes, line.pairs].map(|it| it.share(1)));
            let spans = novelty.spans.iter().map(|(&name, span)| (name, (span.first, span.last, span.is_new)));
            (Vec::from_iter(lines), BTreeMap::from_iter(spans), BTreeSet::from_iter(novelty.unseen.concat()))
        };
        let whole = summary(Novelty::of_lines(&change, &written.lines, seen.lookup()));
        assert!(whole.1.values().any(|span| span.2) && whole.1.values().any(|span| !span.2));
        assert!(summary(Novelty::of(&change, &written, seen.lookup(), true)) == whole);
    }
}
