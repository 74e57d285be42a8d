//! Which of the addresses that a provider supplies may be visited.

use std::net::IpAddr;

use url::{Host, Url};

fn ip(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || ip(url).is_some_and(|address| address.is_loopback())
}

/// Whether what is sent there is encrypted, or stays on the machine that `provider` is on too.
pub fn is_confidential(provider: &Url, url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url) && is_loopback(provider)
}

/// Whether a name that `provider` supplies may lead to this address.
pub fn may_dial(provider: &Url, address: IpAddr) -> bool {
    match address.to_canonical() {
        address if address.is_loopback() => is_loopback(provider),
        address if address.is_unspecified() || address.is_multicast() => false,
        IpAddr::V4(address) => !address.is_link_local(),
        IpAddr::V6(address) => !address.is_unicast_link_local(),
    }
}

/// Why `url` is not visited. The provider's own origin is the user's choice.
pub fn objection(provider: &Url, url: &Url) -> Option<&'static str> {
    let name = url.host_str().unwrap_or_default().trim_end_matches('.');
    let is_local_name = name == "localhost" || name.ends_with(".localhost");
    if !url.username().is_empty() || url.password().is_some() {
        Some("it has a user name or a password in it")
    } else if url.scheme() == provider.scheme() && url.origin() == provider.origin() {
        None
    } else if !is_confidential(provider, url) {
        Some("it does not use HTTPS")
    } else if is_local_name && !is_loopback(provider) || ip(url).is_some_and(|address| !may_dial(provider, address)) {
        Some("it leads to this machine or to its link, where the server is not")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(provider: &str, url: &str) -> bool {
        objection(&provider.parse().unwrap(), &url.parse().unwrap()).is_none()
    }

    #[test]
    fn only_https_is_visited_and_loopback_only_from_loopback() {
        let (remote, local) = ("https://mcp.example/mcp", "http://127.0.0.1:8000/mcp");
        for url in ["http://localhost:9/", "https://127.0.0.2/", "https://[::ffff:127.0.0.1]/", "https://a.localhost./"]
        {
            assert!(allows(local, url) && !allows(remote, url), "{url}");
        }
        for url in [
            "http://login.example/",
            "https://169.254.0.1/",
            "https://[fe80::1]/",
            "https://0.0.0.0/",
            "https://user:word@login.example/",
            "file:///tmp/a",
            "javascript:void(0)",
            "blob:https://mcp.example/a",
        ] {
            assert!(!allows(local, url) && !allows(remote, url), "{url}");
        }
        assert!(allows(remote, "https://login.example/") && allows(local, "https://login.example/"));
        assert!(allows("http://inner.example/mcp", "http://inner.example/metadata"));
    }
}
