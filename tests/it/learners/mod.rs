//! The learners, against scikit-learn and XGBoost and against their own promises.

mod oracle;
mod promises;

use phishd::learn::{self, Analyzer, Documents, Matrix};
use rand::RngExt;

const ANALYZER: Analyzer = Analyzer { bigrams: true, stop_words: true, strip_accents: true };

/// Texts with Zipf-like words, in which each class leans a little towards half of them.
fn corpus(size: usize) -> (Vec<String>, Vec<bool>) {
    let mut rng = learn::rng(1, 0);
    let document = |_| {
        let label = rng.random_bool(0.3);
        let words = (0..rng.random_range(5..40)).map(|_| {
            let rank = 400_f64.powf(rng.random()) as usize;
            let side = usize::from(rng.random_bool(if label { 0.68 } else { 0.32 }));
            format!("w{}", 2 * rank + side)
        });
        (words.collect::<Vec<_>>().join(" "), label)
    };
    (0..size).map(document).unzip()
}

/// TF-IDF of [`corpus`], with a raw count as the last column.
fn features(size: usize) -> (Matrix, Vec<bool>) {
    let (texts, labels) = corpus(size);
    let rows: Vec<usize> = (0..size).collect();
    let words = Documents::new(&texts, ANALYZER).fit(&rows, 300).transform(&rows);
    let lengths = Matrix::from_dense(1, texts.iter().map(|text| [text.len() as f32]));
    (words.beside(&lengths), labels)
}

/// A small dense table with negative values, zeros and ties.
fn table(size: usize) -> (Vec<[f32; 4]>, Vec<bool>) {
    let mut rng = learn::rng(2, 0);
    let row = |_| {
        let mut value = || rng.random_range(-3_i8..=3).into();
        let row: [f32; 4] = [value(), value(), value(), value()];
        let margin = row[0] - 0.4 * row[1] * row[1] + 0.3 * row[2] * row[3] + 1.0;
        (row, rng.random_bool(learn::sigmoid(margin.into())))
    };
    (0..size).map(row).unzip()
}

#[track_caller]
fn assert_close(ours: &[f64], theirs: &[f64], tolerance: f64) {
    assert_eq!(ours.len(), theirs.len());
    let gap = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap();
    assert!(gap <= tolerance, "they differ by up to {gap}");
}

fn dense(matrix: &Matrix) -> Vec<Vec<f32>> {
    let row = |row: learn::Row| {
        let mut values = vec![0.0; matrix.columns()];
        row.iter().for_each(|(column, value)| values[column as usize] = value);
        values
    };
    matrix.iter().map(row).collect()
}
