//! A network namespace of the run's own. It has no way out, and one address that is not loopback.

use std::sync::LazyLock;

use crate::red::program::{extended, start};

/// Reserved for documentation by RFC 5737. It is bound and dialled only inside the namespace.
pub const ADDRESS: &str = "192.0.2.1";
pub const PORT: u16 = 8443;

/// The words that start a command in a new namespace, or why this system has none to give.
pub fn prefix() -> Result<Vec<String>, String> {
    static PREFIX: LazyLock<Result<Vec<String>, String>> = LazyLock::new(|| {
        attempt(&["--net"])
            .or_else(|_| attempt(&["--map-root-user", "--net"]))
            .map_err(|why| format!("needs a network namespace (Linux, `unshare` and `ip`): {why}"))
    });
    PREFIX.clone()
}

fn attempt(flags: &[&str]) -> Result<Vec<String>, String> {
    let script = format!(
        r#"(PATH="$PATH:/usr/sbin:/sbin"; ip link set lo up && ip address add {ADDRESS}/32 dev lo) && exec "$@""#
    );
    let prefix = extended(&["unshare".into()], &[flags, &["sh", "-c", &script, "sh"]].concat());
    let (link, lines) = start(extended(&prefix, &["echo", "ready"]), |output| output.exit().is_some())?;
    if lines == ["ready"] { Ok(prefix) } else { Err(link.stderr().trim().into()) }
}
