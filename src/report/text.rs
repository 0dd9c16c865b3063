//! The terminal format.

use std::io;

use super::page::{BOLD, DIM, NOTICE, PLAIN, Page, verdict_style};
use super::summary::{self, Episode};
use super::{Purpose, Report, explain, words};
use crate::finding::{FailOn, Finding, Hunk, Verdict};

/// How many commit ids are listed for one episode or one change.
const LISTED_IDS: usize = 6;

/// How much of a finding to write.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    reasons: usize,
    hunks: usize,
    names_repo: bool,
}

impl Extent {
    pub const WHOLE: Self = Self { reasons: usize::MAX, hunks: usize::MAX, names_repo: true };
    const LISTED: Self = Self { hunks: 3, ..Self::WHOLE };
}

pub(super) fn write(page: &mut Page, report: &Report) -> io::Result<()> {
    let findings = report.findings();
    match report.purpose {
        Purpose::Review => write_review(page, findings)?,
        Purpose::Evidence => {
            return findings.iter().try_for_each(|finding| explain::write(page, finding).and_then(|()| page.gap()));
        }
        Purpose::Audit { top } => write_audit(page, findings, top)?,
    }
    if findings.iter().any(|finding| finding.is_flagged(FailOn::Outsider)) {
        page.line(0, &[(DIM, words::CAVEAT), (DIM, " `softid explain COMMIT` shows the evidence.")])?;
    }
    Ok(())
}

/// Writes one finding with its reasons and the first places to read.
pub fn write_finding(page: &mut Page, finding: &Finding) -> io::Result<()> {
    write_entry(page, finding, Extent::LISTED)
}

pub(super) fn write_entry(page: &mut Page, finding: &Finding, extent: Extent) -> io::Result<()> {
    write_headline(page, finding, extent)?;
    for reason in finding.reasons.iter().take(extent.reasons) {
        page.line(2, &[(DIM, "- "), (PLAIN, reason)])?;
    }
    finding.hunks.iter().take(extent.hunks).try_for_each(|hunk| write_hunk(page, hunk))?;
    if finding.hunks.len() > extent.hunks && extent.hunks > 1 {
        page.line(2, &[(DIM, &format!("and {}", words::count(finding.hunks.len() - extent.hunks, "more place")))])?;
    }
    words::link(finding).filter(|_| extent.reasons > 0).map_or(Ok(()), |url| page.line(2, &[(DIM, url)]))
}

fn write_headline(page: &mut Page, finding: &Finding, extent: Extent) -> io::Result<()> {
    let verdict = format!("{:9}", finding.verdict.as_str());
    let verdict = (verdict_style(finding.verdict), verdict.as_str());
    if finding.is_whole_repository() {
        return page.line(0, &[verdict, (BOLD, finding.repo.as_deref().unwrap_or_default())]);
    }
    let id = format!("{}  ", words::short_id(&finding.commit));
    let score = format!("{:8}  ", words::score(finding.score));
    page.line(0, &[verdict, (PLAIN, &score), (NOTICE, &id), (BOLD, &finding.subject)])?;
    let date = words::dates(finding).map(|dates| format!(", {dates}")).unwrap_or_default();
    page.line(
        2,
        &[(DIM, "as "), (PLAIN, &words::identity(&finding.author)), (DIM, &date), (DIM, &whereabouts(finding, extent))],
    )
}

fn whereabouts(finding: &Finding, extent: Extent) -> String {
    let repo = finding.repo.as_ref().filter(|_| extent.names_repo).map(|repo| format!(", in {repo}"));
    repo.into_iter().chain(finding.reference.as_ref().map(|name| format!(", from {name}"))).collect()
}

fn write_hunk(page: &mut Page, hunk: &Hunk) -> io::Result<()> {
    let score = format!("  {:.2}", hunk.score);
    let sensitive = if hunk.sensitive { "  sensitive: runs by itself or ships" } else { "" };
    page.line(2, &[(DIM, "read "), (PLAIN, &words::place(hunk)), (DIM, &score), (NOTICE, sensitive)])
}

fn write_review(page: &mut Page, findings: &[Finding]) -> io::Result<()> {
    for finding in findings {
        let is_ordinary = finding.verdict == Verdict::Team;
        write_entry(
            page,
            finding,
            if is_ordinary { Extent { reasons: 0, hunks: 1, ..Extent::LISTED } } else { Extent::LISTED },
        )?;
        page.gap()?;
    }
    Ok(())
}

