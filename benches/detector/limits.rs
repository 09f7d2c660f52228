//! A fresh daemon's time and peak memory on mail at and past each stated limit.

use std::io::{Cursor, Read};
use std::time::Instant;

use anyhow::Result;
use data_encoding::BASE64_MIME;
use image::{GrayImage, ImageFormat, Luma};

use crate::support::{Daemon, Mail};

const FULL: usize = 16 << 20;

type Case = (&'static str, fn() -> String);

const CASES: [Case; 17] = [
    ("60 MB of text", || text(&fill("word after word\n", 60_000_000))),
    ("60 MB attachment", || mixed(&[text("hello"), file("application/zip", &vec![7; 45_000_000])])),
    ("20,000 nested parts", || {
        (0..20_000)
            .map(|n| format!("Content-Type: multipart/mixed; boundary=b{n}x\n\n--b{n}x\n"))
            .collect()
    }),
    ("20,000 nested messages", || {
        "Content-Type: message/rfc822\n\n".repeat(20_000) + &fill("text\n", FULL)
    }),
    ("2 million parts", || mixed(&vec![String::new(); 2_000_000])),
    ("100 messages of many senders", || {
        let inner = format!(
            "Content-Type: message/rfc822\n\n{}\nhello",
            format!("From: {}\n", fill("a@b.c,", 60_000)).repeat(2)
        );
        mixed(&vec![inner; 100])
    }),
    ("100,000 headers", || "X-Pad: x\n".repeat(100_000) + &text("hello")),
    ("200,000 links", || html(&links(200_000))),
    ("200,000 links in 200 parts", || mixed(&vec![html(&links(1000)); 200])),
    ("broken links", || text(&fill("http://% www.é\u{200d} \n", FULL))),
    ("one huge host name", || {
        html(&format!(
            "<a href='http://{}'>x</a>",
            ('\u{4e00}'..'\u{9000}').cycle().take(FULL / 3).collect::<String>()
        ))
    }),
    ("nested and stray tags", || {
        html(&("<div>".repeat(1000) + &fill("</i><b style=color:red>x\n", FULL)))
    }),
    ("a huge style sheet", || {
        html(&format!("<style>{}</style>x", fill(".a,.b{color:#fff;font-size:0}\n", FULL)))
    }),
    ("a PDF that inflates to 1 GB", || {
        let mut pdf =
            b"%PDF-1.7\n1 0 obj << /Type /ObjStm /Filter /FlateDecode >> stream\n".to_vec();
        flate2::read::ZlibEncoder::new(
            std::io::repeat(b'(').take(1 << 30),
            flate2::Compression::fast(),
        )
        .read_to_end(&mut pdf)
        .unwrap();
        file("application/pdf", &pdf)
    }),
    ("a PDF of tiny objects", || {
        file("application/pdf", fill("%PDF-obj /F(x) stream endstream ", FULL).as_bytes())
    }),
    ("a 400-megapixel image", || png(&GrayImage::new(20_000, 20_000))),
    ("images full of QR finders", || {
        let ring = |at: u32| (at / 3 % 9).abs_diff(3);
        let tiled = GrayImage::from_fn(2040, 2040, |x, y| {
            Luma([if matches!(ring(x).max(ring(y)), 0 | 1 | 3) { 0 } else { 255 }])
        });
        mixed(&vec![png(&tiled); 20])
    }),
];

pub fn run() -> Result<()> {
    println!("{:<30} {:>6} {:>8} {:>9}  verdict", "message", "MB", "seconds", "peak MiB");
    for (name, content) in CASES {
        let raw = format!("From: Office <office@example.com>\nSubject: Notes\n{}", content());
        let mail = Mail::raw("office@example.com", "reader@example.org", &raw);
        let daemon = Daemon::start("");
        let start = Instant::now();
        let verdict = daemon.milter().send(&mail).verdict().unwrap_or_default();
        let (seconds, peak) = (start.elapsed().as_secs_f64(), daemon.peak_bytes() >> 20);
        println!("{name:<30} {:>6.1} {seconds:>8.2} {peak:>9}  {verdict}", raw.len() as f64 / 1e6);
    }
    Ok(())
}

fn fill(unit: &str, bytes: usize) -> String {
    unit.repeat(bytes / unit.len())
}

fn links(count: usize) -> String {
    (0..count).map(|n| format!("<a href=http://h{n}.example/>link</a>\n")).collect()
}

fn text(body: &str) -> String {
    format!("Content-Type: text/plain\n\n{body}")
}

fn html(body: &str) -> String {
    format!("Content-Type: text/html\n\n{body}")
}

fn file(kind: &str, bytes: &[u8]) -> String {
    format!(
        "Content-Type: {kind}\nContent-Transfer-Encoding: base64\n\n{}",
        BASE64_MIME.encode(bytes)
    )
}

fn png(image: &GrayImage) -> String {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::Png).unwrap();
    file("image/png", bytes.get_ref())
}

fn mixed(parts: &[String]) -> String {
    format!("Content-Type: multipart/mixed; boundary=b\n\n--b\n{}\n--b--\n", parts.join("\n--b\n"))
}
