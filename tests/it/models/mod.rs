//! `phishd study models`, run as a researcher would on small generated corpora.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use itertools::Itertools;
use phishd::learn;
use rand::RngExt;
use serde_json::Value;

use crate::support::{Browser, Run, Scratch, phishd};

/// Texts of 30 words. Most are common to all mail, and the rest come from one topic's own.
fn texts(topic: &str, count: usize, seed: u64) -> Vec<String> {
    let mut rng = learn::rng(seed, 0);
    let mut word = |_| {
        let (stem, words) = if rng.random_bool(0.4) { (topic, 20) } else { ("any", 300) };
        let number: u32 = rng.random_range(0..words);
        let letters = [number / 26, number % 26].map(|digit| char::from(b'a' + digit as u8));
        format!("{stem}{}{}", letters[0], letters[1])
    };
    (0..count).map(|_| (0..30).map(&mut word).join(" ")).collect()
}

fn csv(header: &str, classes: [(&[String], &str); 2]) -> String {
    let rows = classes
        .iter()
        .flat_map(|(texts, label)| texts.iter().map(move |text| format!("{text},{label}\n")));
    format!("{header}\n{}", rows.format(""))
}

/// Ling's ham reads like Enron's spam, so that no model carries over. SpamAssassin's mail is like
/// Enron's, and ten of its twenty spam are Enron's own.
fn corpora() -> Scratch {
    let scratch = Scratch::new();
    let (ham, spam) = (texts("gas", 60, 1), texts("pill", 40, 2));
    let table = |ham: &[String], spam: &[String]| csv("body,label", [(ham, "0"), (spam, "1")]);
    scratch.write("data/Enron.csv", table(&[&ham[..], &ham[..5]].concat(), &spam));
    scratch.write("data/Ling.csv", table(&texts("pill", 50, 3), &texts("loan", 25, 4)));
    let shared = [&spam[..10], &texts("pill", 10, 5)].concat();
    scratch.write("data/SpamAssasin.csv", table(&texts("gas", 50, 6), &shared));
    scratch.write("data/Nazario.csv", table(&[], &texts("bank", 30, 7)));
    // Of four distinct texts, the one that looks like ham and is not comes seven times.
    let phish = [texts("pill", 1, 9), vec![texts("gas", 1, 10).remove(0); 7]].concat();
    scratch.write(
        "data/Phishing_validation_emails.csv",
        csv(
            "Email Text,Email Type",
            [(&texts("gas", 2, 8), "Safe Email"), (&phish, "Phishing Email")],
        ),
    );
    scratch
}

fn study(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = phishd();
    command.current_dir(scratch.path());
    command.args("study models --data data --out out".split(' ').chain(arguments.split(' ')));
    command
}

/// The mean in each row of `results.csv`, by its first five columns.
fn results(scratch: &Scratch) -> BTreeMap<String, f64> {
    let text = fs::read_to_string(scratch.join("out/results.csv")).unwrap();
    let row = |line: &str| {
        let cells = line.split(',').collect_vec();
        (cells[..5].join(","), cells[5].parse().unwrap())
    };
    text.lines().skip(1).map(row).collect()
}

#[test]
fn compares_the_models_within_and_across_corpora() {
    let scratch = corpora();
    let ran = study(&scratch, "--seeds 1 --models classical,phishd").run();
    assert!(ran.stderr.contains("trec07 is missing") && ran.stderr.contains("Estimate: about"));
    assert!(ran.succeeded().contains("merged-balanced"));
    let results = results(&scratch);

    for model in ["nb", "lr", "sgd", "xgb", "dt", "rf", "et", "phishd"] {
        let own = |dataset, metric| results[&format!("models,full,{model},{dataset},{metric}")];
        assert!(own("enron", "accuracy") >= 0.7, "{model}");
        assert_eq!((own("enron", "train_messages"), own("enron", "test_messages")), (80.0, 20.0));
        assert!(own("nazario5-stand-in", "auc") > 0.6, "{model}");
        assert_eq!(own("merged", "train_messages") + own("merged", "test_messages"), 265.0);
        assert_eq!(
            own("merged-balanced", "train_messages") + own("merged-balanced", "test_messages"),
            210.0
        );
    }
    let transfer =
        |to, metric| results[&format!("models_transfer,from=enron full,lr,{to},{metric}")];
    assert_eq!(transfer("ling", "fpr"), 1.0);
    assert_eq!(transfer("spamassassin", "auc"), 1.0);
    assert!(transfer("spamassassin", "fpr") < 0.5);
    let external = |metric| results[&format!("models_external,full,nb,enron,{metric}")];
    assert_eq!((external("accuracy"), external("accuracy_distinct")), (0.3, 0.75));

    let mut page = Browser::open(&format!("file://{}", scratch.join("out/report.html").display()));
    let text = page.text();
    for expected in [
        "Table 3",
        "Table 4",
        "Table 5",
        "Table 6",
        "Table 7",
        "paper 97.85",
        "too little mail to judge",
    ] {
        assert!(text.contains(expected), "{expected}");
    }
    assert!(!text.contains('†'));
    assert_eq!(page.problems(), Vec::<String>::new());
}

