//! Small pieces of wording that every format shares.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::finding::{Author, Finding, Hunk};

/// Closes every report that flags something.
pub const CAVEAT: &str = "A finding is a reason to look, not an accusation.";

/// Enough of a commit id to be unique in the largest repositories.
pub fn short_id(commit: &str) -> &str {
    &commit[..commit.floor_char_boundary(12)]
}

/// `Name <address>`, not yet escaped.
pub fn identity(author: &Author) -> String {
    format!("{} <{}>", author.name, author.email)
}

/// The UTC day of a time that a commit claims, which may be any number at all.
pub fn day(seconds: i64) -> String {
    match Timestamp::from_second(seconds) {
        Ok(time) => TimeZone::UTC.to_datetime(time).date().to_string(),
        Err(_) => format!("@{seconds}"),
    }
}

/// One day, or the first and the last.
pub fn days(first: i64, last: i64) -> String {
    let (first, last) = (day(first), day(last));
    if first == last { first } else { format!("{first} to {last}") }
}

/// A number with its thousands separated.
pub fn number(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// "1 commit", "1,200 commits", "2 repositories".
pub fn count(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix("ory")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ories", number(count)),
        (_, None) => format!("{} {noun}s", number(count)),
    }
}

/// A score, rounded down so that only certainty reads as 1. The highest get the places that tell them apart.
pub fn score(score: Option<f64>) -> String {
    let Some(score) = score else { return "-".to_owned() };
    let (places, scale) = if score >= 0.9999 { (6, 1e6) } else { (4, 1e4) };
    format!("{:.places$}", (score * scale + 1e-9).floor() / scale)
}

/// The author date, and the committer date if that is another day.
pub fn dates(finding: &Finding) -> Option<String> {
    let (authored, committed) = (day(finding.time?), day(finding.date()?));
    Some(if authored == committed { authored } else { format!("{authored}, committed {committed}") })
}

/// `path:first-last`, not yet escaped.
pub fn place(hunk: &Hunk) -> String {
    match hunk.lines {
        0 => hunk.path.clone(),
        1 => format!("{}:{}", hunk.path, hunk.line),
        _ => format!("{}:{}-{}", hunk.path, hunk.line, last_line(hunk)),
    }
}

pub(super) fn last_line(hunk: &Hunk) -> u32 {
    hunk.line.max(1).saturating_add(hunk.lines.saturating_sub(1))
}

/// The commit's page on its forge, if it is a web address: a saved finding may hold any text there.
pub(super) fn link(finding: &Finding) -> Option<&str> {
    finding.url.as_deref().filter(|url| url.starts_with("https://") || url.starts_with("http://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_naturally() {
        assert_eq!(count(1, "repository"), "1 repository");
        assert_eq!(count(1_002_030, "repository"), "1,002,030 repositories");
        assert_eq!(score(Some(0.999_999_9)), "0.999999");
        assert_eq!(score(Some(0.57)), "0.5700");
    }

    #[test]
    fn any_claimed_time_can_be_shown() {
        assert_eq!(days(0, 86_400), "1970-01-01 to 1970-01-02");
        assert_eq!(day(i64::MAX), format!("@{}", i64::MAX));
    }
}
