//! Matrix arithmetic on all cores. Work is cut by shape alone, so the thread count never changes a result.

use linfa_linalg::cholesky::CholeskyInplace;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

/// The non-zero entries of a vector, as column and value.
pub type Sparse = Vec<(u32, f32)>;

/// How many rows or columns of a product one task computes. Fewer would spend too much on packing the other factor.
const BLOCK: std::ops::RangeInclusive<usize> = 64..=256;
/// Below this many multiplications, waking a thread costs more than it saves.
const PARALLEL_WORK: usize = 1 << 21;
/// A product is cut into this many blocks, as far as their size allows.
const BLOCKS: usize = 8;
/// linfa's Cholesky is not blocked, so a larger matrix is halved.
const DIRECT_CHOLESKY: usize = 320;

/// Runs `work` with the widest vector instructions this processor has, if it is inlined.
/// Rust never fuses or reorders float operations, so the result is the same with any of them.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,bmi1,popcnt")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        let counts_bits = is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt");
        if counts_bits && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw") {
            // SAFETY: the processor has these features.
            return unsafe { avx512(work) };
        }
        if counts_bits && is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has these features.
            return unsafe { avx2(work) };
        }
    }
    work()
}

/// `target += scale * source`.
#[inline]
pub fn add_scaled(target: &mut [f32], scale: f32, source: &[f32]) {
    vectorised(
        #[inline(always)]
        || target.iter_mut().zip(source).for_each(|(target, source)| *target += scale * source),
    );
}

/// Adds to `target` the product of a sparse vector and a row-major matrix as wide as `target`.
pub fn add_rows(target: &mut [f32], vector: &[(u32, f32)], matrix: &[f32]) {
    let width = target.len();
    vectorised(
        #[inline(always)]
        || {
            let done = add_tiles::<128>(target, 0, vector, matrix);
            let done = add_tiles::<32>(target, done, vector, matrix);
            if done < width {
                for &(row, value) in vector {
                    let source = &matrix[row as usize * width..][done..width];
                    target[done..].iter_mut().zip(source).for_each(|(target, source)| *target += value * source);
                }
            }
        },
    );
}

/// Adds up `N` columns at a time, so that their sums stay in registers. Returns the first column that is left.
#[inline(always)]
fn add_tiles<const N: usize>(target: &mut [f32], mut start: usize, vector: &[(u32, f32)], matrix: &[f32]) -> usize {
    let width = target.len();
    for tile in target[start..].as_chunks_mut::<N>().0 {
        let mut sums = *tile;
        for &(row, value) in vector {
            let source = &matrix[row as usize * width + start..][..N];
            sums.iter_mut().zip(source).for_each(|(sum, source)| *sum += value * source);
        }
        (*tile, start) = (sums, start + N);
    }
    start
}

/// Scales a vector to unit length, and returns the squared length it had.
pub fn normalise(vector: &mut [(u32, f32)]) -> f32 {
    let energy: f32 = vector.iter().map(|(_, value)| value * value).sum();
    let scale = energy.sqrt().max(f32::MIN_POSITIVE).recip();
    vector.iter_mut().for_each(|(_, value)| *value *= scale);
    energy
}

/// The vectors as the rows of a matrix.
pub fn densify(rows: &[Sparse], width: usize) -> Array2<f32> {
    let mut matrix = Array2::zeros((rows.len(), width));
    for (index, row) in rows.iter().enumerate() {
        row.iter().for_each(|&(column, value)| matrix[[index, column as usize]] = value);
    }
    matrix
}

/// The columns of a sparse matrix.
pub fn transpose(rows: &[Sparse], width: usize) -> Vec<Sparse> {
    let mut lengths = vec![0; width];
    rows.iter().flatten().for_each(|&(column, _)| lengths[column as usize] += 1);
    let mut columns: Vec<Sparse> = lengths.into_iter().map(Vec::with_capacity).collect();
    for (index, row) in rows.iter().enumerate() {
        row.iter().for_each(|&(column, value)| columns[column as usize].push((index as u32, value)));
    }
    columns
}

/// The product of a sparse matrix and a dense one.
pub fn sparse_product(rows: &[Sparse], matrix: ArrayView2<'_, f32>) -> Array2<f32> {
    let mut out = Array2::zeros((rows.len(), matrix.ncols()));
    let matrix = matrix.as_standard_layout();
    if let (Some(values), Some(out), width @ 1..) = (matrix.as_slice(), out.as_slice_mut(), matrix.ncols()) {
        let tasks = out.par_chunks_mut(width).zip(rows).with_min_len(64);
        tasks.for_each(|(target, row)| add_rows(target, row, values));
    }
    out
}

/// The product of two dense matrices.
pub fn product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) -> Array2<f32> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    product_into(left, right, out.view_mut());
    out
}

/// Overwrites `out` with the product of two dense matrices.
pub fn product_into(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, mut out: ArrayViewMut2<'_, f32>) {
    if out.len() * left.ncols() < PARALLEL_WORK {
        return general_mat_mul(1.0, &left, &right, 0.0, &mut out);
    }
    let axis = Axis(usize::from(out.ncols() > out.nrows()));
    let size = (out.len_of(axis) / BLOCKS).clamp(*BLOCK.start(), *BLOCK.end()).next_multiple_of(16);
    let factor = if axis == Axis(0) { left.view() } else { right.view() };
    let blocks = out.axis_chunks_iter_mut(axis, size).into_par_iter().zip(factor.axis_chunks_iter(axis, size));
    blocks.for_each(|(mut block, part)| match axis {
        Axis(0) => general_mat_mul(1.0, &part, &right, 0.0, &mut block),
        _ => general_mat_mul(1.0, &left, &part, 0.0, &mut block),
    });
}

