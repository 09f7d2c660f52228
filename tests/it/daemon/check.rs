//! `phishd check`, on the shipped set-ups and on the usual mistakes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::time::SystemTime;

use crate::support::{
    Daemon, Dovecot, Postgres, Ran, Run, Scratch, Sendmail, Socket, model_with_threshold, phishd,
    project_text, wait_for,
};

/// Debian's services, which run in a chroot.
const MASTER: &str = "\
smtp       inet n - y - - smtpd
pickup     unix n - y 60 1 pickup
cleanup    unix n - y - 0 cleanup
submission inet n - y - - smtpd
";

/// A content filter that hands mail back through sendmail(1).
const SPAMC: &str =
    "spamc unix - n n - - pipe user=nobody argv=/usr/bin/spamc -e /usr/sbin/sendmail";

/// Checks against a Postfix whose queue is the daemon's settings folder.
fn with_postfix(daemon: &Daemon, main: &str, master: &str) -> Ran {
    let folder = Scratch::new();
    let queue = daemon.config.parent().unwrap().display();
    let main =
        format!("queue_directory = {queue}\n{}{main}\n", project_text("deploy/postfix/main.cf"));
    for (name, content) in [("main.cf", main), ("master.cf", format!("{MASTER}{master}\n"))] {
        // postconf waits for a file that was written in the last second to settle.
        File::open(folder.write(name, content))
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
    }
    daemon.command(["check"]).arg("--postfix").arg(folder.path()).run()
}

#[track_caller]
fn assert_finds(ran: &Ran, level: &str, text: &str) {
    let found = ran.stdout.lines().any(|line| line.starts_with(level) && line.contains(text));
    assert!(found && ran.code == i32::from(level == "FAIL"), "{}{}", ran.stdout, ran.stderr);
}

#[track_caller]
fn assert_all_ok(ran: Ran) {
    let findings = ran.succeeded();
    assert!(
        findings.lines().all(|line| line.starts_with("ok")) && findings.contains("lists phishd"),
        "{findings}"
    );
}

fn started(daemon: Daemon) -> Daemon {
    daemon.wait_for_metric("phishd_store_up", 1.0);
    daemon
}

#[test]
fn it_finds_the_usual_mistakes_in_postfix() {
    let daemon = started(Daemon::start(""));
    assert_all_ok(with_postfix(&daemon, "", ""));
    assert_all_ok(with_postfix(
        &daemon,
        "phishd_milter = inet:localhost:8897\nmilter_default_action = accept",
        "",
    ));
    let joined =
        "smtpd_milters = inet:a:1, inet:b:2\nsmtpd_milters = inet:a:1 $phishd_milter inet:b:2";
    assert_all_ok(with_postfix(&daemon, joined, ""));
    for (main, master, level, text) in [
        ("smtpd_milters = inet:127.0.0.1:8891", "", "FAIL", "does not list"),
        ("receive_override_options = no_milters", "", "FAIL", "does not list"),
        ("phishd_milter = inet:127.0.0.1:8897", "", "FAIL", "default action is"),
        ("smtpd_proxy_filter = 127.0.0.1:10024", "", "FAIL", "smtpd_proxy_filter"),
        (
            "smtpd_milters =",
            " -o smtpd_milters=$phishd_milter",
            "FAIL",
            "incoming mail is not scored",
        ),
        ("non_smtpd_milters =", "", "warn", "outgoing mail is not seen"),
        ("", " -o smtpd_milters=", "warn", "outgoing mail is not seen"),
        (
            "content_filter = scan:",
            "10025 inet n - y - - smtpd -o content_filter=",
            "warn",
            "to 10025/inet is seen twice",
        ),
        ("content_filter = spamc:", SPAMC, "warn", "scored twice"),
        ("phishd_milter = inet:8897@127.0.0.1", "", "FAIL", "as inet:127.0.0.1:8897"),
        ("smtpd_milters = $phishd_milter # phishing", "", "FAIL", "comment"),
        ("milter_macro_daemon_name = ORIGINATING", "", "warn", "incoming mail is not scored"),
        ("smtpd_milter_maps = static:DISABLE", "", "ok", "smtpd_milter_maps"),
        (
            "smtpd_milters = inet:127.0.0.1:8891\nsmtpd_milters = $phishd_milter",
            "",
            "warn",
            "takes inet:127.0.0.1:8891 from smtpd_milters",
        ),
    ] {
        assert_finds(&with_postfix(&daemon, main, master), level, text);
    }
}

