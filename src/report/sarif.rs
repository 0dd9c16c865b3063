//! SARIF 2.1.0, with what GitHub code scanning asks for.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::annotation::{Annotation, Level, Place, RULES, Rule, annotations};
use super::json::write_line;
use super::words;
use crate::finding::{FailOn, Finding};

/// GitHub refuses a run with more results.
const MAX_RESULTS: usize = 25_000;
const MAX_RELATED_PLACES: usize = 10;
const URI_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) fn write(out: &mut dyn Write, findings: &[Finding], fail_on: FailOn) -> io::Result<()> {
    let mut annotations = annotations(findings, fail_on);
    let results: Vec<_> = annotations.by_ref().take(MAX_RESULTS).map(|annotation| result(&annotation)).collect();
    let notifications = Vec::from_iter(Some(annotations.count()).filter(|&left_out| left_out > 0).map(|left_out| {
        let text = format!("The last {} did not fit; --format jsonl has all.", words::count(left_out, "result"));
        json!({ "level": "warning", "message": { "text": text } })
    }));
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "softid",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": RULES.each_ref().map(rule),
            } },
            "invocations": [{
                "executionSuccessful": !findings.iter().any(Finding::is_failure),
                "toolExecutionNotifications": notifications,
            }],
        }],
    });
    log["runs"][0]["results"] = results.into();
    write_line(out, &log)
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.id(),
        "shortDescription": { "text": rule.title },
        "fullDescription": { "text": rule.description },
        "help": { "text": format!("{} {}", words::CAVEAT, rule.help) },
        "properties": { "tags": ["security", "supply-chain"] },
    })
}

fn result(annotation: &Annotation) -> Value {
    let finding = annotation.finding;
    let related = finding.hunks.iter().enumerate().skip(1).take(MAX_RELATED_PLACES);
    let related = related.map(|(id, hunk)| json!({ "id": id, "physicalLocation": location(&Place::of(hunk)) }));
    json!({
        "ruleId": annotation.rule.id(),
        "level": match annotation.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        },
        "message": { "text": plain_text(&annotation.message()) },
        "locations": [{ "physicalLocation": location(&annotation.place()) }],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": { "primaryLocationLineHash": annotation.fingerprint() },
        "properties": { "commit": finding.commit, "score": finding.score },
    })
}

fn location(place: &Place) -> Value {
    json!({
        "artifactLocation": { "uri": utf8_percent_encode(place.path.trim_start_matches('/'), URI_PATH).to_string() },
        "region": { "startLine": place.first, "endLine": place.last },
    })
}

/// In a SARIF message, brackets make a link and braces a placeholder.
fn plain_text(message: &str) -> String {
    message.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}
