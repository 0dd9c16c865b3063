//! Puts what moved a score into plain words.

use super::{
    Knowledge,
    evidence::Evidence,
    firsts::Surprise,
    weighing::{Measurements, Weighed},
};
use crate::{
    change::Change,
    features::{
        mannerisms::{self, COUNT, OF_MESSAGE},
        traits::Scope,
        views::{FOOTPRINT_VIEW, MESSAGE_VIEWS, VIEWS},
    },
    model::{
        fusion::{Channel, FITTED},
        lanes::VISITOR_LANE,
    },
    team::{Route, Sighting},
};

/// A signal is mentioned if it adds this many log odds to a hypothesis that is nearly the likeliest.
const MIN_PART: f32 = 0.7;
const MIN_MANNERISM: f32 = 0.3;
const NEARLY: f32 = 1.5;
const MAX_REASONS: usize = 7;

/// Strongest first.
pub fn of(knowledge: &Knowledge, evidence: &Evidence, measurements: &Measurements, weighed: &Weighed) -> Vec<String> {
    let mut hypotheses = weighed.hypotheses();
    if !evidence.claim.is_member {
        hypotheses.iter_mut().for_each(|(_, parts)| parts[..3].fill(0.0));
    }
    let total = |(bias, parts): &(f32, [f32; 6])| bias + parts.iter().sum::<f32>();
    let top = hypotheses.iter().map(total).fold(f32::MIN, f32::max);
    hypotheses.retain(|hypothesis| total(hypothesis) >= top - NEARLY);
    let mut parts: Vec<_> =
        (0..6).map(|signal| (signal, hypotheses.iter().map(|(_, parts)| parts[signal]).fold(0.0, f32::max))).collect();
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let floor = MIN_PART.min(parts[0].1);
    let with_mannerism = |overall: String, channel: &Channel, inputs: &[f32], among: std::ops::Range<usize>| {
        let parts = channel.parts(inputs, among.len());
        let mut telling: Vec<_> = among.zip(parts).filter(|&(_, part)| part >= MIN_MANNERISM).collect();
        telling.sort_by(|a, b| b.1.total_cmp(&a.1));
        [overall].into_iter().chain(telling.into_iter().find_map(|(at, _)| mannerism(evidence, at))).collect()
    };
    let words = |signal: usize| match signal {
        0 => {
            let overall = style(knowledge, evidence, "Its message reads", 0..MESSAGE_VIEWS);
            with_mannerism(overall, &FITTED.message, &measurements.message, 0..OF_MESSAGE)
        }
        1 => with_mannerism(code(knowledge, evidence), &FITTED.code, &measurements.code, OF_MESSAGE..COUNT),
        2 => vec![clock(&evidence.lesson.sighting, evidence.own)],
        3 => passage(evidence, weighed).into_iter().collect(),
        4 => spot(evidence),
        _ => evidence.stamps.iter().map(|surprise| format!("It {}", of_author(surprise))).collect(),
    };
    let moved = parts.into_iter().filter(|&(_, part)| part >= floor && part > 0.0);
    moved.flat_map(|(signal, _)| words(signal)).take(MAX_REASONS).collect()
}

pub fn unread(change: &Change) -> Option<String> {
    let (file, cause) = change.unread().next()?;
    Some(match change.unread().count() - 1 {
        0 => format!("{} could not be read: {cause}.", file.display_path()),
        others => format!("{} and {others} more could not be read: {cause}.", file.display_path()),
    })
}

