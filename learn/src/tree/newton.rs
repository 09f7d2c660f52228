//! Cuts that lower a second-order estimate of the loss (Chen and Guestrin, 2016, equations 5 to 7),
//! found on histograms. The larger child's histogram is its parent's less its sibling's.

use std::ops::{Add, Range, Sub};

use itertools::Itertools;
use rayon::prelude::*;

use super::builder::{Entry, Members, Splitter, Table};
use super::{Cut, between};

const MAX_BINS: usize = 255;
/// Columns are shared out among threads in groups of about this many values.
const SHARD_ENTRIES: usize = 400_000;
/// A smaller gain is rounding error.
const MIN_GAIN: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub rounds: usize,
    pub learning_rate: f64,
    pub max_depth: usize,
    /// The penalty on the square of each leaf's value.
    pub l2: f64,
    /// The least that `weight · p (1 - p)` may add up to in a leaf.
    pub min_child_weight: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { rounds: 100, learning_rate: 0.3, max_depth: 6, l2: 1.0, min_child_weight: 1.0 }
    }
}

/// The loss's first and second derivatives, summed over some rows.
#[derive(Clone, Copy, Default)]
pub struct Slope {
    pub gradient: f64,
    pub hessian: f64,
}

impl Add for Slope {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { gradient: self.gradient + other.gradient, hessian: self.hessian + other.hessian }
    }
}

impl Sub for Slope {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { gradient: self.gradient - other.gradient, hessian: self.hessian - other.hessian }
    }
}

/// The non-zero values of some columns, as histogram bins. Zeros need no bin, being the remainder.
#[derive(Default)]
pub struct Shard {
    /// Each column, its bins, and the first of them that holds positive values.
    columns: Vec<(u32, Range<usize>, usize)>,
    /// For each bin, the threshold that parts it from its neighbour on the side of zero.
    thresholds: Vec<f32>,
    rows: Vec<Vec<u32>>,
}

impl Shard {
    pub fn all(table: &Table) -> Vec<Self> {
        let size = table.matrix.entries().div_ceil(table.matrix.entries() / SHARD_ENTRIES + 1);
        let mut entries = 0;
        let groups = (0..table.columns.len()).chunk_by(|&column| {
            let group = entries / size.max(1);
            entries += table.columns[column].len();
            group
        });
        let groups = groups.into_iter().map(|(_, group)| group.collect_vec()).collect_vec();
        groups.into_par_iter().map(|columns| Self::new(table, columns)).collect()
    }

    fn new(table: &Table, columns: Vec<usize>) -> Self {
        let mut shard = Self { rows: vec![Vec::new(); table.matrix.rows()], ..Self::default() };
        for column in columns {
            let entries = &table.columns[column];
            let (below, above) = entries.split_at(entries.partition_point(|e| e.0 < 0.0));
            let start = shard.thresholds.len();
            let negative = bins(below);
            let next_lowest = negative.iter().skip(1).map(|bin| bin[0].0).chain([0.0]);
            for (bin, next) in negative.iter().zip(next_lowest) {
                shard.push(bin, between(bin[bin.len() - 1].0, next));
            }
            let mut previous = 0.0;
            for bin in bins(above) {
                shard.push(bin, between(previous, bin[0].0));
                previous = bin[bin.len() - 1].0;
            }
            shard.columns.push((
                column as u32,
                start..shard.thresholds.len(),
                start + negative.len(),
            ));
        }
        shard
    }

    fn push(&mut self, bin: &[Entry], threshold: f32) {
        for &(_, row) in bin {
            self.rows[row as usize].push(self.thresholds.len() as u32);
        }
        self.thresholds.push(threshold);
    }

    fn histogram(&self, rows: &[u32], slopes: &[Slope]) -> Vec<Slope> {
        let mut histogram = vec![Slope::default(); self.thresholds.len()];
        for &row in rows {
            let slope = slopes[row as usize];
            for &bin in &self.rows[row as usize] {
                histogram[bin as usize] = histogram[bin as usize] + slope;
            }
        }
        histogram
    }
}

