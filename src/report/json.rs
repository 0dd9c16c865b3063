//! JSON that is safe to print: it reads back exactly, but holds nothing that acts in a terminal or a CI log.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::escape::{RUNNER_COMMAND, is_hidden, needs_escaping};

/// This many lines are made at once, on all threads.
const LINES_TOGETHER: usize = 2048;
const LINES_PER_TASK: usize = 64;

/// Writes `value` as one line of JSON.
pub fn write_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    out.write_all(&lines([value])?)
}

/// Writes each value as one line of JSON.
pub fn write_lines(out: &mut dyn Write, values: &[impl Serialize + Sync]) -> io::Result<()> {
    for values in values.chunks(LINES_TOGETHER) {
        let texts: Vec<_> = values.par_chunks(LINES_PER_TASK).map(lines).collect();
        texts.into_iter().try_for_each(|text| out.write_all(&text?))?;
    }
    Ok(())
}

fn lines(values: impl IntoIterator<Item = impl Serialize>) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(1024);
    for value in values {
        value.serialize(&mut Serializer::with_formatter(&mut text, Inert))?;
        text.push(b'\n');
    }
    Ok(text)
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