/// A time zone as people write it.
pub fn zone(minutes: i16) -> String {
    format!("UTC{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
}

fn style(knowledge: &Knowledge, evidence: &Evidence, lead: &str, views: std::ops::Range<usize>) -> String {
    let lane = evidence.lane.unwrap_or(VISITOR_LANE);
    let lift = |lane: usize| views.clone().map(|view| evidence.readings[view].lift[lane]).sum::<f32>();
    let earlier: Vec<_> = evidence.own.iter().filter(|past| past.is_measured()).collect();
    let fit = |past: &Sighting| views.clone().map(|view| f32::from(past.fit[view]) / 100.0).sum::<f32>();
    let better = earlier.iter().filter(|past| fit(past) > lift(lane)).count();
    let visitors = lift(VISITOR_LANE) > lift(lane).max(0.0) && knowledge.state.lane_counts[VISITOR_LANE] > 0.0;
    match (2 * better > earlier.len(), visitors) {
        (true, visitors) => format!(
            "{lead} less like this author's than {better} of {} earlier ones did{}.",
            earlier.len(),
            if visitors { ", and more like an occasional contributor's" } else { "" }
        ),
        (false, true) => format!("{lead} more like an occasional contributor's than like this author's."),
        (false, false) => format!("{lead} in a way that is not typical of this author."),
    }
}

fn code(knowledge: &Knowledge, evidence: &Evidence) -> String {
    let lines = &evidence.written.lines;
    match lines.iter().find(|line| evidence.change.files[line.file as usize].is_handwritten()) {
        Some(first) => {
            let path = evidence.change.files[first.file as usize].display_path();
            style(
                knowledge,
                evidence,
                &format!("Its change, from {path}:{}, reads", first.number),
                MESSAGE_VIEWS..VIEWS,
            )
        }
        None => style(knowledge, evidence, "Its choice of files looks", FOOTPRINT_VIEW..FOOTPRINT_VIEW + 1),
    }
}

/// `None` unless the author seldom chooses that way.
fn mannerism(evidence: &Evidence, at: usize) -> Option<String> {
    let way = |sighting: &Sighting| usize::from(sighting.mannerisms.ways()[at]).checked_sub(1);
    let (now, wording) = (way(&evidence.lesson.sighting)?, mannerisms::wording(at));
    let earlier: Vec<_> = evidence.own.iter().filter_map(way).collect();
    let same = earlier.iter().filter(|&&way| way == now).count();
    (earlier.len() > 1 && 4 * same < earlier.len()).then(|| {
        let (name, way, total) = (wording.name, wording.ways[now], earlier.len());
        format!("{name}: {way}, as in {} of this author's last {total} commits that show it.", how_many(same as u32))
    })
}

fn clock(now: &Sighting, own: &[Sighting]) -> String {
    let (total, here) = (own.len(), zone(now.zone));
    let lead = if now.route() == Route::Host { "Dated by the host" } else { "Written" };
    let same_zone = own.iter().filter(|past| past.zone == now.zone).count();
    let since = own.iter().rev().take_while(|past| past.zone != now.zone).count();
    let is_near = |past: &&Sighting| {
        let gap = (past.time % 86_400).abs_diff(now.time % 86_400);
        gap.min(86_400 - gap) <= 3600
    };
    if since >= 3 {
        let mut zones: Vec<i16> = own[total - since..].iter().map(|past| past.zone).collect();
        zones.sort_unstable();
        zones.dedup();
        let usual = match zones.len() {
            ..=3 => format!("at {}", zones.into_iter().map(zone).collect::<Vec<_>>().join(" or ")),
            _ => "all in other time zones".to_owned(),
        };
        format!("{lead} at {here}; this author's last {since} commits were {usual}.")
    } else {
        let (hour, minute) = (now.local_minute() / 60, now.local_minute() % 60);
        let day = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"][now.weekday()];
        let near = own.iter().filter(is_near).count();
        format!(
            "{lead} on a {day} at {hour:02}:{minute:02} {here}; of this author's last {total} commits, {near} were within \
             an hour of that time of day and {same_zone} in that time zone."
        )
    }
}

fn passage(evidence: &Evidence, weighed: &Weighed) -> Option<String> {
    let (passage, _) = evidence.passages.iter().zip(&weighed.passages).max_by(|a, b| a.1.total_cmp(b.1))?;
    let first = evidence.written.lines[passage.lines.start];
    Some(format!(
        "The passage at {}:{} is foreign to the repository: {} of its {} names and {:.0}% of its character sequences are new here.",
        evidence.change.files[first.file as usize].display_path(),
        first.number,
        passage.names.unseen,
        passage.names.total,
        100.0 * passage.grams.share(0),
    ))
}

fn spot(evidence: &Evidence) -> Vec<String> {
    let Some((spot, surprises)) = evidence.spots.first() else { return Vec::new() };
    let file = &evidence.change.files[spot.file];
    let word = |surprise: &Surprise| match spot.lines.iter().find(|(_, traits)| traits.has(surprise.which)) {
        Some((line, _)) if surprise.which.scope() == Scope::Line => {
            let compared = match surprise.out_of {
                0 => "none of the commits learned wrote in this kind of file".to_owned(),
                1 => format!(
                    "the one earlier commit to this kind of file {}",
                    ["did not", "did too"][surprise.earlier.min(1) as usize]
                ),
                total => format!("of {total} earlier commits to this kind of file, {} did", how_many(surprise.earlier)),
            };
            format!("{}:{line} {}; {compared}.", file.display_path(), surprise.which.wording())
        }
        _ => format!("In {}, it {}", file.display_path(), of_author(surprise)),
    };
    surprises.iter().take(4).map(word).collect()
}

fn of_author(surprise: &Surprise) -> String {
    let wording = surprise.which.wording();
    match surprise.out_of {
        0 => format!("{wording}."),
        total => {
            format!("{wording}; that holds for {} of this author's last {total} commits.", how_many(surprise.earlier))
        }
    }
}

fn how_many(count: u32) -> String {
    if count == 0 { "none".to_owned() } else { count.to_string() }
}
