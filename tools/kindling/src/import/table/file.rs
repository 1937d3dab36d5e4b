//! Reads and decodes the input file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::Encoding;

use super::lines::add_line_number;

/// The file is held in memory, so that it can be validated completely before anything is sent.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    // A pipe has no length until it is read.
    let is_within_limit = file.metadata()?.len() <= MAX_FILE_BYTES
        && file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_FILE_BYTES;
    ensure!(is_within_limit, "the file exceeds 1 GiB; split it and import each part");
    ensure!(
        !bytes.starts_with(b"PK\x03\x04"),
        "the file is a workbook or a ZIP archive; save it as CSV"
    );
    ensure!(
        !bytes.starts_with(b"\x1f\x8b"),
        "the file is gzip-compressed; decompress it with gunzip first"
    );
    Ok(bytes)
}

pub fn decode_text(bytes: &[u8], label: &str) -> Result<String> {
    let encoding = Encoding::for_label(label.as_bytes());
    let encoding =
        encoding.with_context(|| format!("--encoding {label} is not a known encoding"))?;
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let error = anyhow!(
            "the text is not {}; save it as UTF-8, or specify its encoding, as in \
             --encoding windows-1252",
            encoding.name()
        );
        return Err(add_line_number(
            &text,
            (text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0), error),
        ));
    }
    Ok(text.into_owned())
}
