//! Mail as compressors, Dovecot and Postfix store it.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, iter};

use phishd::corpus::Content;
use walkdir::WalkDir;

use super::{doveadm, first_error, framed, message, read, subjects};
use crate::support::{Daemon, Dovecot, Mail, Mta, Postfix, Run, Scratch, phishd, wait_until};

#[test]
fn an_archive_that_was_appended_to_is_read_whole_and_one_cut_short_is_an_error() {
    let folder = Scratch::new();
    for (program, ending) in [("gzip", "gz"), ("bzip2", "bz2"), ("xz", "xz"), ("zstd", "zst")] {
        let pack = |text: &str| {
            Command::new(program)
                .arg("-c")
                .arg(folder.write("plain", text))
                .output()
                .unwrap()
                .stdout
        };
        let packed = ["a", "b"].map(|subject| pack(&framed(&message(subject)))).concat();
        assert_eq!(subjects(&folder.write("Inbox", &packed)), ["a", "b"], "{program}");
        let cut = folder.write("cut", &packed[..packed.len() - 9]);
        assert!(first_error(&cut).contains("/cut: "), "{program}");
        let table = folder.write(format!("mail.csv.{ending}"), pack("body\nHello\nAgain\n"));
        assert_eq!(read(&table).len(), 2, "{program}");
    }
}

fn compressing(method: &str) -> String {
    format!("mail_plugins = zlib\nplugin {{\n zlib_save = {method}\n}}\n")
}

#[test]
fn mail_that_dovecot_compressed_comes_back_byte_for_byte() {
    for method in ["gz", "bz2", "zstd"] {
        let home = Scratch::new();
        doveadm(&home, &compressing(method), &["save"], &message("a"));
        let items = read(&home.join("user/Maildir"));
        assert_eq!(items[0].content, Content::Raw(message("a").into()), "{method}");
        assert_ne!(fs::read(&items[0].source).unwrap(), message("a").as_bytes(), "{method}");
    }
}

/// The files of a private key, and of its public one.
fn key_pair(keys: &Scratch) -> [String; 2] {
    let (private, public) = (keys.join("private.pem"), keys.join("public.pem"));
    let generate = "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out".split(' ');
    Command::new("openssl").args(generate).arg(&private).succeeds();
    Command::new("openssl")
        .args(["pkey", "-pubout", "-in"])
        .arg(&private)
        .arg("-out")
        .arg(&public)
        .succeeds();
    [private, public].map(|path| path.display().to_string())
}

#[test]
fn other_dovecot_stores_stop_calibration_with_a_command_that_works() {
    let keys = Scratch::new();
    let [private, public] = key_pair(&keys);
    let encrypting = format!(
        "mail_plugins = mail_crypt\nplugin {{\n mail_crypt_save_version = 2
 mail_crypt_global_private_key = <{private}\n mail_crypt_global_public_key = <{public}\n}}\n"
    );
    let [sdbox, mdbox] = ["sdbox", "mdbox"].map(|kind| format!("mail_location = {kind}:~/dbox\n"));
    are_copied_as_advised("2.3", &[], [compressing("lz4"), encrypting, sdbox, mdbox]);
}

#[test]
fn other_dovecot_stores_stop_calibration_with_a_command_that_works_on_2_4() {
    Dovecot::upgrade();
    let keys = Scratch::new();
    let [private, public] = key_pair(&keys);
    let compressing = "mail_plugins = mail_compress\nmail_compress_write_method = lz4\n".to_owned();
    let encrypting = format!(
        "mail_plugins = mail_crypt\ncrypt_global_public_key_file = {public}
crypt_global_private_key main {{\n crypt_private_key_file = {private}\n}}\n"
    );
    let [sdbox, mdbox] =
        ["sdbox", "mdbox"].map(|kind| format!("mail_driver = {kind}\nmail_path = ~/dbox\n"));
    are_copied_as_advised("2.4", &["--no-userdb-lookup"], [compressing, encrypting, sdbox, mdbox]);
}

