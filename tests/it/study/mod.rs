//! `phishd study` as a researcher runs it, on a generated corpus.

mod corpus;

use std::fs;

use data_encoding::HEXLOWER;
use phishd::study::fragility::{experiment_names, manifest};
use sha2::{Digest, Sha256};

use self::corpus::{HAM, HOSTILE_SUBJECT, PHISH};
use crate::support::{Browser, Ran, Run, Scratch, phishd};

struct Study {
    out: Scratch,
    ran: Ran,
}

impl Study {
    fn run(data: &Scratch, threads: &str, arguments: &[&str]) -> Study {
        let out = Scratch::new();
        let mut command = phishd();
        command.arg("study").args(arguments).arg("--data").arg(data.path());
        let ran = command.arg("--out").arg(out.path()).env("RAYON_NUM_THREADS", threads).run();
        Study { out, ran }
    }

    fn file(&self, name: &str) -> String {
        assert_eq!(self.ran.code, 0, "{}", self.ran.stderr);
        fs::read_to_string(self.out.join(name)).unwrap()
    }

    fn find(&self, key: &str) -> Option<f64> {
        let results = self.file("results.csv");
        let numbers = results.lines().find_map(|line| line.strip_prefix(&format!("{key},")))?;
        numbers.split(',').next()?.parse().ok()
    }

    fn mean(&self, key: &str) -> f64 {
        self.find(key).unwrap_or_else(|| panic!("results.csv lacks {key}"))
    }
}

#[test]
fn the_whole_study_finds_the_failure_that_the_corpus_has_and_reports_it() {
    let data = corpus::generate();
    let study = Study::run(&data, "2", &["--seeds", "2"]);
    let results = study.file("results.csv");
    assert!(results.starts_with("experiment,condition,model,dataset,metric,mean,low,high,seeds\n"));
    for name in experiment_names() {
        assert!(results.contains(&format!("\n{name},")), "no results for {name}");
    }
    assert!(!results.contains("NaN") && study.ran.stderr.is_empty(), "{}", study.ran.stderr);

    for (key, count) in [
        ("data,near_duplicates,none,legacy,messages", 1),
        ("data,duplicates_within,none,legacy,messages", 1),
        ("data,duplicates_shared,none,cross,messages", 1),
        ("data,distinct,none,legacy,messages", HAM + PHISH),
        ("data,train,none,cross,ham", HAM * 60 / 100),
        ("data,calibration,none,llm,phish", PHISH * 15 / 100),
        ("data,test,none,legacy,phish", PHISH / 4),
        ("checks,no_header_lines,none,llm,changed", (HAM + PHISH) / 4),
        ("false_positives,sample,rf,cross,sampled", 25),
        ("prevalence,0.2,rf,cross,phish", HAM / 4 / 4),
        ("monitor,legacy,rf,cross,share_alarmed", 1),
        ("monitor,legacy,rf,cross,share_retrain", 1),
        ("monitor,legacy,rf,legacy,share_alarmed", 0),
    ] {
        assert_eq!(study.mean(key), count as f64, "{key}");
    }
    for (key, range) in [
        ("transfer,legacy,rf,legacy,auc", 0.99..=1.0),
        ("transfer,legacy,nb,cross,auc", 0.0..=0.1),
        ("transfer,legacy,lr,llm,auc", 0.99..=1.0),
        ("transfer,legacy,phishd,legacy,auc", 0.99..=1.0),
        ("transfer,legacy,rf,cross,fpr", 0.9..=1.0),
        ("transfer,mixed,rf,cross,auc", 0.9..=1.0),
        ("calibration,legacy,lr,calibration,fpr", 0.01..=0.05),
        ("retraining,mixed,rf,cross,p", 0.0..=0.001),
        ("ablation,urls,rf,cross,auc", 0.0..=0.0),
        ("source_probe,source_only,probe,cross,auc", 1.0..=1.0),
        ("source_probe,source_only,probe,llm,auc", 0.5..=0.5),
        ("distance,ham,lr,cross,auc", 0.99..=1.0),
        ("authorship,credential,rf,llm,gap", -0.01..=0.01),
        ("leave_one_out,held_out,rf,ceas08,fpr", 0.0..=0.6),
        ("leave_one_out,held_out,rf,enron,fpr", 0.8..=1.0),
        ("monitor,legacy,rf,cross,fpr_after", 0.0..=0.3),
    ] {
        assert!(range.contains(&study.mean(key)), "{key} is {}", study.mean(key));
    }
    assert!(study.ran.stdout.contains("Random forest") && study.ran.stdout.contains("report.html"));
    assert!(study.file("figures/transfer.svg").starts_with("<svg"));

    let mut browser = Browser::open(&format!("file://{}", study.out.join("report.html").display()));
    assert_eq!(browser.problems(), [""; 0]);
    assert_eq!(browser.requests().len(), 1, "the report loads nothing");
    assert_eq!(browser.eval("document.querySelectorAll('figure svg').length"), 5);
    let text = browser.eval("document.body.textContent").as_str().unwrap().to_owned();
    let sha256 = HEXLOWER.encode(&Sha256::digest(fs::read(data.join("kaggle/Enron.csv")).unwrap()));
    for expected in [
        HOSTILE_SUBJECT,
        &sha256,
        "paper 0.529",
        "fall below chance.holds",
        "falls to near chance.does not hold",
        "raises F1 on LLM mail.not testable",
    ] {
        assert!(text.contains(expected), "the report lacks {expected}");
    }
    assert!(!text.contains(data.path().to_str().unwrap()), "it shows where the corpora lie");
}

