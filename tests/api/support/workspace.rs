//! Access to files of the repository.

use std::path::{Path, PathBuf};

use kindling::template::{BUILT_IN_TEMPLATE, Function, Template};

pub fn get_repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Returns the template's functions, with default parameters.
pub fn load_template_functions() -> Vec<Function> {
    Template::parse(BUILT_IN_TEMPLATE).unwrap().resolve_functions(&[]).unwrap()
}

/// Asserts that the generated `file` equals `expected`. `KINDLING_UPDATE_DOCS` rewrites it first.
pub fn assert_file_is_current(file: &str, expected: &str) {
    let path = get_repository_root().join(file);
    if std::env::var_os("KINDLING_UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|text| text == expected);
    assert!(
        is_current,
        "{file} is outdated; run `KINDLING_UPDATE_DOCS=1 make test ONLY=is_current`"
    );
}