#[test]
fn it_tells_a_content_filter_that_costs_the_verdict_from_a_harmless_one() {
    let daemon = started(Daemon::start("[outgoing]\nnetworks = '127.0.0.1'"));
    assert_finds(
        &with_postfix(&daemon, "content_filter = spamc:", SPAMC),
        "FAIL",
        "loses its verdict",
    );
    assert_all_ok(with_postfix(&daemon, "content_filter = spamc:\nnon_smtpd_milters =", SPAMC));
    let disclaimer = format!(" -o content_filter=spamc:\n{SPAMC}");
    assert_all_ok(with_postfix(&daemon, "", &disclaimer));
    let delivering = SPAMC.replace("/usr/sbin/sendmail", "dovecot-lda");
    assert_finds(
        &with_postfix(&daemon, "content_filter = spamc:", &delivering),
        "warn",
        "if it does that",
    );
    let amavis = " -o content_filter=\n10025 inet n - y - - smtpd -o content_filter= -o receive_override_options=no_milters";
    assert_all_ok(with_postfix(&daemon, "content_filter = scan:", amavis));
}

#[test]
fn the_shipped_lines_leave_a_last_line_without_a_line_feed_as_it_is() {
    let folder = Scratch::new();
    let main = folder.write(
        "main.cf",
        "inet_protocols = ipv4".to_owned() + &project_text("deploy/postfix/main.cf"),
    );
    File::open(main).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let value = Command::new("postconf")
        .arg("-c")
        .arg(folder.path())
        .args(["-h", "inet_protocols"])
        .succeeds();
    assert_eq!(value, "ipv4\n");
}

#[test]
fn it_finds_settings_that_the_daemon_cannot_read_or_has_yet_to_apply() {
    let daemon = started(Daemon::start(""));
    daemon.rewrite_settings("[monitor]\naudit_per_day = 0");
    daemon.wait_for_metric("phishd_restart_needed", 1.0);
    assert_finds(&with_postfix(&daemon, "", ""), "warn", "waits for a restart");
    daemon.rewrite_settings("");
    daemon.wait_for_metric("phishd_restart_needed", 0.0);

    let state = daemon.scratch.folder_for("unprivileged", "nobody");
    let check = || {
        phishd()
            .args(["check", "--offline", "--state"])
            .arg(&state)
            .arg("--config")
            .arg(&daemon.config)
            .run()
    };
    fs::set_permissions(&daemon.config, Permissions::from_mode(0o644)).unwrap();
    check().succeeded();
    fs::set_permissions(&daemon.config, Permissions::from_mode(0o600)).unwrap();
    assert_finds(&check(), "warn", "nobody, has no access");
}

#[test]
fn it_finds_a_socket_that_postfix_cannot_reach() {
    let daemon = started(Daemon::start("listen = 'unix:milter.sock'\n[socket]\ngroup = 'postfix'"));
    let socket = daemon.config.with_file_name("milter.sock");
    let dialling = |path: &str| {
        with_postfix(
            &daemon,
            &format!("phishd_milter = {{ unix:{path}, default_action=accept }}"),
            "",
        )
    };
    assert_all_ok(dialling("milter.sock"));
    assert_all_ok(dialling("/milter.sock"));
    assert_finds(&dialling(socket.to_str().unwrap()), "FAIL", "outside Postfix's chroot");
    let inner = daemon.config.with_file_name("queue");
    fs::create_dir(&inner).unwrap();
    symlink(&socket, inner.join("milter.sock")).unwrap();
    let linked = format!("queue_directory = {}\nphishd_milter = unix:milter.sock", inner.display());
    assert_finds(&with_postfix(&daemon, &linked, ""), "FAIL", "outside Postfix's chroot");
    fs::set_permissions(&socket, Permissions::from_mode(0o644)).unwrap();
    assert_finds(&dialling("milter.sock"), "FAIL", "unwritable");
}

#[test]
fn it_finds_the_usual_mistakes_in_sendmail() {
    let daemon = started(Daemon::start(""));
    let shipped = fs::read_to_string(
        Sendmail::start(&Socket::Tcp(([127, 0, 0, 1], 8897).into())).config_file(),
    )
    .unwrap();
    let check = |from: &str, to: &str| {
        daemon
            .command(["check"])
            .arg("--sendmail")
            .arg(daemon.scratch.write("sendmail.cf", shipped.replace(from, to)))
            .run()
    };
    assert_all_ok(check("", ""));
    assert_finds(&check("8897@", "8891@"), "FAIL", "does not list");
    assert_finds(&check("8897@127.0.0.1", "127.0.0.1:8897"), "FAIL", "S=inet:8897@127.0.0.1");
    assert_finds(&check("O InputMailFilters", "#"), "FAIL", "does not list");
    assert_finds(&check("Xphishd,", "Xphishd, F=T,"), "FAIL", "F=T");
    assert_finds(
        &check("Name=ORIGINATING", "Name=MSA, InputMailFilters=dkim"),
        "warn",
        "outgoing mail is not seen",
    );
}

