//! A sparse matrix stored by rows. Each row's columns ascend, and no zero is stored.

use itertools::Itertools;
use sprs::CsMatI;

#[derive(Clone, Debug, PartialEq)]
pub struct Matrix(CsMatI<f32, u32, usize>);

/// The non-zero entries of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row<'a> {
    pub columns: &'a [u32],
    pub values: &'a [f32],
}

impl<'a> Row<'a> {
    pub fn iter(self) -> impl ExactSizeIterator<Item = (u32, f32)> + 'a {
        self.columns.iter().copied().zip(self.values.iter().copied())
    }

    pub fn dot(self, dense: &[f64]) -> f64 {
        self.iter().map(|(column, value)| dense[column as usize] * f64::from(value)).sum()
    }

    pub(super) fn get(self, column: u32) -> Option<f32> {
        self.columns.binary_search(&column).ok().map(|at| self.values[at])
    }
}

impl Matrix {
    /// Takes each row's `(column, value)` pairs in any order, and sums those that share a column.
    pub fn from_rows(
        columns: usize,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (u32, f32)>>,
    ) -> Self {
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut entries = Vec::new();
        for row in rows {
            entries.extend(row);
            entries.sort_by_key(|&(column, _)| column);
            let summed = entries
                .drain(..)
                .coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
            for (column, value) in summed.filter(|&(_, value)| value != 0.0) {
                indices.push(column);
                values.push(value);
            }
            starts.push(indices.len());
        }
        Self(CsMatI::new((starts.len() - 1, columns), starts, indices, values))
    }

    pub fn from_dense(columns: usize, rows: impl IntoIterator<Item = impl AsRef<[f32]>>) -> Self {
        let entries = |row: &[f32]| (0..).zip(row.iter().copied()).collect_vec();
        Self::from_rows(columns, rows.into_iter().map(|row| entries(row.as_ref())))
    }

    pub fn rows(&self) -> usize {
        self.0.rows()
    }

    pub fn columns(&self) -> usize {
        self.0.cols()
    }

    /// The number of stored values.
    pub fn entries(&self) -> usize {
        self.0.nnz()
    }

    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let range = self.0.indptr().outer_inds_sz(row);
        Row { columns: &self.0.indices()[range.clone()], values: &self.0.data()[range] }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.rows()).map(|row| self.row(row))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self::from_rows(self.columns(), rows.iter().map(|&row| self.row(row).iter()))
    }

    /// This matrix with the columns of `right` appended.
    pub fn beside(&self, right: &Self) -> Self {
        let offset = self.columns() as u32;
        let rows = self.iter().zip_eq(right.iter()).map(|(left, right)| {
            left.iter().chain(right.iter().map(move |(column, value)| (offset + column, value)))
        });
        Self::from_rows(self.columns() + right.columns(), rows)
    }

    pub fn transposed(&self) -> Self {
        Self(self.0.to_csc().transpose_into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_sorted_summed_and_free_of_zeros() {
        let matrix = Matrix::from_rows(4, [vec![(3, 1.0), (0, 2.0), (3, 0.5), (1, 0.0)], vec![]]);
        assert_eq!(matrix, Matrix::from_dense(4, [[2.0, 0.0, 0.0, 1.5], [0.0; 4]]));
        assert_eq!(matrix.entries(), 2);
    }

    #[test]
    fn selects_joins_and_transposes() {
        let matrix = Matrix::from_dense(2, [[1.0, 0.0], [2.0, 3.0]]);
        let joined = matrix.select(&[1, 0]).beside(&matrix.transposed());
        assert_eq!(joined, Matrix::from_dense(4, [[2.0, 3.0, 1.0, 2.0], [1.0, 0.0, 0.0, 3.0]]));
    }
}
