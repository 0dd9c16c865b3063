//! A dense autoencoder: ReLU layers around a linear code, trained on mean squared error with Adam.

use std::ops::Range;

use anyhow::Result;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis, Zip, s};
use rayon::prelude::*;

use super::linalg::{Sparse, product, product_into, sparse_product, vectorised, view};
use super::tensors::{Array, TensorFile, TensorWriter};

const BATCH: usize = 64;
/// A network with no more parameters stays in the processor's cache, and rebuilds one row as quickly as one of many.
const SMALL: usize = 1 << 19;
/// Training stops after this many epochs without improvement.
const PATIENCE: usize = 5;
/// The least fall in validation loss that counts as an improvement: the paper's.
const MIN_IMPROVEMENT: f32 = 0.000_025;

/// A network that rebuilds its input through a narrow code.
#[derive(Clone, Debug, Default)]
pub struct Autoencoder {
    /// The width of every layer, from input to output.
    widths: Vec<usize>,
    /// For each layer in turn: a row of weights per input, then a row of biases.
    parameters: Array<f32>,
}

struct Layer {
    inputs: usize,
    outputs: usize,
    relu: bool,
    span: Range<usize>,
}

type Multiply = fn(ArrayView2<'_, f32>, ArrayView2<'_, f32>) -> Array2<f32>;

impl Layer {
    fn parts<'a>(&self, parameters: &'a [f32]) -> (ArrayView2<'a, f32>, ArrayView1<'a, f32>) {
        let (weights, biases) = parameters[self.span.clone()].split_at(self.inputs * self.outputs);
        (view(weights, self.inputs, self.outputs), biases.into())
    }

    fn parts_mut<'a>(&self, parameters: &'a mut [f32]) -> (ArrayViewMut2<'a, f32>, ArrayViewMut1<'a, f32>) {
        let (weights, biases) = parameters[self.span.clone()].split_at_mut(self.inputs * self.outputs);
        let weights = ArrayViewMut2::from_shape((self.inputs, self.outputs), weights);
        (weights.expect("the split has this size"), biases.into())
    }

    fn apply(&self, parameters: &[f32], input: ArrayView2<'_, f32>, multiply: Multiply) -> Array2<f32> {
        let (weights, biases) = self.parts(parameters);
        let mut output = multiply(input, weights);
        let floor = if self.relu { 0.0 } else { f32::NEG_INFINITY };
        Zip::from(&mut output).and_broadcast(biases).for_each(|value, bias| *value = (*value + bias).max(floor));
        output
    }
}

impl Autoencoder {
    /// An untrained network. `encoder` has the hidden widths down to the code; the decoder mirrors it.
    ///
    /// It starts close to passing its leading inputs straight through the code. On LSI coordinates that is the best
    /// linear autoencoder, which a random start takes hundreds of steps to match.
    pub fn new(inputs: usize, encoder: &[usize]) -> Self {
        let inward = || [inputs].into_iter().chain(encoder.iter().copied());
        let widths = inward().chain(inward().rev().skip(1)).collect();
        let mut network = Self { widths, parameters: Array::default() };
        let layers = network.layers();
        let parameters = network.parameters.to_mut();
        parameters.resize(layers.last().map_or(0, |layer| layer.span.end), 0.0);

        let passed = inward().min().unwrap_or(0);
        // A ReLU layer carries a signed value in two units: its positive part and its negative part.
        let units = |relu: bool, value: usize| match relu {
            true => vec![(2 * value, 1.0), (2 * value + 1, -1.0)],
            false => vec![(value, 1.0)],
        };
        let mut random = fastrand::Rng::with_seed(0);
        let mut after_relu = false;
        for layer in &layers {
            let (mut weights, _) = layer.parts_mut(parameters);
            let spread = 0.2 / (layer.inputs as f32).sqrt();
            weights.map_inplace(|weight| *weight = spread * (2.0 * random.f32() - 1.0));
            for value in 0..passed {
                for (from, sign_in) in units(after_relu, value) {
                    for (to, sign_out) in units(layer.relu, value) {
                        weights.get_mut([from, to]).into_iter().for_each(|weight| *weight = sign_in * sign_out);
                    }
                }
            }
            after_relu = layer.relu;
        }
        network
    }

    /// The width of the input and the output.
    pub fn inputs(&self) -> usize {
        self.widths.first().copied().unwrap_or(0)
    }

    /// Takes over what `earlier` learned, wherever both networks have the same weight.
    pub fn inherit(&mut self, earlier: &Self) {
        for (layer, source) in self.layers().iter().zip(earlier.layers()) {
            let (inputs, outputs) = (layer.inputs.min(source.inputs), layer.outputs.min(source.outputs));
            let (mut weights, mut biases) = layer.parts_mut(self.parameters.to_mut());
            let learned = source.parts(&earlier.parameters);
            weights.slice_mut(s![..inputs, ..outputs]).assign(&learned.0.slice(s![..inputs, ..outputs]));
            biases.slice_mut(s![..outputs]).assign(&learned.1.slice(s![..outputs]));
        }
    }

