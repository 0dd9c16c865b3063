//! The views of a commit that the style models learn from, each a set of hashed features.

use bstr::ByteSlice;

use super::{
    text::{self, hash, shortened},
    written::Written,
};
use crate::{
    change::{Change, Role},
    model::{
        lanes::{FEATURES, Feature},
        linalg::vectorised,
        ngram::{hashes, mix},
    },
};

pub const NAMES: [&str; 10] =
    ["spelling", "form", "subject", "body", "words", "footprint", "layout", "tokens", "names", "remarks"];
pub const VIEWS: usize = NAMES.len();
/// The first views read the message; the rest read the change.
pub const MESSAGE_VIEWS: usize = 5;
pub const FOOTPRINT_VIEW: usize = 5;

const MAX_FILES: usize = 40;
const MAX_REMOVED_LINES: usize = 60;
/// Comments and prose are read up to this many bytes, from this many lines.
const REMARK_BYTES: usize = 2000;
const REMARK_LINES: usize = 400;

#[derive(Clone, Debug, Default)]
pub struct Views {
    pub features: [Vec<Feature>; VIEWS],
}

impl Views {
    /// With no prose, the message's views are empty.
    pub fn of(prose: Option<&[u8]>, change: &Change, written: &Written) -> Self {
        let (of_message, of_change) = rayon::join(
            || prose.map(|prose| of_message(prose).map(FeatureSet::list)).unwrap_or_default(),
            || of_change(change, written).map(FeatureSet::list),
        );
        let mut lists = of_message.into_iter().chain(of_change);
        Self { features: std::array::from_fn(|_| lists.next().unwrap_or_default()) }
    }
}

fn of_message(prose: &[u8]) -> [FeatureSet; MESSAGE_VIEWS] {
    let prose = [b"\x01", prose, b"\x02"].concat();
    let body = prose.split_once_str("\n").map_or(&b""[..], |(_, body)| body);
    let form = form(&prose);
    [
        FeatureSet::of(hashes(&prose, 4)),
        FeatureSet::of(grams(&text::shape(&prose), &[1, 2, 3, 4, 5, 7]).chain(form.iter().copied())),
        FeatureSet::of(subject(&prose, form).into_iter()),
        FeatureSet::of(token_runs(body)),
        FeatureSet::of(text::words(&prose).map(|(_, word)| text::caseless_hash(word))),
    ]
}

fn of_change(change: &Change, written: &Written) -> [FeatureSet; VIEWS - MESSAGE_VIEWS] {
    let (code, removed) = (&written.sample, removed(change));
    [
        FeatureSet::of(footprint(change).into_iter()),
        FeatureSet::of(hashes(&text::shape(code), 6)),
        // What a changed line keeps of the old one is not the author's choice.
        FeatureSet::of(code.lines().flat_map(token_runs)).without(removed.lines().flat_map(token_runs)),
        // People return to their own code, so the names that they remove count too.
        FeatureSet::of(name_parts(code).chain(name_parts(&removed))),
        FeatureSet::of(token_runs(&remarks(change, written))),
    ]
}

/// Style shows in which features occur, not in how often.
struct FeatureSet([u64; FEATURES / 64]);

impl FeatureSet {
    const EMPTY: Self = Self([0; FEATURES / 64]);

    fn of(hashes: impl Iterator<Item = u32>) -> Self {
        let mut set = Self::EMPTY;
        hashes.for_each(|hash| set.0[hash as usize % FEATURES / 64] |= 1 << (hash % 64));
        set
    }

    fn without(mut self, hashes: impl Iterator<Item = u32>) -> Self {
        hashes.for_each(|hash| self.0[hash as usize % FEATURES / 64] &= !(1 << (hash % 64)));
        self
    }

    fn list(self) -> Vec<Feature> {
        /// Written whether or not a word has so many bits, since a branch on each would mostly be guessed wrong.
        const AT_ONCE: usize = 8;
        vectorised(
            #[inline(always)]
            || {
                let count: usize = self.0.iter().map(|word| word.count_ones() as usize).sum();
                let (mut features, mut end) = (vec![0; count + AT_ONCE], 0);
                for (mut word, at) in self.0.into_iter().zip(0..) {
                    let mut next = end;
                    end += word.count_ones() as usize;
                    while next < end {
                        for feature in &mut features[next..next + AT_ONCE] {
                            *feature = 64 * at + word.trailing_zeros() as Feature;
                            word &= word.wrapping_sub(1);
                        }
                        next += AT_ONCE;
                    }
                }
                features.truncate(count);
                features
            },
        )
    }
}

fn grams<'a>(text: &'a [u8], lengths: &'a [usize]) -> impl Iterator<Item = u32> + 'a {
    lengths.iter().flat_map(move |&length| hashes(text, length))
}

/// Runs of up to three tokens, where a token is a word, a mark or several spaces.
fn token_runs(text: &[u8]) -> impl Iterator<Item = u32> + '_ {
    let (mut one, mut two) = (0, 0);
    let tokens = text.chunk_by(|&a, &b| a == b || text::is_word_byte(a) && text::is_word_byte(b));
    tokens.filter(|token| token != b" ").flat_map(move |token| {
        let token = hash(b't', token);
        let runs = [token, mix(one, token.into()), mix(two, token.into())];
        (one, two) = (runs[0].into(), runs[1].into());
        runs
    })
}

