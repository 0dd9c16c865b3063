//! How a commit's clock and stamps compare with its author's earlier ones.

use super::{Route, Sighting};
use crate::features::traits::{Trait, Traits};

const DAY: u32 = 86_400;
const DAYLIGHT_SAVING: i16 = 60;
/// How many commits in a row make a way of committing a habit.
const STREAK: usize = 8;
/// What is left of the evidence when the author hardly ever commits this way.
const NEW_ROUTE_TRUST: f32 = 0.3;

/// A share of earlier commits, with each older one counting `decay` times less.
struct Share {
    decay: f32,
    weight: f32,
    hits: f32,
    total: f32,
}

impl Share {
    fn new(decay: f32) -> Self {
        Self { decay, weight: 1.0, hits: 0.0, total: 0.0 }
    }

    fn add(&mut self, hit: f32) {
        self.hits += self.weight * hit;
        self.total += self.weight;
        self.weight *= self.decay;
    }

    /// Smoothed as if one more commit had had the `prior` share.
    fn log(&self, prior: f32) -> f32 {
        ((self.hits + prior) / (self.total + 1.0)).ln()
    }
}

/// How near two minutes of the day are: 1 when equal, 0 from `width` apart.
fn nearness(a: i32, b: i32, width: f32) -> f32 {
    let gap = (a - b).abs();
    (1.0 - gap.min(1440 - gap) as f32 / width).max(0.0)
}

/// Roughly when Europe and North America keep daylight saving time: late March to the end of October.
fn is_summer(sighting: &Sighting) -> bool {
    (82.0..303.0).contains(&(f64::from(sighting.time / DAY) % 365.2425))
}

/// How far the author's history speaks for a commit's message and for its clock, each from 0 to 1. On a branch of a
/// project that squashes, it holds only pull requests' titles, dated in a browser's time zone.
pub fn comparable(now: &Sighting, own: &[Sighting]) -> [f32; 2] {
    if now.route() != Route::Author {
        return [1.0; 2];
    }
    let recent = |count: usize| own.iter().rev().filter(|past| !past.is_merge()).take(count);
    let direct = |count: usize| recent(count).filter(|past| past.route() == Route::Author).count();
    let message = if 4 * direct(4 * STREAK) < recent(4 * STREAK).count() { NEW_ROUTE_TRUST } else { 1.0 };
    let clock = match (direct(8 * STREAK), now.zone) {
        (2.., _) => 1.0,
        // Servers and containers keep UTC wherever their user lives.
        (_, 0) => NEW_ROUTE_TRUST,
        _ => 2.0 * NEW_ROUTE_TRUST,
    };
    [message, clock]
}

