//! The mannerisms of a commit message.

use bstr::{BString, ByteSlice};

use super::{Mannerism, YES_NO, above, mannerism, whether};
use crate::features::text;

const LETTERS: &[&str] = &["capital", "small", "not a letter"];
const VERB_FORMS: &[&str] = &["like \"add\"", "like \"added\"", "like \"adding\"", "like \"adds\""];
const PREFIXES: &[&str] = &["none", "[area]", "type(scope):", "a/path:", "two words:", "a.file:", "area:"];
const MARKS: &[&str] = &["backticks", "double quotes", "single quotes", "brackets after a call", "none"];
const VERB_STEMS: [&str; 20] = [
    "add",
    "fix",
    "updat",
    "remov",
    "us",
    "mak",
    "allow",
    "chang",
    "implement",
    "support",
    "improv",
    "mov",
    "renam",
    "handl",
    "refactor",
    "avoid",
    "replac",
    "prevent",
    "ensur",
    "check",
];
/// A shorter body has had little occasion for any turn of phrase.
const MIN_BODY: usize = 90;
/// A shorter line did not reach any margin.
const MIN_WRAP: usize = 55;

pub const ALL: [Mannerism<Message>; 17] = [
    mannerism("Subject's prefix", PREFIXES, |m| Some(m.prefix)),
    mannerism("Subject's first letter", LETTERS, |m| letter(&m.summary).filter(|_| m.prefix == 0)),
    mannerism("First letter after the subject's prefix", LETTERS, |m| letter(&m.summary).filter(|_| m.prefix != 0)),
    mannerism("Subject's verb", VERB_FORMS, |m| verb_form(&m.summary)),
    mannerism("Ending of the subject's first word", &["other", "-ed", "-ing", "-s"], |m| {
        let word = m.summary.fields().next()?;
        let ending = ["ed", "ing", "s"].iter().position(|ending| word.ends_with_str(ending));
        Some(ending.filter(|_| !word.ends_with(b"ss")).map_or(0, |ending| 1 + ending))
    }),
    mannerism("Full stop after the subject", YES_NO, |m| whether(true, m.subject.ends_with(b"."))),
    mannerism(
        "Subject's length in bytes",
        &["up to 18", "19 to 30", "31 to 42", "43 to 52", "53 to 64", "65 to 73", "over 73"],
        |m| Some(above(m.subject.len(), &[18, 30, 42, 52, 64, 73])),
    ),
    mannerism("Comma in the subject", YES_NO, |m| whether(true, m.subject.contains(&b','))),
    mannerism("Issue number in the subject", &["none", "at the start", "further on"], |m| {
        let number = m.subject.windows(2).position(|pair| pair[0] == b'#' && pair[1].is_ascii_digit());
        Some(number.map_or(0, |at| 1 + usize::from(at > 8)))
    }),
    mannerism("Article in the subject", YES_NO, |m| {
        whether(text::words(&m.summary).count() > 4, has_word(&m.summary, &["the", "a", "an"]))
    }),
    mannerism("Way of marking names", MARKS, |m| {
        let parts = || [&m.subject, &m.body].into_iter();
        let is_name = |(_, word): (usize, &[u8])| word.contains(&b'_') || text::parts(word).count() > 1;
        let mark = ["`", "\"", " '", "()"].iter().position(|mark| parts().any(|part| part.contains_str(mark)));
        mark.or_else(|| parts().flat_map(|part| text::words(part)).any(is_name).then_some(4))
    }),
    mannerism(
        "Body's longest line, in bytes",
        &["up to 66", "67 to 72", "73 to 76", "77 to 80", "81 to 100", "over 100"],
        |m| m.widest(|line| !line.starts_with(b" ")).map(|width| above(width, &[66, 72, 76, 80, 100])),
    ),
    mannerism("Unwrapped paragraph in the body", YES_NO, |m| {
        m.widest(|line| line[0].is_ascii_alphabetic()).map(|width| above(width, &[85]))
    }),
    mannerism("Spaces between the body's sentences", &["one", "two"], |m| {
        let follows =
            |gap: &str| m.body.find_iter(gap).any(|at| letter(&m.body[at + gap.len()..]).is_some_and(|l| l < 2));
        whether(follows(". ") || follows(".  "), follows(".  "))
    }),
    mannerism("\"we\" in the body", YES_NO, |m| {
        whether(m.body.len() > MIN_BODY, has_word(&m.body, &["we", "our", "us"]))
    }),
    mannerism("Body's name for the commit", &["none", "this commit", "this PR", "this patch", "this change"], |m| {
        let name =
            ["his commit", "his PR", "his patch", "his change"].iter().position(|name| m.body.contains_str(name));
        (m.body.len() > MIN_BODY).then(|| name.map_or(0, |name| 1 + name))
    }),
    mannerism("Verb in the body's list", VERB_FORMS, |m| {
        m.body.lines().rev().find_map(|line| verb_form(line.strip_prefix(b"* ").or(line.strip_prefix(b"- "))?))
    }),
];

pub struct Message {
    subject: BString,
    /// An index into `PREFIXES`.
    prefix: usize,
    /// The subject after its prefix.
    summary: BString,
    body: BString,
}

impl Message {
    pub fn of(prose: &[u8]) -> Self {
        let (subject, body) = prose.split_once_str("\n").unwrap_or((prose, b""));
        let bracketed = subject.strip_prefix(b"[").and_then(|rest| rest.split_once_str("]"));
        let is_label = |(label, _): &(&[u8], &[u8])| label.len() < 40 && label.fields().count() <= 2;
        let (prefix, summary) = match (bracketed, subject.split_once_str(": ").filter(is_label)) {
            (Some((_, rest)), _) => (1, rest),
            (_, Some((label, rest))) => (2 + b"(/ .".iter().take_while(|mark| !label.contains(mark)).count(), rest),
            _ => (0, subject),
        };
        Self { subject: subject.into(), prefix, summary: summary.trim_ascii().into(), body: body.into() }
    }

    /// The width of the body's widest line of sentences, if one is wide enough to show a margin.
    fn widest(&self, counts: fn(&[u8]) -> bool) -> Option<usize> {
        let is_sentence =
            |line: &&[u8]| line.len() > MIN_WRAP && line.find_iter(" ").count() > 4 && !line.contains_str("http");
        self.body.lines().filter(is_sentence).filter(|line| counts(line)).map(<[u8]>::len).max()
    }
}

fn letter(text: &[u8]) -> Option<usize> {
    text.first().map(|first| match first {
        b'A'..=b'Z' => 0,
        b'a'..=b'z' => 1,
        _ => 2,
    })
}

/// The form of the first word, if it is one of the verbs that commit messages usually start with.
fn verb_form(text: &[u8]) -> Option<usize> {
    let word = text.fields().next()?.to_ascii_lowercase();
    match VERB_STEMS.iter().find_map(|stem| word.strip_prefix(stem.as_bytes()))? {
        b"" | b"e" => Some(0),
        b"ed" => Some(1),
        b"ing" => Some(2),
        b"s" | b"es" => Some(3),
        _ => None,
    }
}

fn has_word(text: &[u8], wanted: &[&str]) -> bool {
    text::has_any(text::words(text).map(|(_, word)| word), wanted)
}
