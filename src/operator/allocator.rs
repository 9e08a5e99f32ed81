//! Settings for glibc's allocator, which reads them only when a process starts.

use std::{env, os::unix::process::CommandExt, process::Command};

/// By default each thread keeps a heap as large as it ever needed, and large buffers come to stay in it.
const SETTINGS: [(&str, &str); 2] = [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "524288")];

/// Starts this process over with the settings, unless it has one of them. If that fails, it goes on without.
pub fn configure() {
    if cfg!(target_env = "gnu")
        && SETTINGS.iter().all(|(name, _)| env::var_os(name).is_none())
        && let Ok(program) = env::current_exe()
    {
        drop(Command::new(program).args(env::args_os().skip(1)).envs(SETTINGS).exec());
    }
}
