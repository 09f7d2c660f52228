//! The daemon.

pub mod settings;

pub use settings::Settings;
