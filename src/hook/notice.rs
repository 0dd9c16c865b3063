//! What the maintainers are told about a push: JSON that Slack and Mattermost accept.

use serde::{Deserialize, Serialize};

use crate::report::escape::visible;
use crate::report::words::{self, CAVEAT, short_id};
use crate::store::log::{Entry, Event, Push, RefUpdate};

/// With these limits a notice stays under Mattermost's 16,383 characters.
const LISTED: usize = 10;
const LISTED_REASONS: usize = 2;
const LINE_LENGTH: usize = 240;

/// The body of a webhook call, and the input of a notification command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    /// The message for people.
    pub text: String,
    /// The repository's name.
    pub repository: String,
    /// How many entries were flagged.
    pub flagged: usize,
    /// The first of them, as in the findings log but without diffs.
    pub entries: Vec<Entry>,
}

impl Notice {
    /// The notice for the entries of one push, unless none is flagged.
    pub fn of(repository: &str, entries: &[Entry]) -> Option<Self> {
        let mut flagged: Vec<_> = entries.iter().filter(|entry| entry.flagged).collect();
        // Padding a push with milder findings must not push the worst off the list.
        let urgency = |entry: &Entry| entry.finding().map(|finding| (finding.verdict, -finding.score.unwrap_or(0.0)));
        flagged.sort_by(|a, b| urgency(a).partial_cmp(&urgency(b)).unwrap_or(std::cmp::Ordering::Equal));
        let push = &flagged.first()?.push;
        let entries: Vec<_> = flagged.iter().take(LISTED).map(|&entry| without_detail(entry.clone())).collect();

        let mut lines = vec![format!("{repository}: {}", describe_push(push))];
        lines.extend(entries.iter().flat_map(describe_entry));
        if flagged.len() > LISTED {
            lines.push(format!("and {} more", words::number(flagged.len() - LISTED)));
        }
        let block = lines.iter().map(|line| inert(line)).collect::<Vec<_>>().join("\n");
        let text = format!(
            "softid flagged a push.\n```\n{block}\n```\n{CAVEAT} See `softid log` and `softid explain COMMIT`."
        );
        Some(Self { text, repository: repository.to_owned(), flagged: flagged.len(), entries })
    }
}

/// "pushed by NAME at TIME, accepted"; not yet escaped.
pub fn describe_push(push: &Push) -> String {
    let pusher = push.pusher.as_deref().unwrap_or("an unknown user");
    format!("pushed by {pusher} at {}, {}", push.arrived, push.outcome.as_str())
}

/// One line with no evidence in it, which the pusher may see; not yet escaped.
pub fn describe(event: &Event) -> String {
    let id = |id: &Option<String>| id.as_deref().map_or("nothing", short_id).to_owned();
    match event {
        Event::Commit { finding, .. } => {
            let (verdict, author) = (finding.verdict.as_str(), words::identity(&finding.author));
            format!("{verdict} {} \"{}\" as {author}", short_id(&finding.commit), finding.subject)
        }
        Event::TagMoved(RefUpdate { name, old, new }) => format!("tag {name} moved from {} to {}", id(old), id(new)),
        Event::TagDeleted(RefUpdate { name, old, .. }) => format!("tag {name} deleted; it was {}", id(old)),
        Event::BranchRewritten(RefUpdate { name, old, new }) => {
            format!("default branch {name} rewritten from {} to {}", id(old), id(new))
        }
        Event::Emergency { reason, granted: true } => format!("emergency override used: {reason}"),
        Event::Emergency { reason, granted: false } => {
            format!("emergency override denied, as the pusher is not in softid.emergency: {reason}")
        }
        Event::Unfinished { commits: Some(count), reason } => {
            format!("{} not judged: {reason}", words::count(*count, "commit"))
        }
        Event::Unfinished { commits: None, reason } => format!("the push was not judged: {reason}"),
    }
}

fn describe_entry(entry: &Entry) -> Vec<String> {
    let mut lines = vec![describe(&entry.event)];
    if let Some(finding) = entry.finding() {
        lines.extend(finding.reference.iter().map(|name| format!("  on {name}")));
        lines.extend(finding.reasons.iter().take(LISTED_REASONS).map(|reason| format!("  - {reason}")));
        lines.extend(finding.hunks.first().map(|hunk| format!("  read {}", words::place(hunk))));
    }
    lines
}

fn without_detail(mut entry: Entry) -> Entry {
    if let Event::Commit { finding, .. } = &mut entry.event {
        finding.detail = None;
    }
    entry
}

/// Inside a code block only a backtick can get out, and only Slack's `<...>` can link or mention.
fn inert(line: &str) -> String {
    let tame = |character| match character {
        '`' => '\'',
        '<' => '‹',
        '>' => '›',
        other => other,
    };
    visible(line).chars().take(LINE_LENGTH).map(tame).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::{Author, Finding, Verdict};
    use crate::store::log::Outcome;

    fn entry(verdict: Verdict, subject: &str) -> Entry {
        let push = Push { id: "1".into(), arrived: Default::default(), pusher: None, outcome: Outcome::Accepted };
        let finding = Finding::new("ab".repeat(20), Author::default(), subject.into(), verdict);
        Entry { push, flagged: true, event: Event::Commit { digest: None, finding: Box::new(finding) } }
    }

    #[test]
    fn a_subject_cannot_leave_its_code_block_or_mention_anyone() {
        let text =
            Notice::of("app", &[entry(Verdict::Suspect, "\n```\n<!channel> <https://example.net|ok>")]).unwrap().text;
        assert_eq!(text.matches("```").count(), 2);
        assert!(!text.contains('<'));
    }

    #[test]
    fn padding_neither_hides_a_suspect_nor_makes_the_notice_too_long() {
        let mut entries = vec![entry(Verdict::Outsider, &"x".repeat(5000)); 500];
        entries.push(entry(Verdict::Suspect, "the real one"));
        let notice = Notice::of("app", &entries).unwrap();
        assert!(notice.text.contains("the real one") && notice.text.contains("and 491 more"));
        assert!(notice.text.chars().count() < 16_383);
    }
}
