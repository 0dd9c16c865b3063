//! Workflow commands that GitHub Actions shows as annotations.

use std::io::{self, Write};

use super::escape::visible;
use super::notice::{Level, Place, notices};
use crate::finding::{FailOn, Finding};

pub(super) fn write(out: &mut dyn Write, findings: &[Finding], fail_on: FailOn) -> io::Result<()> {
    for notice in notices(findings, fail_on) {
        let command = match notice.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let place = notice
            .finding
            .hunks
            .first()
            .map(Place::of)
            .map(|Place { path, first, last }| format!("file={},line={first},endLine={last},", property(path)));
        let title = property(&format!("softid: {}", notice.rule.title));
        writeln!(out, "::{command} {}title={title}::{}", place.unwrap_or_default(), data(&notice.message()))?;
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
