//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::json;

use super::annotation::{Level, annotations};
use super::escape::visible;
use super::json::write_line;
use crate::finding::{FailOn, Finding};

pub(super) fn write(out: &mut dyn Write, findings: &[Finding], fail_on: FailOn) -> io::Result<()> {
    let items = annotations(findings, fail_on).map(|annotation| {
        let place = annotation.place();
        json!({
            "description": annotation.message(),
            "check_name": annotation.rule.id(),
            "fingerprint": annotation.fingerprint(),
            "severity": match annotation.level {
                Level::Error => "critical",
                Level::Warning => "minor",
                Level::Note => "info",
            },
            "location": { "path": visible(place.path), "lines": { "begin": place.first, "end": place.last } },
        })
    });
    write_line(out, &items.collect::<Vec<_>>())
}
