//! The paths and signatures of release 0.1 that the code no longer has. Nothing in this crate imports them.

// The engine.

pub mod catalog {
    pub use crate::run::catalog::{Suite, UnknownName, checks_of, find_check, find_rule, suites};
    pub use crate::settings::Selection;
}

pub mod clean {
    pub use crate::basics::clean::*;
}

pub mod detect {
    use crate::engine::session::Session;
    use crate::engine::transcript::Exchange;
    pub use crate::run::detect::{Found, protocol};

    pub fn never_reached(exchange: &Exchange, session: &Session) -> Option<String> {
        session.never_reached(exchange)
    }
}

pub mod evidence {
    pub use crate::engine::evidence::{Place as Subject, attach, event, request, stderr_tail};
}

pub mod judge {
    use serde::{Deserialize, Serialize};

    use crate::engine::judge::Reporting;
    pub use crate::engine::judge::{Audit, Fault, Judge};
    use crate::engine::report::Report;
    use crate::engine::rule::CheckInfo;
    use crate::run::Replay;
    use crate::settings::Selection;

    #[derive(Debug, Clone, Default, Serialize, Deserialize)]
    pub struct Terms {
        pub target: String,
        pub selection: Selection,
        pub deny_warnings: bool,
        pub command: Option<(String, String)>,
    }

    impl From<Terms> for Reporting {
        fn from(Terms { target, selection, deny_warnings, command }: Terms) -> Self {
            Self { target, selection, deny_warnings, command, ..Self::default() }
        }
    }

    impl Judge {
        pub fn report(&self, terms: &Terms) -> Report {
            self.full_report(&terms.clone().into()).into()
        }

        pub fn report_on(&self, suite: &str, checks: &[&'static CheckInfo], terms: &Terms) -> Report {
            self.conclude(suite, checks, &terms.clone().into()).into()
        }
    }

    impl Replay {
        pub fn report(&self, terms: &Terms) -> Report {
            self.judge.report(terms)
        }
    }

    impl Fault<'_> {
        pub fn variety(self, variety: impl Into<String>) -> Self {
            self.cause(variety)
        }
    }
}

pub mod link {
    pub use crate::engine::link::Link;
    pub use crate::engine::transcript::Transport;
}

pub mod random {
    pub use crate::basics::random::Random;
}

pub mod report {
    pub use crate::engine::report::*;
}

pub mod session {
    use crate::engine::check::Log;
    pub use crate::engine::observer::Observer;
    use crate::engine::rule::{CheckInfo, Rule};
    pub use crate::engine::session::{Blocked, PARTING, Session, Step};
    use crate::engine::skip::SkipReason;

    impl Session<'_> {
        pub fn skip(&mut self, rule: Option<&Rule>, reason: impl Into<String>) {
            self.pass_over(rule, SkipReason::from_stored(&reason.into()));
        }

        pub fn enter(&mut self, check: &'static CheckInfo, place: (usize, usize), gate: Option<String>) -> bool {
            self.open(check, place.0, place.1) & gate.map(|reason| self.skip(None, reason)).is_none()
        }
    }
}

pub mod transcript {
    pub use crate::engine::body::Body;
    pub use crate::engine::transcript::*;
}

// Schemas, shapes and vectors.

pub mod schema {
    pub use crate::json::schema::{
        Outcome, check_all, descendants, generate, remote_reference, too_slow, validate_all,
    };
}

pub mod shape {
    pub use crate::json::shape::{Misfit, Shapes};
}

mod basic_vector_reports {
    use std::ops::Range;

    use crate::basics::clean::Cleaner;
    use crate::engine::judge::Judge;
    use crate::engine::report::{CheckReport, FullCheck, Report};
    use crate::engine::session::Session;
    use crate::vectors::adapter::Adapter;
    use crate::vectors::diff::Pair;
    use crate::vectors::script::{Played, Script};
    use crate::vectors::trace::Trace;
    use crate::vectors::{Case, Outcome, Suite};

    fn basic(checks: Vec<FullCheck>) -> Vec<CheckReport> {
        checks.into_iter().map(Into::into).collect()
    }