    fn layers(&self) -> Vec<Layer> {
        let count = self.widths.len().saturating_sub(1);
        let mut end = 0usize;
        let layers = self.widths.windows(2).zip(1..).map(|(pair, depth)| {
            let start = end;
            end = end.saturating_add(pair[0].saturating_add(1).saturating_mul(pair[1]));
            Layer { inputs: pair[0], outputs: pair[1], relu: depth != count / 2 && depth != count, span: start..end }
        });
        layers.collect()
    }

    /// The network's reconstruction of each row.
    pub fn reconstruct(&self, rows: ArrayView2<'_, f32>) -> Array2<f32> {
        self.forward(rows, if self.parameters.len() <= SMALL { product_by_rows } else { product })
    }

    fn forward(&self, rows: ArrayView2<'_, f32>, multiply: Multiply) -> Array2<f32> {
        let apply = |input: Array2<f32>, layer: &Layer| layer.apply(&self.parameters, input.view(), multiply);
        self.layers().iter().fold(rows.to_owned(), apply)
    }

    fn loss(&self, rows: ArrayView2<'_, f32>) -> f32 {
        (self.forward(rows, product) - rows).pow2().mean().unwrap_or(0.0)
    }

    /// Overwrites `gradient` with that of the loss on `rows`.
    fn backpropagate(&self, rows: ArrayView2<'_, f32>, gradient: &mut [f32]) {
        let layers = self.layers();
        let mut activations = vec![rows.to_owned()];
        for (depth, layer) in layers.iter().enumerate() {
            activations.push(layer.apply(&self.parameters, activations[depth].view(), product));
        }
        let mut error = (&activations[layers.len()] - &rows) * (2.0 / rows.len() as f32);
        for (depth, layer) in layers.iter().enumerate().rev() {
            if layer.relu {
                error.zip_mut_with(&activations[depth + 1], |error, &output| *error *= f32::from(output > 0.0));
            }
            let (weights, mut biases) = layer.parts_mut(gradient);
            product_into(activations[depth].t(), error.view(), weights);
            biases.assign(&error.sum_axis(Axis(0)));
            if depth > 0 {
                error = product(error.view(), layer.parts(&self.parameters).0.t());
            }
        }
    }

    /// Trains until the validation loss stops falling, or for `max_epochs`, and keeps the best weights.
    /// Returns the epochs run.
    pub fn train(&mut self, rows: ArrayView2<'_, f32>, validation: ArrayView2<'_, f32>, max_epochs: usize) -> usize {
        let mut best = (self.loss(validation), self.parameters.to_vec());
        let mut adam = Adam::new(self.parameters.len());
        let mut gradient = vec![0.0; self.parameters.len()];
        let mut order: Vec<usize> = (0..rows.nrows()).collect();
        let mut random = fastrand::Rng::with_seed(0);
        let (mut epochs, mut improved_at, mut mark) = (0, 0, best.0);
        while epochs < max_epochs && epochs - improved_at < PATIENCE {
            random.shuffle(&mut order);
            for batch in order.chunks(BATCH) {
                self.backpropagate(rows.select(Axis(0), batch).view(), &mut gradient);
                adam.step(self.parameters.to_mut(), &gradient);
            }
            epochs += 1;
            let loss = self.loss(validation);
            if loss < mark - MIN_IMPROVEMENT {
                (improved_at, mark) = (epochs, loss);
            }
            if loss < best.0 {
                best.0 = loss;
                best.1.copy_from_slice(&self.parameters);
            }
        }
        self.parameters = best.1.into();
        epochs
    }

    /// Stores the network under `prefix`.
    pub fn save<'a>(&'a self, prefix: &str, out: &mut TensorWriter<'a>) {
        out.value(&format!("{prefix}.widths"), &self.widths);
        out.array(&format!("{prefix}.parameters"), &self.parameters);
    }

    /// Maps the network stored under `prefix`.
    pub fn load(prefix: &str, from: &TensorFile) -> Result<Self> {
        let network = Self {
            widths: from.value(&format!("{prefix}.widths"))?,
            parameters: from.array(&format!("{prefix}.parameters"))?,
        };
        let size = network.layers().last().map_or(0, |layer| layer.span.end);
        from.require(size == network.parameters.len() && network.widths.first() == network.widths.last(), prefix)?;
        Ok(network)
    }
}

/// Passes over the inputs that a ReLU made zero, and repacks no weights.
fn product_by_rows(inputs: ArrayView2<'_, f32>, weights: ArrayView2<'_, f32>) -> Array2<f32> {
    let active = |row: ArrayView1<'_, f32>| {
        // Half are zero, so a branch on each would often be guessed wrong.
        let (mut active, mut count) = (vec![(0, 0.0); row.len()], 0);
        for (column, &value) in (0..).zip(row) {
            active[count] = (column, value);
            count += usize::from(value != 0.0);
        }
        active.truncate(count);
        active
    };
    sparse_product(&inputs.outer_iter().map(active).collect::<Vec<Sparse>>(), weights)
}

