//! Which addresses a name may lead to.
//!
//! Whoever owns a name chooses its addresses. Without this rule, a signature for their site would also
//! open the person's own machine, their network, and a cloud machine's metadata service.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Nobody can register a name under these, so only the person's own network can define one.
const PRIVATE_SUFFIXES: [&str; 5] = [".local", ".internal", ".lan", ".home.arpa", ".test"];

/// From the least restricted to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Public,
    Private,
    /// Loopback, link-local, unspecified, multicast or reserved. No name that is looked up leads there.
    Special,
}

/// `is_signed_for` says whether the run may reach that very address anyway.
pub(super) fn may_lead_to(name: &str, address: IpAddr, is_signed_for: impl Fn() -> bool) -> bool {
    let kind = match address {
        IpAddr::V4(address) => kind_of_ipv4(address),
        IpAddr::V6(address) => kind_of_ipv6(address),
    };
    match kind {
        Kind::Public => true,
        Kind::Private => is_private_name(name) || is_signed_for(),
        Kind::Special => false,
    }
}

fn is_private_name(name: &str) -> bool {
    !name.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn kind_of_ipv4(address: Ipv4Addr) -> Kind {
    match address.octets() {
        [0 | 127 | 224..=255, ..] | [169, 254, ..] => Kind::Special,
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Kind::Private,
        // Carrier-grade NAT, and the range that is set aside for protocols such as DS-Lite.
        [100, 64..=127, ..] | [192, 0, 0, _] => Kind::Private,
        _ => Kind::Public,
    }
}

/// An address that stands for an IPv4 address is of that address's kind.
fn kind_of_ipv6(address: Ipv6Addr) -> Kind {
    let embedded =
        |high: u16, low: u16| kind_of_ipv4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // IPv4-compatible, IPv4-mapped and IPv4-translated. The first takes in `::` and `::1`.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0, 0, 0, 0, 0xffff, 0, high, low] => {
            embedded(high, low)
        }
        // NAT64, under its well-known prefix and under the one for local use.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] => embedded(high, low),
        [0x64, 0xff9b, 1, .., high, low] => embedded(high, low).max(Kind::Private),
        // 6to4.
        [0x2002, high, low, ..] => embedded(high, low),
        // Link-local and multicast.
        [0xfe80..=0xfebf | 0xff00..=0xffff, ..] => Kind::Special,
        // Unique local, and the older site-local.
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Kind::Private,
        _ => Kind::Public,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC_NAMES: &str = "docs.rs local.example.com my.plan latest.contest in-addr.arpa";
    const PRIVATE_NAMES: &str = "nas printer.local db.corp.internal a.lan a.home.arpa a.test";

    /// These addresses, and the IPv6 forms of those that are IPv4.
    fn with_their_forms(addresses: &str) -> Vec<IpAddr> {
        let mut all = Vec::new();
        for text in addresses.split_whitespace() {
            all.push(text.parse().unwrap());
            let Ok(address) = text.parse::<Ipv4Addr>() else { continue };
            for prefix in ["::", "::ffff:", "::ffff:0:", "64:ff9b::"] {
                all.push(format!("{prefix}{text}").parse().unwrap());
            }
            all.push(Ipv6Addr::from(0x2002 << 112 | u128::from(address.to_bits()) << 80).into());
        }
        all
    }

    #[track_caller]
    fn check(names: &str, addresses: &str, expected: bool) {
        for name in names.split(' ') {
            for address in with_their_forms(addresses) {
                assert_eq!(may_lead_to(name, address, || false), expected, "{name} at {address}");
            }
        }
    }

    #[test]
    fn any_name_may_lead_to_the_public_addresses_next_to_a_closed_range() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255
            128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0
            192.167.255.255 192.169.0.0 223.255.255.255 2001:db8::1 2001:db8::7f00:1";
        check(PUBLIC_NAMES, addresses, true);
        check(PRIVATE_NAMES, addresses, true);
    }

    #[test]
    fn only_a_private_name_may_lead_to_a_private_address() {
        let addresses = "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0
            172.31.255.255 192.0.0.8 192.168.0.0 192.168.255.255 fc00::1 fdff::1 fec0::1
            64:ff9b:1::10.0.0.1";
        check(PUBLIC_NAMES, addresses, false);
        check(PRIVATE_NAMES, addresses, true);
    }

    #[test]
    fn a_signature_for_the_address_opens_a_private_one_and_no_other() {
        for (address, expected) in [("10.0.0.7", true), ("127.0.0.1", false), ("fe80::1", false)] {
            assert_eq!(may_lead_to("docs.rs", address.parse().unwrap(), || true), expected);
        }
    }

    #[test]
    fn no_name_leads_to_a_loopback_link_local_unspecified_or_multicast_address() {
        let addresses = "0.0.0.0 0.1.2.3 127.0.0.1 127.255.255.255 169.254.0.1 169.254.255.255
            224.0.0.1 255.255.255.255 :: ::1 fe80::1 febf::1 ff02::1 64:ff9b:1::127.0.0.1";
        check(PUBLIC_NAMES, addresses, false);
        check(PRIVATE_NAMES, addresses, false);
    }
}
