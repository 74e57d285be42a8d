//! CGP timestamps (§6.1): `YYYY-MM-DDTHH:MM:SS[.f]Z`, with a fraction of any length.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::DateTime;

/// Ordered as instants, whatever the spelling.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant {
    second: DateTime,
    /// A leap second, which follows the 59th that `second` holds.
    leap: bool,
    /// Without trailing zeros, so that text order is numeric order.
    fraction: String,
}

impl Instant {
    pub fn parse(text: &str) -> Option<Self> {
        let (whole, rest) = text.strip_suffix('Z')?.split_at_checked(19)?;
        let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        if !whole.bytes().zip(*b"0000-00-00T00:00:00").all(fits) {
            return None;
        }
        let fraction = match rest.strip_prefix('.') {
            Some(digits) if !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) => digits,
            None if rest.is_empty() => "",
            _ => return None,
        };
        let leap = whole.ends_with(":60");
        if leap && !whole.ends_with("23:59:60") {
            return None;
        }
        Some(Self { second: whole.parse().ok()?, leap, fraction: fraction.trim_end_matches('0').into() })
    }

    /// Instants on and around this one, in the spellings that trip a comparison of text or of whole seconds.
    pub fn neighbours(&self) -> Vec<String> {
        // A step finer than the provider's own stamps could be lost in its clock type.
        let digits = self.fraction.len().clamp(3, 9);
        let step = SignedDuration::from_nanos(10_i64.pow(9 - digits as u32));
        let nanos = format!("{:0<9.9}", self.fraction).parse().unwrap_or(0);
        let offset = SignedDuration::from_nanos(nanos);
        let second = SignedDuration::from_secs(1);
        let shifted = [offset - step, offset + step, SignedDuration::ZERO, -second, second]
            .into_iter()
            .filter_map(|shift| self.second.checked_add(shift).ok())
            .filter(|moment| moment.year() > 0)
            .map(|moment| format!("{moment}Z"));
        let padded =
            format!("{}.{:0<width$}Z", self.second, self.fraction, width = digits.max(self.fraction.len() + 1).min(9));
        let mut pins = vec![self.to_string(), padded];
        pins.extend(shifted);
        pins.retain(|pin| !self.leap || !pin.contains(":60"));
        pins
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let whole = self.second.to_string();
        let whole = if self.leap { whole.replace(":59:59", ":59:60") } else { whole };
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{whole}{point}{}Z", self.fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Instant {
        Instant::parse(text).unwrap()
    }

    #[test]
    fn only_real_instants_in_the_one_spelling_parse() {
        for bad in [
            "2026-02-29T00:00:00Z",
            "2026-13-01T00:00:00Z",
            "2026-01-01T24:00:00Z",
            "2026-01-01T10:00:60Z",
            "2026-01-01t00:00:00Z",
            "2026-01-01T00:00:00z",
            "2026-01-01 00:00:00Z",
            "2026-01-01T00:00:00+00:00",
            "2026-01-01T00:00:00.Z",
            "2026-01-01T00:00:00,5Z",
            "2026-01-01T00:00:00.5xZ",
            "2026-01-01",
            "２０２６-01-01T00:00:00Z",
        ] {
            assert_eq!(Instant::parse(bad), None, "{bad}");
        }
        for good in ["2024-02-29T00:00:00Z", "2016-12-31T23:59:60Z", "0001-01-01T00:00:00.0000000000001Z"] {
            assert_eq!(at(good).to_string(), good);
        }
    }

    #[test]
    fn instants_compare_as_instants() {
        assert!(at("2026-01-01T00:00:00Z") < at("2026-01-01T00:00:00.5Z"));
        assert!(at("2026-01-01T00:00:00.49Z") < at("2026-01-01T00:00:00.5Z"));
        assert!(at("2016-12-31T23:59:59.9Z") < at("2016-12-31T23:59:60Z"));
        assert_eq!(at("2026-01-01T00:00:00Z"), at("2026-01-01T00:00:00.000Z"));
    }

    #[test]
    fn neighbours_lie_on_and_on_both_sides() {
        let expected = ["00.25", "00.250", "00.249", "00.251", "00"].map(|s| format!("2026-01-01T00:00:{s}Z"));
        let pins = at("2026-01-01T00:00:00.25Z").neighbours();
        assert_eq!(pins[..5], expected);
        assert_eq!(pins[5..], ["2025-12-31T23:59:59Z", "2026-01-01T00:00:01Z"]);
    }
}
