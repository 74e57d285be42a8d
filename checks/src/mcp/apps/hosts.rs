//! The apps, and the form in which their limits are written down.

use crate::engine::judge::Fault;
use crate::engine::report::{Obstacle, Weight};
use crate::engine::rule::Rule;

/// The names that `--works-in` takes. Each covers its maker's API and clients.
pub const APPS: [&str; 8] = ["claude", "openai", "gemini", "vscode", "cursor", "windsurf", "bedrock", "typescript-sdk"];

/// The name of its app, and its own.
pub struct Host(pub &'static str, pub &'static str);

pub const ANTHROPIC: Host = Host("claude", "Anthropic API");
pub const CLAUDE_CODE: Host = Host("claude", "Claude Code");
pub const CLAUDE_DESKTOP: Host = Host("claude", "Claude Desktop");
pub const OPENAI: Host = Host("openai", "OpenAI API");
pub const CODEX: Host = Host("openai", "Codex");
pub const GEMINI: Host = Host("gemini", "Gemini API");
pub const GEMINI_CLI: Host = Host("gemini", "Gemini CLI");
pub const VS_CODE: Host = Host("vscode", "VS Code");
pub const CURSOR: Host = Host("cursor", "Cursor");
pub const WINDSURF: Host = Host("windsurf", "Windsurf");
pub const BEDROCK: Host = Host("bedrock", "Bedrock");
pub const SDK_1: Host = Host("typescript-sdk", "TypeScript SDK 1 client");
pub const SDK_2: Host = Host("typescript-sdk", "TypeScript SDK 2 client");

/// Its address, and the month that it is from or was last read in.
pub struct Evidence(pub &'static str, pub &'static str);

/// What one host does about a hazard.
pub struct Limit {
    host: Host,
    /// It applies when the hazard's measure is greater than this.
    over: usize,
    weight: Weight,
    /// What the user sees.
    effect: &'static str,
    evidence: Evidence,
}

/// It loses a request, a server, a tool or a call, and nobody has worked around that.
pub const fn refuses(host: Host, effect: &'static str, evidence: Evidence) -> Limit {
    Limit { host, over: 0, weight: Weight::Refuses, effect, evidence }
}

/// It works there, but so badly that the author should know.
pub const fn suffers(host: Host, effect: &'static str, evidence: Evidence) -> Limit {
    Limit { weight: Weight::Suffers, ..refuses(host, effect, evidence) }
}

/// It is only lossy, or worked around, or the evidence is old or weak.
pub const fn noted(host: Host, effect: &'static str, evidence: Evidence) -> Limit {
    Limit { weight: Weight::Noted, ..refuses(host, effect, evidence) }
}

impl Limit {
    pub const fn over(self, over: usize) -> Self {
        Self { over, ..self }
    }
}

/// Something that a server may do, with what each host makes of it.
pub struct Hazard {
    pub rule: &'static Rule,
    /// The rewrite that all hosts accept.
    pub fix: &'static str,
    pub limits: &'static [Limit],
}

impl Hazard {
    pub fn is_met_by(&self, measure: usize) -> bool {
        self.limits.iter().any(|limit| measure > limit.over)
    }

    /// Adds the hosts that this much of the hazard troubles.
    pub fn weigh<'f>(&self, fault: Fault<'f>, measure: usize) -> Fault<'f> {
        let met = self.limits.iter().filter(|limit| measure > limit.over);
        fault.troubling(met.map(|Limit { host, weight, effect, evidence, .. }| Obstacle {
            app: host.0.into(),
            host: host.1.into(),
            weight: *weight,
            effect: (*effect).into(),
            evidence: evidence.0.into(),
            date: evidence.1.into(),
        }))
    }

    /// The same for a fault that is nothing but this hazard.
    pub fn fault<'f>(&self, fault: Fault<'f>, measure: usize) -> Fault<'f> {
        self.weigh(fault.cause(self.fix).fix(self.fix), measure)
    }
}
