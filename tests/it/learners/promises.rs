//! What the learners promise whatever the data: repeatable fits, honoured constraints, safe loading.

use itertools::Itertools;
use phishd::learn::{
    self, Boosted, Classifier, Forest, Matrix, Monotone, boosting, forest, logistic, naive_bayes,
    sgd,
};
use rand::RngExt;

use super::{assert_close, dense, features, table};

fn every_learner(matrix: &Matrix, labels: &[bool]) -> Vec<Classifier> {
    let weights = learn::balanced_weights(labels);
    let trees = |options| Forest::fit(matrix, labels, &weights, options, 7).into();
    let boosting =
        boosting::Options { rounds: 5, row_share: 0.8, column_share: 0.8, ..Default::default() };
    vec![
        naive_bayes::fit(matrix, labels, 1.0).into(),
        logistic::fit(matrix, labels, &weights, &Default::default()).unwrap().into(),
        sgd::fit(matrix, labels, 1e-4, 7).into(),
        trees(forest::Options::decision_tree()),
        trees(forest::Options::random_forest(6)),
        trees(forest::Options::extra_trees(6)),
        Boosted::fit(matrix, labels, &weights, &boosting).into(),
    ]
}

#[test]
fn fits_are_the_same_on_any_number_of_threads() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let (matrix, labels) = features(300);
            every_learner(&matrix, &labels)
        })
    };
    assert_eq!(on(1), on(5));
}

#[test]
fn degenerate_data_gives_valid_models() {
    let cases = [
        (Matrix::from_dense(2, [[0.0; 2]; 4]), vec![true, false, true, false]),
        (Matrix::from_dense(2, [[1.0; 2]; 4]), vec![true, false, true, false]),
        (Matrix::from_dense(2, [[1.0, 0.0], [0.0, 2.0]]), vec![true, true]),
        (Matrix::from_dense(0, [[]; 2]), vec![true, false]),
        (Matrix::from_dense(2, [[0.0; 2]; 0]), vec![]),
    ];
    for (matrix, labels) in cases {
        for model in every_learner(&matrix, &labels) {
            model.validate(matrix.columns()).unwrap();
            assert!(model.probabilities(&matrix).iter().all(|score| (0.0..=1.0).contains(score)));
        }
    }
}

#[test]
fn a_stored_model_returns_whole_and_a_damaged_one_cannot_break_scoring() {
    let (matrix, labels) = features(40);
    let mut rng = learn::rng(3, 0);
    for model in every_learner(&matrix, &labels) {
        let bytes = postcard::to_stdvec(&model).unwrap();
        assert_eq!(postcard::from_bytes::<Classifier>(&bytes).unwrap(), model);
        for _ in 0..100 {
            let mut damaged = bytes.clone();
            damaged[rng.random_range(0..bytes.len())] = rng.random();
            if let Ok(model) = postcard::from_bytes::<Classifier>(&damaged)
                && model.validate(matrix.columns()).is_ok()
            {
                assert!(model.probabilities(&matrix).iter().all(|p| (0.0..=1.0).contains(p)));
            }
        }
    }
}

#[test]
fn one_row_scores_as_it_does_in_a_batch_and_its_contributions_add_up() {
    let (rows, labels) = table(200);
    for (matrix, labels) in [(Matrix::from_dense(4, rows), labels), features(200)] {
        let (rows, weights) = (dense(&matrix), [1.0; 200]);
        let forest = Forest::fit(&matrix, &labels, &weights, forest::Options::extra_trees(5), 0);
        let singly = rows.iter().map(|row| forest.probability(row)).collect_vec();
        assert_close(&singly, &forest.probabilities(&matrix), 1e-12);

        let options = boosting::Options { rounds: 10, ..Default::default() };
        let boosted = Boosted::fit(&matrix, &labels, &weights, &options);
        let singly = rows.iter().map(|row| boosted.margin(row)).collect_vec();
        assert_close(&singly, &boosted.margins(&matrix), 1e-12);
        let explained =
            |row: &Vec<f32>| boosted.baseline() + boosted.contributions(row).iter().sum::<f64>();
        assert_close(&singly, &rows.iter().map(explained).collect_vec(), 1e-9);
    }
}

