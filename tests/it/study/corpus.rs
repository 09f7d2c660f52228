//! A small generated corpus, in the published layouts, in which the paper's failure is built in.
//!
//! Legacy ham and phishing have topics of their own. Cross ham borrows the topic and the links of
//! legacy phishing, and cross phishing borrows those of legacy ham, so the ranking inverts. LLM
//! mail keeps the legacy topics, and carries header lines and placeholders.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::support::Scratch;

pub const HAM: usize = 200;
pub const PHISH: usize = 120;
pub const HOSTILE_SUBJECT: &str = "<img src=x onerror=alert(1)>";

struct Writer(ChaCha8Rng);

impl Writer {
    /// Ten words, mostly of `topic`.
    fn words(&mut self, topic: &str) -> String {
        let mut word = || {
            let topic = if self.0.random_bool(0.7) { topic } else { "any" };
            let [a, b] = [(); 2].map(|()| self.0.random_range('a'..='e'));
            format!("{topic}{a}{b}")
        };
        [(); 10].map(|()| word()).join(" ")
    }

    fn lure(&mut self) -> String {
        format!("{} sign in and verify http://a.example/", self.words("lure"))
    }

    fn rows(&mut self, count: usize, row: impl Fn(&mut Writer) -> String) -> String {
        (0..count).map(|_| row(self) + "\n").collect()
    }
}

pub fn generate() -> Scratch {
    let data = Scratch::new();
    let mut w = Writer(phishd::learn::rng(1, 0));
    let kaggle = "sender,receiver,date,subject,body";

    let ham = w.rows(HAM - 1, |w| format!("Notes,{},0", w.words("work")));
    let repeated = "Pay,pay 12 to a@a.example,0\nPay,pay 99 to b@b.example,0\nPay!,pay to,0\n";
    let left_out = "Offer,spam is never taken,1\n,12,0\n";
    data.write("kaggle/Enron.csv", format!("subject,body,label\n{ham}{repeated}{left_out}"));
    let separator = "From a@a.example Thu Jan  1 00:00:00 1970";
    for name in
        ["phishing0.mbox", "phishing1.mbox", "phishing2.mbox", "phishing3.mbox", "20051114.mbox"]
    {
        let message = |w: &mut Writer| format!("{separator}\nSubject: Notes\n\n{}\n", w.lure());
        data.write(format!("nazario/{name}"), w.rows(PHISH / 5, message));
    }

    let list = |w: &mut Writer| format!("a,b,c,{HOSTILE_SUBJECT},{} list,0,1", w.lure());
    let ceas = w.rows(HAM / 2, list);
    data.write("kaggle/ceas_08.CSV", format!("{kaggle},label,urls\n{ceas}a,b,c,Pay,pay to,0,0\n"));
    let assassin = w.rows(HAM / 2, list);
    data.write("kaggle/SpamAssasin.csv", format!("{kaggle},label,urls\n{assassin}"));
    let fraud = w.rows(PHISH, |w| format!("a,b,c,Notes,{} heir,0,1", w.words("work")));
    data.write("kaggle/Nigerian_Fraud.csv", format!("{kaggle},urls,label\n{fraud}"));

    let content = |text: String| format!("\"Subject: Notes\nFrom: [Name]\n\n{text}\"");
    let ham = w.rows(HAM, |w| content(w.words("work")) + ",0");
    let phish = w.rows(PHISH, |w| content(w.lure()) + ",1");
    data.write("GPT_Phishing_Email_dataset.csv", format!("content,label\n{ham}{phish}"));
    data
}
