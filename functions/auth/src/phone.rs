//! Parsing and classification of phone numbers.

use rlibphonenumber::{PHONE_NUMBER_UTIL, PhoneNumber, PhoneNumberFormat, PhoneNumberType, Region};
use schemars::JsonSchema;
use serde::Serialize;
use shared::types::{Item, fold_case, to_ascii_digits};
use shared::{Error, Result};

use crate::identifier::Identifier;

/// A phone number in E.164 format.
#[derive(Serialize, JsonSchema)]
pub struct Phone(String);

impl Phone {
    /// `region` is the country to dial from, which a number in national format requires.
    pub fn parse(input: &Item, region: Option<&str>) -> Result<Self> {
        let build_region_error = || {
            Error::invalid_field("region", "must be a two-letter country code, such as SE or GB")
        };
        let region =
            region.map(|code| parse_region(code).ok_or_else(build_region_error)).transpose()?;
        let parse_number =
            |input: &str| PHONE_NUMBER_UTIL.parse(input, region).ok().filter(PhoneNumber::is_valid);
        let input = to_ascii_digits(&fold_case(input.as_str()));
        // 00 is the international prefix of most countries, so it is accepted with any `region`.
        let parse_international = || parse_number(&format!("+{}", input.strip_prefix("00")?));
        let number = parse_number(&input).or_else(parse_international).ok_or_else(|| {
            Error::invalid_field(
                "phone",
                "must be a valid number that starts with + and the country calling code, or be \
                 sent with `region`",
            )
        })?;
        Ok(Self(number.format_as(PhoneNumberFormat::E164).into()))
    }

    /// Accepts `+` followed by digits, without loading the numbering plans. The number is known to
    /// be valid only once a stored record is found under it.
    pub fn from_unvalidated_e164(input: &Item) -> Option<Self> {
        let digits = input.as_str().strip_prefix('+')?;
        digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| Self(input.as_str().into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Checks the full number, since countries share calling codes: +1 includes the Caribbean.
    pub fn is_in_country(&self, country: &str) -> bool {
        self.to_number().zip(parse_region(country)).is_some_and(|(number, region)| {
            PHONE_NUMBER_UTIL.is_valid_number_for_region(&number, region)
        })
    }

    /// Whether the number is premium-rate or shared-cost, so that its owner earns from each SMS.
    pub fn is_premium(&self) -> bool {
        let number_type = self.to_number().map(|number| PHONE_NUMBER_UTIL.get_number_type(&number));
        matches!(number_type, Some(PhoneNumberType::PremiumRate | PhoneNumberType::SharedCost))
    }

    pub fn find_country(&self) -> Option<String> {
        Some(PHONE_NUMBER_UTIL.get_region_for_number(&self.to_number()?)?.to_string())
    }

    pub fn to_identifier(&self) -> Identifier {
        Identifier::from_phone(&self.0)
    }

    fn to_number(&self) -> Option<PhoneNumber> {
        PHONE_NUMBER_UTIL.parse(&self.0, None).ok()
    }
}

fn parse_region(country_code: &str) -> Option<Region> {
    let region = country_code.to_ascii_uppercase().parse().ok()?;
    PHONE_NUMBER_UTIL.get_supported_regions().find(|&supported| supported == region)
}

#[cfg(test)]
mod tests {
    use PhoneNumberFormat::{E164, International, National, RFC3966};

    use super::*;

    #[test]
    fn all_formats_parse_to_the_same_e164_number() {
        let get_example = |region| {
            PHONE_NUMBER_UTIL
                .get_example_number_for_type_and_region(region, PhoneNumberType::Mobile)
                .ok()
                .zip(Some(region))
        };
        let examples =
            Vec::from_iter(PHONE_NUMBER_UTIL.get_supported_regions().filter_map(get_example));
        assert!(examples.len() > 200);
        for (number, region) in examples {
            let country = region.to_string();
            let format_number = |format| number.format_as(format).into_owned();
            for (input, region) in [
                (format_number(E164), None),
                (format_number(International), None),
                (format_number(RFC3966), None),
                (format_number(National), Some(&*country)),
                (format_number(International).replace('+', "00 "), Some("gb")),
            ] {
                let phone = Phone::parse(&Item::new(&input).unwrap(), region).expect(&input);
                assert_eq!(phone.as_str(), format_number(E164), "{input}");
                assert!(phone.is_in_country(&country), "{input}");
            }
        }
    }
}
