//! The formats of strings that strict tools may use.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::OnceLock;

use arnese_wire::Node;
use fancy_regex::Regex;

#[derive(Debug)]
pub(super) struct Format {
    pub name: &'static str,
    /// The parts of a regular expression for the whole string, in which case is ignored.
    shape: &'static [&'static str],
    compiled: OnceLock<Option<Regex>>,
    /// What the shape can't say.
    also: fn(&str) -> bool,
}

const DATE: &str = r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
const TIME: &str = r"([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?(z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])";
const DURATION: &str =
    r"p([0-9]+w|(?=.)([0-9]+y)?([0-9]+m)?([0-9]+d)?(t(?=.)([0-9]+h)?([0-9]+m)?([0-9]+s)?)?)";
const HOST: &str = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*";
const MAILBOX: &str =
    r#"([a-z0-9!#$%&'*+/=?^_`{|}~-]+(\.[a-z0-9!#$%&'*+/=?^_`{|}~-]+)*|"([ !#-\[\]-~]|\\[ -~])*")@"#;
const URI: &str = r"[a-z][a-z0-9+.-]*:([a-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-f]{2})*";
const UUID: &str = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";

static FORMATS: [Format; 10] = [
    Format::new("date", &[DATE], starts_with_a_real_day),
    Format::new("date-time", &[DATE, "t", TIME], starts_with_a_real_day),
    Format::new("time", &[TIME], |_| true),
    Format::new("duration", &[DURATION], |_| true),
    Format::new("email", &[MAILBOX, "(", HOST, r"|\[[a-z0-9:.]+\])"], |_| true),
    Format::new("hostname", &[HOST], |name| name.len() <= 253),
    Format::new("uri", &[URI], |_| true),
    Format::new("uuid", &[UUID], |_| true),
    Format::new("ipv4", &[".*"], |text| text.parse::<Ipv4Addr>().is_ok()),
    Format::new("ipv6", &[".*"], |text| text.parse::<Ipv6Addr>().is_ok()),
];

impl Format {
    const fn new(
        name: &'static str,
        shape: &'static [&'static str],
        also: fn(&str) -> bool,
    ) -> Self {
        Self { name, shape, compiled: OnceLock::new(), also }
    }

    pub(super) fn named(name: Node<'_>) -> Option<&'static Self> {
        FORMATS.iter().find(|format| name.is_str(format.name))
    }

    pub(super) fn allows(&self, text: &str) -> bool {
        let compile = || Regex::new(&format!("(?i)^{}$", self.shape.concat())).ok();
        let shape = self.compiled.get_or_init(compile).as_ref();
        text.is_ascii()
            && shape.is_some_and(|shape| shape.is_match(text).unwrap_or_default())
            && (self.also)(text)
    }
}

fn starts_with_a_real_day(date: &str) -> bool {
    let number = |at| date.get(at).and_then(|it: &str| it.parse::<u32>().ok()).unwrap_or_default();
    let (year, month, day) = (number(0..4), number(5..7), number(8..10));
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    day <= match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
