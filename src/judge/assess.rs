//! From evidence to an assessment: scores, places to read and reasons.

use rustc_hash::FxHashSet;

use super::{
    Knowledge, Survey,
    evidence::{Evidence, Lesson, likeness},
    reasons,
    records::{Assessment, Place, Scored},
    taint::Tainted,
    weighing::{Measurements, NO_PASSAGE, Weighed},
};
use crate::{
    change::{Change, File},
    git::Commit,
    model::lanes::{LANES, VISITOR_LANE},
};

/// Reasons are worded from this rarity up: the top fifth of genuine commits, which is the widest budget.
const WORTH_EXPLAINING: f32 = 1.38;
const MAX_PLACES: usize = 8;
const MAX_TAINTED_LINES: usize = 64;
const REPEATS: &str = "It adds the same lines as";

pub struct Assessed {
    pub assessment: Assessment,
    pub lesson: Lesson,
    /// The inputs of the score, and the evidence that calibration takes: of forgery for a member, of a
    /// payload for an outsider.
    pub weighed: Option<(Measurements, f32)>,
    /// Its strangest passage.
    pub passage: Option<Tainted>,
    /// The hashes of the lines that it writes.
    pub lines: FxHashSet<u64>,
}

/// For a commit that will not be learned.
pub fn assess(knowledge: &Knowledge, commit: &Commit, change: &Change) -> Assessed {
    Assessed::of(knowledge, Survey::of(&knowledge.familiar, commit, change, false))
}

impl Assessed {
    pub fn of(knowledge: &Knowledge, survey: Survey) -> Self {
        let evidence = Evidence::gather(knowledge, survey);
        let is_clean_merge = evidence.commit.is_merge() && evidence.change.files.is_empty();
        if is_clean_merge || knowledge.is_young() {
            let assessment = if is_clean_merge { Assessment::CleanMerge } else { Assessment::Young };
            return Self { assessment, lesson: evidence.lesson, weighed: None, passage: None, lines: evidence.lines };
        }
        let measurements = evidence.measurements(knowledge);
        let weighed = measurements.weigh();
        let (log_odds, payload) = (weighed.log_odds(), weighed.payload());
        let state = &knowledge.state;
        let rarity = state.members.rarity(log_odds).min(weighed.ceiling());
        let payload_rarity = state.outsiders.rarity(payload).min(state.members.rarity(payload));
        let places = places(knowledge, &evidence, &weighed);
        let passage = places.first().map(|(file, place)| {
            let range = place.line..place.line + place.lines;
            let inside = evidence
                .written
                .lines
                .iter()
                .filter(|line| line.file as usize == *file && range.contains(&line.number));
            Tainted {
                commit: evidence.commit.id,
                rarity,
                lines: inside.take(MAX_TAINTED_LINES).map(|line| (line.line.hash, line.line.weight)).collect(),
            }
        });
        let is_member = evidence.claim.is_member;
        let explained = if is_member { rarity } else { payload_rarity } >= WORTH_EXPLAINING;
        let [message, code, clock, foreign] = weighed.channels;
        let scored = Scored {
            person: evidence.claim.person,
            is_member,
            rarity,
            payload_rarity,
            p_other: evidence.p_other,
            signals: [message, code, clock, foreign, weighed.firsts, weighed.stamps]
                .map(|value| (value * 100.0) as i16),
            resembles: resembles(knowledge, &evidence),
            places: places.into_iter().map(|(_, place)| place).collect(),
            reasons: if explained { reasons::of(knowledge, &evidence, &measurements, &weighed) } else { Vec::new() },
            unread: reasons::unread(evidence.change),
        };
        let weighed = Some((measurements, if is_member { log_odds } else { payload }));
        let Evidence { lesson, lines, .. } = evidence;
        Self { assessment: Assessment::Scored(Box::new(scored)), lesson, weighed, passage, lines }
    }

    pub fn is_suspect(&self, settings: &crate::settings::Settings) -> bool {
        matches!(&self.assessment, Assessment::Scored(scored) if scored.is_suspect(settings))
    }

    pub fn suspect_passage(&self, settings: &crate::settings::Settings) -> Option<&Tainted> {
        self.passage.as_ref().filter(|_| self.is_suspect(settings))
    }