/// Checks against a Dovecot with the shipped file `right`, and then with each mistake.
fn with_dovecot(right: &str, mistakes: &[(&str, &str, &str)]) {
    let daemon = started(Daemon::start(""));
    let dovecot = Dovecot::start(Scratch::new(), "", right, &daemon.state);
    daemon.rewrite_settings(&dovecot.named());
    let ran = with_postfix(&daemon, "", "");
    assert_finds(&ran, "ok", "accepts phishd's settings");
    assert_all_ok(ran);

    let scripts = dovecot.scratch.join("scripts");
    dovecot.scratch.write("scripts/phishd-report", project_text("deploy/dovecot/phishd-report"));
    assert_finds(&with_postfix(&daemon, "", ""), "warn", "to /var/lib/phishd/feedback.sock");
    for (wrong, level, text) in mistakes {
        fs::copy(scripts.join(wrong), scripts.join(right)).unwrap();
        assert_finds(&with_postfix(&daemon, "", ""), level, text);
    }
    fs::write(scripts.join(right), "").unwrap();
    assert_finds(&with_postfix(&daemon, "", ""), "ok", "without phishd's scripts");
    fs::write(scripts.join(right), "no_such_setting = 1\n").unwrap();
    assert_finds(&with_postfix(&daemon, "", ""), "warn", "no_such_setting");
}

#[test]
fn it_finds_the_wrong_file_in_dovecot_2_3() {
    let remedy = "95-phishd.conf or beside-rspamd.conf";
    with_dovecot(
        "95-phishd.conf",
        &[
            ("95-phishd-2.4.conf", "FAIL", remedy),
            ("beside-rspamd-2.4.conf", "FAIL", remedy),
            ("beside-rspamd.conf", "warn", "there is no sieve_before:"),
            ("beside-rspamd.conf", "warn", "there is no imapsieve_mailbox2_name"),
        ],
    );
}

#[test]
fn it_finds_the_wrong_file_in_dovecot_2_4() {
    Dovecot::upgrade();
    let remedy = "95-phishd-2.4.conf or beside-rspamd-2.4.conf";
    with_dovecot(
        "95-phishd-2.4.conf",
        &[
            ("95-phishd.conf", "FAIL", remedy),
            ("beside-rspamd.conf", "FAIL", remedy),
            ("beside-rspamd-2.4.conf", "warn", "has no phishd-report"),
        ],
    );
}

#[test]
fn it_names_a_bad_file_a_stopped_daemon_and_a_useless_setting() {
    let mut daemon = Daemon::start("[exceptions]\nsenders = ['bank.example']");
    daemon.stop();
    let offline = || -> Command { daemon.command(["check", "--offline"]) };
    assert_finds(&offline().run(), "warn", "site.verifiers");
    assert_finds(
        &with_postfix(&daemon, "", ""),
        "FAIL",
        "no milter answers on inet:127.0.0.1:8897",
    );
    assert_finds(&offline().arg("--model").arg(&daemon.config).run(), "FAIL", "model");
    daemon.rewrite_settings("[monitor]\nstore = 'postgres://phishd:secret@localhost/phishd'");
    fs::set_permissions(&daemon.config, Permissions::from_mode(0o644)).unwrap();
    assert_finds(&offline().run(), "FAIL", "password");
    daemon.rewrite_settings("\nlisen = 'unix:x'");
    assert_finds(&offline().run(), "FAIL", "phishd.toml:2");
}

#[test]
fn it_names_a_host_whose_model_or_settings_differ() {
    let (postgres, scratch) = (Postgres::start(), Scratch::new());
    let settings =
        |host: &str| format!("[monitor]\nstore = '{}'\nhost = '{host}'\n", postgres.url());
    let here = started(Daemon::start(&settings("mx1")));
    let _other_model = Daemon::builder()
        .settings(&settings("mx2"))
        .model(model_with_threshold(&scratch, 0.25))
        .start();
    let _other_site = Daemon::start(&(settings("mx3") + "[site]\ndomains = ['example.org']"));
    let ran = wait_for("all three hosts", || {
        Some(with_postfix(&here, "", "")).filter(|ran| ran.stdout.matches(" host mx").count() == 3)
    });
    assert!(ran.stdout.contains("ok    host mx1"), "{}", ran.stdout);
    assert_finds(&ran, "FAIL", "host mx2 runs model");
    assert_finds(&ran, "FAIL", "host mx3 has other settings");
}