/// Cuts sorted entries into about the square root of their number of bins, keeping equal values
/// together. A rare word thus costs a few bins, where a fixed number would give one to each value.
fn bins(mut entries: &[Entry]) -> Vec<&[Entry]> {
    let budget = entries.len().isqrt().clamp(1, MAX_BINS);
    let distinct = entries.chunk_by(|a, b| a.0 == b.0).count();
    let size = if distinct <= budget { 1 } else { entries.len().div_ceil(budget) };
    let mut bins = Vec::new();
    while !entries.is_empty() {
        let last = entries[size.min(entries.len()) - 1].0;
        let (bin, rest) = entries.split_at(entries.partition_point(|entry| entry.0 <= last));
        bins.push(bin);
        entries = rest;
    }
    bins
}

pub struct Summary {
    total: Slope,
    depth: usize,
    /// One for each shard; none at the greatest depth.
    histograms: Vec<Vec<Slope>>,
}

pub struct Newton<'a> {
    pub shards: &'a [Shard],
    pub slopes: &'a [Slope],
    pub options: &'a Options,
}

impl Newton<'_> {
    fn summary(&self, rows: &[u32], depth: usize) -> Summary {
        let shards = if depth < self.options.max_depth { self.shards } else { &[] };
        Summary {
            total: rows.iter().fold(Slope::default(), |sum, &row| sum + self.slopes[row as usize]),
            depth,
            histograms: shards.par_iter().map(|shard| shard.histogram(rows, self.slopes)).collect(),
        }
    }

    fn best_in(&self, shard: &Shard, histogram: &[Slope], total: Slope) -> Option<(f64, Cut)> {
        let (l2, lightest) = (self.options.l2, self.options.min_child_weight.max(MIN_GAIN));
        let mut to_beat = total.gradient.powi(2) / (total.hessian + l2) + MIN_GAIN;
        let mut best = None;
        for &(column, ref bins, positive) in &shard.columns {
            // `outer` is the side of the cut that has no zeros.
            let mut widen = |outer: Slope, bin: usize| {
                let outer = outer + histogram[bin];
                let inner = total - outer;
                let (a, b) = (outer.hessian + l2, inner.hessian + l2);
                // Few cuts are the best so far, so the division waits until one is.
                let numerator = outer.gradient.powi(2) * b + inner.gradient.powi(2) * a;
                if numerator > to_beat * a * b && outer.hessian.min(inner.hessian) >= lightest {
                    to_beat = numerator / (a * b);
                    best = Some(Cut { column, threshold: shard.thresholds[bin] });
                }
                outer
            };
            (bins.start..positive).fold(Slope::default(), &mut widen);
            (positive..bins.end).rfold(Slope::default(), &mut widen);
        }
        best.map(|cut| (to_beat, cut))
    }
}

impl Splitter for Newton<'_> {
    type Summary = Summary;

    fn root(&mut self, rows: &[u32]) -> Summary {
        self.summary(rows, 0)
    }

    fn value(&self, node: &Summary) -> f32 {
        let curvature = (node.total.hessian + self.options.l2).max(MIN_GAIN);
        (-self.options.learning_rate * node.total.gradient / curvature) as f32
    }

    fn cut(&mut self, _: &Members, node: &Summary) -> Option<Cut> {
        if node.total.hessian < 2.0 * self.options.min_child_weight {
            return None;
        }
        let (_, cut) = (self.shards.par_iter().zip(&node.histograms))
            .filter_map(|(shard, histogram)| self.best_in(shard, histogram, node.total))
            .reduce_with(|first, second| if second.0 > first.0 { second } else { first })?;
        Some(cut)
    }

    fn children(&mut self, parent: Summary, smaller: usize, rows: &[u32]) -> [Summary; 2] {
        let small = self.summary(rows, parent.depth + 1);
        let mut large = Summary { total: parent.total - small.total, depth: small.depth, ..parent };
        large.histograms.truncate(small.histograms.len());
        large.histograms.par_iter_mut().zip(&small.histograms).for_each(|(large, small)| {
            large.iter_mut().zip(small).for_each(|(large, &small)| *large = *large - small);
        });
        let mut children = [small, large];
        children.rotate_left(smaller);
        children
    }
}
