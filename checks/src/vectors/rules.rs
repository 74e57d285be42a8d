//! The rules of vector runs, and the checks that list them.

use crate::engine::rule::CheckInfo;

rules! {
    pub(super) RESULT: Error "X-result", "the case's expectation; docs/vectors.md, Suites",
        "An implementation gives the value or the error code that a case expects.",
        "Compare the part that the finding names.";
    pub(super) REPLY: Error "X-reply", "docs/vectors.md, The adapter protocol",
        "Each request gets one reply with its id and exactly one of `value`, `error` and `unsupported`; over \
         HTTP, with status 200.",
        "Catch every failure, and answer `unsupported: true` for an operation that is not implemented.";
    pub(super) PROPERTY: Error "X-property", "the suite's properties; docs/vectors.md, Differential runs",
        "An implementation keeps the properties that the suite declares.", "Run the two inputs that the finding shows.";
    pub(super) STEP: Error "X-step", "the script's expectation; docs/vectors.md, Scripted sessions",
        "Each step of a script gets the frames that it expects.", "Compare the part that the finding names.";
    pub(super) SURPLUS: Error "X-surplus", "docs/vectors.md, Scripted sessions",
        "No frame is left over after the last step.", "Send only what the script expects, or let the script ignore it.";
    pub(super) AGREEMENT: Error "X-agreement", "docs/vectors.md, Differential runs",
        "Two implementations give the same answer.", "Decide which is right; the input is saved as a case.";
    pub(super) PIN: Error "X-pin", "the suite's manifest; docs/vectors.md, Suites",
        "Each file is there and has the hash that is pinned.",
        "Restore the file, or pin it again with `inspect vectors record`.";
    pub(super) LINT: Error "X-lint", "docs/vectors.md, Suites",
        "A suite is consistent: unique ids, and an expectation for every case.",
        "Correct the case that the finding names.";
    pub(super) RECOMPUTED: Error "X-recomputed",
        "the format's own definition of its hashes and signatures; docs/vectors.md, Published formats",
        "Each hash and signature in a suite can be recomputed.", "Generate the vector again.";
}

static IMPLEMENTATION: CheckInfo = CheckInfo {
    name: "vector-case",
    summary: "In a report, each case or step is a check of its own name.",
    rules: &[&RESULT, &REPLY, &PROPERTY, &STEP, &SURPLUS, &AGREEMENT],
};
static FILES: CheckInfo =
    CheckInfo { name: "vector-suite", summary: "What `vectors verify` judges.", rules: &[&PIN, &LINT, &RECOMPUTED] };

pub fn checks() -> Vec<&'static CheckInfo> {
    vec![&IMPLEMENTATION]
}

pub fn file_checks() -> Vec<&'static CheckInfo> {
    vec![&FILES]
}
