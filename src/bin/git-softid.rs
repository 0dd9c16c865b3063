//! Makes `git softid` run the `softid` that is installed beside this program.

use std::env;
use std::io;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("git-softid: cannot run softid: {error}; keep the two programs in one folder");
        ExitCode::from(2)
    })
}

fn run() -> io::Result<ExitCode> {
    let program = env::current_exe()?.canonicalize()?.with_file_name(format!("softid{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    Ok(ExitCode::from(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2)))
}
