//! The views of a commit that the style models learn from, each a set of hashed features.

use bstr::ByteSlice;

use super::{
    message,
    text::{self, hash},
    written::Written,
};
use crate::model::ngram::{hashes, mix};
use crate::{change::Change, model::lanes::Feature};

pub const VIEWS: usize = 8;
/// The first views read the message; the rest read the change.
pub const MESSAGE_VIEWS: usize = 4;
pub const FOOTPRINT_VIEW: usize = 6;

/// What a view's style model may spend.
pub struct Table {
    pub name: &'static str,
    pub rows: usize,
    /// Earlier commits gone over again for each new one.
    pub rehearsals: usize,
}

pub const TABLES: [Table; VIEWS] = [
    Table { name: "spelling", rows: 1 << 15, rehearsals: 2 },
    Table { name: "wording", rows: 1 << 15, rehearsals: 2 },
    Table { name: "form", rows: 1 << 14, rehearsals: 2 },
    Table { name: "subject", rows: 1 << 14, rehearsals: 2 },
    Table { name: "code", rows: 1 << 15, rehearsals: 1 },
    Table { name: "layout", rows: 1 << 15, rehearsals: 2 },
    Table { name: "footprint", rows: 1 << 14, rehearsals: 2 },
    Table { name: "names", rows: 1 << 15, rehearsals: 2 },
];

const MAX_FILES: usize = 40;
const MAX_REMOVED_LINES: usize = 60;

#[derive(Clone, Debug, Default)]
pub struct Views {
    pub features: [Vec<Feature>; VIEWS],
}

impl Views {
    pub fn of(message: &[u8], change: &Change, written: &Written) -> Self {
        let prose = [b"\x01", &message::prose(message)[..], b"\x02"].concat();
        let code = &written.sample;
        let features = [
            distinct(grams(&prose, &[2, 3, 4])),
            distinct(token_runs(&prose)),
            distinct(grams(&text::shape(&prose), &[1, 2, 3, 4, 5, 7]).chain(form(&prose))),
            distinct(subject(&prose).into_iter()),
            distinct(grams(code, &[4])),
            distinct(grams(&text::shape(code), &[3, 5, 8]).chain(outlines(code))),
            distinct(footprint(change).into_iter()),
            distinct(names(change, code).into_iter()),
        ];
        Self { features }
    }
}

fn grams<'a>(text: &'a [u8], lengths: &'a [usize]) -> impl Iterator<Item = u32> + 'a {
    lengths.iter().flat_map(move |&length| hashes(text, length))
}

/// Style shows in which features occur, not in how often.
fn distinct(features: impl Iterator<Item = u32>) -> Vec<Feature> {
    let mut seen = [0u64; (Feature::MAX as usize + 1) / 64];
    features.for_each(|feature| seen[usize::from(feature as Feature) / 64] |= 1 << (feature % 64));
    let mut kept = Vec::with_capacity(seen.iter().map(|word| word.count_ones() as usize).sum());
    for (mut word, at) in seen.into_iter().zip(0..) {
        while word != 0 {
            kept.push(64 * at + word.trailing_zeros() as Feature);
            word &= word - 1;
        }
    }
    kept
}

/// Runs of up to three tokens, where a token is a word, a mark or the spaces between them.
fn token_runs(text: &[u8]) -> impl Iterator<Item = u32> + '_ {
    let (mut one, mut two) = (0, 0);
    text.chunk_by(|&a, &b| a == b || text::is_word_byte(a) && text::is_word_byte(b)).flat_map(move |token| {
        let token = hash(b't', token);
        let runs = [token, mix(one, token.into()), mix(two, token.into())];
        (one, two) = (runs[0].into(), runs[1].into());
        runs
    })
}

/// Words, and pairs of them.
fn phrases(text: &[u8]) -> impl Iterator<Item = u32> + '_ {
    let mut previous = 0;
    text::words(text).flat_map(move |(_, word)| {
        let word = hash(b'w', word);
        [word, mix(std::mem::replace(&mut previous, word).into(), word.into())]
    })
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
fn subject(prose: &[u8]) -> Vec<u32> {
    let subject = prose.lines_with_terminator().next().unwrap_or_default();
    let (shape, ending) = (text::shape(subject), text::shape(&prose[prose.len().saturating_sub(4)..]));
    let mut habits = form(prose);
    for length in 2..5 {
        let starts = [(b'^', subject), (b'~', &shape)].map(|(kind, text)| hash(kind, &text[..length.min(text.len())]));
        let ends = [(b'$', &shape), (b'.', &ending)]
            .map(|(kind, text)| hash(kind, &text[text.len().saturating_sub(length)..]));
        habits.extend(starts.into_iter().chain(ends));
    }
    let repeated = (0..4).flat_map(|copy| habits.iter().map(move |&habit| mix(habit.into(), copy)));
    repeated.chain(token_runs(subject)).chain(grams(&shape, &[2, 4, 6])).collect()
}

/// How each line is indented, starts and ends, and how long it is.
fn outlines(code: &[u8]) -> impl Iterator<Item = u32> + '_ {
    code.lines().flat_map(|line| {
        let content = line.trim_ascii_start();
        let ends = [content.first(), content.last()].map(|byte| u64::from(byte.copied().unwrap_or(0)));
        let (indent, comment) = ((line.len() - content.len()) as u64, u64::from(text::is_comment(line)));
        [mix(indent, ends[1]), mix(100 + comment, line.len() as u64 / 4), mix(200 + ends[0], ends[1])]
    })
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

/// The words of the lines written and of the lines they replace: people return to their own code.
fn names(change: &Change, code: &[u8]) -> Vec<u32> {
    let mut features = Vec::new();
    for line in code.lines() {
        if text::is_comment(line) {
            features.extend(phrases(line));
        } else {
            features.extend(text::words(line).map(|(_, word)| hash(b'n', word)));
        }
        features.push(hash(b'l', line.trim_ascii()));
    }
    let handwritten = change.files.iter().filter(|file| file.is_handwritten());
    for line in handwritten.flat_map(|file| file.removed().take(MAX_REMOVED_LINES / 2)).take(MAX_REMOVED_LINES) {
        let line = change.text(line);
        features.extend(text::words(line).take(40).map(|(_, word)| hash(b'n', word)));
        features.push(hash(b'l', line.trim_ascii()));
    }
    features
}

/// Overlapping logarithmic bins, so that near values share features.
fn buckets(kind: u8, values: &[usize]) -> Vec<u32> {
    let bins = |(index, &value): (usize, &usize)| {
        let step = (2.0 * (1.0 + value as f32).log2()) as u8;
        [[0, step / 2], [1, step.div_ceil(2)], [2, step / 4]].map(|[width, bin]| hash(kind, &[index as u8, width, bin]))
    };
    values.iter().enumerate().flat_map(bins).collect()
}
