//! Reads a settings file as people save it: any line ending, a byte-order mark, keys in any case.
//!
//! Every error is one line that starts with the file and line number.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::Settings;

/// It shows every setting, in its section.
const SHIPPED: &str = include_str!("../../conf/phishd.toml");

/// What is wrong, and at which byte.
struct Fault(usize, String);

impl Fault {
    fn new(error: &toml::de::Error, text: &str) -> Self {
        let span = error.span().unwrap_or_default();
        let message = match error.message() {
            "duplicate key" => set_twice(text.get(span.clone()).unwrap_or_default()),
            message => unknown_key(message).unwrap_or_else(|| {
                match message.split_once("expected struct ") {
                    Some((found, _)) => format!("{found}expected a section or {{ key = value }}"),
                    None => {
                        message.replace("expected f64", "expected a bare number; 0.5% is 0.005")
                    }
                }
            }),
        };
        Self(span.start, message)
    }
}

fn set_twice(name: &str) -> String {
    format!("\"{name}\" is set twice; join the two")
}

pub(super) fn read(path: &Path) -> Result<Settings> {
    let bytes = std::fs::read(path)
        .with_context(|| format!("cannot read the settings file {}", path.display()))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut settings = parse(&text).map_err(|Fault(at, message)| {
        let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        anyhow!("{}:{line}: {message}", path.display())
    })?;
    let valid = settings.policy.validate(&settings.domains);
    valid.and(settings.monitor.validate()).with_context(|| path.display().to_string())?;
    settings.anchor(path.parent().unwrap_or(path));
    Ok(settings)
}

fn parse(text: &str) -> Result<Settings, Fault> {
    let mut table = DeTable::parse(text).map_err(|error| Fault::new(&error, text))?;
    fold_keys(table.get_mut())?;
    Settings::deserialize(Deserializer::from(table)).map_err(|error| Fault::new(&error, text))
}

/// Makes `Subject-Tag` read as `subject_tag`, at every depth.
fn fold_keys(table: &mut DeTable) -> Result<(), Fault> {
    for (key, mut value) in std::mem::take(table) {
        fold_value(value.get_mut())?;
        let name = key.get_ref().to_lowercase().replace('-', "_");
        if table.insert(Spanned::new(key.span(), name.clone().into()), value).is_some() {
            return Err(Fault(key.span().start, set_twice(&name)));
        }
    }
    Ok(())
}

fn fold_value(value: &mut DeValue) -> Result<(), Fault> {
    match value {
        DeValue::Table(table) => fold_keys(table),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| fold_value(item.get_mut())),
        _ => Ok(()),
    }
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn unknown_key(message: &str) -> Option<String> {
    let mut names = message.strip_prefix("unknown field ")?.split('`').skip(1).step_by(2);
    let (key, known) = (names.next()?, names.collect::<Vec<_>>());
    if let Some(place) = place_of(key) {
        return Some(format!("the setting \"{key}\" belongs {place}"));
    }
    let distance = |name: &&&str| strsim::damerau_levenshtein(key, name);
    Some(match known.iter().min_by_key(distance).filter(|name| distance(name) <= 2) {
        Some(name) => format!("unknown setting \"{key}\"; did you mean \"{name}\"?"),
        None => format!("unknown setting \"{key}\"; this section takes {}", known.join(", ")),
    })
}