#[test]
fn transfer_is_judged_only_between_unrelated_corpora() {
    let verdict = |ham, spam| {
        let scratch = Scratch::new();
        let table = |ham, spam, seed| {
            csv("body,label", [(&texts(ham, 500, seed), "0"), (&texts(spam, 50, seed + 1), "1")])
        };
        scratch.write("data/Enron.csv", table("gas", "pill", 1));
        scratch.write("data/Ling.csv", table(ham, spam, 3));
        scratch.write("data/Nazario.csv", table("any", "bank", 5));
        study(&scratch, "--seeds 3 --models nb --datasets enron,ling,nazario5").succeeds();
        fs::read_to_string(scratch.join("out/report.html")).unwrap()
    };
    assert!(verdict("gas", "pill").contains("holds on all 2 pairs"));
    assert!(verdict("pill", "gas").contains("fails on 2 of 2 pairs"));
}

#[test]
fn no_model_is_tested_on_mail_that_it_was_trained_on() {
    let scratch = corpora();
    study(&scratch, "--seeds 3 --models nb --datasets enron,spamassassin --save-splits").succeeds();
    let read = |name: &str| {
        let text = fs::read_to_string(scratch.join(format!("out/splits/{name}.jsonl"))).unwrap();
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect_vec()
    };
    let (enron, other) = (read("enron"), read("spamassassin"));
    let seen: BTreeSet<_> = enron.iter().map(|message| message["text"].as_str()).collect();
    assert_eq!((enron.len(), seen.len()), (100, 100));

    let shared = other.iter().filter(|message| seen.contains(&message["text"].as_str()));
    let held_out = shared
        .flat_map(|message| message["seeds"].as_array().unwrap())
        .filter(|side| *side == "test");
    let expected = held_out.count() as f64 / 3.0;
    let results = results(&scratch);
    let count =
        |metric| results[&format!("models_transfer,from=enron full,nb,spamassassin,{metric}")];
    assert!(expected > 0.0 && (count("shared_messages") - expected).abs() < 1e-6);
    assert!((count("test_messages") + expected - 14.0).abs() < 1e-6);
}

#[test]
fn a_manifest_reads_the_files_that_it_names_or_says_what_is_wrong() {
    let scratch = corpora();
    fs::create_dir(scratch.join("data/new")).unwrap();
    fs::rename(scratch.join("data/Ling.csv"), scratch.join("data/new/own.csv")).unwrap();
    let run = |rest: &str| {
        scratch.write("own.toml", format!("vocabulary = 100\n[[dataset]]\nname = 'own'\n{rest}"));
        study(&scratch, "--seeds 1 --models nb --manifest own.toml").run()
    };
    run("files = ['new/own.csv']\notherwise = 'Enron.csv'\npaper = 'LING'").succeeded();
    assert_eq!(results(&scratch)["models,full,nb,own,train_messages"], 60.0);
    run("files = ['absent.csv']\notherwise = 'Enron.csv'").succeeded();
    assert_eq!(results(&scratch)["models,full,nb,own,train_messages"], 80.0);
    for (rest, expected) in [
        ("file = ['own.csv']", "unknown field `file`"),
        ("[[dataset]]\nname = 'Own'", "twice"),
        ("paper = 'Lingspam'", "no column"),
    ] {
        let ran = run(rest);
        assert!(ran.code == 2 && ran.stderr.contains(expected), "{}", ran.stderr);
    }
}

