//! Where the daemon listens, and who may connect.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::unistd::Group;

use super::assert_scores;
use crate::support::{Daemon, Milter, Process, Run, Scratch, Socket, isolate, phishd, wait_until};

#[test]
fn it_listens_on_ipv4_ipv6_and_a_unix_socket_at_once() {
    let daemon =
        Daemon::start("listen = ['inet:8897@127.0.0.1', 'inet6:8897@::1', 'local:milter.sock']");
    let ipv6 = Socket::Tcp("[::1]:8897".parse().unwrap());
    for socket in
        [daemon.socket.clone(), ipv6, Socket::Unix(daemon.config.with_file_name("milter.sock"))]
    {
        assert_scores(&mut Milter::connect(&socket));
    }
}

#[test]
fn a_unix_socket_gets_its_mode_and_group_and_replaces_a_stale_one() {
    let folder = Scratch::new();
    let path = folder.join("milter.sock");
    let builder = Daemon::builder().settings("[socket]\nmode = '0620'\ngroup = 'mail'");
    let mut daemon = builder.listen(Socket::Unix(path.clone())).start();
    daemon.kill();
    assert!(path.exists());
    daemon.restart();
    let (file, mail) = (fs::metadata(&path).unwrap(), Group::from_name("mail").unwrap().unwrap());
    assert_eq!((file.mode() & 0o777, file.gid()), (0o620, mail.gid.as_raw()));
    assert_scores(&mut daemon.milter());
    daemon.stop();
    assert!(!path.exists());
}

#[test]
fn mail_is_scored_when_the_http_port_is_taken() {
    let (first, state) = (Daemon::start(""), Scratch::new());
    let mut command = phishd();
    command
        .args(["serve", "--config", "/dev/null", "--listen", "inet:7000", "--state"])
        .arg(state.path());
    let second = Process::spawn("phishd", command);
    wait_until("the start", || second.log().contains("ready"));
    assert!(second.log().contains(&format!("no_http address={}", first.http)));
    assert_scores(&mut Milter::connect(&Socket::Tcp(([127, 0, 0, 1], 7000).into())));
}

#[test]
fn a_live_socket_or_another_file_is_left_alone() {
    isolate();
    let folder = Scratch::new();
    let (live, file) = (folder.join("live.sock"), folder.write("precious", "data"));
    let first = Daemon::builder().listen(Socket::Unix(live.clone())).start();
    for (path, cause) in [(&live, "another process is listening"), (&file, "not a socket")] {
        let mut second = phishd();
        second
            .args(["serve", "--config", "/dev/null", "--http", "off", "--state"])
            .arg(folder.join("state"));
        let ran = second.arg("--listen").arg(path).run();
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
    assert_eq!(fs::read(file).unwrap(), b"data");
    assert_scores(&mut first.milter());
}
