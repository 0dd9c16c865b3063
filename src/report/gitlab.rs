//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::json;

use super::escape::visible;
use super::json::write_line;
use super::notice::{Level, notices};
use crate::finding::{FailOn, Finding};

pub(super) fn write(out: &mut dyn Write, findings: &[Finding], fail_on: FailOn) -> io::Result<()> {
    let items = notices(findings, fail_on).map(|notice| {
        let place = notice.place();
        json!({
            "description": notice.message(),
            "check_name": notice.rule.id(),
            "fingerprint": notice.fingerprint(),
            "severity": match notice.level {
                Level::Error => "critical",
                Level::Warning => "minor",
                Level::Note => "info",
            },
            "location": { "path": visible(place.path), "lines": { "begin": place.first, "end": place.last } },
        })
    });
    write_line(out, &items.collect::<Vec<_>>())
}
