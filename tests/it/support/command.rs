//! Runs a command to its end and keeps what it printed.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

pub fn phishd() -> Command {
    Command::new(env!("CARGO_BIN_EXE_phishd"))
}

#[derive(Debug)]
pub struct Ran {
    /// -1 if a signal ended the command.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Standard output, or a panic with all the output if the command failed.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert!(self.code == 0, "exit code {}\n{}{}", self.code, self.stdout, self.stderr);
        self.stdout
    }
}

pub trait Run {
    fn run_with(&mut self, input: &[u8]) -> Ran;

    fn run(&mut self) -> Ran {
        self.run_with(b"")
    }

    #[track_caller]
    fn succeeds(&mut self) -> String {
        self.run().succeeded()
    }
}

impl Run for Command {
    fn run_with(&mut self, input: &[u8]) -> Ran {
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            // A command may exit without reading, which is no fault of the writer.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
