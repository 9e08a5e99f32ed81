//! Gives the release build `seldom.ld`.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=seldom.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    // A linker that the user chose, such as mold, may not read scripts.
    let default_linker = variable("RUSTC_LINKER").is_empty() && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if default_linker && variable("CARGO_CFG_TARGET_OS") == "linux" && variable("PROFILE") == "release" {
        println!("cargo::rustc-link-arg-bins=-T{}/seldom.ld", variable("CARGO_MANIFEST_DIR"));
    }
}
