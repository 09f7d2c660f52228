use super::{command, json_lines};
use crate::support::{Mail, Run, Scratch, mbox, project_file};

#[test]
fn the_examples_get_the_verdicts_that_their_names_give() {
    let output =
        command(&Scratch::new(), "scan --json --explain").arg(project_file("examples")).succeeds();
    let lines = json_lines(&output);
    assert!(lines.len() >= 4);
    for line in &lines {
        let is_phish = line["source"].as_str().unwrap().contains("/phish-");
        assert_eq!(line["verdict"], if is_phish { "phish" } else { "clean" }, "{line}");
        assert_eq!(line["score"].as_f64() > line["threshold"].as_f64(), is_phish);
    }
    assert!(output.contains("claims to be PayPal, sent from account-review.example"), "{output}");
}

#[test]
fn lines_come_in_input_order_across_batches() {
    let folder = Scratch::new();
    let mail = (0..1200).map(|n| if n % 7 == 0 { Mail::phish(n) } else { Mail::ham(n) });
    let lines = json_lines(&command(&folder, "scan --json").run_with(&mbox(mail)).succeeded());
    assert_eq!(lines.len(), 1200);
    for (n, line) in lines.iter().enumerate() {
        assert_eq!(line["verdict"] == "phish", n % 7 == 0, "{line}");
    }
}

#[test]
fn an_unreadable_path_is_named_and_the_rest_is_still_scored() {
    let folder = Scratch::new();
    folder.write("one.eml", Mail::phish(1).bytes());
    let ran = command(&folder, "scan absent.eml one.eml").run();
    assert_eq!(ran.code, 2);
    assert!(
        ran.stderr.contains("absent.eml") && ran.stdout.starts_with("phish "),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_message_scores_the_same_with_any_line_ends() {
    let folder = Scratch::new();
    let text = std::fs::read_to_string(project_file("examples/phish-account.eml")).unwrap();
    let [lf, crlf, cr] = ["\n", "\r\n", "\r"].map(|end| {
        folder.write("one.eml", text.replace('\n', end));
        command(&folder, "scan --json --explain one.eml").succeeds()
    });
    assert_eq!((&crlf, &cr), (&lf, &lf));
}

#[test]
fn an_empty_file_gets_no_verdict() {
    let folder = Scratch::new();
    folder.write("lost.eml", "");
    let ran = command(&folder, "scan lost.eml").run();
    assert!(ran.code == 2 && ran.stderr.contains("found no mail"), "{}", ran.stdout);
}

#[test]
fn a_table_is_scanned_whatever_its_labels() {
    let folder = Scratch::new();
    folder.write("mail.csv", "body,label\nLunch at noon?,personal\nYour parcel waits,unsure\n");
    assert_eq!(json_lines(&command(&folder, "scan --json mail.csv").succeeds()).len(), 2);
}

#[test]
fn the_signals_shown_are_those_of_the_message_that_gave_the_score() {
    let folder = Scratch::new();
    let explain = |raw: &[u8]| {
        json_lines(&command(&folder, "scan --json --explain").run_with(raw).succeeded()).remove(0)
    };
    let phish = Mail::phish(1).bytes();
    let cover = b"From: Ann <ann@gmail.com>\r\nSubject: IS THIS GENUINE\r\nContent-Type: message/rfc822\r\n\r\n";
    let (alone, attached) = (explain(&phish), explain(&[cover, &phish[..]].concat()));
    assert_eq!((&attached["score"], &attached["signals"]), (&alone["score"], &alone["signals"]));
}

#[test]
fn mail_cannot_write_control_codes_to_the_terminal() {
    let folder = Scratch::new();
    let mail = Mail::phish(1).header("From", "PayPal <a@x\u{1b}[2J.example>");
    let output = command(&folder, "scan --explain").run_with(&mail.bytes()).succeeded();
    assert!(output.contains("claims to be PayPal") && !output.contains('\u{1b}'), "{output:?}");
}

#[test]
fn headers_that_servers_add_or_anyone_can_forge_leave_the_score_alone() {
    let folder = Scratch::new();
    let score = |mail: &Mail| {
        json_lines(&command(&folder, "scan --json").run_with(&mail.bytes()).succeeded())[0]["score"]
            .clone()
    };
    for mail in [Mail::ham(1), Mail::phish(1)] {
        let stamped = [
            ("Received", "from a.example by b.example; Mon, 2 Mar 2026 09:30:00 +0000"),
            ("Return-Path", "<bounce@other.example>"),
            ("Authentication-Results", "mx.example.org; dmarc=pass header.from=paypal.com"),
            ("X-Spam-Status", "No"),
            ("List-Id", "<users.example.org>"),
            ("In-Reply-To", "<1@example.org>"),
        ];
        let changed = stamped
            .iter()
            .fold(mail.clone().without("Date"), |mail, (name, value)| mail.add_header(name, value));
        assert_eq!(score(&changed), score(&mail));
    }
}

#[test]
fn a_structure_that_no_real_mail_has_is_flagged_and_named() {
    let nested: String = (0..20_000)
        .map(|n| format!("Content-Type: multipart/mixed; boundary=b{n}x\n\n--b{n}x\n"))
        .collect();
    let raw = format!("From: Office <office@example.com>\nSubject: Notes\n{nested}\nhello");
    let line =
        &json_lines(&command(&Scratch::new(), "scan --json").run_with(raw.as_bytes()).succeeded())
            [0];
    assert_eq!((&line["verdict"], &line["limits"][0]), (&"phish".into(), &"nesting".into()));
}
