//! Who gets in, and what each sign-in can see and do.

use phishd::web::console::{Need, ROUTES, Route};

use super::*;
use crate::support::{Clock, Nginx, Postgres, Response, http_request};

struct Client<'a> {
    daemon: &'a Daemon,
    cookie: String,
    token: String,
}

impl<'a> Client<'a> {
    fn signed_in(daemon: &'a Daemon, flags: &[&str]) -> Self {
        let answer = http_request("GET", &link(daemon, flags), &[], "");
        let cookie = answer.header("set-cookie").split(';').next().unwrap().to_owned();
        let client = Self { daemon, cookie, token: String::new() };
        let page = client.get("log").body;
        Self {
            token: page.split("name=\"token\" value=\"").nth(1).unwrap()[..64].to_owned(),
            ..client
        }
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response {
        let headers = [headers, &[("cookie", &self.cookie)]].concat();
        let request =
            || http_request(method, &self.daemon.url(&format!("/{path}")), &headers, body);
        crate::support::wait_for("the page", || Some(request()).filter(|own| own.status != 202))
    }

    fn get(&self, path: &str) -> Response {
        self.send("GET", path, &[], "")
    }

    fn post(&self, path: &str, fields: &str) -> Response {
        self.send("POST", path, &[], &format!("token={}&{fields}", self.token))
    }

    fn ask(&self, route: &Route, fields: &str) -> Response {
        if route.is_post {
            self.post(route.path, fields)
        } else {
            self.get(&format!("{}?{fields}", route.path))
        }
    }
}

fn all_but_sign_out() -> impl Iterator<Item = &'static Route> {
    ROUTES.iter().filter(|route| route.path != "sign-out")
}

#[test]
fn every_route_needs_a_sign_in_its_host_and_for_a_change_its_token() {
    let daemon = start(QUICK);
    let fields = format!(
        "id={}&label=ham&effect=block&pattern=a.example",
        receive(&daemon, [Mail::phish(0)])[0]
    );
    let (own, reader) =
        (Client::signed_in(&daemon, &[]), Client::signed_in(&daemon, &["--read-only"]));
    let unopened = link(&daemon, &[]).split("token=").nth(1).unwrap().to_owned();
    for cookie in [String::new(), "phishd-0=guess".into(), format!("phishd-0={unopened}")] {
        let stranger = Client { daemon: &daemon, cookie, token: own.token.clone() };
        for route in ROUTES {
            let answer = stranger.ask(route, &fields);
            assert!(answer.status == 401 && !answer.body.contains("PayPal"), "{}", route.path);
        }
    }
    for route in all_but_sign_out() {
        let (path, method) = (route.path, if route.is_post { "POST" } else { "GET" });
        let form = format!("token={}&{fields}", own.token);
        assert_eq!(
            own.send(method, path, &[("host", "rebound.example")], "").status,
            421,
            "{path}"
        );
        if route.is_post {
            assert_eq!(
                own.send(method, path, &[("origin", "http://127.0.0.1:1")], &form).status,
                403,
                "{path}"
            );
            assert_eq!(
                own.send(method, path, &[], &format!("token={}&{fields}", reader.token)).status,
                403,
                "{path}"
            );
            assert_eq!(reader.ask(route, &fields).status, 403, "{path}");
        }
    }
    assert!(daemon.command(["rules"]).succeeds().contains("no rules"));
    let page = reader.get("messages");
    assert!(
        page.body.contains("PayPal")
            && page.header("content-security-policy").contains("frame-ancestors 'none'")
    );
}

#[test]
fn a_domains_sign_in_sees_and_changes_nothing_of_anothers_on_postgres() {
    let postgres = Postgres::start();
    let daemon = start(&format!("{QUICK}store = '{}'\n", postgres.url()));
    let secret = || {
        Mail::phish(1).from("secret@secret.example").subject("secret").to("secret@other.example")
    };
    let shared = Mail::phish(2).to("ann@own.example, secret@other.example");
    let ids = receive(
        &daemon,
        [secret(), secret(), Mail::phish(2).to("secret@notown.example"), shared.clone(), shared],
    );
    let whole = Client::signed_in(&daemon, &["--name", "secret"]);
    assert_eq!(
        whole.post("add-rule", "effect=block&pattern=secret.example&to=other.example").status,
        303
    );

    let own = Client::signed_in(&daemon, &["--domain", "own.example"]);
    for route in all_but_sign_out() {
        for fields in [
            "".into(),
            "rule=1&action=3&done=3&sign-in=1".into(),
            format!("id={}&label=ham", ids[0]),
        ] {
            let answer = own.ask(route, &fields);
            assert!(!answer.body.contains("secret"), "{}?{fields}", route.path);
            let is_for_the_site = matches!(route.need, Need::ReadSite | Need::ActOnSite);
            assert_eq!(answer.status == 403, is_for_the_site, "{}", route.path);
            assert_ne!(answer.status, 303, "{}?{fields}", route.path);
        }
    }
    for path in ["message", "wave", "messages"].map(|path| format!("{path}?id={}", ids[4])) {
        let page = own.get(&path).body;
        assert!(page.contains("ann@own.example") && !page.contains("secret"), "{path}");
    }
    assert!(own.get("messages?to=other.example").body.contains("No message matches"));
    assert_eq!(own.post("add-rule", "effect=block&pattern=a.example&to=other.example").status, 422);
    assert_eq!(own.post("add-rule", "effect=block&pattern=a.example").status, 303);
    let rules = daemon.command(["rules"]).succeeds();
    assert!(
        rules.contains("secret.example, for other.example")
            && rules.contains("a.example, for own.example")
    );
}

