//! Unicode normalization of user input, for comparison.

use icu_casemap::CaseMapper;
use icu_normalizer::ComposingNormalizer;
use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory};
use icu_properties::{CodePointMapData, CodePointSetData};

/// Returns one canonical form for strings that differ only in case, ignorable code points or
/// compatibility characters, such as full-width letters. Stored ids are derived from it.
pub fn fold_case(text: &str) -> String {
    let nfkc = ComposingNormalizer::new_nfkc();
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let visible = text.replace(|character| invisible.contains(character), "");
    // Case folding and NFKC can each undo the other, so NFKC runs both before and after.
    nfkc.normalize(&CaseMapper::new().fold_string(&nfkc.normalize(&visible))).trim().into()
}

/// Replaces the decimal digits of every script, such as Arabic-Indic `٧`, with ASCII digits.
pub fn to_ascii_digits(text: &str) -> String {
    let categories = CodePointMapData::<GeneralCategory>::new();
    let is_digit = |code_point| categories.get32(code_point) == GeneralCategory::DecimalNumber;
    let convert_digit = |character: char| {
        // Unicode assigns digits in runs from 0 to 9, and some runs are adjacent.
        let run = (0..=u32::from(character)).rev().take_while(|&code_point| is_digit(code_point));
        run.count()
            .checked_sub(1)
            .map_or(character, |offset| char::from(b'0' + (offset % 10) as u8))
    };
    text.chars().map(convert_digit).collect()
}
