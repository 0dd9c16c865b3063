//! The SoftId paper's protocol: how well does a method tell a team's files from everyone else's?

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::Serialize;

use super::check::{Checker, Method, is_other};
use super::files::{Author, Corpus};
use crate::model::metrics::{Estimate, roc_auc};

/// One original in this many is tested. Methods that need validation files then split the rest 70 to 20.
const TEST_EVERY: usize = 10;

/// How to evaluate.
pub struct Protocol<'a> {
    /// Where teams come from.
    pub known: &'a Corpus,
    /// Files to test on. Without them, a tenth of each team's known files is held back.
    pub test: Option<&'a Corpus>,
    /// How many files an author needs to be drawn for a team.
    pub min_files: usize,
    /// How many teams to draw and train.
    pub splits: usize,
    /// How many times to draw other people's files for each.
    pub draws: usize,
    /// How many of those to draw for each tested original.
    pub others_per_original: f64,
    /// Decides every draw. All methods meet the same ones.
    pub seed: u64,
}

/// The paper's seven metrics, with "original" as the positive class, and the true ROC AUC.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Metrics<T> {
    /// The share of files judged rightly.
    pub accuracy: T,
    /// The share of files called original that are.
    pub precision: T,
    /// The share of originals called original.
    pub recall: T,
    /// The harmonic mean of precision and recall.
    pub f1: T,
    /// The share of other files called other.
    pub specificity: T,
    /// As in the paper: the mean of recall and specificity.
    pub auc: T,
    /// As in the paper: the mean of precision and recall.
    pub auprc: T,
    /// The chance that another's file scores above an original.
    pub roc_auc: T,
}

/// The name of every metric, in the order of the fields.
pub const METRICS: [&str; 8] = ["accuracy", "precision", "recall", "f1", "specificity", "auc", "auprc", "roc_auc"];

impl<T> Metrics<T> {
    /// Every metric, in the order of the fields.
    pub fn into_array(self) -> [T; 8] {
        [self.accuracy, self.precision, self.recall, self.f1, self.specificity, self.auc, self.auprc, self.roc_auc]
    }
}

impl Metrics<f64> {
    fn of(originals: &[f32], others: &[f32]) -> Self {
        let accepted = |scores: &[f32]| scores.iter().filter(|&&p_other| !is_other(p_other)).count() as f64;
        let (rightly, wrongly) = (accepted(originals), accepted(others));
        let (positives, negatives) = (originals.len() as f64, others.len() as f64);
        let (precision, recall) = (rightly / (rightly + wrongly).max(1.0), rightly / positives);
        let specificity = 1.0 - wrongly / negatives;
        Self {
            accuracy: (rightly + negatives - wrongly) / (positives + negatives),
            precision,
            recall,
            f1: 2.0 * rightly / (positives + rightly + wrongly),
            specificity,
            auc: (recall + specificity) / 2.0,
            auprc: (precision + recall) / 2.0,
            roc_auc: roc_auc(others, originals),
        }
    }

    fn summarise<T>(samples: &[Self], summary: impl Fn(&[f64]) -> T) -> Metrics<T> {
        let [accuracy, precision, recall, f1, specificity, auc, auprc, roc_auc] = std::array::from_fn(|at| {
            summary(&samples.iter().map(|sample| sample.into_array()[at]).collect::<Vec<_>>())
        });
        Metrics { accuracy, precision, recall, f1, specificity, auc, auprc, roc_auc }
    }
}

impl Protocol<'_> {
    /// The authors who may be drawn for a team.
    fn eligible(&self) -> Vec<&Author> {
        let is_tested = |author: &Author| self.test.is_none_or(|test| test.author(&author.name).is_some());
        self.known.authors.iter().filter(|author| author.texts.len() >= self.min_files && is_tested(author)).collect()
    }

    /// The size of the largest team that can be drawn and still leave someone outside it.
    pub fn largest_team(&self) -> usize {
        self.eligible().len().min(self.test.unwrap_or(self.known).authors.len() - 1)
    }

    /// Refuses a team too large to evaluate.
    pub fn ensure_fits(&self, size: usize) -> Result<()> {
        ensure!(
            size <= self.largest_team(),
            "a team of {size} needs that many authors with at least {} files{}, and one author outside it; \
             there are enough for a team of {}, so lower --team or --min-files, or add authors",
            self.min_files,
            if self.test.is_some() { " and a folder under --test" } else { "" },
            self.largest_team()
        );
        Ok(())
    }

    /// Evaluates `method` on teams of `size`, calling `advance` after each split.
    /// The draws of one split share a model, so only splits count as independent measurements.
    pub fn run(&self, method: Method, size: usize, advance: impl Fn()) -> Result<Metrics<Estimate>> {
        self.ensure_fits(size)?;
        let eligible = self.eligible();
        let mut random = Rng::with_seed(self.seed);
        let splits = (0..self.splits).map(|_| {
            let team = random.choose_multiple(eligible.iter().copied(), size);
            self.split(method, &team, &mut random).inspect(|_| advance())
        });
        Ok(Metrics::summarise(&splits.collect::<Result<Vec<_>>>()?, Estimate::of))
    }

    fn split(&self, method: Method, team: &[&Author], random: &mut Rng) -> Result<Metrics<f64>> {
        let mut training: Vec<_> = team.iter().map(|author| author.writings()).collect();
        let mut originals = Vec::new();
        for (author, texts) in team.iter().zip(&mut training) {
            random.shuffle(texts);
            originals.extend(match self.test {
                Some(test) => test.author(&author.name).map(Author::writings).unwrap_or_default(),
                None => texts.split_off(texts.len() - ((texts.len() + TEST_EVERY / 2) / TEST_EVERY).max(1)),
            });
        }
        let everyone = &self.test.unwrap_or(self.known).authors;
        let outsiders = everyone.iter().filter(|author| team.iter().all(|member| member.name != author.name));
        let pool: Vec<&[u8]> = outsiders.flat_map(Author::writings).collect();

        let checker = Checker::train(method, &training)?;
        let originals = checker.p_other(&originals);
        let per_draw = ((originals.len() as f64 * self.others_per_original).round() as usize).clamp(1, pool.len());
        let drawn: Vec<&[u8]> = (0..per_draw * self.draws).map(|_| pool[random.usize(..pool.len())]).collect();
        let draws: Vec<_> =
            checker.p_other(&drawn).chunks(per_draw).map(|others| Metrics::of(&originals, others)).collect();
        Ok(Metrics::summarise(&draws, |samples| Estimate::of(samples).mean))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_take_original_as_the_positive_class() {
        let actual = Metrics::of(&[0.1, 0.2, 0.3, 0.5], &[0.25, 0.4, 0.9]).into_array();
        let expected = [4.0 / 7.0, 0.6, 0.75, 2.0 / 3.0, 1.0 / 3.0, 13.0 / 24.0, 0.675, 0.75];
        assert!(actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-9), "{actual:?}");
    }
}
