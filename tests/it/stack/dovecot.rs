//! Mail goes from Postfix into Dovecot, and a user's moves come back as reports.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Daemon, Dovecot, Imap, Mail, Mta, Postfix, Scratch, wait_until};

/// Delivers that much phishing and one legitimate message, and checks where they are filed.
fn fill_mailbox(daemon: &Daemon, dovecot: &Dovecot, phishing: usize) -> Imap {
    let mut imap = dovecot.login("alice@example.org");
    for folder in ["Junk", "Trash", "Papierkorb", "Archive"] {
        imap.command(&format!("CREATE {folder}"));
    }
    let postfix = Postfix::start_with(&daemon.socket, &dovecot.transport());
    let mut smtp = postfix.smtp();
    for mail in (0..phishing).map(Mail::phish).chain([Mail::ham(0)]) {
        smtp.submit(&mail);
    }
    wait_until("the deliveries", || imap.count("Junk") + imap.count("INBOX") == phishing + 1);
    assert_eq!(imap.count("Junk"), phishing);
    imap
}

fn reports(label: &str) -> String {
    format!("phishd_feedback_total{{label=\"{label}\",outcome=\"recorded\"}}")
}

#[test]
fn phishing_is_filed_into_junk_and_moves_are_reported_on_2_3() {
    file_and_report("95-phishd.conf");
}

#[test]
fn phishing_is_filed_into_junk_and_moves_are_reported_on_2_4() {
    Dovecot::upgrade();
    file_and_report("95-phishd-2.4.conf");
}

fn file_and_report(snippet: &str) {
    let mut daemon = Daemon::start("");
    let dovecot = Dovecot::start(Scratch::new(), "", snippet, &daemon.state);
    let mut imap = fill_mailbox(&daemon, &dovecot, 4);

    imap.move_first("Junk", "Trash");
    imap.move_first("Junk", "Papierkorb");
    imap.move_first("INBOX", "Archive");
    imap.move_first("Archive", "Junk");
    daemon.wait_for_metric(&reports("spam"), 1.0);
    assert_eq!(daemon.metric("phishd_feedback_total"), 1.0, "deleting or filing is no report");

    imap.move_first("Junk", "INBOX");
    daemon.wait_for_metric(&reports("ham"), 1.0);
    daemon.wait_for_metric(r#"phishd_evidence_messages{evidence="report",verdict="phish"}"#, 1.0);
    assert!(!dovecot.log().contains("Error"), "{}", dovecot.log());

    daemon.stop();
    imap.move_first("Junk", "INBOX");
    assert_eq!(imap.count("INBOX"), 2, "a move works while phishd is down");
    wait_until("the lost report in the log", || dovecot.log().contains("cannot reach phishd"));
}

#[test]
fn another_filter_still_hears_of_each_move_on_2_3() {
    let usual = "protocol lmtp {\n mail_plugins = sieve\n }
        protocol imap {\n mail_plugins = imap_sieve\n }
        plugin {
          sieve_plugins = sieve_imapsieve sieve_extprograms
          sieve_global_extensions = +vnd.dovecot.pipe
          sieve_pipe_bin_dir = ROOT/bin
          sieve_before = ROOT/filing.sieve
          imapsieve_mailbox1_name = Junk
          imapsieve_mailbox1_causes = COPY
          imapsieve_mailbox1_before = file:ROOT/spam.sieve
          imapsieve_mailbox2_name = *
          imapsieve_mailbox2_from = Junk
          imapsieve_mailbox2_causes = COPY
          imapsieve_mailbox2_before = file:ROOT/ham.sieve
        }";
    report_beside_rspamd(usual, "beside-rspamd.conf");
}

#[test]
fn another_filter_still_hears_of_each_move_on_2_4() {
    Dovecot::upgrade();
    let usual = "protocol lmtp {\n mail_plugins = sieve\n }
        protocol imap {\n mail_plugins = imap_sieve\n }
        sieve_plugins = sieve_imapsieve sieve_extprograms
        sieve_global_extensions = vnd.dovecot.pipe
        sieve_pipe_bin_dir = ROOT/bin
        sieve_script filing {\n type = before\n path = ROOT/filing.sieve\n }
        mailbox Junk {
          sieve_script spam {\n type = before\n cause = copy\n path = ROOT/spam.sieve\n }
        }
        imapsieve_from Junk {
          sieve_script ham {\n type = before\n cause = copy\n path = ROOT/ham.sieve\n }
        }";
    report_beside_rspamd(usual, "beside-rspamd-2.4.conf");
}

/// `usual` runs Rspamd's scripts from the folder `ROOT`.
fn report_beside_rspamd(usual: &str, snippet: &str) {
    let (daemon, scratch) = (Daemon::start(""), Scratch::new());
    let root = scratch.path().display().to_string();
    let learner = scratch.write("bin/learn", format!("#!/bin/sh\ncat >>{root}/mail/learned-$1\n"));
    fs::set_permissions(learner, fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../scripts/phishd-report", scratch.join("bin/phishd-report")).unwrap();
    for label in ["spam", "ham"] {
        let script =
            format!(r#"require ["copy", "vnd.dovecot.pipe"]; pipe :copy "learn" "{label}";"#);
        scratch.write(format!("{label}.sieve"), script);
    }
    scratch.write("filing.sieve", r#"if header :is "X-Spam" "Yes" { discard; }"#);
    let dovecot = Dovecot::start(scratch, &usual.replace("ROOT", &root), snippet, &daemon.state);
    let mut imap = fill_mailbox(&daemon, &dovecot, 1);

    imap.move_first("Junk", "INBOX");
    imap.move_first("INBOX", "Junk");
    for (label, mail) in [("ham", Mail::phish(0)), ("spam", Mail::ham(0))] {
        daemon.wait_for_metric(&reports(label), 1.0);
        let learned = fs::read_to_string(dovecot.scratch.join(format!("mail/learned-{label}")));
        assert!(learned.unwrap().contains(mail.message_id()));
    }
}
