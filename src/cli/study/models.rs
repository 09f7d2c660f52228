//! `phishd study models`.

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: super::Run,
}

pub fn run(args: Args) -> anyhow::Result<std::process::ExitCode> {
    args.run.manifest::<toml::Table>("")?;
    anyhow::bail!("not written yet")
}