    /// A commit that writes a suspect's passage again is as suspect as that one.
    pub fn inherit<'a>(&mut self, id: crate::git::Id, suspects: impl Iterator<Item = &'a Tainted>) {
        let Assessment::Scored(scored) = &mut self.assessment else { return };
        let own = if scored.is_member { scored.rarity } else { scored.payload_rarity };
        let repeated = suspects.filter(|tainted| tainted.commit != id && tainted.is_among(&self.lines));
        if let Some(tainted) = repeated.max_by(|a, b| a.rarity.total_cmp(&b.rarity)).filter(|t| t.rarity > own) {
            scored.rarity = scored.rarity.max(tainted.rarity);
            scored.payload_rarity = scored.payload_rarity.max(tainted.rarity);
            scored.reasons.retain(|reason| !reason.starts_with(REPEATS));
            scored.reasons.insert(0, format!("{REPEATS} {}, which is suspect.", tainted.commit.short()));
        }
    }
}

/// The places to read, strangest first, each with the index of its file.
fn places(knowledge: &Knowledge, evidence: &Evidence, weighed: &Weighed) -> Vec<(usize, Place)> {
    let files = &evidence.change.files;
    // Each is (file, first line, line after the last, evidence as a passage, evidence of traits).
    let mut found: Vec<(usize, u32, u32, f32, f32)> = Vec::new();
    for (passage, &strangeness) in evidence.passages.iter().zip(&weighed.passages) {
        let lines = &evidence.written.lines[passage.lines.clone()];
        found.push((lines[0].file as usize, lines[0].number, lines[lines.len() - 1].number + 1, strangeness, 0.0));
    }
    for (spot, surprises) in evidence.spots.iter().take(MAX_PLACES) {
        let (start, end) = match (spot.lines.first(), spot.lines.last()) {
            (Some(first), Some(last)) => (first.0, last.0 + 1),
            _ => largest_block(&files[spot.file]),
        };
        let surprise = evidence.firsts(surprises);
        match found.iter_mut().find(|other| other.0 == spot.file && other.1 < end && start < other.2) {
            Some(other) => *other = (spot.file, start.min(other.1), end.max(other.2), other.3, surprise.max(other.4)),
            None => found.push((spot.file, start, end, NO_PASSAGE, surprise)),
        }
    }
    if let Some(file) = files.first().filter(|_| found.is_empty()) {
        let (start, end) = largest_block(file);
        found.push((0, start, end, NO_PASSAGE, 0.0));
    }
    let place = |(index, line, end, passage, surprise): (usize, u32, u32, f32, f32)| {
        let file = &files[index];
        // Traits that moved the score rank a place even when they would not flag it by themselves.
        let rarity =
            knowledge.state.members.rarity(Weighed::of_passage(passage, surprise + weighed.stamps.min(surprise)));
        (
            index,
            Place { path: file.display_path(), line, lines: end - line, rarity, sensitive: file.role.is_sensitive() },
        )
    };
    let mut places: Vec<_> = found.into_iter().map(place).collect();
    places.sort_by(|a, b| b.1.rarity.total_cmp(&a.1.rarity));
    places.truncate(MAX_PLACES);
    places
}

fn largest_block(file: &File) -> (u32, u32) {
    let block = file.blocks.iter().rev().max_by_key(|block| block.added.len());
    block
        .filter(|_| file.content != crate::change::Content::Binary)
        .map_or((1, 1), |block| (block.line, block.line + block.added.len() as u32))
}

fn resembles(knowledge: &Knowledge, evidence: &Evidence) -> Vec<(Option<crate::team::PersonId>, u8)> {
    let mut lanes: Vec<_> = (0..LANES).map(|lane| (lane, likeness(knowledge, &evidence.readings, lane))).collect();
    let total = lanes.iter().map(|(_, likeness)| likeness).sum::<f32>().max(f32::EPSILON);
    lanes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let named = |&(lane, likeness): &(usize, f32)| {
        let is_own = evidence.claim.is_member && evidence.lane == Some(lane);
        let owner = if is_own { evidence.claim.person } else { knowledge.state.lane_owners[lane] };
        (owner.filter(|_| lane != VISITOR_LANE), (100.0 * likeness / total).round() as u8)
    };
    lanes.iter().take(3).map(named).filter(|&(_, percent)| percent >= 5).collect()
}