#[test]
fn a_domain_cannot_overrule_the_site_and_an_undo_keeps_later_decisions() {
    let daemon = start(QUICK);
    let (site, domain) =
        (Client::signed_in(&daemon, &[]), Client::signed_in(&daemon, &["--domain", "example.org"]));
    // Gives the form that undoes it.
    let act = |client: &Client<'_>, path, fields: &str| {
        let answer = client.post(path, fields);
        format!("action={}", answer.header("location").split("done=").nth(1).unwrap())
    };
    let rules = || daemon.command(["rules"]).succeeds();
    let page = "pattern=https://files.plans-online.example/plan";
    let added = act(&site, "add-rule", &format!("effect=block&{page}"));
    act(&domain, "add-rule", &format!("effect=allow&{page}"));
    act(&site, "add-rule", "effect=block&pattern=a.example&to=example.org&note=secret");
    daemon.wait_for_metric("phishd_rules{effect=\"block\"}", 2.0);
    assert_eq!(daemon.milter().send(&lure(0)).header("X-Phishd-Verdict").unwrap().trim(), "phish");
    assert!(!domain.get("rules").body.contains("secret"));
    assert_eq!(domain.post("remove-rule", "rule=3").status, 404);
    assert_eq!(domain.post("add-rule", "effect=allow&pattern=a.example").status, 422);

    let removed = act(&site, "remove-rule", "rule=1");
    let opposed = act(&site, "add-rule", &format!("effect=allow&{page}"));
    assert_eq!([&added, &removed].map(|form| site.post("undo", form).status), [422, 422]);
    assert_eq!([opposed, removed, added].map(|form| site.post("undo", &form).status), [303; 3]);
    assert!(!rules().contains("block links"), "{}", rules());

    let id = &receive(&daemon, [lure(1)])[0];
    let labels =
        ["phish", "ham"].map(|label| act(&site, "label", &format!("id={id}&label={label}")));
    assert_eq!([1, 0, 1].map(|turn| site.post("undo", &labels[1 - turn]).status), [422, 303, 303]);
    assert!(!rules().contains("copies of"), "{}", rules());
}

#[test]
fn a_link_works_once_and_a_sign_in_ends_when_it_is_revoked_or_old() {
    let mut daemon = start("");
    let (once, late) = (link(&daemon, &[]), link(&daemon, &[]));
    assert_eq!([(); 2].map(|()| http_request("GET", &once, &[], "").status), [303, 401]);
    let cookies = ["ann", "bob", "cat"].map(|name| {
        let hours = if name == "bob" { "1h" } else { "3h" };
        Client::signed_in(&daemon, &["--name", name, "--expires", hours]).cookie
    });
    daemon.command(["console", "--revoke", "Ann"]).succeeds();
    daemon.stop();
    assert!(daemon.command(["console"]).run().stderr.contains("no daemon runs"));

    let later = Daemon::builder().state(&daemon.state).clock(&Clock::ahead_by(7200)).start();
    let status = |cookie| Client { daemon: &later, cookie, token: String::new() }.get("log").status;
    assert_eq!(cookies.map(status), [401, 401, 200]);
    assert_eq!(http_request("GET", &late, &[], "").status, 401);
}

#[test]
fn it_works_behind_nginx_with_tls_under_a_path() {
    let daemon = start("");
    let nginx = Nginx::start(daemon.http);
    let home = format!("https://mail.example.org:{}/phishd/", nginx.port);
    daemon.rewrite_settings(&format!("[console]\nurl = '{}'", home.trim_end_matches('/')));
    daemon.wait_for_log("reloaded");
    let mut browser = Browser::open(&link(&daemon, &[]));
    browser.click("Rules");
    browser.fill("pattern", "oakmere.example");
    browser.click("See what it would match");
    browser.click("Add the rule");
    assert_shows(&mut browser, "Added rule 1: allow mail from oakmere.example");
    let cookie = browser.cookies().remove(0);
    assert_eq!(
        (&cookie["path"], &cookie["secure"], &cookie["httpOnly"]),
        (&"/phishd".into(), &true.into(), &true.into())
    );
    assert!(
        browser.requests().iter().all(|url| url.starts_with(&home) || url.starts_with("data:"))
    );
    browser.click("Sign out");
    assert_shows(&mut browser, "Sign in to the console");
}
