//! Held mail, on Postfix and on Sendmail.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::*;
use crate::support::{Dovecot, Mta, Postfix, Process, Scratch, Sendmail};

const QUARANTINE: &str = "[policy]\naction = 'quarantine'\n";

fn holds_lists_releases_and_discards(daemon: &Daemon, mta: &impl Mta) {
    let decoy = "X-Phishd-Verdict: phish\nX-Phishd-Report: id=00000000000000000000000000000000";
    let wanted = Mail::phish(1)
        .subject("=?utf-8?q?Rechnung_f=C3=BCr_M=C3=A4rz?=\n now")
        .to("bob@example.org");
    let wanted =
        Mail::raw(wanted.sender(), "bob@example.org", [&wanted.bytes(), decoy.as_bytes()].concat());
    let mut smtp = mta.smtp();
    for mail in
        [&Mail::phish(2).header("Message-ID", wanted.message_id()), &wanted, &Mail::phish(3)]
    {
        smtp.submit(mail);
    }
    let held = wait_for("three held", || Some(json(daemon, "held")).filter(|all| all.len() == 3));
    let ids = Vec::from_iter(held.iter().map(|own| own["id"].as_str().unwrap()));
    assert_eq!(
        (&held[1]["subject"], &held[1]["recipients"][0]),
        (&"Rechnung für März now".into(), &"bob@example.org".into())
    );
    assert!(held[1]["reasons"].to_string().contains("claims to be PayPal"), "{}", held[1]);

    refused(daemon, &format!("release {} {}", ids[1], "0".repeat(32)), "holds no message");
    refused(daemon, "discard ALL", "holds no message");
    assert_eq!((mta.held(), mta.sink().count()), (3, 0));
    run(daemon, &format!("release {}", ids[1])).succeeded();
    let delivered = mta.sink().wait(1).remove(0);
    assert_eq!(
        (delivered.headers("X-Phishd-Verdict"), &delivered.recipients[..]),
        (vec!["clean".to_owned()], wanted.recipients())
    );
    assert_eq!(field(delivered.header(REPORT), "id").unwrap(), ids[1]);
    assert!(String::from_utf8_lossy(&delivered.bytes).contains(&decoy.replace('\n', "\r\n")));
    refused(daemon, &format!("release {}", ids[1]), "holds no message");

    run(daemon, &format!("discard {}", held[0]["queue_id"].as_str().unwrap())).succeeded();
    assert_eq!((json(daemon, "held"), mta.sink().count()), (held[2..].to_vec(), 1));
}

#[test]
fn postfix() {
    let daemon = start(QUARANTINE);
    let postfix = Postfix::start(&daemon.socket);
    daemon.rewrite_settings(&format!(
        "{QUARANTINE}[servers]\npostfix = '{}'",
        postfix.config_dir().display()
    ));
    holds_lists_releases_and_discards(&daemon, &postfix);
}

#[test]
fn sendmail() {
    let programs = Scratch::new();
    let path = format!("{}:{}", programs.path().display(), std::env::var("PATH").unwrap());
    let daemon = Daemon::builder().settings(QUARANTINE).env("PATH", path).start();
    let sendmail = Sendmail::start(&daemon.socket);
    sendmail.put_program_in(&programs);
    daemon.rewrite_settings(&format!(
        "{QUARANTINE}[servers]\nsendmail = '{}'",
        sendmail.config_file().display()
    ));
    holds_lists_releases_and_discards(&daemon, &sendmail);
}

#[test]
fn an_unprivileged_user_releases_into_the_inbox_through_the_helper_which_takes_only_an_id() {
    let daemon = start(QUARANTINE);
    let dovecot = Dovecot::start(Scratch::new(), "", "95-phishd.conf", &daemon.state);
    let postfix = Postfix::start_with(&daemon.socket, &dovecot.transport());
    let socket = dovecot.scratch.join("helper.sock");
    let servers = format!("[servers]\nhelper = '{}'\n", socket.display());
    daemon.rewrite_settings(&format!(
        "{QUARANTINE}{servers}postfix = '{}'",
        postfix.config_dir().display()
    ));
    postfix.smtp().submit(&Mail::phish(1));
    let id =
        wait_for("held mail", || json(&daemon, "held").pop())["id"].as_str().unwrap().to_owned();
    let release = || {
        let mut command = Command::new("setpriv");
        command
            .args(["--reuid=nobody", "--regid=nogroup", "--clear-groups"])
            .arg(dovecot.scratch.join("phishd"));
        command
            .args(["release", &id, "--config"])
            .arg(dovecot.scratch.write("user.toml", &servers))
            .run()
    };
    assert!(release().stderr.contains("this needs root"));

    let (mut activate, helper) =
        (Command::new("systemd-socket-activate"), daemon.command(["helper"]));
    activate
        .args(["--accept", "--inetd", "--listen"])
        .arg(&socket)
        .arg(helper.get_program())
        .args(helper.get_args());
    let mut systemd = Process::spawn("the helper", activate);
    systemd.wait_until_ready(|| socket.exists());
    Command::new("chown").arg("nobody").arg(&socket).succeeds();
    for request in
        ["discard ALL", &format!("release {id} ALL"), "held --config /dev/null", &"x".repeat(60)]
    {
        let mut stream = UnixStream::connect(&socket).unwrap();
        writeln!(stream, "{request}").unwrap();
        assert!(std::io::read_to_string(stream).unwrap().starts_with(r#"{"Err":"#), "{request}");
    }
    assert_eq!(postfix.held(), 1);

    release().succeeded();
    let mut imap = dovecot.login("alice@example.org");
    wait_until("the inbox", || imap.count("INBOX") == 1);
    assert_eq!(shown(&daemon, &id)["deeds"][0]["deed"], "released");
}
