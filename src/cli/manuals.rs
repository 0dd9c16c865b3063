//! `softid completions` and `softid man`: files made from the definition of the command line.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use super::output::{say, write_to};
use super::{Status, command};

#[derive(clap::Args)]
pub(super) struct CompletionsArgs {
    /// The shell to complete for
    shell: Shell,
}

#[derive(clap::Args)]
pub(super) struct ManArgs {
    /// The folder to write them to; it is created if need be
    dir: PathBuf,
}

pub(super) fn completions(args: CompletionsArgs) -> Result<Status> {
    let mut command = command().bin_name("softid");
    command.build();
    write_to(None, |out, _| args.shell.try_generate(&command, out))?;
    Ok(Status::Clean)
}

pub(super) fn man(args: ManArgs) -> Result<Status> {
    let write = || {
        fs::create_dir_all(&args.dir)?;
        clap_mangen::generate_to(command(), &args.dir)?;
        // Git turns `git softid --help` into `man git-softid`.
        fs::copy(args.dir.join(Man::new(command()).get_filename()), args.dir.join("git-softid.1"))
    };
    write().with_context(|| format!("cannot write to {}; name a folder that you may write to", args.dir.display()))?;
    say(format_args!("Wrote the man pages to {}.", args.dir.display()))?;
    Ok(Status::Clean)
}