/// Adam, with the constants its authors recommend.
struct Adam {
    steps: i32,
    means: Vec<f32>,
    variances: Vec<f32>,
}

impl Adam {
    const RATE: f32 = 0.001;
    const MEAN_DECAY: f32 = 0.9;
    const VARIANCE_DECAY: f32 = 0.999;
    const EPSILON: f32 = 1e-8;
    const PER_TASK: usize = 1 << 15;

    fn new(size: usize) -> Self {
        Self { steps: 0, means: vec![0.0; size], variances: vec![0.0; size] }
    }

    fn step(&mut self, parameters: &mut [f32], gradient: &[f32]) {
        self.steps += 1;
        let correction = (1.0 - Self::VARIANCE_DECAY.powi(self.steps)).sqrt();
        let rate = Self::RATE * correction / (1.0 - Self::MEAN_DECAY.powi(self.steps));
        let moments = self.means.par_chunks_mut(Self::PER_TASK).zip(self.variances.par_chunks_mut(Self::PER_TASK));
        let tasks = parameters.par_chunks_mut(Self::PER_TASK).zip(gradient.par_chunks(Self::PER_TASK)).zip(moments);
        tasks.for_each(|((parameters, gradient), (means, variances))| {
            vectorised(
                #[inline(always)]
                || {
                    let moments = means.iter_mut().zip(variances);
                    for ((parameter, slope), (mean, variance)) in parameters.iter_mut().zip(gradient).zip(moments) {
                        *mean += (1.0 - Self::MEAN_DECAY) * (slope - *mean);
                        *variance += (1.0 - Self::VARIANCE_DECAY) * (slope * slope - *variance);
                        *parameter -= rate * *mean / (variance.sqrt() + Self::EPSILON * correction);
                    }
                },
            );
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::linalg::tests::{assert_close, random_matrix};
    use super::*;

    #[test]
    fn gradients_match_finite_differences() {
        let mut network = Autoencoder::new(5, &[8, 6, 3]);
        let size = network.parameters.len();
        network.parameters = (ArrayView1::from(&*network.parameters).to_owned()
            + 0.5 * &random_matrix(1, size, 1).row(0))
            .to_vec()
            .into();
        let rows = 2.0 * random_matrix(4, 5, 2);
        let mut gradient = vec![0.0; size];
        network.backpropagate(rows.view(), &mut gradient);
        assert!(gradient.iter().filter(|slope| slope.abs() > 1e-3).count() > size / 3);
        for (index, slope) in gradient.into_iter().enumerate() {
            let loss_at = |shift: f32| {
                let mut shifted = network.clone();
                shifted.parameters.to_mut()[index] += shift;
                shifted.loss(rows.view())
            };
            let estimate = (loss_at(1e-3) - loss_at(-1e-3)) / 2e-3;
            assert!((estimate - slope).abs() < 3e-4, "parameter {index}: {slope}, estimated {estimate}");
        }
    }

    #[test]
    fn only_the_code_and_the_output_are_linear() {
        let network = Autoencoder::new(300, &[256, 128, 64, 32]);
        assert_eq!(network.widths, [300, 256, 128, 64, 32, 64, 128, 256, 300]);
        let linear = network.layers().into_iter().filter(|layer| !layer.relu);
        assert_eq!(linear.map(|layer| layer.outputs).collect::<Vec<_>>(), [32, 300]);
    }

    #[test]
    fn training_learns_stops_early_and_survives_widening() {
        let data = random_matrix(300, 2, 1).dot(&random_matrix(2, 10, 2));
        let (rows, validation) = data.view().split_at(Axis(0), 250);
        let mut network = Autoencoder::new(10, &[16, 8, 4]);
        let before = network.loss(validation);
        assert!(network.train(rows, validation, 1000) < 1000);
        assert!(network.loss(validation) < before / 10.0);

        let mut wider = Autoencoder::new(12, &[16, 8, 4]);
        wider.inherit(&network);
        let padded = ndarray::concatenate![Axis(1), validation, Array2::zeros((50, 2))];
        assert_close(
            wider.reconstruct(padded.view()).slice(s![.., ..10]),
            network.reconstruct(validation).view(),
            1e-5,
        );
    }

    #[test]
    fn adam_first_moves_by_its_rate_whatever_the_slope() {
        let mut parameters = [0.0, 0.0];
        Adam::new(2).step(&mut parameters, &[100.0, -0.01]);
        assert_close(view(&parameters, 1, 2), view(&[-0.001, 0.001], 1, 2), 1e-6);
    }
}
