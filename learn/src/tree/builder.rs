//! Grows one tree, depth first, wherever a [`Splitter`] tells it to cut.
//!
//! A node is a range of one permutation of the rows. A cut moves only the rows that have a value in
//! its column, so peeling a few messages off a large node costs little.

use std::ops::Range;

use rayon::prelude::*;

use super::{Cut, Node, Tree};
use crate::Matrix;

/// Looking up one row's value costs about as much as passing over this many entries of a column.
const LOOKUP_COST: usize = 24;

/// A non-zero value and its row.
pub type Entry = (f32, u32);

/// The training matrix, both by row and by column.
pub struct Table<'a> {
    pub matrix: &'a Matrix,
    pub transposed: Matrix,
    /// Each column's entries, in ascending order of value.
    pub columns: Vec<Vec<Entry>>,
}

impl<'a> Table<'a> {
    pub fn new(matrix: &'a Matrix) -> Self {
        let transposed = matrix.transposed();
        let column = |column| {
            let mut entries: Vec<Entry> =
                transposed.row(column).iter().map(|(r, v)| (v, r)).collect();
            sort(&mut entries);
            entries
        };
        let columns = (0..matrix.columns()).into_par_iter().map(column).collect();
        Self { matrix, transposed, columns }
    }
}

fn sort(entries: &mut [Entry]) {
    entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
}

/// The rows that reach a node.
pub struct Members<'a> {
    pub rows: &'a [u32],
    table: &'a Table<'a>,
    places: &'a [u32],
    start: u32,
}

impl Members<'_> {
    /// Replaces `entries` with the members' entries in a column, in ascending order of value.
    pub fn entries(&self, column: u32, entries: &mut Vec<Entry>) {
        let whole = &self.table.columns[column as usize];
        entries.clear();
        if self.rows.len() * LOOKUP_COST < whole.len() {
            let value = |row: u32| self.table.matrix.row(row as usize).get(column);
            entries.extend(self.rows.iter().filter_map(|&row| Some((value(row)?, row))));
            sort(entries);
        } else {
            // Membership is as good as random, so a branch on it would be mispredicted.
            entries.extend_from_slice(whole);
            let mut kept = 0;
            for &entry in whole {
                entries[kept] = entry;
                let place = self.places[entry.1 as usize].wrapping_sub(self.start);
                kept += usize::from((place as usize) < self.rows.len());
            }
            entries.truncate(kept);
        }
    }
}

/// Chooses cuts. After a cut, [`grow`] next asks about the child with more rows.
pub trait Splitter {
    /// What the splitter knows about a node.
    type Summary;

    fn root(&mut self, rows: &[u32]) -> Self::Summary;

    fn value(&self, summary: &Self::Summary) -> f32;

    /// A cut with rows on both sides, or `None` to make the node a leaf.
    fn cut(&mut self, members: &Members, summary: &Self::Summary) -> Option<Cut>;

    /// The summaries of the left and the right child. `smaller` is the side with fewer rows.
    fn children(
        &mut self,
        parent: Self::Summary,
        smaller: usize,
        smaller_rows: &[u32],
    ) -> [Self::Summary; 2];
}

struct Partition<'a> {
    table: &'a Table<'a>,
    rows: Vec<u32>,
    /// Each row's place in `rows`, or `u32::MAX` if the tree does not use it.
    places: Vec<u32>,
    entries: Vec<Entry>,
}

impl Partition<'_> {
    fn members(&self, range: &Range<usize>) -> Members<'_> {
        let (rows, start) = (&self.rows[range.clone()], range.start as u32);
        Members { rows, table: self.table, places: &self.places, start }
    }

    /// The ranges of the left and the right child.
    fn split(&mut self, range: Range<usize>, cut: Cut) -> [Range<usize>; 2] {
        let mut entries = std::mem::take(&mut self.entries);
        self.members(&range).entries(cut.column, &mut entries);
        let (low, high) = entries.split_at(entries.partition_point(|e| e.0 <= cut.threshold));
        let zeros_go_left = cut.threshold >= 0.0;
        let mut end = range.end;
        for &(_, row) in if zeros_go_left { high } else { low } {
            end -= 1;
            let (place, displaced) = (self.places[row as usize], self.rows[end]);
            self.rows.swap(place as usize, end);
            self.places.swap(row as usize, displaced as usize);
        }
        self.entries = entries;
        let (stayed, moved) = (range.start..end, end..range.end);
        if zeros_go_left { [stayed, moved] } else { [moved, stayed] }
    }
}

/// Calls `on_leaf` with the rows and the value of each leaf.
pub fn grow(
    table: &Table,
    rows: Vec<u32>,
    splitter: &mut impl Splitter,
    mut on_leaf: impl FnMut(&[u32], f32),
) -> Tree {
    let mut places = vec![u32::MAX; table.matrix.rows()];
    for (place, &row) in (0..).zip(&rows) {
        places[row as usize] = place;
    }
    let leaf = |value| Node { cut: Cut::default(), left: 0, value };
    let root = splitter.root(&rows);
    let mut nodes = vec![leaf(splitter.value(&root))];
    let mut pending = vec![(0, 0..rows.len(), root)];
    let mut partition = Partition { table, rows, places, entries: Vec::new() };

    while let Some((at, range, summary)) = pending.pop() {
        let Some(cut) = splitter.cut(&partition.members(&range), &summary) else {
            on_leaf(&partition.rows[range], nodes[at].value);
            continue;
        };
        let ranges = partition.split(range, cut);
        let smaller = usize::from(ranges[1].len() <= ranges[0].len());
        let summaries =
            splitter.children(summary, smaller, &partition.rows[ranges[smaller].clone()]);
        nodes[at].cut = cut;
        nodes[at].left = nodes.len() as u32;
        for (range, summary) in ranges.into_iter().zip(summaries) {
            let value = splitter.value(&summary);
            pending.push((nodes.len(), range, summary));
            nodes.push(leaf(value));
        }
        if smaller == 1 {
            let last = pending.len() - 1;
            pending.swap(last - 1, last);
        }
    }
    Tree(nodes)
}
