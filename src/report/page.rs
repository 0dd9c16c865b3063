//! Lines of styled text for a terminal. Everything written through a [`Page`] is escaped and fits its width.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::escape::visible;
use crate::finding::Verdict;

/// Ordinary text.
pub const PLAIN: Style = Style::new();
/// Text that leads.
pub const BOLD: Style = Style::new().bold();
/// Text that supports.
pub const DIM: Style = Style::new().dimmed();
/// Text that asks for attention.
pub const NOTICE: Style = AnsiColor::Yellow.on_default();

/// Narrower than this, a line holds too little to read.
const MIN_WIDTH: usize = 24;

/// The colour of a verdict.
pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Suspect => AnsiColor::Red.on_default().bold(),
        Verdict::Outsider => NOTICE.bold(),
        Verdict::Unsure => AnsiColor::Magenta.on_default().bold(),
        Verdict::Team => AnsiColor::Green.on_default(),
        Verdict::Skipped => DIM,
    }
}

/// What the destination can show. The default suits a file or a pipe: no colour and no wrapping.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    /// Whether to use colour.
    pub color: bool,
    /// The window's width in columns.
    pub width: Option<usize>,
}

/// A destination for text.
pub struct Page<'a> {
    out: &'a mut dyn Write,
    color: bool,
    width: usize,
}

impl<'a> Page<'a> {
    /// A page that writes to `out`.
    pub fn new(out: &'a mut dyn Write, look: Look) -> Self {
        Self { out, color: look.color, width: look.width.map_or(usize::MAX, |width| width.max(MIN_WIDTH)) }
    }

    /// Writes an empty line.
    pub fn gap(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    /// Writes `spans` as one line, `indent` columns in. What does not fit continues below, further in.
    pub fn line(&mut self, indent: usize, spans: &[(Style, &str)]) -> io::Result<()> {
        let mut text = String::new();
        let mut ends = Vec::with_capacity(spans.len());
        for (style, span) in spans {
            text.push_str(&visible(span));
            ends.push((text.len(), *style));
        }
        let (mut start, mut margin) = (0, indent);
        loop {
            // GitHub Actions obeys a line that begins with `::`, however far it is indented.
            let guard = if text[start..].trim_start().starts_with("::") { "\\" } else { "" };
            let end = start + fitting(&text[start..], self.width.saturating_sub(margin + guard.len()));
            write!(self.out, "{:margin$}{guard}", "")?;
            self.paint(&text[..start + text[start..end].trim_end_matches(' ').len()], start, &ends)?;
            self.gap()?;
            start = text.len() - text[end..].trim_start_matches(' ').len();
            if start == text.len() {
                return Ok(());
            }
            margin = indent + 2;
        }
    }

    /// Writes `rows` in aligned columns under `headings`; a heading that begins with `>` aligns right.
    pub fn table<const N: usize>(
        &mut self,
        indent: usize,
        headings: [&str; N],
        rows: &[[String; N]],
    ) -> io::Result<()> {
        let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
        let all = || std::iter::once(&titles).chain(rows);
        // One absurdly long name must not push every other row off the screen.
        let widths: [usize; N] = std::array::from_fn(|at| {
            all().map(|row| visible(&row[at]).width()).filter(|&w| w <= 60).max().unwrap_or(0)
        });
        for (number, row) in all().enumerate() {
            let cells = (0..N).map(|at| {
                let padding = " ".repeat(widths[at].saturating_sub(visible(&row[at]).width()));
                if headings[at].starts_with('>') { padding + &row[at] } else { row[at].clone() + &padding }
            });
            self.line(indent, &[(if number == 0 { DIM } else { PLAIN }, &cells.collect::<Vec<_>>().join("  "))])?;
        }
        Ok(())
    }

    /// Writes `text` from `start` on, each span in its style.
    fn paint(&mut self, text: &str, mut start: usize, ends: &[(usize, Style)]) -> io::Result<()> {
        for &(end, style) in ends {
            let end = end.min(text.len());
            if start < end {
                let style = if self.color { style } else { PLAIN };
                write!(self.out, "{style}{}{style:#}", &text[start..end])?;
                start = end;
            }
        }
        Ok(())
    }
}

/// How many bytes of `text` go on a line of `room` columns: up to a space if there is one, and never none.
fn fitting(text: &str, room: usize) -> usize {
    let (mut used, mut last_space) = (0, None);
    for (at, character) in text.char_indices() {
        if character == ' ' && at > 0 {
            last_space = Some(at);
        }
        used += character.width().unwrap_or(0);
        if used > room && at > 0 {
            return last_space.unwrap_or(at);
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rendered(text: &str, width: usize) -> String {
        let mut out = Vec::new();
        Page::new(&mut out, Look { color: false, width: Some(width) }).line(2, &[(BOLD, text)]).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn long_lines_break_between_words() {
        assert_eq!(rendered("one two three four five six seven", 24), "  one two three four\n    five six seven\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn wrapping_fits_loses_nothing_and_starts_no_command(text in "(::| |[a-z]|語|\u{a0}){0,120}", width in 24..60usize) {
            let page = rendered(&text, width);
            for line in page.lines() {
                prop_assert!(line.width() <= width && !line.trim_start().starts_with("::"), "{line:?}");
            }
            prop_assert_eq!(page.replace([' ', '\n', '\\'], ""), text.replace(' ', ""));
        }
    }
}
