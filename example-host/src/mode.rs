//! The faults and the legal variants. `inspect red` reads these descriptions from `--help`.

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fault {
    /// Queries a provider of any version (trips `host-version-reject` §H3-host)
    AnyVersion,
    /// Trims an answer that overspends, and keeps the rest (trips `host-budget-drop` §B2)
    TrimOverspend,
    /// Never counts frames (trips `host-frame-limit` §B4-host §compose-quarantine)
    KeepFlood,
    /// Sends the query, then reports that consent is missing (trips `host-consent-gate` §C2 §C4)
    LateConsent,
    /// Takes one receipt for all scopes (trips `host-scope-receipt` §C6)
    AnyReceipt,
    /// Does not say which receipt is missing (trips `host-scope-receipt` §C6-named)
    VagueRefusal,
    /// Believes every file digest (trips `host-provenance-bytes` §F5-bytes)
    TrustDigests,
    /// Pastes content into the prompt bare (trips `host-content-quoting` §R3)
    NoFence,
    /// Fences content without escaping it (trips `host-content-quoting` §R3-breakout)
    NoEscape,
    /// Calls a frame admitted that did not fit (trips `host-composition-audit` §R3-audit §compose-bound)
    FalseAudit,
    /// Gives no reason for leaving a frame out (trips `host-composition-audit` §R3-reasons)
    BlankReasons,
    /// Loses every answer when one provider dies (trips `host-crash-isolation` §crash-isolation)
    SharedFate,
    /// Gives each provider the whole budget (trips `composition-budget-bound` §compose-bound)
    NoSharedBudget,
    /// Leaves frames out without a word (trips `composition-total-partition` §compose-partition)
    SilentDrop,
    /// Uses a flooder's frames beside another's (trips `composition-quarantine` §compose-quarantine)
    LeakyQuarantine,
    /// Orders frames as a hash table does (trips `composition-determinism` §compose-order)
    HashOrder,
    /// Believes a remote provider that denies egress (trips `host-remote-egress` §C4) [needs namespace]
    BelieveRemote,
    /// Talks to a remote provider without TLS (trips `host-tls` §C7) [needs namespace]
    Plaintext,
    /// Accepts any certificate (trips `host-tls` §C7-certificate) [needs namespace]
    AnyCertificate,
    /// Logs the bearer token (trips `host-credential-secrecy` §C8) [needs namespace]
    LogToken,
    /// Refuses every provider (trips `host-consent-gate` §host-control)
    RefuseAll,
    /// Writes the prompt in place of its account (trips `host-version-reject` §host-answer)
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
