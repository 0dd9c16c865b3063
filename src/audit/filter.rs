//! Which commits an audit reports.

use anyhow::{Context, Result};
use globset::{Glob, GlobSet};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::finding::Finding;
use crate::git::{Commit, Objects, Reader};

/// The filters, as given. An empty one admits everything.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Filters {
    /// Report only commits authored or committed on or after this day in UTC, such as 2024-01-31 or "2 weeks ago"
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub since: Option<Date>,
    /// Report only commits authored or committed on or before this day
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub until: Option<Date>,
    /// Report only commits whose name, address or member name holds this text
    #[arg(long = "author", value_name = "TEXT")]
    pub authors: Vec<String>,
    /// Report only commits that change this file, folder or glob
    #[arg(long = "path", value_name = "PATTERN")]
    pub paths: Vec<String>,
}

fn day(text: &str) -> Result<Date> {
    let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
    let relative = |_| today.checked_sub(text.parse::<Span>()?.abs());
    text.parse().or_else(relative).ok().context("give a day such as 2024-01-31, or an age such as \"2 weeks ago\"")
}

/// Filters that are ready to apply.
pub struct Filter {
    pub(super) given: Filters,
    paths: GlobSet,
}

impl Filter {
    pub fn new(given: Filters) -> Result<Self> {
        if let Some((since, until)) = given.since.zip(given.until) {
            anyhow::ensure!(since <= until, "--since {since} is after --until {until}; swap them");
        }
        let mut paths = GlobSet::builder();
        for pattern in &given.paths {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            let pattern = if matches!(pattern, "" | ".") { "*" } else { pattern };
            for glob in [pattern.to_owned(), format!("{pattern}/**"), globset::escape(pattern)] {
                paths.add(Glob::new(&glob).context("--path is not a glob")?);
            }
        }
        Ok(Self { paths: paths.build()?, given })
    }

    /// By its dates and files, which are known before it is judged.
    pub(super) fn admits(&self, objects: &Objects, commit: &Commit) -> bool {
        // An amended commit keeps its old author date, so either date counts.
        let is_in_span = [commit.author.time, commit.committer.time].into_iter().any(|time| self.spans(time));
        is_in_span && (self.paths.is_empty() || objects.with_reader(|reader| self.touches_paths(reader, commit)))
    }

    /// By its author, who may have committed under an alias.
    pub(super) fn admits_finding(&self, finding: &Finding) -> bool {
        let names = [Some(&finding.author.name), Some(&finding.author.email), finding.member.as_ref()];
        let is_named =
            |wanted: &String| names.iter().flatten().any(|name| name.to_lowercase().contains(&wanted.to_lowercase()));
        self.given.authors.is_empty() || self.given.authors.iter().any(is_named)
    }

    /// What the filters leave in, for the report's scope.
    pub fn describe(&self) -> Option<String> {
        let Filters { since, until, authors, paths } = &self.given;
        let any_of = |word, texts: &[String]| (!texts.is_empty()).then(|| format!("{word} {}", texts.join(" or ")));
        let dates = [since.map(|day| format!("since {day}")), until.map(|day| format!("until {day}"))];
        let parts: Vec<_> =
            dates.into_iter().chain([any_of("by", authors), any_of("changing", paths)]).flatten().collect();
        (!parts.is_empty()).then(|| format!("Reported only commits {}.", parts.join(", ")))
    }

    fn spans(&self, time: i64) -> bool {
        let day = TimeZone::UTC.to_datetime(jiff::Timestamp::from_second(time).unwrap_or_default()).date();
        self.given.since.is_none_or(|since| since <= day) && self.given.until.is_none_or(|until| day <= until)
    }

    /// A commit whose files cannot be listed may touch anything.
    fn touches_paths(&self, reader: &Reader, commit: &Commit) -> bool {
        let changed = reader.changed_paths(commit).ok();
        changed.is_none_or(|changed| changed.iter().any(|file| self.paths.is_match(file.path.to_string())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_a_date_or_an_age() {
        assert_eq!(day("2024-01-31").unwrap(), jiff::civil::date(2024, 1, 31));
        assert!(day("3 months").unwrap() < day("2 weeks ago").unwrap());
        assert!(day("2w").unwrap() < day("1 day ago").unwrap());
        assert!(day("2024-02-30").is_err() && day("19000 years ago").is_err());
    }
}
