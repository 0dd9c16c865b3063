//! Finds the runs of lines that are least like anything the repository has held.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    text::{self, hash},
    written::Written,
};
use crate::model::ngram::{hashes, mix};
use crate::{
    change::{Change, Role, Status},
    model::seen::Lookup,
};

/// A passage has at most this many lines that are not blank.
const WINDOW: usize = 16;
/// A large commit holds some odd passage by chance, but past this size padding buys no more benefit of the doubt.
const MOST_EXCUSING_WINDOWS: usize = 64;
/// A name used only within this many lines of a passage still belongs to it alone.
const MARGIN: usize = 6;
/// Only the likeliest passages are measured in full.
const CANDIDATES: usize = 4;
const MAX_NAMES: usize = 96;

/// How many things of one kind a text has, and how many of them were never seen.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub total: u32,
    pub unseen: u32,
}

#[derive(Clone, Copy, Default)]
struct LineNovelty {
    grams: Tally,
    shapes: Tally,
    pairs: Tally,
    /// Unseen names that the rest of the commit does not use.
    orphans: u32,
}

pub struct Passage {
    /// Indices into the written lines.
    pub lines: Range<usize>,
    pub grams: Tally,
    /// Its distinct names, and those found neither in history, nor in its file, nor elsewhere in the commit.
    pub names: Tally,
    pub measurements: Vec<f32>,
}

#[derive(Default)]
pub struct Novelty {
    pub passages: Vec<Passage>,
    /// Over all the lines written.
    pub grams: Tally,
    /// What learning the commit adds to the seen table.
    pub unseen: Vec<u32>,
}

/// For each name, the first and last written line that uses it.
type Spans = FxHashMap<u32, (usize, usize)>;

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

    fn sum(tallies: impl Iterator<Item = Self>) -> Self {
        tallies.fold(Self::default(), |a, b| Self { total: a.total + b.total, unseen: a.unseen + b.unseen })
    }

    fn add(&mut self, unseen: bool) {
        self.total += 1;
        self.unseen += u32::from(unseen);
    }
}

impl Novelty {
    pub fn of(change: &Change, written: &Written, seen: Lookup<'_>) -> Self {
        let mut unseen = Vec::new();
        let mut spans = Spans::default();
        let mut new_names = Vec::new();
        let mut lines = vec![LineNovelty::default(); written.lines.len()];
        let mut shape = Vec::new();
        for (at, line) in written.lines.iter().enumerate() {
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
                        if !has_name(seen, name) {
                            new_names.push(name);
                            unseen.extend([name, name.rotate_left(13)]);
                            unseen.extend(text::parts(word).map(text::caseless_hash));
                        }
                        (at, at)
                    });
                    span.1 = at;
                }
            }
        }
        for (first, _) in
            new_names.iter().map(|name| spans[name]).filter(|(first, last)| last - first < WINDOW + MARGIN)
        {
            lines[first].orphans += 1;
        }
        let grams = Tally::sum(lines.iter().map(|line| line.grams));
        let context = Context { change, written, seen, spans, lines, grams };
        let passages = context.candidates().into_iter().map(|window| context.measure(window)).collect();
        Self { passages, grams, unseen }
    }
}

struct Context<'a> {
    change: &'a Change,
    written: &'a Written<'a>,
    seen: Lookup<'a>,
    spans: Spans,
    lines: Vec<LineNovelty>,
    grams: Tally,
}

