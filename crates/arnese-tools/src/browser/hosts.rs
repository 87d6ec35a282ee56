//! Which hosts and addresses pages may reach.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use serde::Deserialize;
use url::Host as Name;

/// An entry of [`allow_hosts`](super::Browser::allow_hosts).
///
/// | Entry | Allows |
/// |---|---|
/// | `docs.rs` | that host, on any port |
/// | `*.docs.rs` | every host under it |
/// | `localhost:3000`, `10.0.0.5`, `[::1]:8080` | that loopback or private address |
/// | `*` | every public host |
///
/// A name that resolves to a private address needs that address in the list too.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Host {
    pattern: Pattern,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Pattern {
    Public,
    /// With its leading dot.
    Suffix(String),
    Exact(Name),
}

/// A text that is no [`Host`].
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "`{0}` is not a host: write it as `docs.rs`, `*.docs.rs` or `127.0.0.1:8080`, with no scheme or path"
)]
pub struct BadHost(String);

impl FromStr for Host {
    type Err = BadHost;

    fn from_str(entry: &str) -> Result<Self, BadHost> {
        let (text, bad) = (entry.trim(), || BadHost(entry.to_owned()));
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !name.contains(':') || name.ends_with(']') => {
                (name, Some(port.parse().map_err(|_| bad())?))
            }
            _ => (text, None),
        };
        let pattern = match name.strip_prefix("*.").map(parse_name) {
            _ if name == "*" => Pattern::Public,
            Some(Some(Name::Domain(domain))) => Pattern::Suffix(format!(".{domain}")),
            Some(_) => return Err(bad()),
            None => Pattern::Exact(parse_name(name).ok_or_else(bad)?),
        };
        Ok(Self { pattern, port })
    }
}

impl TryFrom<String> for Host {
    type Error = BadHost;

    fn try_from(entry: String) -> Result<Self, BadHost> {
        entry.parse()
    }
}

/// A host in the one spelling that browsers use. An IPv6 address needs no brackets.
pub(super) fn parse_name(text: &str) -> Option<Name> {
    let name = text.parse().map(Name::Ipv6).or_else(|_| Name::parse(text.trim_end_matches('.')));
    name.ok().filter(|_| !text.contains('*'))
}

#[derive(Clone)]
pub(super) struct Hosts(Vec<Host>);

impl Hosts {
    pub(super) fn public() -> Self {
        Self(vec![Host { pattern: Pattern::Public, port: None }])
    }

    /// Whether data can go only to hosts that the user chose.
    pub(super) fn is_closed(&self) -> bool {
        self.0.iter().all(|host| host.pattern != Pattern::Public)
    }

    /// Judges a host before it is looked up, since a look-up already carries data out.
    pub(super) fn admit(&self, name: &Name, port: u16) -> Result<(), String> {
        let name = &parse_name(&name.to_string()).ok_or_else(|| format!("{name} is not a host"))?;
        let matches = |pattern: &Pattern| match (pattern, name) {
            (Pattern::Exact(exact), _) => exact == name,
            (Pattern::Suffix(suffix), Name::Domain(domain)) => domain.ends_with(suffix),
            (Pattern::Suffix(_), _) => false,
            (Pattern::Public, _) => true,
        };
        if !self.on_port(port).any(matches) {
            return Err(format!("{name}:{port} is not in `allow_hosts`"));
        }
        match *name {
            Name::Ipv4(ip) => self.admit_address(name, (ip, port).into()),
            Name::Ipv6(ip) => self.admit_address(name, (ip, port).into()),
            Name::Domain(_) => Ok(()),
        }
    }

