//! `stdio`, `http` and `demo`.

use anyhow::Result;
use inspect::Target;

use super::args::{DemoArgs, RunArgs};
use super::bundled;
use super::progress::Progress;

pub fn run(mut target: Target, args: &RunArgs) -> Result<u8> {
    let options = args.options()?;
    target.root = args.root.clone();
    target.flags.extend(args.flags());
    let report = target.judge_observed(&options, &mut Progress::new())?;
    args.output.publish(&report)
}

pub fn demo(args: DemoArgs) -> Result<u8> {
    let protocol = args.run.protocol.chosen().map_or("cgp", inspect::Protocol::name);
    let mode: Vec<_> = args.misbehave.iter().flat_map(|mode| ["--misbehave".to_owned(), mode.clone()]).collect();
    let arguments = [vec!["--protocol".into(), protocol.into()], mode.clone()].concat();
    inspect_example_provider::check_arguments(&arguments)?;
    let mut target = Target::stdio([bundled("example-provider")?, arguments].concat());
    target.invocation = Some([vec!["inspect".into(), "demo".into()], mode].concat());
    run(target, &args.run)
}
