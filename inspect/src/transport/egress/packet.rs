//! Reads an attempt out of the start of an IP packet.

use std::net::{IpAddr, SocketAddr};

use inspect_checks::engine::transcript::Attempt;

const ICMP: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;
const FRAGMENT: u8 = 44;
const ICMP6: u8 = 58;
const SYN: u8 = 0x02;
const ACK: u8 = 0x10;

fn bytes<const N: usize>(packet: &[u8], at: usize) -> Option<[u8; N]> {
    packet.get(at..at + N)?.try_into().ok()
}

fn word(packet: &[u8], at: usize) -> Option<u16> {
    bytes(packet, at).map(u16::from_be_bytes)
}

/// The destination, the protocol and its bytes. None for a later fragment, which has no ports.
fn unwrap(packet: &[u8]) -> Option<(IpAddr, u8, &[u8])> {
    let first = *packet.first()?;
    if first >> 4 == 4 {
        let (address, payload) = (bytes::<4>(packet, 16)?.into(), packet.get(usize::from(first & 15) * 4..)?);
        return (word(packet, 6)? & 0x1fff == 0).then_some((address, packet[9], payload));
    }
    let (address, payload) = (bytes::<16>(packet, 24)?.into(), packet.get(40..)?);
    match packet[6] {
        FRAGMENT => (word(payload, 2)? >> 3 == 0).then_some((address, payload[0], payload.get(8..)?)),
        protocol => Some((address, protocol, payload)),
    }
}

/// None for the kernel's own refusals, and for all on loopback but a lookup.
pub fn attempt(packet: &[u8]) -> Option<Attempt> {
    let (address, protocol, payload) = unwrap(packet)?;
    let (carrier, port) = match protocol {
        TCP if payload.get(13)? & (SYN | ACK) == SYN => ("TCP".into(), word(payload, 2)),
        UDP => ("UDP".into(), word(payload, 2)),
        ICMP | ICMP6 if matches!((protocol, payload.first()?), (ICMP, 8) | (ICMP6, 128)) => ("ICMP".into(), None),
        TCP | ICMP | ICMP6 => return None,
        other => (format!("IP protocol {other}"), None),
    };
    let lookup = payload.get(8..).filter(|_| protocol == UDP && port == Some(53)).and_then(question);
    let is_loopback = address.to_canonical().is_loopback();
    let destination = port.map_or(address.to_string(), |port| SocketAddr::new(address, port).to_string());
    (!is_loopback || lookup.is_some()).then_some(Attempt { destination, carrier, lookup, is_loopback })
}

/// The first name that a DNS message asks about.
fn question(message: &[u8]) -> Option<String> {
    let (mut rest, mut labels) = (message.get(12..)?, Vec::new());
    while let (&length @ 1..=63, after) = rest.split_first()? {
        let (label, after) = after.split_at_checked(length.into())?;
        labels.push(label.escape_ascii().to_string());
        rest = after;
    }
    (!labels.is_empty()).then(|| labels.join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_is_named_only_when_its_question_is_whole() {
        let header = [0x45, 0, 0, 0, 0, 0, 0, 0, 64, UDP, 0, 0, 127, 0, 0, 1, 127, 0, 0, 53];
        let packet = [&header[..], &[9, 9, 0, 53, 0, 0, 0, 0], &[0; 12], b"\x01a\x04test\0"].concat();
        let seen = attempt(&packet).unwrap();
        assert_eq!(
            (&*seen.destination, seen.lookup.as_deref(), seen.is_loopback),
            ("127.0.0.53:53", Some("a.test"), true)
        );
        assert!((0..packet.len()).all(|length| attempt(&packet[..length]).is_none()));
    }
}
