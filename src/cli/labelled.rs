//! What `train`, `calibrate` and `evaluate` share: the flags that name mail, and what they print of it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::progress;
use crate::corpus::Label;
use crate::detector::dataset::{self, Manifest, Sample, Source};
use crate::detector::{Model, Score};
use crate::mail::Message;
use crate::stats::threshold::share_above;

/// How many of the highest-scoring legitimate messages are listed.
const SUSPECTS: usize = 10;

#[derive(clap::Args)]
pub struct Mail {
    /// Legitimate mail; a Maildir's Junk, Trash, Sent and Drafts are skipped
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub ham: Vec<PathBuf>,
    /// Phishing
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub phish: Vec<PathBuf>,
    /// A list of labelled sources, such as conf/training.toml
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// The folder that holds the manifest's sources [default: the manifest's own]
    #[arg(long, value_name = "DIR", requires = "manifest")]
    data: Option<PathBuf>,
}

impl Mail {
    pub fn manifest(&self) -> Result<Manifest> {
        let mut manifest = match &self.manifest {
            Some(path) => Manifest::load(path, self.data.as_deref())?,
            None => Manifest::default(),
        };
        manifest.sources.extend(self.ham.iter().map(|path| Source::given(path, Label::Ham)));
        manifest.sources.extend(self.phish.iter().map(|path| Source::given(path, Label::Phish)));
        Ok(manifest)
    }
}

/// A false-positive rate, as a share or a percentage.
pub fn rate(text: &str) -> Result<f64> {
    let decimal = text.trim().replace(',', ".");
    let rate = match decimal.strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>()? / 100.0,
        None => decimal.parse()?,
    };
    ensure!(rate > 0.0 && rate < 0.5, "give a share such as 0.005, or a percentage such as 0.5%");
    Ok(rate)
}

/// Reads the sources, and says on standard error how much each source and Maildir folder gave.
pub fn load<T: Send>(
    manifest: &Manifest,
    reduce: impl Fn(&Message) -> T + Sync,
) -> Result<Vec<Sample<T>>> {
    let counter = progress::spinner("reading");
    let samples = dataset::load(manifest, reduce, || counter.inc(1))?;
    drop(counter);
    let counts =
        samples.iter().counts_by(|sample| (sample.source, sample.folder.as_deref(), sample.label));
    for ((source, folder, label), count) in counts.into_iter().sorted() {
        let folder =
            folder.map(|folder| format!(", folder {}", printable(folder))).unwrap_or_default();
        eprintln!("{count:>8} {label:<5} {}{folder}", manifest.sources[source].name);
    }
    Ok(samples)
}

/// Text from mail or a file name, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let is_control = |next: char| {
        next.is_control() || matches!(next, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_control, "\u{fffd}")
}

/// Lists the "ham" that the base model flags, or that sets the threshold: real mailboxes hold some phishing.
pub fn list_suspects<'a>(
    out: &mut impl Write,
    ham: impl Iterator<Item = (f64, &'a str)>,
) -> Result<()> {
    let highest = ham.k_largest_by(SUSPECTS, |a, b| a.0.total_cmp(&b.0)).collect_vec();
    if !highest.is_empty() {
        writeln!(
            out,
            "Highest-scoring ham. Move any that is phishing out of the way, and run this again:"
        )?;
    }
    highest.iter().try_for_each(|(score, origin)| {
        Ok(writeln!(out, "  {} {}", Score::new(*score), printable(origin))?)
    })
}

/// Scores under the old model and the new one.
pub struct Change<'a> {
    pub old: &'a Model,
    pub new: &'a Model,
    pub ham: [Vec<f64>; 2],
    pub phish: [Vec<f64>; 2],
}

impl Change<'_> {
    /// Says what the change gains and costs, and refuses one that forgets phishing.
    pub fn judge(&self, out: &mut impl Write, min_catch_rate: f64) -> Result<()> {
        let (before, after) = (self.old.threshold(), self.new.threshold());
        writeln!(out, "{:<44} {:>8} {:>8}", "", "before", "after")?;
        writeln!(out, "{:<44} {:>8} {:>8}", "threshold", before.to_string(), after.to_string())?;
        let carried = [self.old.reference_scores(), self.new.reference_scores()];
        let mut lowest = None;
        for (is_phish, what, [old, new]) in [
            (false, "your ham flagged", &self.ham),
            (true, "your phishing caught", &self.phish),
            (true, "the model's own phishing caught", &carried),
        ] {
            if !old.is_empty() {
                let (was, is) = (share_above(old, before.get()), share_above(new, after.get()));
                writeln!(
                    out,
                    "{:<44} {:>7.2}% {:>7.2}%",
                    format!("{what} ({})", old.len()),
                    100.0 * was,
                    100.0 * is
                )?;
                lowest = lowest.or((is_phish && is < was && is < min_catch_rate).then_some(is));
            }
        }
        if let Some(caught) = lowest {
            bail!(
                "refusing a model that catches {:.0}% of phishing, under [monitor] min_catch_rate ({:.0}%). Take any phishing out of the ham; if there is none, `phishd train --base` may do better, or a higher --target",
                100.0 * caught,
                100.0 * min_catch_rate
            );
        }
        Ok(())
    }
}

/// Saves `model`, and says what it promises and how to put it to use.
pub fn deliver(
    out: &mut impl Write,
    model: &Model,
    path: &std::path::Path,
    flags: &str,
) -> Result<()> {
    model.save(path)?;
    let calibration = model.calibration();
    let shown = path.display();
    writeln!(out, "Wrote {shown}: model {}, threshold {}.", model.id(), model.threshold())?;
    if calibration.on_site {
        writeln!(
            out,
            "On mail like these {} messages, at most {}% of ham is flagged, with 95% confidence.",
            calibration.ham,
            (calibration.target_fpr * 1e6).round() / 1e4
        )?;
    }
    Ok(writeln!(out, "To put it to use: phishd model install{flags} {shown}")?)
}
