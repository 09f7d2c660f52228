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
