//! Workflow commands that GitHub Actions shows as annotations.

use std::io::{self, Write};

use super::annotation::{Level, Place, annotations};
use super::escape::visible;
use crate::finding::{FailOn, Finding};

pub(super) fn write(out: &mut dyn Write, findings: &[Finding], fail_on: FailOn) -> io::Result<()> {
    for annotation in annotations(findings, fail_on) {
        let command = match annotation.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let place = annotation
            .finding
            .hunks
            .first()
            .map(Place::of)
            .map(|Place { path, first, last }| format!("file={},line={first},endLine={last},", property(path)));
        let title = property(&format!("softid: {}", annotation.rule.title));
        writeln!(out, "::{command} {}title={title}::{}", place.unwrap_or_default(), data(&annotation.message()))?;
    }
    Ok(())
}

/// Line breaks need no encoding of their own, since `visible` leaves none.
fn data(text: &str) -> String {
    visible(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
