//! Root touches the service user's state folder only as that user.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use super::released::{Released, files_in};
use super::*;
use crate::support::wait_until;

const CALIBRATE: &str = "calibrate --stored --target 0.3 --out sqlite/state/new.model";

/// A state folder that is `nobody`'s, and beside it `vault`, with inputs that only root may read.
fn site() -> Released {
    let site = Released::sqlite();
    DirBuilder::new().mode(0o700).create(site.file("vault")).unwrap();
    fs::copy(site.state.join("model.previous.bin"), site.file("vault/other.model")).unwrap();
    fs::copy(site.file("mail/20.eml"), site.file("vault/mail.eml")).unwrap();
    fs::write(site.file("vault/labels"), format!("{} ham", site.id("/samples/0/id"))).unwrap();
    let report = format!("X-Phishd-Report: id={}\n\nHello\n", site.id("/unreported/0"));
    fs::write(site.file("vault/delivered.eml"), report).unwrap();
    fs::set_permissions(site.file("phishd.toml"), Permissions::from_mode(0o600)).unwrap();
    Command::new("chown").args(["-R", "nobody:"]).arg(&site.state).succeeds();
    site
}

/// Moves `name` into the vault as root's, if it exists, and leaves the user's link to it.
fn plant_link(site: &Released, name: &str) -> PathBuf {
    let (link, target) = (site.state.join(name), site.file("vault").join(name));
    if fs::rename(&link, &target).is_ok() {
        Command::new("chown").arg("root:").arg(&target).succeeds();
    }
    symlink(&target, &link).unwrap();
    Command::new("chown").args(["-h", "nobody:"]).arg(link).succeeds();
    target
}

#[track_caller]
fn assert_all_is_the_users(site: &Released, after: &str) {
    let mut find = Command::new("find");
    find.arg(&site.state).args(["!", "-user", "nobody", "-o", "-group", "root"]);
    assert_eq!(find.succeeds(), "", "after {after}");
}

fn serve_for_a_moment(site: &Released) {
    let mut daemon = site.serve();
    wait_until("the store to open or fail", || {
        daemon.metric("phishd_store_up") + daemon.metric("phishd_store_errors_total") > 0.0
    });
    assert_all_is_the_users(site, "the start of serve");
    daemon.stop();
}

#[test]
fn commands_read_what_only_root_can_and_leave_nothing_of_roots() {
    let site = site();
    for file in ["labels.v1.jsonl", "monitor.db-wal", "monitor.db-shm", "protecting"] {
        fs::remove_file(site.state.join(file)).ok();
    }
    for line in [
        "status",
        "scan vault/mail.eml",
        "scan --model vault/other.model vault/mail.eml",
        "feedback ham vault/delivered.eml",
        "review --labels vault/labels",
        CALIBRATE,
        "calibrate --stored --target 0.3 --out vault/new.model",
        "model install vault/other.model",
        "model show",
        "model rollback",
    ] {
        site.command(line).succeeds();
        assert_all_is_the_users(&site, line);
    }
    fs::remove_file(site.state.join("monitor.db")).unwrap();
    serve_for_a_moment(&site);
    assert_all_is_the_users(&site, "serve");
}

#[test]
fn a_link_in_place_of_a_model_is_neither_read_nor_copied() {
    let swaps = ["model install vault/other.model", "model rollback"];
    let adapt = "train --base sqlite/state/model.bin --stored --out sqlite/state/new.model";
    let readers = ["model show", "scan --json vault/mail.eml", CALIBRATE, adapt];
    let cases = swaps.iter().chain(&readers).map(|&line| ("model.bin", "/scans/0/model", line));
    let previous = ("model.previous.bin", "/previous_scans/0/model", "model rollback");
    for (name, model, line) in cases.chain([previous]) {
        let site = site();
        plant_link(&site, name);
        let (vault, ran) = (files_in(&site.file("vault")), site.command(line).run());
        assert!(!ran.stdout.contains(site.id(model)), "{line} read {name}: {}", ran.stdout);
        let state = files_in(&site.state);
        assert!(!state.values().any(|file| *file == vault[name]), "{line} copied {name}");
        assert!(!state.contains_key("new.model"), "{line} built on {name}");
        assert_eq!(files_in(&site.file("vault")), vault, "{line} through {name}");
    }
}

#[test]
fn a_link_in_place_of_the_store_is_not_read() {
    let site = site();
    plant_link(&site, "monitor.db");
    for line in ["status", "review --list", CALIBRATE] {
        let ran = site.command(line).run();
        assert!(ran.code == 2 && ran.stdout.is_empty(), "{line}: {ran:?}");
    }
}