impl Context<'_> {
    /// The windows with most that is unseen, none overlapping another.
    fn candidates(&self) -> Vec<Range<usize>> {
        let mut windows = Vec::new();
        let mut start = 0;
        for block in self.written.lines.chunk_by(|a, b| a.block == b.block) {
            let end = start + block.len();
            let file = &self.change.files[block[0].file as usize];
            if file.is_handwritten() {
                let last = end.saturating_sub(WINDOW).max(start);
                for first in (start..last).step_by(3).chain([last]) {
                    let window = first..end.min(first + WINDOW);
                    let lines = || self.lines[window.clone()].iter();
                    let orphans = lines().map(|line| line.orphans).sum::<u32>() as f32;
                    let strangeness = Tally::sum(lines().map(|line| line.grams)).share(200)
                        + Tally::sum(lines().map(|line| line.shapes)).share(150)
                        + 0.3 * orphans / (orphans + 8.0);
                    let is_expected = file.role == Role::Prose || file.status == Status::Added;
                    windows.push((if is_expected { strangeness / 2.0 } else { strangeness }, window));
                }
            }
            start = end;
        }
        windows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut chosen: Vec<Range<usize>> = Vec::new();
        for (_, window) in windows {
            if chosen.len() < CANDIDATES
                && chosen.iter().all(|other| other.end <= window.start || window.end <= other.start)
            {
                chosen.push(window);
            }
        }
        chosen
    }

    fn measure(&self, window: Range<usize>) -> Passage {
        let written = &self.written.lines[window.clone()];
        let file = &self.change.files[written[0].file as usize];
        let same_block = |at: usize| self.written.lines[at].block == written[0].block;
        let is_near =
            |at: usize| same_block(at) && (window.start.saturating_sub(MARGIN)..window.end + MARGIN).contains(&at);
        let [mut new, mut orphans, mut strays, mut parts, mut code_orphans, mut code_strays] = [Tally::default(); 6];
        let (mut counted, mut comments) = (Vec::new(), 0);
        for line in written {
            let text = self.change.text(line.line);
            let is_comment = text::is_comment(text);
            comments += u32::from(is_comment);
            for (_, word) in text::words(measured_part(text)).filter(|(_, word)| is_name(word)) {
                let name = hash(b'n', word);
                if counted.len() == MAX_NAMES || counted.contains(&name) {
                    continue;
                }
                counted.push(name);
                let is_local = self.spans.get(&name).is_some_and(|&(first, last)| is_near(first) && is_near(last));
                let is_stray = is_local && memchr::memmem::find(&file.context, word).is_none();
                let is_new = !has_name(self.seen, name);
                new.add(is_new);
                strays.add(is_stray);
                orphans.add(is_stray && is_new);
                if !is_comment {
                    code_strays.add(is_stray);
                    code_orphans.add(is_stray && is_new);
                }
                text::parts(word)
                    .for_each(|part| parts.add(is_stray && is_new && !self.seen.has(text::caseless_hash(part))));
            }
        }
        let sum = |part: fn(&LineNovelty) -> Tally| Tally::sum(self.lines[window.clone()].iter().map(part));
        let grams = sum(|line| line.grams);
        let rest = Tally { total: self.grams.total - grams.total, unseen: self.grams.unseen - grams.unseen };
        let log = |count: usize| (count as f32).ln_1p();
        let shares = [
            grams.share(50),
            sum(|line| line.shapes).share(50),
            sum(|line| line.pairs).share(8),
            new.share(4),
            orphans.share(4),
            code_orphans.share(4),
            parts.share(6),
            rest.share(50),
        ];
        let mut measurements: Vec<f32> = shares.into_iter().map(f32::sqrt).collect();
        measurements.extend([
            strays.share(4),
            code_strays.share(4),
            log(orphans.unseen as usize),
            log(orphans.total as usize),
            log(grams.total.min(700) as usize / 30),
            comments as f32 / written.len() as f32,
            log(file.context.len() / 1000),
            log((self.lines.len() / WINDOW).min(MOST_EXCUSING_WINDOWS)),
            f32::from(written[0].inserted),
            f32::from(file.status == Status::Added),
            f32::from(file.role == Role::Prose),
        ]);
        Passage { lines: window, grams, names: orphans, measurements }
    }
}

/// Past this length a line is data, and a sample tells as much. Its end is where code gets hidden.
fn measured_part(line: &[u8]) -> &[u8] {
    &line[line.len().saturating_sub(2000)..]
}

fn is_name(word: &[u8]) -> bool {
    word.len() > 2 && !word[0].is_ascii_digit()
}

/// Names matter most, so each takes two bits of the table, against false hits.
fn has_name(seen: Lookup<'_>, name: u32) -> bool {
    seen.has(name) && seen.has(name.rotate_left(13))
}
