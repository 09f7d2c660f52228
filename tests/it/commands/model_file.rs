use phishd::detector::{Features, Model, Site};
use phishd::mail::Message;

use crate::support::{Mail, project_file};

#[test]
fn the_built_in_model_is_small_and_holds_no_text() {
    let bytes = std::fs::read(project_file("model/builtin.model")).unwrap();
    assert!(bytes.len() < 8 << 20);
    assert_eq!(Model::builtin().unwrap().to_bytes(), bytes);
    for word in ["your", "http", "Dear", "account"] {
        assert!(memchr::memmem::find(&bytes, word.as_bytes()).is_none(), "{word}");
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused_with_the_cause() {
    let good = Model::builtin().unwrap().to_bytes();
    let changed = |at: usize| {
        let mut bytes = good.clone();
        bytes[at] ^= 2;
        bytes
    };
    for (bytes, cause) in [
        (Vec::new(), "not a phishd model"),
        (changed(8), "format version 3"),
        (changed(good.len() / 2), "checksum"),
        (good[..good.len() - 1].to_vec(), "checksum"),
    ] {
        let error = Model::from_bytes(&bytes).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn stored_features_score_as_the_message_did() {
    let (model, site) = (Model::builtin().unwrap(), Site::default());
    let assessment = model.assess(&Message::parse(&Mail::phish(1).bytes()), &site);
    let stored = Features::from_bytes(&assessment.features.to_bytes()).unwrap();
    assert_eq!(model.score_features(&stored), Some(assessment.score));
}

/// Every later release must read this file, and hash words as it was trained to.
#[test]
fn a_version_1_file_gives_the_score_that_it_always_did() {
    let mut bytes = Vec::new();
    let packed = &include_bytes!("version-1.model.gz")[..];
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut bytes).unwrap();
    let model = Model::from_bytes(&bytes).unwrap();
    let message = Message::from_text("", "the account and the mailbox");
    assert_eq!((model.id(), model.reference_scores().len()), ("13466e22a959", 2));
    assert!((model.assess(&message, &Site::default()).score.get() - 0.292622205).abs() < 1e-8);
}
