//! Builds `topologies/` into the binary, and sets its link flags.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with('.') || entry.file_name() == "results" {
            continue;
        }
        if entry.path().is_dir() { list(&entry.path(), files)? } else { files.push(entry.path()) }
    }
    Ok(())
}

fn output_of(program: &str, arguments: &[&str]) -> Result<String, Box<dyn std::error::Error>> {
    let output = Command::new(program)
        .args(arguments)
        .output()
        .map_err(|error| format!("{program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Linker options that name every symbol of the C libraries. LLD lays out the global offset table
/// in the order in which it meets symbols, so this gathers the few entries that the loader writes
/// in one page. Spread among the other 60,000, they cost each node 25 private pages.
fn c_symbols_first() -> Result<String, Box<dyn std::error::Error>> {
    let mut options = String::new();
    for library in ["libc.so.6", "libm.so.6", "libgcc_s.so.1"] {
        let path = output_of("cc", &[&format!("-print-file-name={library}")])?;
        for symbol in
            output_of("nm", &["--dynamic", "--defined-only", "--portability", path.trim()])?.lines()
        {
            writeln!(options, "--undefined={}", symbol.split(['@', ' ']).next().unwrap_or(symbol))?;
        }
    }
    Ok(options)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../topologies").canonicalize()?;
    println!("cargo::rerun-if-changed={}", root.display());
    let mut files = Vec::new();
    list(&root, &mut files)?;
    files.sort();
    let mut table = String::from("&[");
    for file in &files {
        write!(table, "({:?}, include_bytes!({file:?})),", file.strip_prefix(&root)?)?;
    }
    fs::write(out.join("built_ins.rs"), table + "]")?;

    // Every node is this executable. Position-independent, each would relocate and so copy the
    // same pages. The flag is here because `cargo install` ignores `.cargo/config.toml`.
    if env::var("CARGO_CFG_TARGET_ENV")? == "gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    // Rust links with LLD for this target alone.
    if env::var("TARGET")? == "x86_64-unknown-linux-gnu" {
        fs::write(out.join("c_symbols"), c_symbols_first()?)?;
        println!("cargo::rustc-link-arg-bins=-Wl,@{}", out.join("c_symbols").display());
    }
    Ok(())
}
