//! Reading mail from disk, in every layout and as people save it.

mod folders;
mod junk;
mod stores;
mod tables;

use std::io::Write;
use std::path::Path;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use phishd::corpus::{self, Item, Options};

use crate::support::{Run, Scratch};

fn read(path: &Path) -> Vec<Item> {
    corpus::read(path, &Options::default()).map(Result::unwrap).collect()
}

fn message(subject: &str) -> String {
    format!("From: ann@example.org\nSubject: {subject}\n\nHello\n")
}

fn framed(message: &str) -> String {
    format!("From - Tue Mar  4 09:15:02 2025\n{message}\n")
}

fn subjects(path: &Path) -> Vec<String> {
    read(path).iter().map(|item| item.message().subject).collect()
}

fn first_error(path: &Path) -> String {
    format!("{:#}", corpus::read(path, &Options::default()).find_map(Result::err).unwrap())
}

/// Runs doveadm on the mail of one user, whose home is `home`, with no server.
fn doveadm(home: &Scratch, settings: &str, arguments: &[&str], input: &str) {
    let root = home.folder_for("user", "nobody");
    let store = match Command::new("dovecot").arg("--version").succeeds().starts_with("2.3") {
        true => "mail_location = maildir:~/Maildir",
        false => {
            "dovecot_config_version = 2.4.0\ndovecot_storage_version = 2.4.0
mail_driver = maildir\nmail_path = ~/Maildir"
        }
    };
    let common = format!(
        "{store}\nbase_dir = {0}/run\nstats_writer_socket_path =\nssl = no\nlog_path = /dev/stderr
mail_uid = nobody\nmail_gid = nogroup\nmail_home = {0}\n",
        root.display()
    );
    let mut command = Command::new("doveadm");
    command.env("USER", "nobody").env("HOME", root);
    command.arg("-c").arg(home.write("dovecot.conf", common + settings));
    command.args(arguments).run_with(input.as_bytes()).succeeded();
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