/// Where the shipped file has `key`.
fn place_of(key: &str) -> Option<String> {
    let (mut section, mut places) = (None, Vec::new());
    for line in SHIPPED.lines() {
        let line = line.trim_start_matches(['#', ' ']);
        if line.starts_with('[') {
            section = Some(line);
        } else if line.starts_with(&format!("{key} = ")) {
            places.push(
                section
                    .map_or("above the first section".to_owned(), |name| format!("under {name}")),
            );
        }
    }
    (!places.is_empty()).then(|| places.join(" or "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Action;

    fn load(bytes: impl AsRef<[u8]>) -> Result<Settings, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("phishd.toml");
        std::fs::write(&path, bytes).unwrap();
        read(&path).map_err(|error| {
            format!("{error:#}").replace(&format!("{}/", folder.path().display()), "")
        })
    }

    #[test]
    fn the_shipped_file_states_the_defaults() {
        assert_eq!(load(SHIPPED), Ok(Settings::default()));
        let defaults = regex::Regex::new(r"(?m)^#(\w+ = )").unwrap().replace_all(SHIPPED, "$1");
        assert_ne!(defaults, SHIPPED);
        assert_eq!(load(&*defaults), Ok(Settings::default()));
    }

    #[test]
    fn the_examples_in_the_shipped_file_are_valid() {
        let examples =
            regex::Regex::new(r"(?m)^#   (\w+ = |\[\[)").unwrap().replace_all(SHIPPED, "$1");
        assert_ne!(load(&*examples).unwrap(), Settings::default());
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "[policy]\naction = \"tag\"\nsubject_tag = \"[Fake]\"\n";
        let expected = load(clean).unwrap();
        assert_eq!(expected.policy.action, Action::Tag);
        let utf16: Vec<u8> =
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let variants = [
            clean.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{clean}").into_bytes(),
            utf16,
            b"# caf\xe9\n[Policy]\nACTION = 'Tag'\nSubject-Tag = '[Fake]'".to_vec(),
        ];
        for variant in variants {
            assert_eq!(load(variant).as_ref(), Ok(&expected));
        }
    }

    #[test]
    fn an_error_names_its_line_and_the_next_step() {
        for (text, expected) in [
            (
                "\n[policy]\nacton = 'tag'",
                "phishd.toml:3: unknown setting \"acton\"; did you mean \"action\"?",
            ),
            (
                "[socket]\nowner = 'x'",
                "phishd.toml:2: unknown setting \"owner\"; this section takes mode, group",
            ),
            ("[policy]\naction = 'drop'", "phishd.toml:2: \"drop\" is not an action"),
            (
                "[socket]\nmode = 660",
                "phishd.toml:2: invalid type: integer `660`, expected a string",
            ),
            ("[limits]\nconnections = 0", "phishd.toml:2: must be at least 1"),
            ("[limits]\nscan_seconds = -1", "phishd.toml:2: must be a number of seconds"),
            (
                "[exceptions]\nrelays = ['10.0.0.0/33']",
                "phishd.toml:2: \"10.0.0.0/33\" is not a network",
            ),
            ("[site]\n[policy]\n[site]", "phishd.toml:3: \"site\" is set twice"),
            (
                "[monitor]\ndomains = 'example.org'",
                "phishd.toml:2: the setting \"domains\" belongs under [site]",
            ),
            ("[site]\nlisten = 'inet:8897'", "belongs above the first section"),
            ("[monitor]\ntarget_fpr = '0.5%'", "0.5% is 0.005"),
            ("[policy]\nsure_action = 'reject'", "sure_action needs policy.sure_threshold"),
            ("[site]\nverifiers = ['mx']", "expected a section or { key = value }"),
            ("[policy]\nsure_threshold = 99", "sure_threshold must be between 0 and 1"),
            (
                "[policy]\naction = 'reject'\nsure_action = 'tag'\nsure_threshold = 0.9",
                "sure_action is milder than action",
            ),
            ("[[domain]]\nname = 'a.example'\n[[domain]]\nname = 'A.example'", "listed twice"),
            (
                "[[domain]]\nname = 'ann@a.example'",
                "phishd.toml:2: \"ann@a.example\" is not a domain",
            ),
            ("http = 'off'\nHTTP = 'off'", "\"http\" is set twice"),
        ] {
            let error = load(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn one_string_stands_for_a_list() {
        let listed = load("[site]\ndomains = ['example.org']").unwrap();
        assert_eq!(load("[site]\ndomains = 'example.org'"), Ok(listed));
    }

    #[test]
    fn relative_paths_start_at_the_file() {
        let settings = load("state = 'state'\nlisten = 'unix:milter.sock'").unwrap();
        let folder = settings.state.parent().unwrap();
        assert!(folder.is_absolute());
        assert_eq!(
            settings.listen[0].to_string(),
            format!("unix:{}/milter.sock", folder.display())
        );
    }
}
