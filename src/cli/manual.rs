//! `phishd manual`: man pages and shell completions, made from the command line's own help.
//!
//! They go where they would lie under `/usr/share`, so a package needs no further step.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "phishd"),
    (Shell::Zsh, "zsh/vendor-completions", "_phishd"),
    (Shell::Fish, "fish/vendor_completions.d", "phishd.fish"),
];

#[derive(clap::Args)]
pub struct Args {
    /// A `share` folder, such as /usr/local/share
    share: PathBuf,
}

pub fn run(Args { share }: Args) -> Result<ExitCode> {
    write(&share).with_context(|| format!("cannot write under {}", share.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write(share: &Path) -> Result<()> {
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(Cli::command(), folder("man/man1")?)?;
    for (shell, name, file) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "phishd", &mut script);
        fs::write(folder(name)?.join(file), script)?;
    }
    Ok(())
}
