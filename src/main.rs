//! The `softid` program.

// Reading history allocates on every thread, which the system allocators do slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The kernel clears every fresh page, so freed memory is kept for reuse, and none is taken in huge pages:
/// clearing those is a third of a short command's time.
fn tune_allocator() {
    // SAFETY: options may be set while no other thread runs.
    unsafe { mimalloc::sys::mi_option_set_default(mimalloc::sys::mi_option_purge_delay, -1) };
    // mimalloc has an option for this too, but reads it before `main`.
    // SAFETY: the call takes no pointer.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize);
    }
}

fn main() -> std::process::ExitCode {
    tune_allocator();
    softid::cli::main()
}
