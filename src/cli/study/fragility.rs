//! `phishd study fragility`.

#[derive(clap::Args)]
pub struct Choice {}

pub fn run(_: &super::Run, _: &Choice) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("not written yet")
}