/// The lower triangular `L` with `L Lᵀ = gram + ridge I`, and its inverse, for the least ridge that makes it exist.
///
/// Repeated documents make a Gram matrix singular, and rounding can then push it below zero.
pub fn cholesky_with_inverse(gram: ArrayView2<'_, f32>) -> (Array2<f32>, Array2<f32>) {
    let size = gram.nrows();
    if size > DIRECT_CHOLESKY {
        return cholesky_by_halves(gram);
    }
    let scale = gram.diag().fold(1.0, |most: f32, &value| most.max(value));
    let factor = [1e-6, 1e-4, 1e-2, 1.0].into_iter().find_map(|ridge| {
        let mut lifted = gram.mapv(f64::from);
        lifted.diag_mut().mapv_inplace(|value| value + ridge * f64::from(scale));
        lifted.cholesky_into().ok()
    });
    let factor = factor.map_or_else(|| Array2::eye(size), |factor| factor.mapv(|value| value as f32));
    let mut inverse = vec![0.0; size * size];
    for row in 0..size {
        let (solved, rest) = inverse.split_at_mut(row * size);
        let pivot = factor[[row, row]].recip();
        rest[row] = pivot;
        for (earlier, source) in solved.chunks(size).enumerate() {
            add_scaled(rest, -factor[[row, earlier]] * pivot, &source[..=earlier]);
        }
    }
    (factor, view(&inverse, size, size).to_owned())
}

fn cholesky_by_halves(gram: ArrayView2<'_, f32>) -> (Array2<f32>, Array2<f32>) {
    let half = gram.nrows() / 2;
    let corners = [s![..half, ..half], s![half.., ..half], s![half.., half..]];
    let (top, top_inverse) = cholesky_with_inverse(gram.slice(corners[0]));
    let side = product(gram.slice(corners[1]), top_inverse.t());
    let (bottom, bottom_inverse) =
        cholesky_with_inverse((-product(side.view(), side.t()) + gram.slice(corners[2])).view());
    let side_inverse = -product(bottom_inverse.view(), product(side.view(), top_inverse.view()).view());
    let join = |parts: [Array2<f32>; 3]| {
        let mut whole = Array2::zeros(gram.dim());
        parts.iter().zip(corners).for_each(|(part, corner)| whole.slice_mut(corner).assign(part));
        whole
    };
    (join([top, side, bottom]), join([top_inverse, side_inverse, bottom_inverse]))
}

/// Views row-major values as a matrix.
///
/// # Panics
/// If there are too few values.
pub fn view(values: &[f32], rows: usize, columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows, columns), values).expect("shapes are checked when a model is built or loaded")
}

/// The value that `share` of `values` lie below, interpolating between neighbours; 0 if there are none.
pub fn quantile(values: &[f32], share: f32) -> f32 {
    if values.is_empty() {
        return 0.0;
    }
    let (mut values, position) = (values.to_vec(), share * (values.len() - 1) as f32);
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f32::total_cmp);
    rest.iter().copied().min_by(f32::total_cmp).map_or(below, |above| below + position.fract() * (above - below))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn random_matrix(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        Array2::from_shape_simple_fn((rows, columns), || random.f32() - 0.5)
    }

    #[track_caller]
    pub fn assert_close(actual: ArrayView2<'_, f32>, expected: ArrayView2<'_, f32>, tolerance: f32) {
        assert!((&actual - &expected).iter().all(|gap| gap.abs() < tolerance), "{actual}\nis not\n{expected}");
    }

    #[test]
    fn blocked_products_match_plain_ones() {
        for (rows, columns) in [(700, 130), (130, 700), (1, 1), (0, 3)] {
            let (left, right) = (random_matrix(rows, 100, 1), random_matrix(100, columns, 2));
            assert_eq!(product(left.view(), right.view()), left.dot(&right));
        }
    }

    #[test]
    fn sparse_products_match_dense_ones() {
        let rows = vec![vec![(2, 1.5), (0, -1.0)], vec![], vec![(1, 2.0)]];
        let right = random_matrix(3, 300, 1);
        let actual = sparse_product(&transpose(&rows, 3), right.view());
        assert_close(actual.view(), densify(&rows, 3).t().dot(&right).view(), 1e-6);
    }

    #[test]
    fn cholesky_inverts_and_survives_singular_input() {
        let tall = random_matrix(50, 20, 3);
        let gram = tall.t().dot(&tall);
        let (factor, inverse) = cholesky_with_inverse(gram.view());
        let (halved, halved_inverse) = cholesky_by_halves(gram.view());
        assert_close(halved.view(), factor.view(), 1e-4);
        assert_close(halved_inverse.view(), inverse.view(), 1e-4);
        assert_close(factor.dot(&factor.t()).view(), gram.view(), 1e-4);
        assert_close(factor.dot(&inverse).view(), Array2::eye(20).view(), 1e-5);
        assert!(cholesky_with_inverse(tall.dot(&tall.t()).view()).1.iter().all(|value| value.is_finite()));
    }

    #[test]
    fn quantiles_interpolate() {
        assert_eq!([0.0, 0.25, 1.0].map(|share| quantile(&[3.0, 1.0, 2.0], share)), [1.0, 1.5, 3.0]);
        let mut random = fastrand::Rng::with_seed(1);
        for last in 0..200 {
            let (mut values, share) = (Vec::from_iter((0..=last).map(|value| value as f32)), random.f32());
            random.shuffle(&mut values);
            assert!((quantile(&values, share) - share * last as f32).abs() < 1e-4);
        }
    }
}
