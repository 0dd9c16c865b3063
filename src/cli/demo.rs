//! `softid demo`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Status;
use super::output::write_to;
use crate::demo::{self, Scene};
use crate::report::page::{BOLD, DIM, NOTICE, PLAIN, Page};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Build the repositories in this new folder and leave them there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<Status> {
    let temporary = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    let dir = args.keep.map_or_else(|| Ok(temporary.path().join("demo")), std::path::absolute)?;
    demo::run(&dir, &super::hook::program()?, &mut |scene| {
        write_to(None, |out, look| {
            let mut page = Page::new(out, look);
            match scene {
                Scene::Caption(text) => page.line(0, &[(BOLD, text)]),
                Scene::Command { typed, output } => {
                    page.line(2, &[(DIM, "$ "), (NOTICE, typed)])?;
                    for line in output.lines() {
                        let text = line.trim_start();
                        page.line(2 + line.len() - text.len(), &[(PLAIN, text.trim_end())])?;
                    }
                    page.gap()
                }
            }
        })
    })?;
    Ok(Status::Clean)
}
