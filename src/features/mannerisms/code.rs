//! The mannerisms of a change to source files.

use bstr::{BString, ByteSlice};

use super::{Mannerism, YES_NO, above, either, mannerism, whether};
use crate::{
    change::{Change, Line},
    features::text,
};

/// They are read from this many lines, spread over this many files.
const MAX_LINES: usize = 240;
const MAX_FILES: usize = 20;
/// Fewer lines have had little occasion to be long or blank.
const MIN_LINES: usize = 8;
const TEST_WORDS: &[&str] = &["test", "tests", "testing", "spec", "specs"];
const NEVER_ALWAYS: &[&str] = &["never", "sometimes", "always"];

pub const ALL: [Mannerism<Code>; 15] = [
    mannerism("Tests", &["none", "beside other code", "only tests"], |c| either(c.has_other_files, c.has_tests)),
    mannerism(
        "Lines removed for each one added",
        &["almost none", "a few", "up to half", "up to one", "about one", "more than one"],
        |c| (c.added + c.removed > 0).then(|| above(20 * c.removed / (c.added + 1), &[0, 3, 10, 19, 24])),
    ),
    mannerism("Several lines deleted with nothing in their place", YES_NO, |c| {
        whether(c.added + c.removed > 0, c.deletes)
    }),
    mannerism("Spaces at the end of a line", YES_NO, |c| whether(c.lines > 0, c.trailing_spaces)),
    mannerism("Spaces on a blank line", YES_NO, |c| whether(c.lines > 0, c.padded_blank)),
    mannerism("Two blank lines in a row", YES_NO, |c| whether(c.lines > 0, c.double_blank)),
    mannerism("Share of blank lines", &["almost none", "about a tenth", "about a fifth", "a quarter or more"], |c| {
        (c.lines > 12).then(|| above(20 * c.blanks / c.lines, &[0, 2, 4]))
    }),
    mannerism("Blank line before `return`", NEVER_ALWAYS, |c| either(c.returns[0], c.returns[1])),
    mannerism("Line of code over 100 bytes", YES_NO, |c| whether(c.lines > MIN_LINES, c.widest_code > 100)),
    mannerism("Space between a keyword and its bracket", NEVER_ALWAYS, |c| {
        let has = |forms: [&str; 3]| forms.iter().any(|form| c.code.contains_str(form));
        either(has(["if(", "for(", "while("]), has(["if (", "for (", "while ("]))
    }),
    mannerism(
        "Longest line of comment, in bytes",
        &["up to 73", "74 to 80", "81 to 90", "91 to 100", "over 100"],
        |c| (c.widest_comment > 60).then(|| above(c.widest_comment, &[73, 80, 90, 100])),
    ),
    mannerism("Full stop after a comment", YES_NO, |c| c.comments_have(&[".\n"])),
    mannerism("\"we\" in a comment", YES_NO, |c| c.comments_have(&[" we ", "We "])),
    mannerism("\"n't\" in a comment", YES_NO, |c| c.comments_have(&["n't"])),
    mannerism("Spaces between a comment's sentences", &["one", "two"], |c| {
        whether(c.comments.contains_str(". "), c.comments.contains_str(".  "))
    }),
];

#[derive(Default)]
pub struct Code {
    has_tests: bool,
    has_other_files: bool,
    added: usize,
    removed: usize,
    deletes: bool,
    /// The rest describes the lines read.
    lines: usize,
    blanks: usize,
    trailing_spaces: bool,
    padded_blank: bool,
    double_blank: bool,
    /// Whether a `return` came straight after another statement, and whether one came after a blank line.
    returns: [bool; 2],
    widest_code: usize,
    widest_comment: usize,
    code: BString,
    /// Without their markers.
    comments: BString,
}

impl Code {
    pub fn of(change: &Change) -> Self {
        let mut code = Self::default();
        let files: Vec<_> = change.files.iter().filter(|file| file.is_source()).take(MAX_FILES).collect();
        for file in &files {
            let is_test = text::has_any(text::word_parts(&file.path), TEST_WORDS);
            *if is_test { &mut code.has_tests } else { &mut code.has_other_files } = true;
            let mut room = MAX_LINES / files.len();
            for block in &file.blocks {
                code.added += block.added.len();
                code.removed += block.removed.len();
                code.deletes |= block.added.is_empty() && block.removed.len() > 1;
                let lines = &block.added[..block.added.len().min(room)];
                room -= lines.len();
                code.read_block(change, lines);
            }
        }
        code
    }

    fn read_block(&mut self, change: &Change, lines: &[Line]) {
        let mut previous: Option<&[u8]> = None;
        for line in lines.iter().filter(|line| !line.moved).map(|line| change.text(line)) {
            let content = text::shortened(line).trim_ascii();
            self.lines += 1;
            self.trailing_spaces |= matches!(line.last(), Some(b' ' | b'\t'));
            if content.is_empty() {
                self.blanks += 1;
                self.padded_blank |= !line.is_empty();
                self.double_blank |= previous.is_some_and(<[u8]>::is_empty);
            } else if text::is_comment(line) {
                self.widest_comment = self.widest_comment.max(line.len());
                let words = content.trim_with(|mark| " \t/*#!-".contains(mark));
                if words.len() > 8 {
                    self.comments.extend([words, b"\n"].into_iter().flatten());
                }
            } else {
                self.widest_code = self.widest_code.max(line.len());
                self.code.extend_from_slice(content);
                let is_statement = |previous: &&[u8]| !matches!(previous.last(), Some(b'{' | b':'));
                if let Some(previous) = previous.filter(is_statement).filter(|_| content.starts_with(b"return")) {
                    self.returns[usize::from(previous.is_empty())] = true;
                }
            }
            previous = Some(content);
        }
    }

    fn comments_have(&self, forms: &[&str]) -> Option<usize> {
        whether(!self.comments.is_empty(), forms.iter().any(|form| self.comments.contains_str(form)))
    }
}