#[test]
fn a_second_run_does_only_what_is_unfinished_or_changed() {
    let scratch = corpora();
    let run = || study(&scratch, "--seeds 2 --models nb,dt --datasets ling").run().stderr;
    assert!(run().contains("Fits to do: 4"));
    let first = results(&scratch);
    assert!(run().contains("4 of 4 fits are already done"));
    assert_eq!(results(&scratch), first);

    let torn = fs::read_dir(scratch.join("out/progress")).unwrap().next().unwrap().unwrap();
    fs::write(torn.path(), "[[\"Own\",\"accu").unwrap();
    assert!(run().contains("3 of 4 fits are already done"));

    let ling = fs::read_to_string(scratch.join("data/Ling.csv")).unwrap();
    scratch.write("data/Ling.csv", ling.replacen("pill", "pull", 1));
    assert!(run().contains("Fits to do: 4"));
}

#[test]
fn results_are_the_same_on_any_number_of_threads() {
    let on = |threads| {
        let scratch = corpora();
        let mut command = study(&scratch, "--seeds 1 --models classical --datasets enron,ling");
        command.env("RAYON_NUM_THREADS", threads).succeeds();
        let mut results = results(&scratch);
        results.retain(|key, _| !key.ends_with("seconds") && !key.ends_with("ms"));
        results
    };
    assert_eq!(on("1"), on("4"));
}

#[test]
fn a_reduced_result_is_marked_wherever_it_appears() {
    let scratch = corpora();
    let summary =
        study(&scratch, "--seeds 1 --models nb,lr --datasets enron --limit 500,lr=50").succeeds();
    let is_marked =
        |model| summary.lines().find(|line| line.starts_with(model)).unwrap().contains('*');
    assert!(is_marked("lr") && !is_marked("nb"));
    let results = results(&scratch);
    assert_eq!(results["models,limit=50,lr,enron,train_messages"], 40.0);
    assert_eq!(results["models,full,nb,enron,train_messages"], 80.0);
    let report = fs::read_to_string(scratch.join("out/report.html")).unwrap();
    assert!(
        report.contains("Logistic regression: <code>limit=50</code>") && report.contains(">†<")
    );
}

#[test]
fn an_estimate_runs_nothing() {
    let scratch = corpora();
    assert!(
        study(&scratch, "--models rf --datasets enron --estimate")
            .succeeds()
            .contains("Fits to do: 10")
    );
    assert!(!scratch.join("out").exists());
}

#[test]
fn a_mistake_gets_a_message_that_names_the_way_out() {
    let scratch = corpora();
    let cases = [
        ("--models svm", "choose from nb, lr"),
        ("--models nb --datasets enrom", "choose from enron, spamassassin"),
        ("--models nb --datasets trec05", "TREC_05.csv"),
        ("--models nb --limit 0", "--limit"),
        #[cfg(not(feature = "neural"))]
        ("--models nb,bert", "--features neural"),
        #[cfg(feature = "neural")]
        ("--models bert --weights data", "cannot read config.json"),
    ];
    for (arguments, advice) in cases {
        let ran = study(&scratch, arguments).run();
        assert!(ran.code != 0 && ran.stderr.contains(advice), "{arguments}: {}", ran.stderr);
    }
}

#[cfg(feature = "neural")]
#[test]
fn the_neural_models_run_from_the_command_line() {
    let scratch = corpora();
    study(&scratch, "--seeds 1 --models cnn,rnn,lstm,gcn --datasets enron,ling --tokens 8")
        .succeeds();
    let results = results(&scratch);
    for job in ["full,cnn", "tokens=8,rnn", "tokens=8,lstm", "full,gcn"] {
        assert!(results[&format!("models,{job},enron,auc")] > 0.8, "{job}");
        assert!(results[&format!("models_transfer,from=enron {job},ling,fpr")] > 0.5, "{job}");
    }
}

#[cfg(feature = "neural")]
#[test]
fn a_neural_model_that_diverges_is_reported_and_gets_no_figures() {
    let scratch = corpora();
    let arguments = "--seeds 1 --models rnn --datasets enron,ling --learning-rate 1 --tokens 60";
    assert!(study(&scratch, arguments).succeeds().contains("diverged"));
    let results = results(&scratch);
    assert!(results.keys().all(|key| key.ends_with("diverged")), "{results:?}");
}
