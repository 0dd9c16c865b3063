//! The terms that a file is counted in.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::features::text::is_word_byte;
use crate::model::ngram;
use crate::model::tfidf::{Counts, Tally};

/// Stand-ins for masked tokens, and for the ends of the file.
const WORD: u64 = 1;
const NUMBER: u64 = 2;
const EDGE: u64 = 3;
/// A word this short is a variable chosen for the problem; most keywords are longer.
const SHORT_WORD: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Word,
    Space,
    Symbol,
}

fn class(byte: u8) -> Class {
    match byte {
        _ if is_word_byte(byte) => Class::Word,
        b' ' | b'\t' => Class::Space,
        _ => Class::Symbol,
    }
}

/// Words, runs of spaces and single symbols. No language is assumed.
fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&left, &right| class(left) == class(right) && class(left) != Class::Symbol)
}

/// Adds the hash of each run of tokens. `view` keeps apart equal runs from different views.
fn add_runs(hashes: &mut Vec<u32>, view: u32, tokens: &[u64], lengths: RangeInclusive<usize>) {
    let mut runs = vec![view; tokens.len()];
    for length in 1..=tokens.len().min(*lengths.end()) {
        runs.truncate(tokens.len() + 1 - length);
        runs.iter_mut().zip(&tokens[length - 1..]).for_each(|(run, &token)| *run = ngram::mix((*run).into(), token));
        if lengths.contains(&length) {
            hashes.extend(&runs);
        }
    }
}

/// Runs of tokens in three views. The more a view masks, the longer its runs: names and spelling show in short
/// ones, idioms in middling ones, and pure layout in long ones.
pub fn style(text: &[u8]) -> Counts {
    let [mut exact, mut idioms, mut layout] = [(); 3].map(|()| vec![EDGE]);
    for token in tokens(text) {
        let hash = xxh3_64(token);
        let masked = match class(token[0]) {
            Class::Word if token[0].is_ascii_digit() => NUMBER,
            Class::Word => WORD,
            _ => hash,
        };
        exact.push(hash);
        idioms.push(if masked == WORD && token.len() > SHORT_WORD { hash } else { masked });
        layout.push(masked);
    }
    let mut hashes = Vec::with_capacity(5 * exact.len());
    for (view, mut tokens, lengths) in [(1, exact, 1..=2), (2, idioms, 3..=4), (3, layout, 6..=6)] {
        tokens.push(EDGE);
        add_runs(&mut hashes, view, &tokens, lengths);
    }
    ngram::count(hashes.into_iter())
}

/// Character 2- to 7-grams.
pub fn characters(text: &[u8]) -> Counts {
    (2..=7).flat_map(|length| ngram::count(ngram::hashes(text, length))).collect()
}

/// Word 1- to 3-grams, where words are what white space separates.
pub fn words(text: &[u8]) -> Counts {
    let words: Vec<u64> = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(xxh3_64).collect();
    let mut hashes = Vec::new();
    add_runs(&mut hashes, 0, &words, 1..=3);
    ngram::count(hashes.into_iter())
}

/// Tallies the terms of `texts`, a few at a time: all their counts together would take gigabytes.
pub fn tally(texts: &[&[u8]], count: fn(&[u8]) -> Counts) -> Tally {
    let mut tally = Tally::default();
    for batch in texts.chunks(512) {
        batch.par_iter().map(|text| count(text)).collect::<Vec<_>>().iter().for_each(|counts| tally.add(counts));
    }
    tally
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared(first: &str, second: &str) -> usize {
        let second = style(second.as_bytes());
        style(first.as_bytes()).iter().filter(|(term, _)| second.iter().any(|(other, _)| other == term)).count()
    }

    #[test]
    fn layout_counts_for_more_than_names() {
        let original = "for (i = 0; i < n; i++) sum += a[i];";
        let renamed = "for (j = 1; j < m; j++) sum += b[j];";
        assert!(shared(original, renamed) > 2 * shared(original, &original.replace(' ', "")));
    }

    #[test]
    fn every_run_of_words_is_counted_once() {
        let mut counts: Vec<u32> = words(b" a b\na  b").into_iter().map(|(_, count)| count).collect();
        counts.sort_unstable();
        // "b a", "a b a" and "b a b" once; "a", "b" and "a b" twice.
        assert_eq!(counts, [1, 1, 1, 2, 2, 2]);
    }
}
