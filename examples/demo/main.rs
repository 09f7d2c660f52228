//! Starts a throwaway daemon with a month of generated mail, and prints a link to its console.
//!
//! The mail goes through the real pipeline and monitor, dated in the past. Nothing is looked up, no mail
//! server is touched, and Ctrl-C removes it all.

mod mail;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result};
use arc_swap::ArcSwap;
use phishd::clock::{DAY, now};
use phishd::corpus::Label;
use phishd::daemon::{self, Monitor};
use phishd::drift::{Clues, Labeller, Operator, Submission};
use phishd::mail::{Alignment, Authentication, DmarcPolicy, Message};
use phishd::pipeline::{Context, RecordId, Setup};
use phishd::postmaster::sign_ins;
use phishd::senders::{Memory, Sent, domain_of};
use phishd::settings::{Settings, Source};
use phishd::store::{Blocking, SignIn};
use rand::RngExt;
use rand::seq::SliceRandom;

use self::mail::{Letter, SITE, Writer};

const MOMENT: Duration = Duration::from_millis(50);
/// The last days, in which some regular senders' mail has changed.
const LATELY: i64 = 3;

struct Site {
    setup: Arc<Setup>,
    monitor: Monitor,
    truth: HashMap<RecordId, Label>,
}

impl Site {
    fn open(settings: &Settings) -> Result<Self> {
        let setup = Arc::new(Setup {
            memory: Arc::new(Memory::loading()),
            ..Setup::load(settings.clone())?
        });
        let monitor = Monitor::start(&Arc::new(ArcSwap::new(setup.clone())))?;
        while !monitor.status().store.up {
            thread::sleep(MOMENT);
        }
        Ok(Self { setup, monitor, truth: HashMap::new() })
    }

    fn send(&self, Letter { from, to, raw, .. }: Letter, at: i64) {
        let sent = Sent::of(&from, &[to], &Message::parse(raw.as_bytes()), &self.setup.site);
        sent.into_iter().for_each(|sent| self.monitor.outgoing(sent, at));
    }

    fn receive(
        &mut self,
        Letter { from, to, raw, is_proven, is_phishing }: Letter,
        at: i64,
    ) -> RecordId {
        let domains = Vec::from_iter(is_proven.then(|| domain_of(&from).to_owned()));
        let (alignment, policy) = match is_proven {
            true => (Alignment::Aligned, DmarcPolicy::Enforce),
            false => (Alignment::Unaligned, DmarcPolicy::Absent),
        };
        let context = Context {
            queue_id: format!("{:010X}", self.truth.len() * 7919 + 0x4A_0000_0000),
            client: Some([192, 0, 2, 25].into()),
            authentication: Some(Authentication {
                alignment,
                policy,
                signers: domains.clone(),
                domains,
            }),
            sender: from,
            recipients: vec![to],
            ..Context::default()
        };
        let (record, message) =
            self.setup.receive_at(at, || Message::parse(raw.as_bytes()), context);
        let (id, clues) =
            (record.id, Clues::of(&record, &message, &self.setup, self.monitor.lot()));
        self.monitor.incoming(record, clues);
        self.truth.insert(id, if is_phishing { Label::Phish } else { Label::Ham });
        id
    }

    /// The 24 hours from `start`.
    fn day(&mut self, writer: &mut Writer, start: i64, is_lately: bool) {
        let is_weekend = matches!((start / DAY + 1) % 7, 2 | 3);
        let size = writer.random.random_range(55..75) / if is_weekend { 2 } else { 1 };
        let mut letters = Vec::new();
        for turn in 0..size {
            let [question, answer] = writer.conversation();
            self.send(question, start);
            letters.extend([
                answer,
                writer.notice(is_lately),
                writer.notice(is_lately),
                writer.stranger(),
            ]);
            if turn % 12 == 0 {
                let copies = if writer.random.random_bool(0.1) { 12 } else { 1 };
                letters.extend(writer.lure(copies));
            }
        }
        letters.shuffle(&mut writer.random);
        let gap = DAY / letters.len() as i64;
        for (letter, place) in letters.into_iter().zip(0..) {
            self.receive(letter, start + place * gap);
        }
    }
}

fn fill(settings: &Settings) -> Result<()> {
    let (mut site, mut writer) = (Site::open(settings)?, Writer::new());
    // The first few days make the senders regular.
    for ago in [70, 60, 50, 40].into_iter().chain((1..=29).rev()) {
        site.day(&mut writer, now() - ago * DAY, ago <= LATELY);
    }
    let wave = writer
        .quiet_lure(9)
        .into_iter()
        .zip(0..)
        .map(|(letter, copy)| site.receive(letter, now() - 600 + copy));
    let wave: Vec<_> = wave.collect();
    site.monitor.stop();

    // Users have reported that wave, and the postmaster has reviewed all but the last days.
    let mut operator = Operator::labelling(settings)?;
    for (&id, user) in wave.iter().zip(0..4) {
        let by = Labeller::User { account: 0, name: format!("user{user}"), daily_cap: 1 };
        let report = Submission { id: Some(id), label: Label::Phish, by };
        operator.run(async |store| report.record(store, None, &site.setup.host, now()).await)?;
    }
    for question in
        operator.questions()?.iter().filter(|own| own[0].at < now() - LATELY * DAY).take(600)
    {
        operator.review(
            &Vec::from_iter(question.iter().map(|own| own.id)),
            site.truth[&question[0].id],
        )?;
    }
    Ok(())
}

fn print_link(settings: &Settings) -> Result<()> {
    let home = loop {
        match sign_ins::home(settings) {
            Ok(home) => break home,
            Err(_) => thread::sleep(MOMENT),
        }
    };
    let guest = SignIn {
        number: 0,
        name: "guest".into(),
        read_only: false,
        domain: None,
        opened: false,
        expires: now() + DAY,
    };
    let (_, link) = Blocking::writing(settings)?
        .run(async |store| sign_ins::invite(store, &guest, &home).await)?;
    println!("\nOpen this link. It signs you in once:\n\n  {link}\n");
    println!("There is no mail server behind it, so nothing is held and nothing can be retracted.");
    println!("Ctrl-C stops the daemon and removes {}.", settings.state.display());
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::Builder::new().prefix("phishd-demo-").tempdir()?;
    let file = folder.path().join("phishd.toml");
    // These paths lead nowhere, which keeps the console away from this machine's own mail.
    let text = format!(
        "state = '.'\nlisten = 'unix:milter'\nhttp = '127.0.0.1:0'\nauth.verify = false\nmonitor.host = 'demo'\n\
         site.domains = ['{SITE}']\nsite.verifiers = [{{ authserv_id = 'demo', methods = ['dmarc'] }}]\n\
         servers = {{ postfix = 'none', dovecot = 'none', helper = 'none' }}\n"
    );
    std::fs::write(&file, text)?;
    let source = Source { file: Some(file), ..Source::default() };
    let settings = source.load()?;
    println!("Sending a month of generated mail through the filter...");
    fill(&settings).context("cannot fill the store")?;
    thread::spawn(move || {
        print_link(&settings).inspect_err(|error| eprintln!("no link: {error:#}"))
    });
    daemon::serve(source)
}