    impl Suite {
        pub fn judge(&self, case: &Case, actual: &Outcome, expects_current: bool, cleaner: &Cleaner) -> CheckReport {
            Judge::new(cleaner.clone()).case(&case.id, self.assess(case, actual, expects_current)).into()
        }

        pub fn report(&self, target: &str, checks: Vec<CheckReport>, incomplete: Option<String>) -> Report {
            self.full_report(target, checks.into_iter().map(Into::into).collect(), incomplete).into()
        }
    }

    impl Adapter<'_, '_> {
        pub fn run(
            &mut self,
            cases: &[&Case],
            expects_current: bool,
            keep: &mut dyn FnMut(&Case, Outcome),
        ) -> Result<Vec<CheckReport>, String> {
            self.judge(cases, expects_current, keep).map(basic)
        }
    }

    impl Pair<'_, '_, '_> {
        pub fn run(&mut self, seeds: Range<u64>) -> Result<Vec<CheckReport>, String> {
            self.judge(seeds).map(basic)
        }
    }

    impl Trace {
        pub fn compare(&self, suite: &Suite, target: &str, expects_current: bool) -> Report {
            self.judge(suite, target, expects_current).into()
        }
    }

    impl Script {
        pub fn play(&self, session: &mut Session) -> Result<Played, String> {
            self.judge(session, "").map(|(checks, frames)| Played { checks: basic(checks), frames })
        }

        pub fn compare(&self, left: &Played, right: &Played, cleaner: &Cleaner) -> CheckReport {
            self.judge_agreement(&left.frames, &right.frames, cleaner).into()
        }
    }
}

// CGP.

pub mod host {
    use crate::basics::clean::Cleaner;
    pub use crate::cgp::host::{
        Admitted, ComposingHost, Composition, Conduct, Dropped, Offer, Played, Record, Scene, Script, Stage, Unplayed,
        Wire, checks, read_answer,
    };
    use crate::engine::report::Report;

    pub fn run(stage: &mut dyn Stage, terms: &crate::released::judge::Terms, cleaner: Cleaner) -> Report {
        crate::cgp::host::run(stage, &terms.clone().into(), cleaner).into()
    }

    /// Runs the four `composition-*` checks.
    pub fn run_composition_conformance(host: &mut dyn ComposingHost) -> Report {
        crate::cgp::host::judge_composition(host).into()
    }
}

pub(crate) mod cgp {
    use crate::cgp::provider::{self, Prober};
    use crate::engine::session::Session;
    use crate::engine::transcript::Exchange;

    pub fn run(session: &mut Session, opened: Option<Exchange>) {
        provider::run(session, session.options.into(), opened);
    }

    impl<'s, 'a> Prober<'s, 'a> {
        pub fn new(session: &'s mut Session<'a>) -> Self {
            let settings = session.options.into();
            provider::prober(session, settings)
        }
    }
}

// JSON-RPC and MCP. The modules of these names show these items among their own.

pub(crate) mod jsonrpc {
    pub use crate::jsonrpc::matching::Matched as Turn;
}

pub(crate) mod mcp {
    use crate::engine::session::{Session, Step};
    pub use crate::mcp::server::detection::Detection as Eras;
    use crate::mcp::server::prober::Prober;
    use crate::mcp::server::{detection, run};
    use crate::settings::Revision;

    pub const R1: Revision = Revision(1);
    pub const R2: Revision = Revision(2);
    pub const R3: Revision = Revision(3);
    pub const R4: Revision = Revision(4);
    pub const R5: Revision = Revision(5);

    pub fn find_eras(session: &mut Session) -> Step<Eras> {
        detection::detect(session, session.options.revisions)
    }

    pub fn run(session: &mut Session, eras: Eras) {
        run::run(session, &session.options.into(), eras);
    }

    impl<'s, 'a> Prober<'s, 'a> {
        pub fn new(session: &'s mut Session<'a>, eras: &'s mut Eras, asked: Revision) -> Self {
            let settings = session.options.into();
            Self::with_reader(session, eras, settings, asked, run::read)
        }
    }
}
