//! All the evidence for one finding, for a terminal.

use std::io;

use anstyle::{AnsiColor, Style};

use super::escape::visible_code;
use super::page::{BOLD, DIM, NOTICE, PLAIN, Page};
use super::{text, words};
use crate::finding::{Detail, Excerpt, FailOn, Finding, Habit, Mark};

const BAR_COLUMNS: f64 = 16.0;
/// How many of an author's usual values are drawn for each habit.
const USUAL_VALUES: usize = 4;

/// Writes `finding` with its signals, the author's habits and the diff.
pub fn write(page: &mut Page, finding: &Finding) -> io::Result<()> {
    text::write_entry(page, finding, text::Extent::WHOLE)?;
    if !finding.signals.is_empty() {
        heading(page, "Signals", "higher is more suspicious")?;
        let mut signals: Vec<_> = finding.signals.iter().collect();
        signals.sort_by(|a, b| b.1.total_cmp(a.1));
        for (name, value) in signals {
            page.line(2, &[(PLAIN, &format!("{value:6.2}  {name}"))])?;
        }
    }
    if let Some(detail) = &finding.detail {
        write_detail(page, detail)?;
    }
    if finding.is_flagged(FailOn::Outsider) {
        page.gap()?;
        page.line(0, &[(DIM, words::CAVEAT)])?;
    }
    Ok(())
}

fn heading(page: &mut Page, title: &str, key: &str) -> io::Result<()> {
    page.gap()?;
    page.line(0, &[(BOLD, title), (DIM, &format!(" ({key})"))])
}

fn write_detail(page: &mut Page, detail: &Detail) -> io::Result<()> {
    if !detail.habits.is_empty() {
        heading(page, "Habits", "the share of this author's other commits")?;
        detail.habits.iter().try_for_each(|habit| write_habit(page, habit))?;
    }
    if !detail.resembles.is_empty() {
        heading(page, "Reads like", "style alone never says who wrote it")?;
        for person in &detail.resembles {
            page.line(2, &[(DIM, &bar(person.share)), (PLAIN, &person.name)])?;
        }
    }
    if !detail.diff.is_empty() {
        heading(page, "Diff", "! marks a line that is foreign to the repository")?;
        detail.diff.iter().try_for_each(|excerpt| write_excerpt(page, excerpt))?;
    }
    if detail.omitted_lines > 0 {
        let omitted = words::count(detail.omitted_lines as usize, "more changed line");
        page.line(2, &[(DIM, &format!("{omitted} not shown"))])?;
    }
    Ok(())
}

fn write_habit(page: &mut Page, habit: &Habit) -> io::Result<()> {
    let style = if habit.unusual { NOTICE } else { PLAIN };
    let remark = if habit.unusual { "  (unusual)" } else { "" };
    page.line(2, &[(PLAIN, &format!("{}: ", habit.name)), (style.bold(), &habit.value), (style, remark)])?;
    let mut usual: Vec<_> = habit.usual.iter().filter(|(label, share)| *share > 0.0 && *label != habit.value).collect();
    usual.sort_by(|a, b| b.1.total_cmp(&a.1));
    let own = habit.usual.iter().find(|(label, _)| *label == habit.value).map_or(0.0, |(_, share)| *share);
    page.line(4, &[(style, &bar(own)), (style, &habit.value), (DIM, "  <- this commit")])?;
    usual.iter().take(USUAL_VALUES).try_for_each(|(label, share)| page.line(4, &[(DIM, &bar(*share)), (DIM, label)]))
}

fn bar(share: f64) -> String {
    let filled = "█".repeat((share.clamp(0.0, 1.0) * BAR_COLUMNS).round() as usize);
    format!("{filled:·<width$} {:3.0}%  ", share * 100.0, width = BAR_COLUMNS as usize)
}

fn write_excerpt(page: &mut Page, excerpt: &Excerpt) -> io::Result<()> {
    let note = excerpt.note.as_ref().map(|note| format!("  ({note})")).unwrap_or_default();
    page.line(2, &[(AnsiColor::Cyan.on_default(), &excerpt.path), (NOTICE, &note)])?;
    let mut number = u64::from(excerpt.line);
    for line in &excerpt.lines {
        let (style, gutter): (Style, _) = match line.mark {
            Mark::Removed => (DIM, format!("{:6} - ", "")),
            Mark::Added => (AnsiColor::Green.on_default(), format!("{number:6} + ")),
            Mark::Foreign => (AnsiColor::Red.on_default().bold(), format!("{number:6} ! ")),
        };
        number += u64::from(line.mark != Mark::Removed);
        page.line(2, &[(DIM, &gutter), (style, &visible_code(&line.text))])?;
    }
    Ok(())
}
