//! Block lists, in the forms in which they are published and saved.

use phishd::detector::Site;
use phishd::mail::{Link, Origin};
use phishd::policy::BlockList;

use super::*;
use crate::support::Scratch;

const ENTRIES: [&str; 7] = [
    "https://forms.office.com/pages/response.aspx#id=1",
    "https://forms.office.com/pages/response.aspx",
    "http://lure.example/",
    "https://hacked.example/wp/a,b.php",
    "https://docs.google.com/forms/d/e/1FAI/viewform",
    "https://drive.google.com/open?id=1AbC",
    "https://sites.google.com/",
];

#[test]
fn each_format_blocks_the_listed_pages_and_no_shared_host() {
    let rows = |row: &dyn Fn(&str) -> String, between: &str| ENTRIES.map(row).join(between);
    let plain = rows(&str::to_owned, "\n");
    let detail = "https://detail.example/7";
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}# OpenPhish\r\n\r\n{}\r\n", plain.replace('\n', "\r\n")),
        format!(
            "phish_id,url,phish_detail_url,target\n{}",
            rows(&|url| format!("7,\"{url}\",{detail},Other"), "\n")
        ),
        format!("Our export\n\nURL;Note\n{}\n;\n", rows(&|url| format!("{url};{detail}"), "\n")),
        format!(
            "####\n# URLhaus #\n#\n# id,dateadded,url,urlhaus_link\n{}",
            rows(&|url| format!(r#""7","2027-01-01 00:00:00","{url}","{detail}""#), "\r\n")
        ),
        format!(
            "[{}]",
            rows(
                &|url| format!(
                    r#"{{"url":"{}","phish_detail_url":"{detail}"}}"#,
                    url.replace('/', r"\/")
                ),
                ","
            )
        ),
        format!(
            r#"{{"7":[{}]}}"#,
            rows(&|url| format!(r#"{{"url":"{url}","urlhaus_link":"{detail}"}}"#), ",")
        ),
        format!("id,url\r{}", rows(&|url| format!("7,\"{url}\""), "\r")),
        plain.replace("http://lure.example/", "127.0.0.1\tlure.example"),
    ];
    let (scratch, site) = (Scratch::new(), Site::default());
    for (place, bytes) in texts.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        let list = BlockList::read(&scratch.write("list", bytes), &site).unwrap();
        assert_eq!((list.len(), list.too_wide, list.unreadable), (5, 2, 0), "form {place}");
        for (url, is_listed) in [
            ("https://WWW.lure.example/any/page", true),
            ("http://hacked.example/wp/./a%2Cb.php?email=ann", true),
            ("https://docs.google.com/forms/d/e/1FAI/viewform?usp=x#y", true),
            ("https://drive.google.com/open?id=1AbC&x", true),
            ("https://hacked.example/", false),
            ("https://docs.google.com/forms/d/e/2FAI/viewform", false),
            ("https://drive.google.com/open?id=1AbD", false),
            ("https://sites.google.com/view/club", false),
            ("https://forms.office.com/pages/response.aspx", true),
            ("https://forms.office.com/pages/response.aspx?id=2", false),
            (detail, false),
        ] {
            assert_eq!(
                list.holds(&Link::parse(url, Origin::Text).unwrap()),
                is_listed,
                "form {place}: {url}"
            );
        }
    }
}

#[test]
fn a_list_is_read_again_when_it_changes_and_kept_when_it_breaks() {
    let scratch = Scratch::new();
    let file = scratch.write("feed.txt", "https://first.example/a\n");
    let daemon = start(&format!("[rules]\nblock_lists = '{}'", file.display()));
    let linking = |host: &str| notice("pat@oakmere.example", &format!("https://{host}.example/a"));
    let report = send(&daemon, &linking("first")).header(REPORT);
    assert_eq!(field(report.clone(), "rule").unwrap(), "list");
    assert!(report.unwrap().contains("feed.txt"));

    scratch.write("feed.txt", "https://second.example/a\nhttps://third.example/a\n");
    daemon.wait_for_metric("phishd_block_list_entries", 2.0);
    scratch.write("feed.txt", "");
    daemon.wait_for_log("has become empty");
    scratch.write("feed.txt", "<html>Too many requests</html>");
    daemon.wait_for_metric("phishd_block_lists_failed", 1.0);
    assert!(run(&daemon, "check --offline").stdout.contains("a web page"));
    change(&daemon, "allow https://third.example/a");
    assert_eq!(
        ["first", "second", "third"].map(|host| verdict(&daemon, &linking(host))),
        ["clean", "phish", "clean"]
    );
}