#[test]
fn the_results_do_not_depend_on_the_number_of_threads() {
    let data = corpus::generate();
    let [one, five] = ["1", "5"].map(|threads| Study::run(&data, threads, &["--seeds", "1"]));
    for name in ["results.csv", "report.html"] {
        assert!(one.file(name) == five.file(name), "{name} differs");
    }
    let forest = |study: &Study| fs::read(study.out.join("models/mixed-rf.model")).unwrap();
    assert!(forest(&one) == forest(&five));
}

#[test]
fn a_saved_detector_fails_in_scan_as_it_did_in_the_study() {
    let data = corpus::generate();
    let study = Study::run(&data, "2", &["fragility", "--seeds", "1", "--only", "transfer"]);
    assert_eq!(study.find("transfer,mixed,rf,cross,auc"), None);
    for model in ["rf", "nb", "lr"] {
        let scan = |file| {
            let mut command = phishd();
            command.args(["scan", "--json", "--model"]);
            command.arg(study.out.join(format!("models/legacy-{model}.model")));
            let output = command.arg(data.join(file)).run().stdout;
            output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
        };
        let flagged = |lines: &[serde_json::Value]| {
            lines.iter().filter(|line| line["verdict"] == "phish").count() as f64
                / lines.len() as f64
        };
        let [familiar, unseen]: [Vec<_>; 2] =
            ["kaggle/Enron.csv", "kaggle/SpamAssasin.csv"].map(scan);
        assert!(flagged(&familiar) < 0.2 && flagged(&unseen) > 0.9, "{model}");
        let threshold = study.mean(&format!("calibration,legacy,{model},calibration,threshold"));
        assert!((familiar[0]["threshold"].as_f64().unwrap() - threshold).abs() < 1e-4);
    }
}

#[test]
fn a_missing_source_is_named_and_the_rest_still_runs() {
    let data = corpus::generate();
    fs::remove_file(data.join("kaggle/Nigerian_Fraud.csv")).unwrap();
    fs::remove_file(data.join("nazario/phishing2.mbox")).unwrap();
    let enron = fs::read_to_string(data.join("kaggle/Enron.csv")).unwrap();
    data.write("kaggle/Enron.csv", enron.replacen("Notes", "Notes,one too many", 1));
    let only = ["--seeds", "1", "--only", "prevalence,monitor,distance"];
    let study = Study::run(&data, "2", &only);
    assert!(study.ran.stderr.contains("nigerian is missing"), "{}", study.ran.stderr);
    assert!(study.ran.stderr.contains("nazario is incomplete: it lacks phishing2.mbox"));
    assert!(study.ran.stderr.contains("1 of the 204 rows of enron are malformed and left out"));
    assert!(study.ran.stderr.contains("https://www.kaggle.com/"));
    assert!(study.file("report.html").contains("nigerian is missing"));
    assert!(study.mean("transfer,legacy,rf,cross,fpr") > 0.9);
    assert_eq!(study.find("transfer,legacy,rf,cross,auc"), None);

    fs::remove_dir_all(data.join("nazario")).unwrap();
    let study = Study::run(&data, "2", &["--seeds", "1"]);
    assert_eq!(study.find("transfer,legacy,rf,legacy,auc"), None);
    assert!(study.mean("distance,ham,lr,cross,auc") > 0.99);

    data.write("kaggle/Enron.csv", enron.replacen("Notes", "Notes,one too many", 3));
    let misread = Study::run(&data, "2", &[]).ran;
    assert!(
        misread.code == 2 && misread.stderr.contains("3 of the 204 rows"),
        "{}",
        misread.stderr
    );

    let nothing = Study::run(&Scratch::new(), "2", &[]).ran;
    assert_eq!(nothing.code, 2);
    assert!(nothing.stderr.contains("Enron.csv"), "{}", nothing.stderr);
}

#[test]
fn a_manifest_adds_a_corpus_and_keeps_each_subject_in_one_partition() {
    let data = corpus::generate();
    let row = |subject: u8, copy: u8| {
        let [subject, copy] = [subject, copy].map(|index| char::from(b'a' + index));
        format!("topic {subject},wording {copy},ham\n")
    };
    let rows: String = (0..10).flat_map(|s| (0..20).map(move |copy| row(s, copy))).collect();
    data.write("mine/mail.csv", format!("subject,body,label\n{rows}"));
    let entry =
        "[[source]]\nname = 'mine'\ndataset = 'mine'\ntake = 'ham'\nsplit_by_subject = true";
    let run = |entry: &str| {
        let file = data.write("study.toml", format!("{}\n{entry}", manifest::BUILTIN));
        let file = file.to_str().unwrap();
        Study::run(&data, "2", &["--seeds", "1", "--only", "transfer", "--manifest", file])
    };

    let study = run(entry);
    assert_eq!(study.mean("data,test,none,mine,ham"), 40.0, "two whole subjects, not 25%");
    assert!(study.find("transfer,legacy,rf,mine,fpr").is_some());
    let misspelt = run(&entry.replace("split_by_subject", "split_by_subjet")).ran;
    assert_eq!(misspelt.code, 2);
    assert!(misspelt.stderr.contains("split_by_subjet"), "{}", misspelt.stderr);
}
