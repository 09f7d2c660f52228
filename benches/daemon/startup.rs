//! From starting the process to the first verdict, for `serve` and for `scan`.

use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use super::support::{Milter, Process, Run, Scratch, Socket, isolate, phishd};
use super::{Plan, quantile};

const RUNS: usize = 21;

pub fn run(plan: &Plan) {
    isolate();
    let (scratch, address) = (Scratch::new(), ([127, 0, 0, 1], 8897).into());
    let command = |name: &str| {
        let mut command = phishd();
        command.args([name, "--config", "/dev/null", "--state"]).arg(scratch.join("state"));
        command
    };
    let (mut serve, mut scan) = (Vec::new(), Vec::new());
    for mail in plan.mail.iter().take(RUNS) {
        let start = Instant::now();
        let mut daemon = Process::spawn("phishd", command("serve"));
        while TcpStream::connect(address).is_err() {
            assert!(daemon.is_running());
            thread::sleep(Duration::from_micros(200));
        }
        assert!(Milter::connect(&Socket::Tcp(address)).send(mail).verdict().is_some());
        serve.push(start.elapsed().as_secs_f64() * 1e3);
        drop(daemon);

        let start = Instant::now();
        assert!(!command("scan").arg("-").run_with(&mail.bytes()).stdout.is_empty());
        scan.push(start.elapsed().as_secs_f64() * 1e3);
    }
    println!("\n| From the start to the first verdict | Median, ms |\n|---|--:|");
    println!(
        "| `phishd serve` | {:.1} |\n| `phishd scan` | {:.1} |",
        quantile(serve, 0.5),
        quantile(scan, 0.5)
    );
}