fn name_parts(code: &[u8]) -> impl Iterator<Item = u32> + '_ {
    text::word_parts(code).map(text::caseless_hash)
}

/// How a message is laid out: its lengths, its wrapping, and how its subject starts and ends.
fn form(prose: &[u8]) -> Vec<u32> {
    let subject = prose.lines().next().unwrap_or_default();
    let body = || prose.lines().skip(1);
    let wrap = body().map(<[u8]>::len).max().unwrap_or(0).min(100) as u64;
    let mut features = buckets(b'm', &[subject.len(), prose.len() - subject.len(), body().count()]);
    features.extend([mix(1, wrap / 4), mix(2, (wrap + 2) / 4), mix(3, wrap / 10), mix(4, wrap / 2)]);
    features.extend((0..3).map(|shift| mix(5 + shift, (subject.len() as u64 + 4 * shift) / 12)));
    let mut words = subject.fields();
    features.extend([b'1', b'2'].into_iter().zip(&mut words).map(|(kind, word)| hash(kind, word)));
    let after_prefix = subject.split_once_str(": ").and_then(|(_, rest)| rest.fields().next()).unwrap_or_default();
    features.extend([hash(b':', after_prefix), hash(b';', &text::shape(after_prefix))]);
    features.extend(body().filter_map(|line| line.fields().next()).take(1).map(|word| hash(b'3', word)));
    features
}

/// The subject alone, which a long body would drown, with the message's form counted several times over.
fn subject(prose: &[u8], form: Vec<u32>) -> Vec<u32> {
    let subject = prose.lines_with_terminator().next().unwrap_or_default();
    let (shape, ending) = (text::shape(subject), text::shape(&prose[prose.len().saturating_sub(4)..]));
    let mut habits = form;
    for length in 2..5 {
        let starts = [(b'^', subject), (b'~', &shape)].map(|(kind, text)| hash(kind, &text[..length.min(text.len())]));
        let ends = [(b'$', &shape), (b'.', &ending)]
            .map(|(kind, text)| hash(kind, &text[text.len().saturating_sub(length)..]));
        habits.extend(starts.into_iter().chain(ends));
    }
    let repeated = (0..4).flat_map(|copy| habits.iter().map(move |&habit| mix(habit.into(), copy)));
    repeated.chain(token_runs(subject)).chain(grams(&shape, &[2, 4, 6])).collect()
}

/// Which files a commit touches, and how large it is.
fn footprint(change: &Change) -> Vec<u32> {
    let files = &change.files;
    let blocks = || files.iter().flat_map(|file| &file.blocks);
    let (added, removed): (usize, usize) =
        (blocks().map(|b| b.added.len()).sum(), blocks().map(|b| b.removed.len()).sum());
    let moved = blocks().flat_map(|block| &block.added).filter(|line| line.moved).count();
    let mut features =
        buckets(b's', &[files.len(), added, removed, blocks().count(), moved, 8 * removed / (added + 1)]);
    for file in files.iter().step_by(files.len().div_ceil(MAX_FILES).max(1)) {
        features.extend(file.path.find_iter("/").map(|slash| hash(b'd', &file.path[..slash])));
        features.extend([hash(b'p', &file.path), hash(b'0' + file.status as u8, &file.path)]);
        features.extend([hash(b'e', file.extension()), mix(file.role as u64, file.status as u64)]);
    }
    features
}

/// A sample of the lines that a change removes.
fn removed(change: &Change) -> Vec<u8> {
    let handwritten = change.files.iter().filter(|file| file.is_handwritten());
    let lines = handwritten.flat_map(|file| file.removed().take(MAX_REMOVED_LINES / 2)).take(MAX_REMOVED_LINES);
    bstr::join("\n", lines.map(|line| shortened(change.text(line))))
}

/// The comments and prose that a change adds, where a formatter leaves people their own voice.
fn remarks(change: &Change, written: &Written) -> Vec<u8> {
    let lines = written.lines.iter().map(|written| (&change.files[written.file as usize], change.text(written.line)));
    let handwritten = lines.filter(|(file, _)| file.is_handwritten()).take(REMARK_LINES);
    let remarks = handwritten.filter(|(file, line)| file.role == Role::Prose || text::is_comment(line));
    let mut text = bstr::join("\n", remarks.map(|(_, line)| shortened(line.trim_ascii_start())));
    text.truncate(REMARK_BYTES);
    text
}

/// Overlapping logarithmic bins, so that near values share features.
fn buckets(kind: u8, values: &[usize]) -> Vec<u32> {
    let bins = |(index, &value): (usize, &usize)| {
        let step = (2.0 * (1.0 + value as f32).log2()) as u8;
        [[0, step / 2], [1, step.div_ceil(2)], [2, step / 4]].map(|[width, bin]| hash(kind, &[index as u8, width, bin]))
    };
    values.iter().enumerate().flat_map(bins).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_set_lists_each_feature_once_and_in_order_however_full_it_is() {
        let mut rng = fastrand::Rng::with_seed(2);
        for count in [0, 1, 30, 2000, 200_000] {
            let hashes: Vec<_> = (0..count).map(|_| rng.u32(..)).collect();
            let expected: BTreeSet<_> = hashes.iter().map(|&hash| (hash as usize % FEATURES) as Feature).collect();
            assert_eq!(FeatureSet::of(hashes.into_iter()).list(), Vec::from_iter(expected));
        }
    }
}
