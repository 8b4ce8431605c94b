//! Links a release build for Linux with `rare-code.ld`, if the linker takes it. Gold and mold do not.

use std::env::{var, var_os};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=rare-code.ld");
    let is = |name, value| var(name).is_ok_and(|it| it == value);
    if is("CARGO_CFG_TARGET_OS", "linux")
        && is("PROFILE", "release")
        && let Ok(dir) = var("CARGO_MANIFEST_DIR")
        && let argument = format!("-T{dir}/rare-code.ld")
        && links_with(&argument) == Some(true)
    {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

/// Whether an empty program links with this argument, and with the flags of the real one.
fn links_with(argument: &str) -> Option<bool> {
    let dir = PathBuf::from(var_os("OUT_DIR")?);
    fs::write(dir.join("empty.rs"), "fn main() {}").ok()?;
    let mut rustc = Command::new(var_os("RUSTC")?);
    rustc.arg(dir.join("empty.rs")).arg("--out-dir").arg(dir).args(["--target", &var("TARGET").ok()?]);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Some(rustc.arg(format!("-Clink-arg={argument}")).output().ok()?.status.success())
}
