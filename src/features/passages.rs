//! Finds the runs of lines that are least like anything the repository has held.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    novelty::{LineNovelty, Novelty, Spans, Tally, is_name, measured_part},
    text::{self, hash},
    written::Written,
};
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

pub struct Passage {
    /// Indices into the written lines.
    pub lines: Range<usize>,
    pub grams: Tally,
    /// Its distinct names, and those found neither in history, nor in its file, nor elsewhere in the commit.
    pub names: Tally,
    pub measurements: Vec<f32>,
}

/// The strangest passages among the `written` lines.
pub fn find(change: &Change, written: &Written, novelty: &Novelty, seen: Lookup<'_>) -> Vec<Passage> {
    let context =
        Context { change, written, seen, spans: &novelty.spans, lines: &novelty.lines, grams: novelty.grams() };
    context.candidates().into_par_iter().map(|window| context.measure(window)).collect()
}

struct Context<'a> {
    change: &'a Change,
    written: &'a Written<'a>,
    seen: Lookup<'a>,
    spans: &'a Spans,
    lines: &'a [LineNovelty],
    grams: Tally,
}

impl Context<'_> {
    /// The windows with most that is unseen, none overlapping another.
    fn candidates(&self) -> Vec<Range<usize>> {
        // Unseen names that the rest of the commit does not use, by the line that has them first.
        let mut orphans = vec![0; self.lines.len()];
        for span in
            self.spans.values().filter(|span| span.is_new && ((span.last - span.first) as usize) < WINDOW + MARGIN)
        {
            orphans[span.first as usize] += 1;
        }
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
                    let orphans = orphans[window.clone()].iter().sum::<u32>() as f32;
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
                let span = self.spans.get(&name);
                let is_local = span.is_some_and(|span| is_near(span.first as usize) && is_near(span.last as usize));
                let is_stray = is_local && memchr::memmem::find(&file.context, word).is_none();
                let is_new = span.is_some_and(|span| span.is_new);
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
