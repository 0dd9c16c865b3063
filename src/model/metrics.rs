//! Measures of how well scores separate two classes, and of how sure a measurement is.

use serde::Serialize;

/// The chance that one of `high` scores above one of `low`; a tie counts half.
pub fn roc_auc<T: Copy + Into<f64>>(high: &[T], low: &[T]) -> f64 {
    let mut low: Vec<f64> = low.iter().map(|&score| score.into()).collect();
    low.sort_by(f64::total_cmp);
    let doubled_wins = high.iter().map(|&score| {
        low.partition_point(|&other| other < score.into()) + low.partition_point(|&other| other <= score.into())
    });
    doubled_wins.sum::<usize>() as f64 / (2 * high.len() * low.len()) as f64
}

/// A mean of independent measurements.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of its 95% interval, by Student's t. One measurement has none.
    pub margin: Option<f64>,
}

impl Estimate {
    /// Summarises at least one measurement.
    pub fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let margin = (samples.len() > 1).then(|| student(samples.len() - 1) * (squares / (count - 1.0) / count).sqrt());
        Self { mean, margin }
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:.3}", self.mean)?;
        self.margin.map_or(Ok(()), |margin| write!(out, "±{margin:.3}"))
    }
}

/// The 97.5th percentile of Student's t. From five degrees of freedom, its series is right to two decimals.
fn student(freedom: usize) -> f64 {
    let inverse = (freedom as f64).recip();
    let series = 1.96 + inverse * (2.372 + inverse * (2.823 + inverse * 2.556));
    [12.706, 4.303, 3.182, 2.776].get(freedom - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auc_counts_pairs() {
        assert_eq!(roc_auc(&[0.9, 0.5], &[0.5, 0.1]), 0.875);
    }

    /// Against `scipy.stats.t.ppf(0.975, n - 1) * scipy.stats.sem(range(n))`.
    #[test]
    fn intervals_match_scipy() {
        let margin = |count: u8| Estimate::of(&(0..count).map(f64::from).collect::<Vec<_>>()).margin;
        assert_eq!(margin(1), None);
        assert!((margin(3).unwrap() - 2.4841).abs() < 1e-3);
        assert!((margin(10).unwrap() - 2.1659).abs() < 1e-3);
    }
}
