//! From an assessment, the settings and people's decisions to a verdict.

use bstr::ByteSlice;

use super::{
    Decisions, Knowledge,
    knowledge::MIN_COMMITS,
    records::{Assessment, Place, SIGNALS, Scored},
};
use crate::{
    finding::{Author, Cause, Finding, Hunk, Verdict},
    git::Commit,
    model::calibration::share,
    settings::{Detector, Settings},
};

/// An outsider's payload must be this many times rarer than the budget allows for members' commits.
const OUTSIDER_MARGIN: f64 = 2.0;

impl Scored {
    /// By the fused detector.
    pub fn is_suspect(&self, settings: &Settings) -> bool {
        let budget = settings.false_alarms.share();
        match self.is_member {
            true => share(self.rarity) >= 1.0 - budget,
            false => share(self.payload_rarity) >= 1.0 - budget / OUTSIDER_MARGIN,
        }
    }
}

pub fn conclude(
    knowledge: &Knowledge,
    settings: &Settings,
    decisions: &Decisions,
    commit: &Commit,
    digest: Option<&str>,
    assessment: &Assessment,
) -> Finding {
    let mut finding = match assessment {
        Assessment::Scored(scored) => of_scored(knowledge, settings, commit, scored),
        Assessment::CleanMerge => about(commit, Verdict::Skipped, "A clean merge: it adds nothing of its own."),
        Assessment::Young => unsure(
            commit,
            Cause::Young,
            &format!("Too little history to compare with: it takes {MIN_COMMITS} commits."),
        ),
        Assessment::Skimmed => unsure(
            commit,
            Cause::Unreadable,
            "Training only skimmed it; `softid explain` goes back for it, in a clone with the whole history.",
        ),
        Assessment::Unreadable(cause) => unsure(commit, Cause::Unreadable, cause),
    };
    if decisions.rejected.contains(commit.id, digest) {
        (finding.verdict, finding.cause) = (Verdict::Suspect, None);
        finding.reasons.insert(0, "A maintainer rejected this change.".to_owned());
    } else if decisions.approved.contains(commit.id, digest) {
        (finding.verdict, finding.cause, finding.score) = (Verdict::Skipped, None, None);
        finding.reasons.insert(0, "A maintainer approved this change.".to_owned());
    }
    finding
}

/// The finding for a commit that could not be judged.
pub fn unsure(commit: &Commit, cause: Cause, reason: &str) -> Finding {
    Finding { cause: Some(cause), ..about(commit, Verdict::Unsure, reason) }
}

fn about(commit: &Commit, verdict: Verdict, reason: &str) -> Finding {
    let author = Author { name: commit.author.name.to_string(), email: commit.author.email.to_string() };
    let finding = Finding::new(commit.id.to_string(), author, commit.subject().to_str_lossy().into_owned(), verdict);
    let reasons = if reason.is_empty() { Vec::new() } else { vec![reason.to_owned()] };
    Finding { reasons, time: Some(commit.author.time), committed: Some(commit.committer.time), ..finding }
}

fn of_scored(knowledge: &Knowledge, settings: &Settings, commit: &Commit, scored: &Scored) -> Finding {
    let mut finding = about(commit, if scored.is_member { Verdict::Team } else { Verdict::Outsider }, "");
    let person = scored.person.map(|id| knowledge.team.person(id)).filter(|person| person.commits > 0);
    finding.member = scored.is_member.then(|| person.map_or(&finding.author.name, |person| &person.name).clone());
    finding.hunks = scored.places.iter().map(hunk).collect();
    finding.signals.extend(scored.p_other.map(|p_other| ("softid".to_owned(), f64::from(p_other))));
    let is_suspect = match (settings.detector, scored.p_other) {
        (Detector::Fused, _) => {
            finding.score = Some(share(scored.rarity));
            let signals = SIGNALS.iter().zip(scored.signals);
            finding.signals.extend(signals.map(|(&name, hundredths)| (name.to_owned(), f64::from(hundredths) / 100.0)));
            finding.reasons.clone_from(&scored.reasons);
            scored.is_suspect(settings)
        }
        (Detector::Softid, Some(p_other)) => {
            finding.score = Some(p_other.into());
            let reason = "The team model rebuilds its code worse than it does the team's own.";
            finding.reasons.extend((p_other >= 0.5).then(|| reason.to_owned()));
            p_other >= 0.5 && scored.is_member
        }
        (Detector::Softid, None) if !knowledge.familiar.softid.is_trained() => {
            return unsure(commit, Cause::Young, "Too little code for the team model to learn from.");
        }
        (Detector::Softid, None) => {
            finding.verdict = if scored.is_member { Verdict::Skipped } else { Verdict::Outsider };
            finding.reasons.push("The team model has no code of this commit to judge.".to_owned());
            false
        }
    };
    if is_suspect {
        finding.verdict = Verdict::Suspect;
    }
    if !scored.is_member {
        finding.reasons.push("It names nobody on the team.".to_owned());
    }
    if let Some(unread) = &scored.unread {
        // What was read may condemn a commit, but cannot clear it.
        finding.cause = Some(Cause::Unreadable);
        if is_suspect {
            finding.reasons.push(unread.clone());
        } else {
            finding.verdict = Verdict::Unsure;
            finding.reasons.insert(0, unread.clone());
        }
    }
    finding
}

fn hunk(place: &Place) -> Hunk {
    let Place { path, line, lines, rarity, sensitive } = place.clone();
    Hunk { path, line, lines, score: share(rarity), sensitive }
}
