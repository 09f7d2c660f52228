//! The man pages and completions that the package ships.

use std::fs;
use std::process::Command;

use crate::support::{Run, Scratch, phishd};

#[test]
fn man_pages_and_completions_describe_the_commands() {
    let share = Scratch::new();
    phishd().arg("manual").arg(share.path()).succeeds();

    let page = |name: &str| fs::read_to_string(share.join(format!("man/man1/{name}.1"))).unwrap();
    assert!(page("phishd").contains(r"phishd\-diagnose"));
    assert!(page("phishd-serve").contains(r"\-\-listen"));

    let press_tab = r#"source bash-completion/completions/phishd
        COMP_WORDS=(phishd diag) COMP_CWORD=1
        _phishd phishd diag phishd
        echo "${COMPREPLY[@]}""#;
    let offered = Command::new("bash").args(["-c", press_tab]).current_dir(share.path()).succeeds();
    assert_eq!(offered, "diagnose\n");
}
