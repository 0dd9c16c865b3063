//! A finding as the CI formats want it: a rule, a level, a message and a place.

use xxhash_rust::xxh3::xxh3_128;

use super::escape::visible;
use super::words;
use crate::finding::{FailOn, Finding, Hunk, Verdict};

/// Stands for the file when a commit has no hunks, because a result with no place is not shown.
const NO_FILE: &str = ".git";

/// One kind of annotation.
pub(super) struct Rule {
    pub verdict: Verdict,
    pub title: &'static str,
    pub description: &'static str,
    pub help: &'static str,
}

pub(super) const RULES: [Rule; 3] = [
    Rule {
        verdict: Verdict::Suspect,
        title: "Commit may not be by the person it names",
        description: "The commit is unlike the earlier work of the member it names, or it holds a passage that is \
                      foreign to the repository.",
        help: "Read the marked lines and ask the named author, over another channel, whether the commit is theirs. \
               `softid explain COMMIT` shows the evidence; `softid approve COMMIT` records that it is fine.",
    },
    Rule {
        verdict: Verdict::Outsider,
        title: "Commit is from outside the team",
        description: "The commit names nobody on the team. Its score says how unlike the whole team it is.",
        help: "Review it as a stranger's work. A project that welcomes strangers sets softid.failOn to suspect.",
    },
    Rule {
        verdict: Verdict::Unsure,
        title: "Commit could not be judged",
        description: "softid could not judge the commit, so nothing is known about who wrote it.",
        help: "The message gives the cause. Remove it and run softid again, or review the commit by hand.",
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Error,
    Warning,
    Note,
}

pub(super) struct Annotation<'a> {
    pub finding: &'a Finding,
    pub rule: &'static Rule,
    pub level: Level,
}

/// An annotation for each finding that asks something of a person.
pub(super) fn annotations(findings: &[Finding], fail_on: FailOn) -> impl Iterator<Item = Annotation<'_>> {
    findings.iter().filter_map(move |finding| {
        let rule = RULES.iter().find(|rule| rule.verdict == finding.verdict)?;
        let level = match finding.verdict {
            Verdict::Suspect => Level::Error,
            _ if finding.is_flagged(fail_on) || finding.is_failure() => Level::Warning,
            _ => Level::Note,
        };
        Some(Annotation { finding, rule, level })
    })
}

impl Rule {
    pub fn id(&self) -> String {
        format!("softid/{}", self.verdict.as_str())
    }
}

impl Annotation<'_> {
    /// One line, already made visible.
    pub fn message(&self) -> String {
        let finding = self.finding;
        let mut parts = Vec::from_iter(finding.repo.as_ref().map(|repo| format!("{repo}:")));
        if !finding.is_whole_repository() {
            let (id, author) = (words::short_id(&finding.commit), words::identity(&finding.author));
            let score = finding.score.map(|_| format!(", score {}", words::score(finding.score))).unwrap_or_default();
            parts.push(format!(
                "Commit {id} \"{}\" as {author} is {}{score}.",
                finding.subject,
                finding.verdict.as_str()
            ));
        }
        parts.extend(finding.reasons.iter().cloned());
        visible(&parts.join(" ")).into_owned()
    }

    /// The first place to read.
    pub fn place(&self) -> Place<'_> {
        self.finding.hunks.first().map_or(Place { path: NO_FILE, first: 1, last: 1 }, Place::of)
    }

    /// The same on every run, and different for each commit.
    pub fn fingerprint(&self) -> String {
        let key = format!("{}\0{}", self.finding.repo.as_deref().unwrap_or_default(), self.finding.commit);
        format!("{:032x}", xxh3_128(key.as_bytes()))
    }
}

/// Lines of a file, counted from 1.
pub(super) struct Place<'a> {
    pub path: &'a str,
    pub first: u32,
    pub last: u32,
}

impl<'a> Place<'a> {
    pub fn of(hunk: &'a Hunk) -> Self {
        Self { path: &hunk.path, first: hunk.line.max(1), last: words::last_line(hunk) }
    }
}