fn write_audit(page: &mut Page, findings: &[Finding], top: usize) -> io::Result<()> {
    let names_repo = findings.iter().any(|finding| finding.repo != findings[0].repo);
    let extent = Extent { reasons: 4, hunks: 2, names_repo };
    let suspects = summary::distinct_suspects(findings);
    let mut failures: Vec<_> = findings.iter().filter(|finding| finding.is_failure()).collect();
    failures.sort_by_key(|finding| !finding.is_whole_repository());
    if suspects.is_empty() && findings.iter().any(|finding| finding.score.is_some()) {
        page.line(0, &[(BOLD, "No suspects among the commits that were judged.")])?;
        page.gap()?;
    }
    for same in section(page, "Suspects", &suspects, top)? {
        write_suspect(page, same, extent)?;
        page.gap()?;
    }
    for episode in section(page, "Episodes", &summary::episodes(findings), top)? {
        write_episode(page, episode)?;
        page.gap()?;
    }
    write_outsiders(page, findings, top)?;
    for finding in section(page, "Could not be judged", &failures, top)? {
        write_entry(page, finding, Extent { reasons: 1, hunks: 0, ..extent })?;
        page.gap()?;
    }
    Ok(())
}

/// Writes the first of the commits that make one change, and names the others.
fn write_suspect(page: &mut Page, same: &[&Finding], extent: Extent) -> io::Result<()> {
    write_entry(page, same[0], extent)?;
    for other in same.iter().skip(1).take(LISTED_IDS) {
        let whose = format!(" as {}{}", other.author.name, whereabouts(other, extent));
        page.line(2, &[(DIM, "same change: "), (NOTICE, words::short_id(&other.commit)), (DIM, &whose)])?;
    }
    match same.len().saturating_sub(1 + LISTED_IDS) {
        0 => Ok(()),
        more => page.line(2, &[(DIM, &format!("and in {}", words::count(more, "more commit")))]),
    }
}

/// Writes a heading over `items`, unless there are none, and returns those to show under it.
fn section<'a, T>(page: &mut Page, title: &str, items: &'a [T], top: usize) -> io::Result<&'a [T]> {
    let shown = &items[..top.min(items.len())];
    if !shown.is_empty() {
        let total = words::number(items.len());
        let extent =
            if shown.len() < items.len() { format!("first {top} of {total}; --top shows more") } else { total };
        page.line(0, &[(BOLD.underline(), title), (DIM, &format!(" ({extent})"))])?;
        page.gap()?;
    }
    Ok(shown)
}

fn write_episode(page: &mut Page, episode: &Episode) -> io::Result<()> {
    let dates = format!("{}  ", words::days(episode.first, episode.last));
    let share = format!(": {} suspect of {}", episode.suspects.len(), words::count(episode.commits, "commit"));
    page.line(0, &[(PLAIN, &dates), (BOLD, episode.person), (PLAIN, &share)])?;
    if episode.repos.len() > 1 {
        let names = Vec::from_iter(episode.repos.iter().copied()).join(", ");
        page.line(2, &[(NOTICE, &format!("in {} repositories at once: ", episode.repos.len())), (PLAIN, &names)])?;
    }
    let ids: Vec<_> =
        episode.suspects.iter().take(LISTED_IDS).map(|finding| words::short_id(&finding.commit)).collect();
    page.line(2, &[(DIM, &ids.join(" ")), (DIM, if episode.suspects.len() > ids.len() { " ..." } else { "" })])
}

fn write_outsiders(page: &mut Page, findings: &[Finding], top: usize) -> io::Result<()> {
    let people = summary::outsiders(findings);
    let row = |person: &summary::Outsider| {
        [
            words::score(person.strangest.score),
            words::short_id(&person.strangest.commit).to_owned(),
            words::number(person.commits),
            words::number(person.sensitive),
            person.dates.map(|(_, last)| words::day(last)).unwrap_or_default(),
            words::identity(&person.strangest.author),
        ]
    };
    let rows: Vec<_> = section(page, "Outsiders, by person", &people, top)?.iter().map(row).collect();
    if rows.is_empty() {
        return Ok(());
    }
    page.table(0, ["score", "strangest", ">commits", ">sensitive", "last seen", "person"], &rows)?;
    page.gap()
}
