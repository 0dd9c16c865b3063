//! Places a commit's evidence among that of a repository's own earlier commits.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{fusion::FITTED, linalg::quantile};

const KEPT: usize = 2000;
/// The newest commits set this much of the 90th percentile, so that it follows a team whose habits are changing.
/// The older ones keep a burst of odd commits from setting it alone.
const NEWEST: usize = 150;
const NEWEST_SHARE: f32 = 0.7;
/// A repository's own figures count as much as the typical ones once it has this many commits. The 99th
/// percentile rests on a handful of commits, so it takes far more of them to be believed than the 90th.
const TRUST_BODY: f32 = 60.0;
const TRUST_TAIL: f32 = 3000.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    recent: VecDeque<f32>,
    /// How far this repository's 99th percentile lies above the typical one.
    shift: f32,
}

impl Calibration {
    pub fn record(&mut self, log_odds: f32) {
        if self.recent.len() == KEPT {
            self.recent.pop_front();
        }
        self.recent.push_back(log_odds);
    }

    /// Takes what was recorded into account.
    pub fn refresh(&mut self) {
        let (count, tail) = (self.recent.len() as f32, &FITTED.tail);
        if count > 0.0 {
            let values = self.recent.make_contiguous();
            let newest = &values[values.len().saturating_sub(NEWEST)..];
            let (q90, q99) = (quantile(values, 0.9), quantile(values, 0.99));
            let body = q90 + NEWEST_SHARE * (quantile(newest, 0.9) - q90) - tail.q90;
            let spread = (q99 - q90) - (tail.q99 - tail.q90);
            self.shift = body * count / (count + TRUST_BODY) + spread * count / (count + TRUST_TAIL);
        }
    }

    /// The log odds that a genuine commit here has less evidence against it.
    pub fn rarity(&self, log_odds: f32) -> f32 {
        99f32.ln() + (log_odds - FITTED.tail.q99 - FITTED.tail.margin - self.shift) * FITTED.tail.slope
    }
}

/// A rarity as a share between 0 and 1. Very large ones are compressed, so that they still rank.
pub fn share(rarity: f32) -> f64 {
    let rarity = f64::from(rarity);
    1.0 / (1.0 + (-if rarity > 16.0 { 16.0 + (rarity - 15.0).ln() } else { rarity }).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn about_one_in_a_hundred_passes_the_threshold_whatever_the_scale() {
        let mut rng = fastrand::Rng::with_seed(5);
        for offset in [-3.0, 0.0, 4.0] {
            let mut draw = || offset - rng.f32().max(1e-9).ln() * (FITTED.tail.q99 - FITTED.tail.q90) / 10f32.ln();
            let mut calibration = Calibration::default();
            (0..KEPT).for_each(|_| calibration.record(draw()));
            calibration.refresh();
            let flagged = (0..20_000).filter(|_| share(calibration.rarity(draw())) >= 0.99).count();
            assert!((120..300).contains(&flagged), "{flagged} at {offset}");
        }
    }

    #[test]
    fn huge_rarities_still_rank() {
        assert!(share(60.0) < share(61.0) && share(61.0) < 1.0);
    }
}
