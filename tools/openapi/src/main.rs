//! Prints the OpenAPI document for the functions that were built into the same directory.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let executable = std::env::current_exe()?;
    let binary_directory = executable.parent().context("the executable has no directory")?;
    let document = openapi::generate_document(binary_directory)?;
    // Through a `Value`, so that every object's keys are sorted and diffs stay small.
    println!("{:#}", serde_json::to_value(document)?);
    Ok(())
}