#[test]
fn a_decision_tree_takes_the_cut_that_a_search_of_every_cut_finds() {
    let mut rng = learn::rng(4, 0);
    for _ in 0..50 {
        let mut value = || if rng.random_bool(0.5) { 0.0 } else { rng.random_range(-1.0..1.0) };
        let rows = (0..40).map(|_| [(); 6].map(|()| value())).collect_vec();
        let labels = (0..40).map(|_| rng.random_bool(0.4)).collect_vec();
        let weights = (0..40).map(|_| rng.random_range(0.5..2.0)).collect_vec();
        let impurity = |column: usize, threshold: f32| {
            let mut sides = [[0.0; 2]; 2];
            for (at, row) in rows.iter().enumerate() {
                sides[usize::from(row[column] > threshold)][usize::from(labels[at])] += weights[at];
            }
            sides.iter().map(|[a, b]: &[f64; 2]| a * b / (a + b).max(1e-12)).sum::<f64>()
        };
        let cuts = (0..6).cartesian_product(&rows);
        let least =
            cuts.map(|(column, row)| impurity(column, row[column])).fold(f64::MAX, f64::min);

        let matrix = Matrix::from_dense(6, &rows);
        let tree = Forest::fit(&matrix, &labels, &weights, forest::Options::decision_tree(), 0);
        let root = &serde_json::to_value(tree).unwrap()[0][0]["cut"];
        let (column, threshold) = (root["column"].as_u64(), root["threshold"].as_f64());
        assert_close(
            &[impurity(column.unwrap() as usize, threshold.unwrap() as f32)],
            &[least],
            1e-6,
        );
    }
}

#[test]
fn monotone_constraints_hold_where_the_data_pull_the_other_way() {
    let (rows, labels) = table(500);
    let matrix = Matrix::from_dense(4, &rows);
    let breaches = |monotone: Vec<Monotone>| {
        let options = boosting::Options { rounds: 20, monotone, ..Default::default() };
        let model = Boosted::fit(&matrix, &labels, &[1.0; 500], &options);
        let breached = |&(row, (column, sign)): &(&[f32; 4], (usize, f64))| {
            let mut raised = *row;
            raised[column] += 1.0;
            sign * (model.margin(&raised) - model.margin(row)) < -1e-9
        };
        rows.iter().cartesian_product([(1, 1.0), (2, -1.0)]).filter(breached).count()
    };
    assert!(breaches(Vec::new()) > 100);
    assert_eq!(
        breaches(vec![Monotone::Free, Monotone::Rising, Monotone::Falling, Monotone::Free]),
        0
    );
}

#[test]
fn offsets_that_already_explain_the_labels_leave_nothing_to_learn() {
    let matrix = Matrix::from_dense(1, [[1.0], [1.0], [1.0], [1.0], [0.0], [0.0]]);
    let (labels, weights) = ([true, true, true, false, true, false], [10.0; 6]);
    let odds = 3_f64.ln();
    let offsets = [odds, odds, odds, odds, 0.0, 0.0];

    let fit = |options| logistic::fit(&matrix, &labels, &weights, &options).unwrap();
    let without_bias = fit(logistic::Options { intercept: false, ..Default::default() });
    assert!(without_bias.weights[0] > 0.5 && without_bias.bias == 0.0);
    assert!(
        fit(logistic::Options { offsets: Some(&offsets), ..Default::default() }).weights[0].abs()
            < 1e-4
    );

    let boosted = Boosted::fit_from(&offsets, &matrix, &labels, &weights, &Default::default());
    assert_close(&boosted.margins(&matrix), &[0.0; 6], 1e-6);
}
