//! The example messages, and knowledge that an operator adds.

use super::scan::{scan, scan_with};
use super::stock::{STRANGER, TRAP, bank_lure_to};
use crate::support::{Mail, Scratch, project_file};

fn examples(prefix: &str) -> Vec<(String, Mail)> {
    let files = project_file("examples").read_dir().unwrap().map(Result::unwrap);
    let named = files.map(|file| (file.file_name().into_string().unwrap(), file.path()));
    named
        .filter(|(name, _)| name.starts_with(prefix))
        .map(|(name, path)| (name, Mail::raw("", "", std::fs::read(path).unwrap())))
        .collect()
}

#[test]
fn the_examples_are_what_their_names_say() {
    scan(examples("ham-")).are_clean();
    scan(examples("phish-")).are_phish();
}

#[test]
fn an_operators_brands_join_the_built_in_ones() {
    let folder = Scratch::new();
    folder.write("brands.txt", "Harbour Savings | Harbour Online | example.com\n");
    let settings = format!("[site]\nknowledge = {:?}\n", folder.path());
    let lure =
        |name: &'static str| [(name, bank_lure_to(TRAP).from(&format!("{name} <{STRANGER}>")))];
    scan_with(&settings, lure("Harbour Online")).are_phish().mention("Harbour Savings");
    scan_with(&settings, lure("Wells Fargo")).are_phish().mention("Wells Fargo");
}
