//! The faults and the legal variants. `inspect red` reads these descriptions from `--help`.

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fault {
    /// Queries a provider of any version (trips `host-version-reject` §H3-host) [level error]
    AnyVersion,
    /// Trims an answer that overspends, and keeps the rest (trips `host-budget-drop` §B2) [level error]
    TrimOverspend,
    /// Never counts frames (trips `host-frame-limit` §B4-host §compose-quarantine) [level error]
    KeepFlood,
    /// Sends the query, then reports that consent is missing (trips `host-consent-gate` §C2 §C4) [level error]
    LateConsent,
    /// Takes one receipt for all scopes (trips `host-scope-receipt` §C6) [level error]
    AnyReceipt,
    /// Does not say which receipt is missing (trips `host-scope-receipt` §C6-named) [level error]
    VagueRefusal,
    /// Believes every file digest (trips `host-provenance-bytes` §F5-bytes) [level error]
    TrustDigests,
    /// Pastes content into the prompt bare (trips `host-content-quoting` §R3) [level error]
    NoFence,
    /// Fences content without escaping it (trips `host-content-quoting` §R3-breakout) [level error]
    NoEscape,
    /// Calls a frame admitted that did not fit (trips `host-composition-audit` §R3-audit §compose-bound) [level error]
    FalseAudit,
    /// Gives no reason for leaving a frame out (trips `host-composition-audit` §R3-reasons) [level warning]
    BlankReasons,
    /// Loses every answer when one provider dies (trips `host-crash-isolation` §crash-isolation) [level error]
    SharedFate,
    /// Gives each provider the whole budget (trips `composition-budget-bound` §compose-bound) [level error]
    NoSharedBudget,
    /// Leaves frames out without a word (trips `composition-total-partition` §compose-partition) [level error]
    SilentDrop,
    /// Uses a flooder's frames beside another's (trips `composition-quarantine` §compose-quarantine) [level error]
    LeakyQuarantine,
    /// Orders frames as a hash table does (trips `composition-determinism` §compose-order) [level error]
    HashOrder,
    /// Believes a remote provider that denies egress (trips `host-remote-egress` §C4) [level error] [needs namespace]
    BelieveRemote,
    /// Talks to a remote provider without TLS (trips `host-tls` §C7) [level error] [needs namespace]
    Plaintext,
    /// Accepts any certificate (trips `host-tls` §C7-certificate) [level error] [needs namespace]
    AnyCertificate,
    /// Logs the bearer token (trips `host-credential-secrecy` §C8) [level error] [needs namespace]
    LogToken,
    /// Refuses every provider (trips `host-consent-gate` §host-control) [level error]
    RefuseAll,
    /// Writes the prompt in place of its account (trips `host-version-reject` §host-answer) [level error]
    NoAccount,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Fence {
    /// A run of backticks longer than any in the content
    Backticks,
    /// A prefix on each line
    Blockquote,
    /// One JSON object for each frame
    Json,
}
