//! What was run on what, and each choice made where the paper is silent.

use itertools::Itertools;
use maud::{Markup, html};

use crate::study::models::Kind;
use crate::study::models::findings::Findings;
use crate::study::models::plan::Job;
use crate::study::models::trial::Split;
use crate::study::page;

/// The warnings that a reader needs before any table.
pub fn reductions(findings: &Findings) -> Markup {
    let reduced = findings.jobs.iter().filter(|job| job.is_reduced());
    let reduced = reduced.map(|job| (&job.condition, job.kind.title())).unique().into_group_map();

    html! {
        @if !reduced.is_empty() {
            div.note {
                "† marks a result that was not run in full. It does not reproduce the paper, and is not comparable with an unmarked one."
                ul { @for (condition, models) in reduced.into_iter().sorted() {
                    li { (models.join(", ")) ": " code { (condition) } }
                } }
            }
        }
        @for (job, seeds) in findings.diverged() {
            p.note {
                (job.kind.title()) " diverged on " (job.dataset.name) " for " (seeds) " of " (job.seeds)
                " seeds, which its results leave out: it overflowed, or gave all mail one score. A lower " code { "--learning-rate" } " may help."
            }
        }
    }
}

pub fn data(findings: &Findings) -> Markup {
    let data = findings.data;
    let count = |number: usize| html! { (page::number(number as f64, 0)) };
    let datasets = data.datasets.iter().map(|dataset| {
        let Split { train, test } = Split::new(&data.pool, dataset, 0, None);
        let [ham, phish] =
            data.pool.by_class(&[train, test].concat()).map(|class| count(class.len()));
        vec![
            html! { (dataset.name) },
            html! { (dataset.column) },
            ham,
            phish,
            html! { (dataset.origin) },
        ]
    });
    let files = (data.files.iter()).map(|file| {
        vec![html! { (file.path) }, count(file.rows), html! { code { (file.sha256) } }]
    });
    html! {
        p {
            "A stand-in is not the paper's dataset, and a merged dataset is the paper's only if all nine of its parts are there. "
            "The paper's values for them are a guide and no more."
        }
        (page::table(
            "Datasets, without empty texts and duplicates",
            &["Dataset", "Shown beside the paper's", "Ham", "Phishing or spam", "Made from"],
            datasets,
        ))
        (page::table("Inputs", &["File", "Messages", "SHA-256"], files))
        @if !data.notes.is_empty() {
            h3 { "Not used" }
            ul { @for note in &data.notes { li { (note) } } }
        }
    }
}

pub fn choices(findings: &Findings) -> Markup {
    let seeds = |(kind, jobs): (Kind, &[Job])| (jobs[0].seeds, kind.title());
    let seeds = findings.by_model().map(seeds).into_group_map();
    let vocabulary = page::number(findings.data.pool.vocabulary as f64, 0);
    html! {
        ul { @for (seeds, models) in seeds.into_iter().sorted() {
            li { (seeds) (if seeds == 1 { " seed: " } else { " seeds: " }) (models.join(", ")) "." }
        } }
        p { "Where the paper is silent, we chose as follows." }
        ul {
            li { "A message is the visible text of its body. Texts that differ only in case or white space are duplicates. Each class is split 80 to 20, anew for each seed." }
            li { "TF-IDF is fitted on the training part, and keeps its " (vocabulary) " most frequent words that are not English stop words. The classical models get text with links and punctuation deleted; the others get it as it is." }
            li { "The classical models take scikit-learn's and XGBoost's defaults: 100 trees or rounds, and C = 1. Boosting takes an absent word for zero, not for a missing value, and gives a word about the square root of its count of bins." }
            li { "The paper's CNN has no convolution, so ours is the dense network that it describes. That, the RNN and the LSTM start as Keras's layers do. The recurrent two know the " (vocabulary) " most frequent words and read the last 200 of a message." }
            li { "The paper does not say how the GCN's edges are made. Ours lead to each message from itself and from the 10 training messages nearest by the cosine of their TF-IDF, and a layer takes the mean over them. No edge uses a label or starts at a test message." }
            li { "Transformers are the base models, uncased for BERT and DistilBERT, and read up to 512 tokens. For DistilBERT and RoBERTa we take the “automatically tuned” learning rate to be the default of Hugging Face's trainer: 5 × 10⁻⁵, falling linearly to zero." }
            li { "phishd's own learner starts from nothing and reads the first 300 words of the same text, without the headers and link targets that it uses in service. Held-out folds of the training part choose its threshold and two of its settings." }
        }
    }
}
