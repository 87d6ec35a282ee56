//! The regular expressions that the grammar compiler takes. They are scanned, never compiled.

/// Repeats beyond this many may be refused; where the limit lies is not published.
const RISKY_REPEATS: u64 = 1000;

/// Repeats of this many are known to be refused.
const REFUSED_REPEATS: u64 = 100_000;

/// The first feature of `pattern` that is outside the subset, and whether that is certain.
pub(super) fn unsupported_feature(pattern: &str) -> Option<(&'static str, bool)> {
    let mut rest = pattern.as_bytes();
    let mut in_class = false;
    // The most repeats in each enclosing group, in the present one, and in its last atom.
    let (mut outer, mut most, mut last) = (Vec::new(), 1, 1_u64);
    while !rest.is_empty() {
        let (mut length, mut repeats) = (1, 1);
        match rest {
            [b'\\', b'b' | b'B', ..] if !in_class => return Some(("a word boundary", true)),
            [b'\\', b'1'..=b'9', ..] | [b'\\', b'k', b'<', ..] if !in_class => {
                return Some(("a backreference", true));
            }
            [b'\\', b'u' | b'x' | b'p' | b'P', b'{', ..] => length = 3,
            [b'\\', _, ..] => length = 2,
            [b']', ..] => in_class = false,
            _ if in_class => {}
            [b'[', ..] => in_class = true,
            [b'(', b'?', b'=' | b'!', ..] => return Some(("a lookahead", true)),
            [b'(', b'?', b'<', b'=' | b'!', ..] => return Some(("a lookbehind", true)),
            [b'(', ..] => outer.push(std::mem::replace(&mut most, 1)),
            [b')', ..] => repeats = std::mem::replace(&mut most, outer.pop().unwrap_or(1)),
            [b'{', range @ ..] => {
                let bound = upper_bound(range);
                if bound >= REFUSED_REPEATS {
                    return Some(("too large a range", true));
                }
                repeats = last.saturating_mul(bound);
            }
            _ => {}
        }
        (most, last, rest) = (most.max(repeats), repeats, &rest[length..]);
    }
    (most > RISKY_REPEATS).then_some(("a large range", false))
}

/// The larger number of the `n,m}` that opens `range`; 1 if that is no range.
fn upper_bound(range: &[u8]) -> u64 {
    let length = range.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b',').count();
    let number = |digits: &[u8]| {
        digits.iter().fold(0_u64, |sum, digit| {
            sum.saturating_mul(10).saturating_add(u64::from(digit - b'0'))
        })
    };
    let largest = range[..length].split(|byte| *byte == b',').map(number).max();
    largest.filter(|_| range.get(length) == Some(&b'}')).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::unsupported_feature;

    #[test]
    fn features_count_only_where_they_have_their_meaning() {
        for pattern in [
            r"^[a-z]{1,64}$",
            r"\\b",
            r"[\b(?=]",
            r"\(?=",
            r"(?<year>\d{4})",
            r"\u{100000}",
            "é{",
            "\\",
        ] {
            assert_eq!(unsupported_feature(pattern), None, "{pattern}");
        }
        for pattern in [r"\bword", r"(a)\1", "^(?!x)", "(?<=a)b", "^[a-z]{1,100000}$"] {
            assert!(unsupported_feature(pattern).unwrap().1, "{pattern}");
        }
        assert_eq!(unsupported_feature("([a-z]{1,99}-){1,99}"), Some(("a large range", false)));
    }
}
