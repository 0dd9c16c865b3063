//! Finding the text in a file.

use std::borrow::Cow;

use super::Content;

/// Compressed data almost never holds a run of printable bytes this long; a script always does.
const MIN_STRING: usize = 48;

/// An interpreter runs these whatever odd bytes a comment or a string holds.
const SCRIPT_ENDINGS: [&str; 12] = ["js", "mjs", "cjs", "jsx", "tsx", "py", "rb", "php", "pl", "lua", "sh", "bash"];

const IS_ESSENTIAL: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0);
    while byte < 256 {
        table[byte] = !matches!(byte as u8, b' ' | b'\t' | b'\r' | b'"' | b'\'' | b',' | b';');
        byte += 1;
    }
    table
};

/// A file's text. Of a binary file, its long runs of text: a script must not hide behind a few odd bytes.
pub fn readable<'a>(data: &'a [u8], extension: &[u8]) -> (Cow<'a, [u8]>, Content) {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let strings = || data.split(|byte| is_control(byte) || !byte.is_ascii()).filter(|run| run.len() >= MIN_STRING);
    if let Some((encoding, mark)) = encoding_rs::Encoding::for_bom(data) {
        // UTF-16 has no long run of plain bytes, and decoding one would turn a script into noise.
        if encoding == encoding_rs::UTF_8 || strings().next().is_none() {
            let text = encoding.decode_without_bom_handling(&data[mark..]).0;
            return (Cow::Owned(text.into_owned().into_bytes()), Content::Text);
        }
    }
    if data.starts_with(b"version https://git-lfs") && data.len() < 200 {
        return (Cow::Borrowed(data), Content::LfsPointer);
    }
    if memchr::memchr(0, &data[..data.len().min(8000)]).is_none() {
        return (Cow::Borrowed(data), Content::Text);
    }
    let is_script = data.starts_with(b"#!") || SCRIPT_ENDINGS.iter().any(|ending| ending.as_bytes() == extension);
    if is_script || data.iter().filter(|byte| is_control(byte)).count() * 50 <= data.len().max(200) {
        return (Cow::Borrowed(data), Content::Text);
    }
    (Cow::Owned(strings().collect::<Vec<_>>().join(&b'\n')), Content::Binary)
}

/// Appends a line without what formatters change: spaces, quotes and trailing punctuation.
pub fn append_essence(line: &[u8], essence: &mut Vec<u8>) {
    let mut end = essence.len();
    essence.resize(end + line.len(), 0);
    let room = &mut essence[..];
    for &byte in line {
        room[end] = byte;
        end += usize::from(IS_ESSENTIAL[usize::from(byte)]);
    }
    essence.truncate(end);
}
