//! One self-contained HTML file. The findings travel as JSON, which the page's script shows as text only.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::escape::visible_code;
use super::{Purpose, Report, summary, words};
use crate::finding::{Finding, Verdict};

const SCRIPT: &str =
    concat!(include_str!("data.js"), include_str!("evidence.js"), include_str!("timeline.js"), include_str!("page.js"));

/// Commits that fit keep their evidence only this far down the ranking, so that the file stays small.
const RANKS_WITH_EVIDENCE: usize = 2000;
const MAX_HUNKS: usize = 20;

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    write!(
        out,
        include_str!("page.html"),
        script_hash = BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
        style = include_str!("page.css"),
        caveat = words::CAVEAT,
        version = env!("CARGO_PKG_VERSION"),
        // With no `<`, nothing in the data can end its element.
        data = serde_json::to_string(&data(report))?.replace('<', "\\u003c"),
        script = SCRIPT,
    )
}

/// Gives each distinct value a number, so that it is written once.
struct Numbered<T>(HashMap<T, usize>);

impl<T: Hash + Eq + Serialize> Numbered<T> {
    fn number(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn into_list(self) -> Value {
        let mut list: Vec<_> = self.0.into_iter().collect();
        list.sort_by_key(|(_, number)| *number);
        list.into_iter().map(|(value, _)| json!(value)).collect()
    }
}

fn data(report: &Report) -> Value {
    let findings = report.findings();
    let (mut authors, mut origins) = (Numbered(HashMap::new()), Numbered(HashMap::new()));
    let rows = findings.iter().enumerate().map(|(rank, finding)| {
        let is_member = finding.member.is_some() || finding.verdict == Verdict::Team;
        let author = authors.number((&finding.author.name, &finding.author.email, summary::person(finding), is_member));
        let link = words::link(finding).map(|url| url.replace(&finding.commit, "{commit}"));
        let origin = origins.number((&finding.repo, link, &finding.reference));
        let sensitive = u8::from(finding.hunks.iter().any(|hunk| hunk.sensitive));
        let (Finding { commit, score, subject, .. }, time) = (finding, finding.date());
        let mut row = json!([commit, finding.verdict as u8, score, time, author, origin, subject, sensitive, null]);
        row[8] = evidence(finding, rank);
        row
    });
    let rows = rows.collect();
    let episodes = summary::episodes(findings).into_iter().map(|episode| {
        let summary::Episode { person, first, last, commits, repos, suspects } = episode;
        json!({ "person": person, "first": first, "last": last, "commits": commits, "repos": repos,
                "suspects": suspects.len() })
    });
    let outsiders = summary::outsiders(findings).into_iter().map(|outsider| {
        let summary::Outsider { strangest, commits, sensitive, dates } = outsider;
        json!({ "person": summary::person(strangest), "score": strangest.score, "commits": commits,
                "sensitive": sensitive, "dates": dates })
    });
    let mut data = json!({
        "isAudit": matches!(report.purpose, Purpose::Audit { .. }),
        "verdicts": Verdict::ALL,
        "scope": report.scope,
        "failures": findings.iter().filter(|finding| finding.is_failure()).count(),
        "authors": authors.into_list(),
        "origins": origins.into_list(),
    });
    data["rows"] = rows;
    data["episodes"] = episodes.collect();
    data["outsiders"] = outsiders.collect();
    make_visible(&mut data);
    data
}

fn evidence(finding: &Finding, rank: usize) -> Value {
    let Finding { reasons, signals, detail, hunks, .. } = finding;
    if rank < RANKS_WITH_EVIDENCE || finding.verdict == Verdict::Suspect || detail.is_some() {
        let signals = Vec::from_iter(signals);
        json!({ "authored": finding.time, "reasons": reasons, "signals": signals,
                "hunks": hunks[..hunks.len().min(MAX_HUNKS)], "detail": detail })
    } else if finding.verdict < Verdict::Team {
        json!({ "reasons": reasons, "signals": [], "hunks": hunks[..hunks.len().min(1)] })
    } else {
        Value::Null
    }
}

fn make_visible(value: &mut Value) {
    match value {
        Value::String(text) => *text = visible_code(text),
        Value::Array(items) => items.iter_mut().for_each(make_visible),
        Value::Object(fields) => fields.values_mut().for_each(make_visible),
        _ => {}
    }
}
