//! Words and shapes of text.

/// Style is read from this much of a line.
pub const STYLE_LINE_BYTES: usize = 200;

/// Which bytes make up words. Every non-ASCII byte does, so that words in any script stay whole.
#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    CLASS[byte as usize] != 0
}

/// The mask of each word byte, and 0 for the rest.
const CLASS: [u8; 256] = {
    let mut class = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        class[byte] = match byte as u8 {
            b'a'..=b'z' => b'a',
            b'A'..=b'Z' => b'A',
            b'0'..=b'9' => b'0',
            b'_' => b'_',
            128.. => b'u',
            _ => 0,
        };
        byte += 1;
    }
    class
};

/// Each word with the offset at which it starts.
pub fn words(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].iter().position(|&byte| is_word_byte(byte))?;
        at = text[start..].iter().position(|&byte| !is_word_byte(byte)).map_or(text.len(), |len| start + len);
        Some((start, &text[start..at]))
    })
}

/// The parts of `snake_case` and `camelCase` words.
pub fn parts(word: &[u8]) -> impl Iterator<Item = &[u8]> {
    let together = |a: &u8, b: &u8| *a != b'_' && *b != b'_' && !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
    word.chunk_by(together).filter(|part| part.len() > 2)
}

/// The parts of every word in a text.
pub fn word_parts(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).flat_map(|(_, word)| parts(word))
}

/// Whether any of the words is `wanted`, whatever its case.
pub fn has_any<'a>(mut words: impl Iterator<Item = &'a [u8]>, wanted: &[&str]) -> bool {
    words.any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted.as_bytes())))
}

/// The part of a line that style is read from.
pub fn shortened(line: &[u8]) -> &[u8] {
    &line[..line.len().min(STYLE_LINE_BYTES)]
}

/// Appends the text with each run of letters or digits masked, which keeps its layout and drops its topic.
pub fn append_shape(text: &[u8], shape: &mut Vec<u8>) {
    let (mut end, mut previous) = (shape.len(), 0);
    shape.resize(end + text.len(), 0);
    let room = &mut shape[..];
    for &byte in text {
        let class = CLASS[byte as usize];
        room[end] = if class == 0 { byte } else { class };
        end += usize::from((class == 0) | (class != previous));
        previous = class;
    }
    shape.truncate(end);
}

pub fn shape(text: &[u8]) -> Vec<u8> {
    let mut shape = Vec::new();
    append_shape(text, &mut shape);
    shape
}

/// Whether a line is a comment in most languages.
pub fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'/', b'/' | b'*', ..] | [b'*' | b'#', b' ', ..] | [b'-', b'-', b' ', ..])
}

/// Hashes a word, differently for each `kind` of use.
#[inline]
pub fn hash(kind: u8, word: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64_with_seed(word, kind.into()) as u32
}

/// Hashes a word whatever its case.
#[inline]
pub fn caseless_hash(word: &[u8]) -> u32 {
    let folded = word.iter().fold(0u64, |state, byte| state.rotate_left(7) ^ u64::from(byte.to_ascii_lowercase()));
    crate::model::ngram::mix(folded, word.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_into_parts_and_mask_into_shapes() {
        let line = b"  if (max_lineWidth>=80) {";
        assert_eq!(words(line).collect::<Vec<_>>(), [(2, &b"if"[..]), (6, b"max_lineWidth"), (21, b"80")]);
        assert_eq!(parts(b"max_lineWidth").collect::<Vec<_>>(), [&b"max"[..], b"line", b"Width"]);
        assert_eq!(shape(line), b"  a (a_aAa>=0) {");
    }
}
