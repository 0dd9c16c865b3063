//! The git hooks: judging a push within its deadline, and the work that follows it.

pub mod arrivals;
pub mod catch_up;
mod examine;
mod incoming;
pub mod input;
pub mod notice;
pub mod notify;
pub mod receive;
mod record;
pub mod review;
pub mod settings;
mod watchdog;

use std::process::Command;

/// Keeps a child apart from this process's group, so that either can be killed without the other.
fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}
