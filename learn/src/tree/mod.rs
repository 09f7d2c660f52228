//! Binary decision trees: the stored form, and the one builder behind every tree learner.
//!
//! [`grow`] partitions the rows and assembles the tree. A splitter says where to cut:
//! [`gini`] for the decision tree and the forests, [`newton`] for gradient boosting.

mod builder;
pub mod gini;
pub mod newton;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Matrix;
pub use builder::{Table, grow};

/// Rows that go down a tree together, one to a bit of a `u64`.
const BLOCK: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    column: u32,
    /// Rows with a greater value go right.
    threshold: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Node {
    cut: Cut,
    /// The left child, which the right one follows. Zero in a leaf.
    left: u32,
    /// What the node would predict as a leaf.
    value: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree(Vec<Node>);

impl Tree {
    /// Adds the tree's prediction to each of the block's `sums`. On text a path is a long run of
    /// absent words, which the rows of a block can walk together.
    fn add_block(&self, block: &Block, sums: &mut [f64], pending: &mut Vec<(u32, u64)>) {
        pending.push((0, u64::MAX >> (BLOCK - sums.len())));
        while let Some((mut at, mut rows)) = pending.pop() {
            while rows != 0 {
                let node = &self.0[at as usize];
                if node.left == 0 {
                    bits(rows).for_each(|row| sums[row] += f64::from(node.value));
                    break;
                }
                let right = block.above(node.cut, rows);
                if right != 0 {
                    pending.push((node.left + 1, right));
                }
                (at, rows) = (node.left, rows & !right);
            }
        }
    }

    fn validate(&self, columns: usize) -> Result<()> {
        ensure!(!self.0.is_empty(), "the model has an empty tree");
        for (at, node) in self.0.iter().enumerate() {
            let left = node.left as usize;
            ensure!(
                node.value.is_finite() && node.cut.threshold.is_finite(),
                "the model has a tree with a number that is not finite"
            );
            // Children come after their parent, so every path ends.
            ensure!(
                left == 0 || (at < left && left + 1 < self.0.len()),
                "the model has a tree with a misplaced branch"
            );
            ensure!(
                left == 0 || (node.cut.column as usize) < columns,
                "the model has a tree that reads feature {} of {columns}",
                node.cut.column
            );
        }
        Ok(())
    }
}

/// Trees whose predictions are summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ensemble(pub Vec<Tree>);

impl Ensemble {
    pub fn sums(&self, matrix: &Matrix) -> Vec<f64> {
        let mut sums = vec![0.0; matrix.rows()];
        sums.par_chunks_mut(BLOCK).enumerate().for_each(|(index, sums)| {
            let block = Block::new(matrix, index * BLOCK, sums.len());
            let mut pending = Vec::new();
            self.0.iter().for_each(|tree| tree.add_block(&block, sums, &mut pending));
        });
        sums
    }

    pub fn values(&self) -> impl Iterator<Item = f32> {
        self.0.iter().flat_map(|tree| &tree.0).map(|node| node.value)
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        self.0.iter().try_for_each(|tree| tree.validate(columns))
    }
}

/// Up to [`BLOCK`] rows, by column.
struct Block {
    /// For each column, the rows that have a value there, and where those start in `values`.
    columns: Vec<(u64, usize)>,
    values: Vec<f32>,
}

impl Block {
    fn new(matrix: &Matrix, first: usize, count: usize) -> Self {
        let rows = || (first..first + count).map(|row| matrix.row(row)).enumerate();
        let mut columns = vec![(0_u64, 0); matrix.columns()];
        for (bit, row) in rows() {
            row.columns.iter().for_each(|&column| columns[column as usize].0 |= 1 << bit);
        }
        let mut total = 0;
        for (present, start) in &mut columns {
            *start = total;
            total += present.count_ones() as usize;
        }
        let mut block = Self { columns, values: vec![0.0; total] };
        for (bit, row) in rows() {
            for (column, value) in row.iter() {
                let place = block.place(column, bit);
                block.values[place] = value;
            }
        }
        block
    }

    fn place(&self, column: u32, row: usize) -> usize {
        let (present, start) = self.columns[column as usize];
        start + (present & ((1 << row) - 1)).count_ones() as usize
    }

    /// Those of `rows` that go right at `cut`.
    fn above(&self, cut: Cut, rows: u64) -> u64 {
        let present = self.columns[cut.column as usize].0;
        let zeros = if cut.threshold < 0.0 { rows & !present } else { 0 };
        bits(rows & present).fold(zeros, |above, row| {
            above | u64::from(self.values[self.place(cut.column, row)] > cut.threshold) << row
        })
    }
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// A threshold that keeps `low` on the left and `high` on the right.
fn between(low: f32, high: f32) -> f32 {
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stump() -> Tree {
        let node = |left, value| Node { cut: Cut { column: 1, threshold: 0.5 }, left, value };
        Tree(vec![node(1, 0.5), node(0, 0.0), node(0, 1.0)])
    }

    #[test]
    fn a_damaged_tree_is_refused() {
        assert!(stump().validate(2).is_ok());
        assert!(stump().validate(1).is_err());
        let damages: [fn(&mut Vec<Node>); 5] = [
            |nodes| nodes.clear(),
            |nodes| nodes[0].left = 2,
            |nodes| nodes[1].left = 1,
            |nodes| nodes[2].value = f32::NAN,
            |nodes| nodes[0].cut.threshold = f32::INFINITY,
        ];
        for damage in damages {
            let mut tree = stump();
            damage(&mut tree.0);
            assert!(tree.validate(2).is_err(), "{tree:?}");
        }
    }

    #[test]
    fn a_threshold_separates_neighbouring_numbers() {
        for low in [1.0_f32, 1.0_f32.next_up(), -1.0, 0.0] {
            assert_eq!(between(low, low.next_up()), low);
        }
    }
}
