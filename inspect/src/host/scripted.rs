//! The command that plays one provider of a scene.

use std::io::{self, Write};
use std::process::ExitCode;

use super::player::Player;
use super::remote::serve_beside;

/// Takes the path of a script and, for a remote provider, the command to serve beside.
pub fn main(arguments: &[String]) -> ExitCode {
    let outcome = match arguments {
        [script] => Player::load(script.as_ref()).and_then(|player| player.serve_stdio()),
        [script, program, arguments @ ..] => {
            Player::load(script.as_ref()).and_then(|player| serve_beside(player, program, arguments))
        }
        _ => Err(io::Error::other("this command is started by `inspect host`")),
    };
    outcome.map(ExitCode::from).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "scripted-provider: {error}");
        ExitCode::FAILURE
    })
}