/// `user` takes the place of `-u USER`, which needs a running server.
fn are_copied_as_advised(version: &str, user: &[&str], stores: [String; 4]) {
    for (settings, cause) in iter::zip(stores, ["lz4", "encrypted", "dbox format", "dbox format"]) {
        let home = Scratch::new();
        doveadm(&home, &settings, &[&["save"], user].concat(), &message("a"));
        let mut calibrate = phishd();
        calibrate.current_dir(home.path()).args([
            "calibrate",
            "--state",
            "state",
            "--out",
            "model",
        ]);
        let error = calibrate.arg("--ham").arg(home.join("user")).run().stderr;
        assert!(error.contains(cause), "{error}");

        let copy = home.join("user/copy");
        let (_, advice) = error.split_once(&format!("{version} with")).unwrap();
        let command = advice.split('`').nth(1).unwrap().replace("-u USER", &user.join(" "));
        let command = command.replace("NEW_DIR", copy.to_str().unwrap());
        doveadm(&home, &settings, &Vec::from_iter(command.split_whitespace().skip(1)), "");
        assert_eq!(subjects(&copy), ["a"], "{command}");
    }
}

#[test]
fn other_bytes_in_the_place_of_a_message_are_an_error() {
    let home = Scratch::new();
    doveadm(&home, &compressing("deflate"), &["save"], &message("a"));
    assert!(first_error(&home.join("user")).contains("it is not text"));
    let without_zeros = Vec::from_iter(1..=255);
    for (name, bytes) in [("cur/1:2,S", &[0; 4096][..]), ("mail/1.eml", &without_zeros)] {
        let folder = Scratch::new();
        folder.write(name, bytes);
        assert!(first_error(folder.path()).contains("it is not text"), "{name}");
    }
}

#[test]
fn a_message_with_binary_content_or_no_headers_is_still_mail() {
    let maildir = Scratch::new();
    maildir.write("cur/1", message("a") + "\0\x01\x02");
    maildir.write("cur/2", framed(&message("b")) + "\0\x01\x02");
    maildir.write("cur/3", b"Gr\xfc\xdfe\n");
    assert_eq!(subjects(maildir.path()), ["a", "b", ""]);
}

/// A queue of two messages that a milter has edited.
fn queue() -> (Postfix, Vec<PathBuf>) {
    let daemon = Daemon::start("");
    let postfix = Postfix::start_with(
        &daemon.socket,
        "smtpd_data_restrictions = check_client_access static:HOLD\n",
    );
    let quoted =
        "*** HEADER EXTRACTED hold/1 ***\r\n*** MESSAGE CONTENTS hold/1 ***\r\nregular_text: x\r\n";
    let long = format!("Subject: long\r\n\r\n{quoted}{}\r\nend\r\n", "x".repeat(5000));
    for mail in [Mail::phish(1), Mail::raw("ann@example.net", "bo@example.org", long)] {
        postfix.smtp().submit(&mail);
    }
    wait_until("two messages are held", || postfix.held() == 2);
    let files = WalkDir::new(postfix.config_dir().join("../queue/hold")).into_iter().flatten();
    let files = files.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    (postfix, files.collect())
}

#[test]
fn postcat_gives_the_queued_message_or_an_error_that_names_the_right_flags() {
    let (postfix, files) = queue();
    let folder = Scratch::new();
    let postcat = |flags: &str, files: &[PathBuf]| {
        let mut command = Command::new("postcat");
        command.arg("-c").arg(postfix.config_dir()).arg(flags);
        command.args(files.iter().map(|file| file.file_name().unwrap())).succeeds()
    };
    let contents = |output: String| {
        Vec::from_iter(read(&folder.write("saved", output)).into_iter().map(|item| item.content))
    };
    let bare =
        Vec::from_iter(files.chunks(1).map(|file| Content::Raw(postcat("-bhq", file).into())));
    for flags in ["-q", "-behq", "-vq"] {
        assert_eq!(contents(postcat(flags, &files)), bare, "{flags}");
    }
    for (file, bare) in iter::zip(files.chunks(1), bare.chunks(1)) {
        assert_eq!(contents(postcat("-bhvq", file)), bare);
    }
    let scanned = phishd().arg("scan").run_with(postcat("-q", &files).as_bytes()).succeeded();
    assert_eq!(scanned.matches("phish ").count(), 1, "{scanned}");

    for flags in ["-eq", "-ehq", "-ebq", "-oq", "-dq", "-bhoq", "-bhdq", "-bhodvq"] {
        let error = first_error(&folder.write("saved", postcat(flags, &files[..1])));
        assert!(error.contains("use `postcat -"), "{flags}: {error}");
    }
    let whole = postcat("-q", &files[..1]);
    let cut = folder.write("saved", &whole[..whole.rfind("*** HEADER").unwrap()]);
    assert!(first_error(&cut).contains("stops inside a message"));
    for path in [&files[0], &postfix.config_dir().join("../queue/hold")] {
        assert!(first_error(path).contains("use `postcat FILE | phishd scan`"));
    }
}
