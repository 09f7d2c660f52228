//! Every page, empty and full of hostile mail.

use phishd::web::console::ROUTES;

use super::*;

#[test]
fn every_page_is_accessible_fits_a_phone_and_keeps_mail_as_text() {
    let daemon = start(&format!("{QUICK}[servers]\npostfix = 'none'\n"));
    let mut browser = Browser::open(&link(&daemon, &[]));
    let check = |browser: &mut Browser, paths: &mut dyn Iterator<Item = String>| {
        for path in paths {
            browser.go(&daemon.url(&format!("/{path}")));
            assert_eq!(browser.violations(), [""; 0], "{path}");
            assert_eq!(
                browser.eval("document.documentElement.scrollWidth <= innerWidth"),
                true,
                "{path}"
            );
            let foreign = "[...document.links].filter(own => own.origin != location.origin).length \
                + document.querySelectorAll('img, iframe').length + document.scripts.length";
            assert_eq!(browser.eval(foreign), 1, "{path}");
        }
    };
    let pages = || ROUTES.iter().filter(|route| !route.is_post).map(|route| route.path);
    check(&mut browser, &mut pages().map(str::to_owned));

    let hostile =
        Mail::phish(0).from("\"<img src=//x.example>\" <service@secure-login.example>").subject(
            &format!("<script>alert(1)</script> P\u{430}yPal \u{202e}fdp.exe {}", "W".repeat(150)),
        );
    let id = receive(&daemon, [hostile.clone(), Mail::ham(0), hostile]).remove(2);
    let model = crate::support::model_with_threshold(&daemon.scratch, 0.01);
    daemon.command(["model", "try"]).arg(&model).succeeds();
    let model = phishd::detector::Model::load(&model).unwrap();
    browser.become_a_dark_phone();
    let query = |path| match path {
        "messages" => path.to_owned(),
        _ => format!("{path}?id={id}&effect=block&model={}", model.id()),
    };
    check(&mut browser, &mut pages().map(query));

    browser.go(&daemon.url(&format!("/message?id={id}")));
    for expected in ["<script>alert(1)</script>", "U+0430", "U+202E", "<img src=//x.example>"] {
        assert_shows(&mut browser, expected);
    }
    assert!(
        browser
            .requests()
            .iter()
            .all(|url| url.starts_with(&daemon.url("/")) || url.starts_with("data:"))
    );
    assert!(
        browser.problems().iter().all(|problem| problem.contains("status of 4")),
        "{:?}",
        browser.problems()
    );
}
