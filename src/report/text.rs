//! The terminal format.

use std::io;

use super::page::{BOLD, DIM, NOTICE, PLAIN, Page, verdict_style};
use super::summary::{self, Episode};
use super::{Purpose, Report, explain, words};
use crate::finding::{FailOn, Finding, Hunk, Verdict};

/// How many hunks a listed finding shows; `softid explain` shows them all.
const LISTED_HUNKS: usize = 3;
/// How many commit ids an episode shows.
const EPISODE_IDS: usize = 6;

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
    write_entry(page, finding, LISTED_HUNKS)
}

pub(super) fn write_entry(page: &mut Page, finding: &Finding, hunks: usize) -> io::Result<()> {
    write_headline(page, finding)?;
    for reason in &finding.reasons {
        page.line(2, &[(DIM, "- "), (PLAIN, reason)])?;
    }
    finding.hunks.iter().take(hunks).try_for_each(|hunk| write_hunk(page, hunk))?;
    if finding.hunks.len() > hunks {
        page.line(2, &[(DIM, &format!("and {}", words::count(finding.hunks.len() - hunks, "more place")))])?;
    }
    let whereabouts =
        [finding.reference.as_ref().map(|name| format!("on {name}")), words::link(finding).map(Into::into)];
    match whereabouts.into_iter().flatten().collect::<Vec<_>>().join("  ") {
        text if text.is_empty() => Ok(()),
        text => page.line(2, &[(DIM, &text)]),
    }
}

fn write_headline(page: &mut Page, finding: &Finding) -> io::Result<()> {
    let verdict = format!("{:9}", finding.verdict.as_str());
    let verdict = (verdict_style(finding.verdict), verdict.as_str());
    let repo = finding.repo.as_deref().unwrap_or_default();
    if finding.is_whole_repository() {
        return page.line(0, &[verdict, (BOLD, repo)]);
    }
    let id = format!("{}  ", words::short_id(&finding.commit));
    let score = format!("{:6}  ", words::score(finding.score));
    page.line(0, &[verdict, (PLAIN, &score), (NOTICE, &id), (BOLD, &finding.subject)])?;
    let date = finding.time.map(|time| format!(", {}", words::day(time))).unwrap_or_default();
    let repo = if repo.is_empty() { String::new() } else { format!(", in {repo}") };
    page.line(2, &[(DIM, "as "), (PLAIN, &words::identity(&finding.author)), (DIM, &date), (DIM, &repo)])
}

fn write_hunk(page: &mut Page, hunk: &Hunk) -> io::Result<()> {
    let score = format!("  {:.2}", hunk.score);
    let sensitive = if hunk.sensitive { "  sensitive: runs by itself or ships" } else { "" };
    page.line(2, &[(DIM, "read "), (PLAIN, &words::place(hunk)), (DIM, &score), (NOTICE, sensitive)])
}

fn write_review(page: &mut Page, findings: &[Finding]) -> io::Result<()> {
    for finding in findings {
        if finding.verdict == Verdict::Team {
            write_headline(page, finding)?;
            finding.hunks.iter().take(1).try_for_each(|hunk| write_hunk(page, hunk))?;
        } else {
            write_finding(page, finding)?;
        }
        page.gap()?;
    }
    Ok(())
}

fn write_audit(page: &mut Page, findings: &[Finding], top: usize) -> io::Result<()> {
    let suspects: Vec<_> = findings.iter().filter(|finding| finding.verdict == Verdict::Suspect).collect();
    let failures: Vec<_> = findings.iter().filter(|finding| finding.is_failure()).collect();
    if suspects.is_empty() && findings.iter().any(|finding| finding.score.is_some()) {
        page.line(0, &[(BOLD, "No suspects among the commits that were judged.")])?;
        page.gap()?;
    }
    for finding in section(page, "Suspects", &suspects, top)? {
        write_finding(page, finding)?;
        page.gap()?;
    }
    for episode in section(page, "Episodes", &summary::episodes(findings), top)? {
        write_episode(page, episode)?;
        page.gap()?;
    }
    write_outsiders(page, findings, top)?;
    for finding in section(page, "Could not be judged", &failures, top)? {
        write_finding(page, finding)?;
        page.gap()?;
    }
    Ok(())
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
        episode.suspects.iter().take(EPISODE_IDS).map(|finding| words::short_id(&finding.commit)).collect();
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
