//! The example provider's temporary folder.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[test]
fn each_example_provider_has_its_own_folder_and_leaves_none() {
    let temporary = tempfile::tempdir().unwrap();
    let folders = || temporary.path().read_dir().unwrap().count();
    let start = || {
        let mut provider = command(&["example-provider"]);
        provider.env("TMPDIR", temporary.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut provider = provider.spawn().unwrap();
        provider.stdin.as_mut().unwrap().write_all(b"{\n").unwrap();
        BufReader::new(provider.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        provider
    };
    let (mut first, mut second) = (start(), start());
    assert_eq!(folders(), 2);
    first.wait().unwrap();
    assert_eq!(folders(), 1);
    let _input = second.stdin.take();
    kill_process(Pid::from_child(&second), Signal::QUIT).unwrap();
    second.wait().unwrap();
    assert_eq!(folders(), 0);

    for flags in [&["--only", "F17-bytes,shutdown-clean"], &["--misbehave", "crash-on-query"]] {
        command(&[&["demo"], &flags[..]].concat()).env("TMPDIR", temporary.path()).output().unwrap();
        assert_eq!(folders(), 0, "{flags:?}");
    }
}