#[test]
fn a_link_in_place_of_the_folder_is_not_followed() {
    let site = site();
    Command::new("chown").args(["-R", "root:"]).arg(&site.state).succeeds();
    fs::rename(&site.state, site.file("vault/state")).unwrap();
    symlink(site.file("vault/state"), &site.state).unwrap();
    Command::new("chown").args(["-h", "nobody:"]).arg(&site.state).succeeds();
    for line in ["model show", "review --list", "feedback ham vault/delivered.eml"] {
        let ran = site.command(line).run();
        assert!(ran.code == 2 && ran.stdout.is_empty(), "{line}: {ran:?}");
    }
}

#[test]
fn a_link_on_the_way_to_the_folder_is_not_followed() {
    let mut site = site();
    Command::new("chown").args(["-R", "root:"]).arg(&site.state).succeeds();
    fs::rename(&site.state, site.file("vault/state")).unwrap();
    symlink("vault", site.file("users")).unwrap();
    Command::new("chown").args(["-h", "nobody:"]).arg(site.file("users")).succeeds();
    symlink("users/state", site.file("roots")).unwrap();
    for state in ["users/state", "users/state/", "roots/."] {
        site.state = site.file(state);
        for line in ["model show", "review --list"] {
            let ran = site.command(line).run();
            assert!(ran.code == 2 && ran.stdout.is_empty(), "{line} in {state}: {ran:?}");
        }
    }
}

#[test]
fn no_argument_leads_root_through_a_link() {
    let site = site();
    fs::write(site.file("vault/list.toml"), "[[source]]\nname = \"mail\"\nlabel = \"ham\"\n")
        .unwrap();
    for name in ["delivered.eml", "labels", "list.toml", "scores"] {
        plant_link(&site, name);
    }
    let vault = files_in(&site.file("vault"));
    for (line, cause) in [
        ("scan sqlite/state/delivered.eml", "reads no mail"),
        ("scan sqlite/state", "reads no mail"),
        ("feedback ham sqlite/state/delivered.eml", "reads no mail"),
        ("evaluate --ham sqlite/state/delivered.eml", "reads no mail"),
        ("diagnose --ham sqlite/state/delivered.eml", "reads no mail"),
        ("review --labels sqlite/state/labels", "Permission denied"),
        ("evaluate --manifest sqlite/state/list.toml --data .", "Permission denied"),
        ("evaluate --ham vault/mail.eml --scores sqlite/state/scores", "Permission denied"),
    ] {
        let ran = site.command(line).run();
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{line}: {ran:?}");
    }
    assert_eq!(files_in(&site.file("vault")), vault);
}

#[test]
fn a_daemon_takes_the_rights_of_a_folder_that_appears_later() {
    let site = site();
    fs::remove_file(site.state.join("monitor.db")).unwrap();
    fs::rename(&site.state, site.file("later")).unwrap();
    symlink(site.file("mounted"), &site.state).unwrap();
    let mut daemon = site.serve();
    daemon.wait_for_log("store_failed");
    fs::rename(site.file("later"), site.file("mounted")).unwrap();
    daemon.wait_for_metric("phishd_store_up", 1.0);
    daemon.stop();
    let mut find = Command::new("find");
    assert_eq!(find.arg(site.file("mounted")).args(["!", "-user", "nobody"]).succeeds(), "");
}

#[test]
fn root_reads_a_store_in_a_folder_that_its_owner_cannot_write() {
    let site = site();
    for companion in ["monitor.db-wal", "monitor.db-shm"] {
        fs::remove_file(site.state.join(companion)).ok();
    }
    fs::set_permissions(&site.state, Permissions::from_mode(0o555)).unwrap();
    assert_eq!(site.json("status --json")["traffic"], site.expected["status"]["traffic"]);
}

#[test]
fn nothing_is_written_through_a_link() {
    let files = ["labels.v1.jsonl", "monitor.db", "monitor.db-wal", "monitor.db-shm", "new.model"];
    for name in files.into_iter().chain(["protecting"]) {
        let site = site();
        let target = plant_link(&site, name);
        // It is written only where there is none.
        if name == "protecting" {
            fs::remove_file(target).unwrap();
        }
        let vault = files_in(&site.file("vault"));
        for line in ["feedback ham vault/delivered.eml", "review --labels vault/labels", CALIBRATE]
        {
            site.command(line).run();
            assert_eq!(files_in(&site.file("vault")), vault, "{line} through {name}");
            assert_all_is_the_users(&site, line);
        }
        serve_for_a_moment(&site);
        assert_eq!(files_in(&site.file("vault")), vault, "serve through {name}");
    }
}