    /// Judges an address that an admitted `name` stands for.
    pub(super) fn admit_address(&self, name: &Name, address: SocketAddr) -> Result<(), String> {
        let ip = address.ip();
        let names_it = |pattern: &Pattern| match pattern {
            Pattern::Exact(Name::Ipv4(listed)) => ip == *listed,
            Pattern::Exact(Name::Ipv6(listed)) => ip == *listed,
            Pattern::Exact(listed @ Name::Domain(domain)) => {
                listed == name && domain.rsplit('.').next() == Some("localhost") && ip.is_loopback()
            }
            _ => false,
        };
        match is_public(ip) || self.on_port(address.port()).any(names_it) {
            true => Ok(()),
            false => {
                Err(format!("{address} is a private address that `allow_hosts` does not name"))
            }
        }
    }

    fn on_port(&self, port: u16) -> impl Iterator<Item = &Pattern> {
        let applies = move |host: &&Host| host.port.is_none_or(|only| only == port);
        self.0.iter().filter(applies).map(|host| &host.pattern)
    }
}

impl FromIterator<Host> for Hosts {
    fn from_iter<I: IntoIterator<Item = Host>>(hosts: I) -> Self {
        Self(hosts.into_iter().collect())
    }
}

fn is_public(ip: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match ip.to_canonical() {
        IpAddr::V4(ip) => match ip.octets() {
            // This network, carrier NAT, protocol assignments, benchmarking, multicast and above.
            [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] | [224..=255, ..] => {
                false
            }
            // Azure's platform address, which looks public.
            [168, 63, 129, 16] => false,
            _ => {
                !(ip.is_loopback()
                    || ip.is_private()
                    || ip.is_link_local()
                    || ip.is_documentation())
            }
        },
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 and 6to4 lead to an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(embedded(high, low).into())
            }
            // Teredo and documentation.
            [0x2001, 0 | 0xdb8, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(entries: &[&str]) -> Hosts {
        entries.iter().map(|entry| entry.parse().unwrap()).collect()
    }

    fn admits(hosts: &Hosts, name: &str, port: u16) -> bool {
        hosts.admit(&parse_name(name).unwrap(), port).is_ok()
    }

    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let private = "127.0.0.1 127.1 0x7f000001 2130706433 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 \
            169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1 \
            fd00:ec2::254 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ff02::1";
        for name in private.split_whitespace() {
            assert!(!admits(&Hosts::public(), name, 80), "{name}");
        }
        for name in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::101:101"] {
            assert!(admits(&Hosts::public(), name, 80), "{name}");
        }
    }

    #[test]
    fn entries_match_whole_labels_and_ports() {
        let list = hosts(&["Docs.RS", "*.example.com", "127.0.0.1:81", "::1", "bücher.test:443"]);
        for (name, port, expected) in [
            ("docs.rs.", 443, true),
            ("a.docs.rs", 443, false),
            ("docs.rs.example.org", 443, false),
            ("a.b.example.com", 80, true),
            ("example.com", 80, false),
            ("notexample.com", 80, false),
            ("127.0.0.1", 81, true),
            ("127.0.0.1", 82, false),
            ("[::1]", 82, true),
            ("xn--bcher-kva.test", 443, true),
            ("1.1.1.1", 443, false),
        ] {
            assert_eq!(admits(&list, name, port), expected, "{name}:{port}");
        }
        assert!(!admits(&hosts(&[]), "docs.rs", 443));
    }

    #[test]
    fn a_listed_name_does_not_open_a_private_address() {
        let list = hosts(&["wiki.test", "localhost", "10.0.0.5"]);
        let reaches = |name, address: &str| {
            list.admit_address(&parse_name(name).unwrap(), address.parse().unwrap()).is_ok()
        };
        assert!(reaches("wiki.test", "10.0.0.5:80") && reaches("localhost", "[::1]:80"));
        assert!(!reaches("wiki.test", "10.0.0.6:80") && !reaches("wiki.test", "127.0.0.1:80"));
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for entry in ["https://docs.rs", "docs.rs/a", "", "*docs.rs", "*.1.1.1.1", "a:99999", "a b"]
        {
            assert!(entry.parse::<Host>().is_err(), "{entry}");
        }
    }
}
