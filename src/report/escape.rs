//! Makes untrusted text inert and visible.

use std::borrow::Cow;
use std::fmt::Write;

/// CI runners obey a command that begins like this anywhere in a line of their log.
pub(super) const RUNNER_COMMAND: &str = "##[";

/// `text` on one line, with every character that would act or hide spelled out, as `\u{202e}`.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !needs_escaping(text) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for (at, character) in text.char_indices() {
        if is_hidden(character) || text[at..].starts_with(RUNNER_COMMAND) {
            spell_out(character, &mut shown);
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// A line of source code made visible, with its tabs kept as indentation.
pub fn visible_code(line: &str) -> String {
    visible(&line.replace('\t', "    ")).into_owned()
}

pub(super) fn needs_escaping(text: &str) -> bool {
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~') & (byte != b'#'));
    !is_plain && (text.chars().any(is_hidden) || text.contains(RUNNER_COMMAND))
}

/// Whether `character` controls a terminal, reorders text or draws nothing: the controls,
/// Unicode's default-ignorable code points, line separators, the blank Braille cell and private use.
pub(super) fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{e000}'..='\u{f8ff}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{fffe}' | '\u{ffff}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..)
}

fn spell_out(character: char, shown: &mut String) {
    // Writing to a `String` cannot fail.
    let _ = match character {
        '\n' | '\r' | '\t' => write!(shown, "{}", character.escape_default()),
        '\0'..='\x7f' => write!(shown, "\\x{:02x}", u32::from(character)),
        _ => write!(shown, "{}", character.escape_unicode()),
    };
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_text_in_any_script_is_untouched() {
        for text in ["std::io", "Zoë O’Neil", "हिन्दी", "修正 🎉", "עברית", "a\\b ## [x]"] {
            assert!(matches!(visible(text), Cow::Borrowed(same) if same == text));
        }
    }

    #[test]
    fn what_acts_or_hides_is_spelled_out() {
        assert_eq!(visible("\x1b[2Jgone\r\n"), "\\x1b[2Jgone\\r\\n");
        assert_eq!(visible("a\u{202e}b\u{9b}\u{e0100}"), "a\\u{202e}b\\u{9b}\\u{e0100}");
        assert_eq!(visible("###[error]x"), "#\\x23#[error]x");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_result_needs_no_more_escaping(text in "([#\\[]|(?s:.)){0,40}") {
            prop_assert!(!needs_escaping(&visible(&text)));
        }
    }
}