/// The clock channel's measurements. `own` and `visitors` are oldest first.
pub fn measure(now: &Sighting, own: &[Sighting], visitors: &[Sighting]) -> Vec<f32> {
    let utc_minute = |sighting: &Sighting| (sighting.time / 60 % 1440) as i32;
    let (zone, minute, local, weekend) = (now.zone, utc_minute(now), now.local_minute(), now.weekday() >= 5);
    let [mut zone_latest, mut zone_recent, mut zone_ever, mut zone_near, mut zone_on_route] =
        [0.7, 0.96, 0.997, 0.99, 0.97].map(Share::new);
    let [mut hour_recent, mut hour_ever, mut local_hour, mut same_days, mut moves, mut same_route] =
        [0.97, 0.997, 0.995, 0.995, 0.98, 0.97].map(Share::new);
    let [mut zone_in_season, mut zone_with_saving] = [0.98; 2].map(Share::new);
    let mut newer_zone = None;
    for past in own.iter().rev() {
        let same = f32::from(past.zone == zone);
        [&mut zone_latest, &mut zone_recent, &mut zone_ever].into_iter().for_each(|share| share.add(same));
        let saving = DAYLIGHT_SAVING * (i16::from(is_summer(now)) - i16::from(is_summer(past)));
        zone_with_saving.add(f32::from(past.zone + saving == zone));
        if saving == 0 {
            zone_in_season.add(same);
        }
        zone_near.add(f32::from((past.zone - zone).abs() <= DAYLIGHT_SAVING));
        same_route.add(f32::from(past.route() == now.route()));
        if past.route() == now.route() {
            zone_on_route.add(same);
        }
        hour_recent.add(nearness(utc_minute(past), minute, 240.0));
        hour_ever.add(nearness(utc_minute(past), minute, 120.0));
        local_hour.add(nearness(past.local_minute(), local, 180.0));
        same_days.add(f32::from((past.weekday() >= 5) == weekend));
        moves.add(f32::from(
            newer_zone.replace(past.zone).is_some_and(|newer| (newer - past.zone).abs() > DAYLIGHT_SAVING),
        ));
    }
    let [mut visitor_zone, mut visitor_hour] = [0.995; 2].map(Share::new);
    for past in visitors.iter().rev() {
        visitor_zone.add(f32::from(past.zone == zone));
        visitor_hour.add(nearness(utc_minute(past), minute, 180.0));
    }
    let last_shift = own.last().map_or(0, |last| (last.zone - zone).abs());
    vec![
        zone_latest.log(0.05),
        zone_recent.log(0.05),
        zone_ever.log(0.05),
        zone_near.log(0.15),
        zone_in_season.log(0.05),
        zone_with_saving.log(0.05),
        // The best of the ways in which it could be their usual zone.
        zone_recent.log(0.05).max(zone_with_saving.log(0.05)).max(zone_latest.log(0.05)),
        zone_on_route.log(0.05),
        hour_recent.log(0.16),
        hour_ever.log(0.08),
        local_hour.log(0.12),
        same_days.log(if weekend { 0.2 } else { 0.8 }),
        moves.log(0.1),
        same_route.log(0.3),
        visitor_zone.log(0.5),
        visitor_hour.log(0.12),
        f32::from(last_shift == 0),
        f32::from(last_shift == DAYLIGHT_SAVING),
        f32::from(zone == 0),
        f32::from(weekend),
        f32::from(now.route() == Route::Host),
        (own.len() as f32).ln_1p(),
    ]
}

/// The traits of a commit's stamps. `known_committer` says whether the repository has seen its committer,
/// and `latest` is the date of the newest commit learned.
pub fn traits(now: &Sighting, own: &[Sighting], is_bot: bool, known_committer: bool, latest: u32) -> Traits {
    let mut traits = Traits::default();
    let by_author = now.route() == Route::Author;
    let moved = by_author && (now.zone - now.committer_zone).abs() > DAYLIGHT_SAVING;
    let used = |past: &Sighting| {
        past.zone == now.committer_zone || (past.route() == Route::Author && past.committer_zone == now.committer_zone)
    };
    traits.set(Trait::CommitterZone, moved && !own.iter().any(used));
    traits.set(Trait::SplitClock, by_author && now.time == now.committed && now.zone != now.committer_zone);
    traits.set(Trait::LateCommit, by_author && now.committed.abs_diff(now.time) > 30 * DAY);
    let Some(last) = own.iter().map(|past| past.committed).max() else { return traits };
    traits.set(Trait::NewIdentity, own.iter().all(|past| past.identity != now.identity));
    // A new address shows in both stamps, and is one fact.
    traits.set(Trait::NewCommitter, !known_committer && now.committer != now.identity);
    // A model that is some months behind has not seen what the author did meanwhile.
    let is_seen_away = latest.saturating_sub(last) > 270 * DAY || now.committed.saturating_sub(latest) > 365 * DAY;
    traits.set(Trait::Returns, is_seen_away && now.committed.saturating_sub(last) > 365 * DAY);
    let same_way = own.iter().rev().filter(|past| past.route() == now.route() && past.committer == now.committer);
    traits.set(
        Trait::Unsigned,
        !now.is_signed() && same_way.take(STREAK).filter(|past| past.is_signed()).count() == STREAK,
    );
    let indirect = own.iter().rev().take_while(|past| past.route() != Route::Author).count();
    // People commit directly on their branches all the time; a bot never changes its ways.
    traits.set(Trait::NewRoute, is_bot && by_author && indirect >= STREAK);
    traits
}
