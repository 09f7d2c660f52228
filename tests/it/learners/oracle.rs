//! The same data through our learners and through scikit-learn or XGBoost, run live.

use std::collections::BTreeMap;
use std::io::Seek;
use std::process::Command;

use itertools::Itertools;
use phishd::learn::{
    Boosted, Classifier, Documents, Forest, Matrix, balanced_weights, boosting, forest, logistic,
    naive_bayes, sgd,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ANALYZER, assert_close, corpus, dense, features, table};

type Scores = BTreeMap<String, Vec<f64>>;

fn ask<T: DeserializeOwned>(function: &str, arguments: Value) -> T {
    let mut request = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut request, arguments.to_string().as_bytes()).unwrap();
    request.rewind().unwrap();
    let output = Command::new("python3")
        .args(["-c", include_str!("oracle.py"), function])
        .env("OMP_NUM_THREADS", "1")
        .stdin(request)
        .output()
        .expect("python3 with scikit-learn and xgboost");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn scores(model: impl Into<Classifier>, matrix: &Matrix) -> Vec<f64> {
    model.into().probabilities(matrix)
}

fn mean_gap(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip_eq(b).map(|(a, b)| (a - b).abs()).sum::<f64>() / a.len() as f64
}

#[test]
fn tfidf_matches_scikit_learn() {
    #[derive(Deserialize)]
    struct Answer {
        terms: Vec<String>,
        rows: Vec<Vec<f64>>,
    }
    let awkward = [
        "Vérifiez VOTRE compte, s'il vous plaît: the CAFÉ's ﬁle_name is x2 or 2x, ½ Straße",
        "ΟΔΟΣ İstanbul ＦＵＬＬ ｗｉｄｔｈ 中文 字 हिन्दी भाषा 한국어 a\u{200b}bc e\u{301}e\u{301} ™ ①②",
        "click the link, and then click click the link http://a.example/b_c?d=10",
        "",
        "the of a",
    ];
    let texts = awkward.map(String::from).into_iter().chain(corpus(60).0).collect_vec();
    let (fitted, all) = ((0..40).collect_vec(), (0..texts.len()).collect_vec());
    let documents = Documents::new(&texts, ANALYZER);

    // scikit-learn breaks ties at the limit in no set order, so the limit falls where there is none.
    let mut counts = BTreeMap::<String, usize>::new();
    texts[..40]
        .iter()
        .flat_map(|text| text.split(' '))
        .for_each(|word| *counts.entry(word.into()).or_default() += 1);
    let frequent = counts.values().filter(|&&count| count >= 12).count();
    assert!(frequent > 3);

    for limit in [usize::MAX >> 1, frequent] {
        let theirs: Answer =
            ask("tfidf", json!({"texts": texts, "fitted": fitted.len(), "max_features": limit}));
        let vectorizer = documents.fit(&fitted, limit);
        let (matrix, frozen) = (vectorizer.transform(&all), vectorizer.freeze());
        assert_eq!(frozen.terms(), theirs.terms);
        let ours = dense(&matrix).into_iter().flatten().map(f64::from).collect_vec();
        assert_close(&ours, &theirs.rows.concat(), 1e-6);
        let one_by_one = texts.iter().map(|text| frozen.transform(text));
        assert_eq!(Matrix::from_rows(frozen.columns(), one_by_one), matrix);
    }
}

#[test]
fn linear_learners_match_scikit_learn() {
    let (matrix, labels) = features(600);
    let rows = dense(&matrix);
    let theirs: Scores = ask("linear", json!({"rows": rows, "labels": labels}));

    assert_close(&scores(naive_bayes::fit(&matrix, &labels, 0.1), &matrix), &theirs["nb"], 1e-5);

    let weights = balanced_weights(&labels);
    let model = logistic::fit(&matrix, &labels, &weights, &Default::default()).unwrap();
    assert_close(&scores(model, &matrix), &theirs["lr"], 1e-4);

    let columns = matrix.columns() - 1;
    let words = Matrix::from_dense(columns, rows.iter().map(|row| &row[..columns]));
    let models = (0..10).map(|seed| sgd::fit(&words, &labels, 1e-4, seed)).collect_vec();
    let mean_margins = (words.iter())
        .map(|row| models.iter().map(|model| model.margin(row.iter())).sum::<f64>() / 10.0)
        .collect_vec();
    let (gap, size) =
        (mean_gap(&mean_margins, &theirs["sgd"]), mean_gap(&mean_margins, &[0.0; 600]));
    assert!(gap < 0.06 * size, "margins of about {size} differ by {gap}");
}

#[test]
fn forests_differ_from_scikit_learn_as_its_seeds_differ_from_each_other() {
    let (matrix, labels) = features(700);
    let (train, test) = ((0..400).collect_vec(), (400..700).collect_vec());
    let (train, test, labels) = (matrix.select(&train), matrix.select(&test), &labels[..400]);
    let theirs: BTreeMap<String, [Vec<f64>; 2]> = ask(
        "forests",
        json!({"train": dense(&train), "labels": labels, "test": dense(&test), "trees": 200}),
    );
    let kinds =
        [("rf", forest::Options::random_forest(200)), ("et", forest::Options::extra_trees(200))];
    for (name, options) in kinds {
        let ours =
            scores(Forest::fit(&train, labels, &balanced_weights(labels), options, 0), &test);
        let [first, second] = &theirs[name];
        let (gap, noise) = (mean_gap(&ours, first), mean_gap(first, second));
        assert!(
            gap < 1.2 * noise,
            "{name}: {gap} from scikit-learn, whose seeds are {noise} apart"
        );
    }
}

#[test]
fn a_tree_and_boosting_match_scikit_learn_and_xgboost() {
    let (all, labels) = table(2200);
    let (rows, probes, labels) = (&all[..2000], &all[2000..], &labels[..2000]);
    let weights = (0..rows.len()).map(|row| 0.5 + (row % 7) as f64 / 3.0).collect_vec();
    let theirs: Scores =
        ask("trees", json!({"rows": rows, "labels": labels, "weights": weights, "probes": probes}));
    let matrix = Matrix::from_dense(4, rows);

    let tree = Forest::fit(&matrix, labels, &weights, forest::Options::decision_tree(), 0);
    assert_close(&scores(tree, &matrix), &theirs["dt"], 1e-5);

    // With so few distinct values both give each its own bin, and so must grow the same trees.
    let options = boosting::Options { rounds: 20, max_depth: 3, ..Default::default() };
    let boosted = Boosted::fit(&matrix, labels, &weights, &options);
    assert_close(&scores(boosted, &Matrix::from_dense(4, probes)), &theirs["xgb"], 1e-4);
}
