//! Finding the text in a file.

use std::borrow::Cow;

use super::Content;

/// Compressed data almost never holds a run of printable bytes this long; a script always does.
const MIN_STRING: usize = 48;

/// A file's text. Of a binary file, its long runs of text: a script must not hide behind a few odd bytes.
pub fn readable(data: &[u8]) -> (Cow<'_, [u8]>, Content) {
    if let Some((encoding, mark)) = encoding_rs::Encoding::for_bom(data) {
        let text = encoding.decode_without_bom_handling(&data[mark..]).0;
        return (Cow::Owned(text.into_owned().into_bytes()), Content::Text);
    }
    if data.starts_with(b"version https://git-lfs") && data.len() < 200 {
        return (Cow::Borrowed(data), Content::LfsPointer);
    }
    if memchr::memchr(0, &data[..data.len().min(8000)]).is_none() {
        return (Cow::Borrowed(data), Content::Text);
    }
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    if data.iter().filter(|byte| is_control(byte)).count() * 50 <= data.len().max(200) {
        return (Cow::Borrowed(data), Content::Text);
    }
    let strings = data.split(|byte| is_control(byte) || !byte.is_ascii()).filter(|run| run.len() >= MIN_STRING);
    (Cow::Owned(strings.collect::<Vec<_>>().join(&b'\n')), Content::Binary)
}

/// Appends a line without what formatters change: spaces, quotes and trailing punctuation.
pub fn append_essence(line: &[u8], essence: &mut Vec<u8>) {
    let mut end = essence.len();
    essence.resize(end + line.len(), 0);
    for &byte in line {
        essence[end] = byte;
        end += usize::from(!matches!(byte, b' ' | b'\t' | b'\r' | b'"' | b'\'' | b',' | b';'));
    }
    essence.truncate(end);
}
