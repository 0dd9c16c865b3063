//! What many findings add up to: counts, episodes and outsiders by person.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::words;
use crate::finding::{Finding, Verdict};

/// Suspect commits under one name belong to one episode until a week passes without another.
const EPISODE_GAP_SECONDS: u64 = 7 * 24 * 3600;

/// How many findings have each verdict. Displays as the line that ends every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    by_verdict: [usize; Verdict::ALL.len()],
    unread_repositories: usize,
}

impl Counts {
    /// Counts `findings`.
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut counts = Self::default();
        for finding in findings {
            if finding.is_whole_repository() {
                counts.unread_repositories += 1;
            } else {
                counts.by_verdict[finding.verdict as usize] += 1;
            }
        }
        counts
    }

    /// Adds commits that have no finding of their own.
    pub fn with(mut self, verdict: Verdict, count: usize) -> Self {
        self.by_verdict[verdict as usize] += count;
        self
    }

    /// How many commits have `verdict`.
    pub fn get(&self, verdict: Verdict) -> usize {
        self.by_verdict[verdict as usize]
    }

    /// How many commits there are.
    pub fn total(&self) -> usize {
        self.by_verdict.iter().sum()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = Verdict::ALL.map(|verdict| format!("{} {}", words::number(self.get(verdict)), verdict.as_str()));
        write!(f, "{}: {}", words::count(self.total(), "commit"), parts.join(", "))?;
        match self.unread_repositories {
            0 => Ok(()),
            unread => write!(f, "; {} could not be read", words::count(unread, "repository")),
        }
    }
}

/// A run of suspect commits under one name.
#[derive(Debug)]
pub struct Episode<'a> {
    /// Whose name they bear.
    pub person: &'a str,
    /// The suspect commits, oldest first; at least two.
    pub suspects: Vec<&'a Finding>,
    /// The date of the first.
    pub first: i64,
    /// The date of the last.
    pub last: i64,
    /// How many commits bear the name between those dates, suspect or not.
    pub commits: usize,
    /// The repositories that hold the suspects.
    pub repos: BTreeSet<&'a str>,
}

impl Episode<'_> {
    /// Grows with each suspect, and most with the surest. Dividing by the commits of the period
    /// keeps a busy member's scattered false alarms below a short burst.
    fn weight(&self) -> f64 {
        let surprise = |finding: &&Finding| -(1.0 - finding.score.unwrap_or(0.0)).max(f64::EPSILON).ln();
        self.suspects.iter().map(surprise).sum::<f64>() / (self.commits as f64).sqrt()
    }
}

/// The name that a finding is grouped under.
pub fn person(finding: &Finding) -> &str {
    let Finding { member, author, .. } = finding;
    member.as_deref().unwrap_or(if author.name.is_empty() { &author.email } else { &author.name })
}

fn by_person<'a>(findings: impl Iterator<Item = &'a Finding>) -> impl Iterator<Item = Vec<&'a Finding>> {
    let mut people = BTreeMap::<String, Vec<&Finding>>::new();
    for finding in findings {
        people.entry(person(finding).to_lowercase()).or_default().push(finding);
    }
    people.into_values()
}

/// Every episode: those that span several repositories first, then the strongest.
pub fn episodes(findings: &[Finding]) -> Vec<Episode<'_>> {
    let time = |finding: &Finding| finding.time.unwrap_or_default();
    let mut episodes = Vec::new();
    for mut commits in by_person(findings.iter().filter(|f| f.time.is_some() && f.verdict != Verdict::Skipped)) {
        commits.sort_by_key(|finding| (finding.time, &finding.commit));
        // A fork holds the same commits as its origin, which is no second sighting.
        commits.dedup_by_key(|finding| finding.commit.clone());
        let suspects: Vec<_> = commits.iter().copied().filter(|f| f.verdict == Verdict::Suspect).collect();
        for run in suspects.chunk_by(|a, b| time(a).abs_diff(time(b)) <= EPISODE_GAP_SECONDS) {
            let [first, .., last] = run else { continue };
            episodes.push(Episode {
                person: person(first),
                suspects: run.to_vec(),
                first: time(first),
                last: time(last),
                commits: commits.partition_point(|f| f.time <= last.time)
                    - commits.partition_point(|f| f.time < first.time),
                repos: run.iter().filter_map(|finding| finding.repo.as_deref()).collect(),
            });
        }
    }
    episodes.sort_by(|a, b| b.repos.len().cmp(&a.repos.len()).then(b.weight().total_cmp(&a.weight())));
    episodes
}

/// One person outside the team, with all their commits.
#[derive(Debug)]
pub struct Outsider<'a> {
    /// Their commit that is least like the team's.
    pub strangest: &'a Finding,
    /// How many commits they made.
    pub commits: usize,
    /// How many of those touch a sensitive file.
    pub sensitive: usize,
    /// The dates of their first and last commits.
    pub dates: Option<(i64, i64)>,
}

/// Everyone outside the team, least like it first.
pub fn outsiders(findings: &[Finding]) -> Vec<Outsider<'_>> {
    let score = |finding: &Finding| finding.score.unwrap_or(0.0);
    let summarise = |commits: Vec<_>| {
        let times = || commits.iter().filter_map(|finding: &&Finding| finding.time);
        Some(Outsider {
            strangest: commits.iter().copied().max_by(|a, b| score(a).total_cmp(&score(b)))?,
            commits: commits.len(),
            sensitive: commits.iter().filter(|finding| finding.hunks.iter().any(|hunk| hunk.sensitive)).count(),
            dates: times().min().zip(times().max()),
        })
    };
    let mut people: Vec<_> =
        by_person(findings.iter().filter(|f| f.verdict == Verdict::Outsider)).filter_map(summarise).collect();
    people.sort_by(|a, b| score(b.strangest).total_cmp(&score(a.strangest)));
    people
}
