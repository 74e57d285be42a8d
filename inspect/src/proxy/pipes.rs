//! Passes bytes between this process's stdio and a server's.

use std::io::{self, Read, Write};
use std::process::{Child, ExitStatus, Stdio as Pipe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use inspect_checks::engine::conversation::Turn;
use inspect_checks::engine::transcript::{Event, Sent};

use super::system;
use super::tap::Tap;
use crate::Stdio;
use crate::transport::framing::Framer;
use crate::transport::stdio::exited;

const READ_BYTES: usize = 64 << 10;
/// Once the server is gone, its output is over when it has been silent this long. A child of it may hold the pipe.
const SILENCE: Duration = Duration::from_millis(200);

pub fn spawn(spec: &Stdio) -> Result<Child, String> {
    let (program, arguments) = spec.command.split_first().ok_or("could not start: the command is empty")?;
    let spawned = system::command(program, spec).and_then(|mut command| {
        spec.cwd.iter().for_each(|cwd| _ = command.current_dir(cwd));
        command.args(arguments).envs(spec.env.iter().cloned()).stdin(Pipe::piped()).stdout(Pipe::piped()).spawn()
    });
    spawned.map_err(|error| format!("could not start {program}: {error}"))
}

/// One direction of the conversation.
struct Pump {
    tap: Arc<Tap>,
    /// None once a message could not be cut out.
    framer: Option<Framer>,
    turn: fn(Vec<u8>) -> Turn,
    /// Rises before and after each read, so it is odd during one.
    reads: Arc<AtomicU64>,
}

impl Pump {
    /// Says whether the source came to its end, and not the sink.
    fn run(&mut self, mut source: impl Read, mut sink: impl Write) -> bool {
        let (mut buffer, mut messages) = (vec![0; READ_BYTES], Vec::new());
        loop {
            self.reads.fetch_add(1, Relaxed);
            let read = source.read(&mut buffer);
            self.reads.fetch_add(1, Relaxed);
            let bytes = match read {
                Ok(count @ 1..) => &buffer[..count],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                _ => return true,
            };
            let problem = self.framer.as_mut().and_then(|framer| framer.push(bytes, &mut messages).err());
            messages.drain(..).for_each(|message| self.tap.note((self.turn)(message)));
            if let Some(problem) = problem {
                self.framer = None;
                self.tap.note(Turn::Lost(format!("{problem}; it was passed on, and nothing after it was judged")));
            }
            let is_written = sink.write_all(bytes).and_then(|()| sink.flush()).is_ok();
            self.tap.wake();
            if !is_written {
                return false;
            }
        }
    }
}

/// Returns when the server has ended and all that it wrote has been passed on. `on_exit` comes between the two.
pub fn relay(
    mut server: Child,
    spec: &Stdio,
    limit: usize,
    tap: &Arc<Tap>,
    on_exit: impl FnOnce(),
) -> io::Result<ExitStatus> {
    let pump =
        |turn| Pump { tap: tap.clone(), framer: Some(Framer::new(spec.framing, limit)), turn, reads: Arc::default() };
    let mut upward = pump(|bytes| Turn::Sent(Sent { channel: 0, body: bytes.into(), http: None }));
    let mut downward = pump(|bytes| Turn::Received(Event::Message { channel: 0, body: bytes.into(), sse: None }));
    let (Some(mut input), Some(mut output), reads) =
        (server.stdin.take(), server.stdout.take(), downward.reads.clone())
    else {
        unreachable!("the server was started with both pipes")
    };
    thread::spawn(move || match upward.run(io::stdin().lock(), &mut input) {
        true => upward.tap.hear(Turn::Left {}),
        false => system::close_stdin(),
    });
    let passing = thread::spawn(move || {
        if !downward.run(&mut output, io::stdout().lock()) {
            downward.tap.hear(Turn::Left {});
        }
        system::close_stdout();
        downward.framer.map_or(0, |framer| framer.pending().len())
    });
    let status = server.wait()?;
    on_exit();
    let (mut seen, mut silent) = (0, Duration::ZERO);
    while !passing.is_finished() && silent < SILENCE {
        let (pause, now) = (Duration::from_millis(1), reads.load(Relaxed));
        thread::sleep(pause);
        silent = if std::mem::replace(&mut seen, now) == now && now % 2 == 1 { silent + pause } else { Duration::ZERO };
    }
    // A signal may end it in the middle of a message.
    let unended = Some(passing).filter(|it| it.is_finished() && status.code().is_some()).and_then(|it| it.join().ok());
    if let Some(bytes @ 1..) = unended {
        let problem = format!("it wrote {bytes} bytes and never ended the message");
        tap.note(Turn::Received(Event::Unframed { channel: 0, problem }));
    }
    tap.hear(Turn::Received(exited(Ok(status), String::new())));
    Ok(status)
}
