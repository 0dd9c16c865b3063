//! JSON that is safe to print: it reads back exactly, but holds nothing that acts in a terminal or a CI log.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::escape::{RUNNER_COMMAND, is_hidden, needs_escaping};

/// Writes `value` as one line of JSON.
pub fn write_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = Vec::with_capacity(1024);
    value.serialize(&mut Serializer::with_formatter(&mut line, Inert))?;
    line.push(b'\n');
    out.write_all(&line)
}

struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if !needs_escaping(fragment) {
            return out.write_all(fragment.as_bytes());
        }
        for (at, character) in fragment.char_indices() {
            if is_hidden(character) || fragment[at..].starts_with(RUNNER_COMMAND) {
                character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
            } else {
                write!(out, "{character}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_inert_and_reads_back(text in "([#\\[]|(?s:.)){0,40}") {
            let mut line = Vec::new();
            write_line(&mut line, &text)?;
            let line = String::from_utf8(line)?;
            prop_assert!(!needs_escaping(line.trim_end_matches('\n')));
            prop_assert_eq!(serde_json::from_str::<String>(&line)?, text);
        }
    }
}
