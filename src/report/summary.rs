//! What many findings add up to: counts, episodes and outsiders by person.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use super::words;
use crate::finding::{Finding, Verdict};

/// Suspects under one name are one episode while they are this close, in time and in commits. The owner
/// goes on working, and not all of an intruder's commits look odd.
const MAX_GAP_SECONDS: u64 = 60 * 24 * 3600;
const MAX_GAP_COMMITS: usize = 10;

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

/// The suspects, with those that make the same change together, as a squashed pull request or a worm does.
pub fn distinct_suspects<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let (mut groups, mut by_change) = (Vec::<Vec<_>>::new(), HashMap::new());
    for finding in findings.into_iter().filter(|finding| finding.verdict == Verdict::Suspect) {
        let diff = finding.detail.iter().flat_map(|detail| &detail.diff);
        let lines: Vec<_> = diff.flat_map(|block| block.lines.iter().map(|line| (&block.path, &line.text))).collect();
        let omitted = finding.detail.as_ref().map(|detail| detail.omitted_lines);
        let group =
            if lines.is_empty() { groups.len() } else { *by_change.entry((lines, omitted)).or_insert(groups.len()) };
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(finding);
    }
    groups
}

/// Every episode: those that span several repositories first, then the strongest.
pub fn episodes(findings: &[Finding]) -> Vec<Episode<'_>> {
    let mut episodes = Vec::new();
    for mut commits in by_person(findings.iter().filter(|f| f.date().is_some() && f.verdict != Verdict::Skipped)) {
        commits.sort_by_key(|finding| (finding.date(), &finding.commit));
        // A fork holds the same commits as its origin, which is no second sighting.
        commits.dedup_by(|a, b| a.commit == b.commit);
        let date = |at: usize| commits[at].date().unwrap_or_default();
        let is_near = |&a: &usize, &b: &usize| b - a <= MAX_GAP_COMMITS && date(a).abs_diff(date(b)) <= MAX_GAP_SECONDS;
        let places: Vec<_> = (0..commits.len()).filter(|&at| commits[at].verdict == Verdict::Suspect).collect();
        for run in places.chunk_by(is_near) {
            let &[first, .., last] = run else { continue };
            let suspects: Vec<_> = run.iter().map(|&at| commits[at]).collect();
            let repos: BTreeSet<_> = suspects.iter().filter_map(|finding| finding.repo.as_deref()).collect();
            if repos.len() > 1 || distinct_suspects(suspects.iter().copied()).len() > 1 {
                let person = person(commits[first]);
                episodes.push(Episode {
                    person,
                    suspects,
                    first: date(first),
                    last: date(last),
                    commits: last - first + 1,
                    repos,
                });
            }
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
        let times = || commits.iter().filter_map(|finding: &&Finding| finding.date());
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
