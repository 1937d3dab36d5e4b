//! Detects total and subtotal rows, which would otherwise be imported as the most popular item.

/// Labels of total rows, in several languages.
const TOTAL_KEYWORDS: [&str; 22] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "totaal",
    "totalt",
    "totale",
    "totaux",
    "somme",
    "suma",
    "summa",
    "razem",
    "yhteensä",
    "итого",
    "всего",
    "合計",
    "合计",
    "总计",
    "합계",
];
/// A last row that equals the sum of at least this many rows is a total, regardless of its label.
const MIN_SUMMED_ROWS: u64 = 5;

/// Accumulates a file's rows, each identified by a position of type `P`.
pub struct TotalRowDetector<P> {
    row_count: u64,
    count_sum: u64,
    /// The rows that are labelled like a total, with their counts.
    labelled_rows: Vec<(P, u64)>,
    last_row: Option<(P, Label, Option<u64>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Item,
    /// Such as `Total (2 products)`, or `Total Recall`.
    ContainsKeyword,
    Keyword,
}

impl<P: Copy> TotalRowDetector<P> {
    pub fn new() -> Self {
        Self { row_count: 0, count_sum: 0, labelled_rows: Vec::new(), last_row: None }
    }

    pub fn add_row(&mut self, position: P, label: &str, count: Option<u64>) {
        let label = Label::from_text(label);
        self.labelled_rows
            .extend(count.filter(|_| label != Label::Item).map(|count| (position, count)));
        (self.row_count, self.count_sum) =
            (self.row_count + 1, self.count_sum + count.unwrap_or(0));
        self.last_row = Some((position, label, count));
    }

    /// Returns the position of a probable total row, or of the first of several subtotal rows.
    pub fn find_total_row(&self) -> Option<P> {
        let (last_position, label, count) = self.last_row.filter(|_| self.row_count > 1)?;
        let is_half_of_sum = |part: u64| part > 0 && 2 * part == self.count_sum;
        let total = self.labelled_rows.iter().find(|&&(_, count)| is_half_of_sum(count));
        let labelled_sum: u64 = self.labelled_rows.iter().map(|&(_, count)| count).sum();
        // Subtotals sum to the items' sum, or to twice that if there is also a grand total.
        let has_subtotals = is_half_of_sum(labelled_sum) || 3 * labelled_sum == 2 * self.count_sum;
        let is_last_row_total = label == Label::Keyword
            || (self.row_count > MIN_SUMMED_ROWS && count.is_some_and(is_half_of_sum));
        let labelled_row = total.or(self.labelled_rows.first().filter(|_| has_subtotals));
        labelled_row.map(|&(position, _)| position).or(is_last_row_total.then_some(last_position))
    }
}

/// Whether `text` is only a total keyword, such as `Total` or `Grand total`.
pub fn is_total_label(text: &str) -> bool {
    Label::from_text(text) == Label::Keyword
}

impl Label {
    fn from_text(text: &str) -> Self {
        // A URL or SKU can contain a keyword by coincidence.
        if !text.starts_with(char::is_alphabetic) || text.contains(['/', '_']) {
            return Self::Item;
        }
        let text = text.to_lowercase();
        let words = text.split(|character: char| !character.is_alphanumeric());
        let words = Vec::from_iter(words.filter(|word| !["", "grand"].contains(word)));
        match (words.iter().any(|word| TOTAL_KEYWORDS.contains(word)), words.len()) {
            (true, 1) => Self::Keyword,
            (true, _) => Self::ContainsKeyword,
            (false, _) => Self::Item,
        }
    }
}
