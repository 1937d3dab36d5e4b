//! Maps fields to the columns of a file.

use anyhow::{Result, bail};

use crate::import::text::{normalize_name, quote_value};

pub struct Field {
    pub name: &'static str,
    /// Other column names that exports commonly use for the field.
    pub aliases: &'static [&'static str],
}

/// The name and column index of each mapped field, and the indexes of the unmapped columns.
type ColumnMapping = (Vec<(&'static str, usize)>, Vec<usize>);

/// Matches fields to column names, subject to `--column` (`overrides`) and `--ignore`.
pub struct ColumnMatcher<'a> {
    fields: &'static [Field],
    overrides: &'a [(String, String)],
    ignored: &'a [String],
}

impl<'a> ColumnMatcher<'a> {
    pub fn new(
        fields: &'static [Field],
        overrides: &'a [(String, String)],
        ignored: &'a [String],
    ) -> Result<Self> {
        let matcher = Self { fields, overrides, ignored };
        if let Some((name, _)) =
            overrides.iter().find(|(name, _)| fields.iter().all(|field| field.name != name))
        {
            bail!("--column takes one of {}, not {name}", matcher.format_field_names());
        }
        Ok(matcher)
    }

    pub fn format_field_names(&self) -> String {
        Vec::from_iter(self.fields.iter().map(|field| field.name)).join(", ")
    }

    /// Returns every normalized column name that can match a field.
    pub fn list_known_names(&self) -> Vec<String> {
        let built_in =
            self.fields.iter().flat_map(|field| field.aliases.iter().chain([&field.name]));
        built_in
            .copied()
            .chain(self.overrides.iter().map(|(_, column)| &**column))
            .map(normalize_name)
            .collect()
    }

    /// Counts the fields that match at least one of the column `names`.
    pub fn count_matching_fields(&self, names: &[String]) -> usize {
        self.fields.iter().filter(|field| !self.find_candidates(field, names).is_empty()).count()
    }

    pub fn map_columns(&self, names: &[String]) -> Result<ColumnMapping> {
        let mut columns = Vec::new();
        for field in self.fields {
            match (&self.find_candidates(field, names)[..], self.get_override(field)) {
                ([], None) => {}
                ([], Some(name)) => bail!("the file has no column {}", quote_value(name)),
                (&[column], _) => columns.push((field.name, column)),
                (&[first, second, ..], _) => bail!(
                    "the columns {} and {} could both be `{field}`; choose with \
                     --column {field}=NAME, or rename one",
                    quote_value(&names[first]),
                    quote_value(&names[second]),
                    field = field.name,
                ),
            }
        }
        let is_mapped = |column| columns.iter().any(|&(_, mapped_column)| mapped_column == column);
        let unmapped_columns = names.iter().enumerate().filter(|&(column, name)| {
            !is_mapped(column) && !name.is_empty() && !self.is_ignored(name)
        });
        let unmapped_columns = unmapped_columns.map(|(column, _)| column).collect();
        Ok((columns, unmapped_columns))
    }

    /// Returns the best-matching column indexes: by override, else by field name, else by alias.
    fn find_candidates(&self, field: &Field, names: &[String]) -> Vec<usize> {
        let filter_columns = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..names.len()).filter(|&column| is_match(&names[column])).collect()
        };
        if let Some(override_name) = self.get_override(field) {
            return filter_columns(&|name| is_same_name(name, override_name));
        }
        let is_available = |name: &str| {
            !self.is_ignored(name)
                && !self
                    .overrides
                    .iter()
                    .any(|(_, override_name)| is_same_name(name, override_name))
        };
        match filter_columns(&|name| is_available(name) && is_same_name(name, field.name)) {
            exact_matches if !exact_matches.is_empty() => exact_matches,
            _ => filter_columns(&|name| {
                is_available(name) && field.aliases.iter().any(|alias| is_same_name(name, alias))
            }),
        }
    }

    fn get_override(&self, field: &Field) -> Option<&str> {
        self.overrides.iter().rfind(|(name, _)| name == field.name).map(|(_, column)| &**column)
    }

    fn is_ignored(&self, name: &str) -> bool {
        self.ignored.iter().any(|ignored| is_same_name(name, ignored))
    }
}

fn is_same_name(left: &str, right: &str) -> bool {
    normalize_name(left) == normalize_name(right)
}
