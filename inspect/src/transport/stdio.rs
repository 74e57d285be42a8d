//! A provider as a child process, in a process group of its own.

use std::io::Read;
use std::pin::Pin;
use std::process::{ExitStatus, Stdio as Pipe};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use inspect_checks::engine::link::Aftermath;
use inspect_checks::engine::report::Footprint;
use inspect_checks::engine::transcript::{Event, NetworkUse, Sent};
use inspect_checks::{Link, Options, Transport};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc::UnboundedReceiver, mpsc::UnboundedSender, oneshot};
use tokio::time::timeout;

use super::egress::{self, Watch};
use super::files::Files;
use super::framing::Framer;
use super::group::{self, Signal, TERM_GRACE};
use super::log::Log;
use super::{Inbox, Outbox, RUNTIME, footprint, leftovers};
use crate::Stdio;

const READ_BYTES: usize = 32 << 10;
/// How long the pipes are read after the process is gone. Something that left its group may hold them.
const DRAIN: Duration = Duration::from_millis(200);

pub struct StdioLink {
    spec: Stdio,
    /// The longest message. None where stdout holds no messages, and is read only so that it never fills.
    limit: Option<usize>,
    files: Files,
    running: Option<Running>,
    seen: Arc<Seen>,
    /// Or why the provider is not confined.
    watch: Result<Watch, String>,
    /// Awaited once the next process has ended, while what it started is still there.
    pub(crate) before_sweep: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

struct Running {
    group: Option<u32>,
    inbox: Inbox,
    input: Option<UnboundedSender<Vec<u8>>>,
    stop: oneshot::Sender<Stop>,
    /// Closed when nothing is left of the process.
    gone: mpsc::Receiver<()>,
}

enum Stop {
    /// It has this long to end by itself.
    After(Duration),
    /// Its pipes are closed first. It is then watched until it has been idle for this long.
    Abandon(Duration, mpsc::Sender<Aftermath>),
}

#[derive(Default)]
struct Seen {
    stderr: Mutex<Log>,
    unfinished: Mutex<(usize, Option<Vec<u8>>)>,
}

impl Seen {
    fn stderr(&self) -> MutexGuard<'_, Log> {
        self.stderr.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StdioLink {
    pub fn new(spec: Stdio, options: &Options, files: Files) -> Self {
        let obstacle = if spec.watch_egress { egress::obstacle() } else { Some("it needs --watch-egress".into()) };
        let watch = obstacle.map_or_else(|| Ok(Watch::default()), Err);
        let spec = spec.in_scratch(options);
        Self {
            spec,
            limit: Some(options.max_message_bytes),
            files,
            running: None,
            seen: Arc::default(),
            watch,
            before_sweep: None,
        }
    }

    pub(crate) fn ignoring_stdout(mut self) -> Self {
        self.limit = None;
        self
    }

    fn spawn(&mut self) -> Result<Child, String> {
        let (program, arguments) = self.spec.command.split_first().ok_or("could not start: the command is empty")?;
        let mut command =
            group::leader(program, &self.spec).map_err(|error| format!("could not start {program}: {error}"))?;
        command.args(arguments).envs(self.spec.env.iter().cloned());
        command.stdin(Pipe::piped()).stdout(Pipe::piped()).stderr(Pipe::piped());
        if let Some(cwd) = &self.spec.cwd {
            if !cwd.is_dir() {
                return Err(format!("could not start {program}: {} is not a folder", cwd.display()));
            }
            command.current_dir(cwd);
        }
        let mut live = group::live();
        let spawned = match &mut self.watch {
            Ok(watch) => watch.spawn(command),
            Err(_) => command.spawn(),
        };
        let place = self.spec.cwd.as_ref().map_or(String::new(), |cwd| format!(" in {}", cwd.display()));
        let child = spawned.map_err(|error| format!("could not start {program}{place}: {error}"))?;
        group::enclose(&child);
        live.extend(child.id());
        Ok(child)
    }
}

impl Link for StdioLink {
    fn transport(&self) -> Transport {
        Transport::Stdio
    }

    fn open(&mut self) -> Result<(), String> {
        self.close(Duration::ZERO);
        let _context = RUNTIME.enter();
        let child = self.spawn()?;
        let group = child.id();
        self.seen = Arc::default();
        let inbox = Inbox::new();
        let (input, queued) = tokio::sync::mpsc::unbounded_channel();
        let (stop, stopped) = oneshot::channel();
        let (alive, gone) = mpsc::channel();
        let framer = self.limit.map(|limit| Framer::new(self.spec.framing, limit));
        let watch = supervise(
            child,
            queued,
            stopped,
            framer,
            inbox.outbox.clone(),
            self.seen.clone(),
            self.before_sweep.take(),
        );
        RUNTIME.spawn(async move {
            watch.await;
            drop::<mpsc::Sender<()>>(alive);
        });
        self.running = Some(Running { group, inbox, input: Some(input), stop, gone });
        Ok(())
    }

    fn send(&mut self, message: &Sent) {
        if let Some(Running { input: Some(input), .. }) = &self.running {
            let _ = input.send(self.spec.framing.wrap(message.body.bytes()));
        }
    }

    fn receive(&mut self, wait: Duration) -> Vec<Event> {
        let gone = || vec![Event::Exited { success: false, status: "is not running".into(), stderr: String::new() }];
        self.running.as_ref().map_or_else(gone, |running| running.inbox.take(wait))
    }

    fn unfinished(&self) -> (usize, Option<Vec<u8>>) {
        self.seen.unfinished.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn close_input(&mut self) {
        if let Some(running) = &mut self.running {
            running.input = None;
        }
    }

    fn close(&mut self, grace: Duration) {
        if let Some(Running { inbox, input, stop, gone, .. }) = self.running.take() {
            drop((inbox, input));
            let _ = stop.send(Stop::After(grace));
            let _ = gone.recv_timeout(grace + 4 * TERM_GRACE + 2 * DRAIN);
        }
    }

    fn stderr(&self) -> String {
        self.seen.stderr().tail()
    }

    fn take_log(&mut self) -> String {
        self.seen.stderr().take_lines()
    }

    fn abandon(&mut self, window: Duration) -> Option<Aftermath> {
        let Running { stop, gone, input: _open_until_then, .. } = self.running.take_if(|_| leftovers::IS_SUPPORTED)?;
        let (answer, answered) = mpsc::channel();
        let _ = stop.send(Stop::Abandon(window, answer));
        let aftermath = answered.recv_timeout(2 * leftovers::LONGEST_WATCH).ok();
        let _ = gone.recv_timeout(4 * TERM_GRACE + 2 * DRAIN);
        aftermath
    }

    fn footprint(&self) -> Option<Footprint> {
        footprint::of_group(self.running.as_ref()?.group?)
    }

    fn is_watched(&self) -> bool {
        self.spec.watch_egress
    }

    fn traffic(&mut self) -> Result<NetworkUse, String> {
        self.watch.as_mut().map(Watch::finish).map_err(|reason| reason.clone())
    }

    fn open_cited(&self, uri: &str) -> Result<Box<dyn Read>, String> {
        self.files.open(uri)
    }
}

impl Drop for StdioLink {
    fn drop(&mut self) {
        self.close(Duration::ZERO);
    }
}

async fn supervise(
    mut child: Child,
    queued: UnboundedReceiver<Vec<u8>>,
    stopped: oneshot::Receiver<Stop>,
    framer: Option<Framer>,
    outbox: Outbox,
    seen: Arc<Seen>,
    before_sweep: Option<impl Future<Output = ()>>,
) {
    let (Some(id), Some(stdin), Some(stdout), Some(stderr)) =
        (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("the child was just started with three pipes")
    };
    let writer = tokio::spawn(write(stdin, queued));
    let readers = [
        tokio::spawn(read(stdout, framer, outbox.clone(), seen.clone())),
        tokio::spawn(keep_tail(stderr, seen.clone())),
    ];
    let status = tokio::select! {
        status = child.wait() => status,
        stop = stopped => {
            let grace = match stop {
                Ok(Stop::After(grace)) => grace,
                Ok(Stop::Abandon(window, answer)) => {
                    // Each task holds one pipe. The input goes last, so that nothing can be written after its end.
                    for task in readers.iter().chain([&writer]) {
                        task.abort();
                        while !task.is_finished() {
                            tokio::task::yield_now().await;
                        }
                    }
                    let _ = answer.send(leftovers::watch(id, window).await);
                    Duration::ZERO
                }
                Err(_) => Duration::ZERO,
            };
            end(&mut child, id, grace).await
        }
    };
    writer.abort();
    if let Some(wait) = before_sweep {
        wait.await;
    }
    group::sweep(id).await;
    for mut reader in readers {
        let _ = timeout(DRAIN, &mut reader).await;
        reader.abort();
    }
    let stderr = seen.stderr().tail();
    outbox.put(vec![exited(status, stderr)]).await;
}

/// How the status of a process begins that was not ended by a signal.
pub(crate) const EXITED: &str = "exited with status";

pub(crate) fn exited(status: std::io::Result<ExitStatus>, stderr: String) -> Event {
    let success = status.as_ref().is_ok_and(ExitStatus::success);
    let status = match status.map(|status| (status.code(), status)) {
        Ok((Some(code), _)) => format!("{EXITED} {code}"),
        Ok((None, status)) => format!("was ended by {status}"),
        Err(error) => format!("was lost: {error}"),
    };
    Event::Exited { success, status, stderr }
}

async fn end(child: &mut Child, group: u32, grace: Duration) -> std::io::Result<ExitStatus> {
    for (wait, signal) in [(grace, Signal::Terminate), (TERM_GRACE, Signal::Kill)] {
        if let Ok(status) = timeout(wait, child.wait()).await {
            return status;
        }
        group::send(group, signal);
    }
    child.start_kill()?;
    child.wait().await
}

/// A provider that never reads blocks this task alone; the wait for its reply has the deadline.
async fn write(mut stdin: ChildStdin, mut queued: UnboundedReceiver<Vec<u8>>) {
    while let Some(bytes) = queued.recv().await {
        if stdin.write_all(&bytes).await.is_err() || stdin.flush().await.is_err() {
            return;
        }
    }
}

async fn read(mut stdout: ChildStdout, mut framer: Option<Framer>, outbox: Outbox, seen: Arc<Seen>) {
    let mut buffer = vec![0; READ_BYTES];
    while let Ok(count @ 1..) = stdout.read(&mut buffer).await {
        let Some(framer) = &mut framer else { continue };
        let mut messages = Vec::new();
        let problem = framer.push(&buffer[..count], &mut messages).err();
        let is_lost = problem.is_some();
        let pending = framer.pending();
        *seen.unfinished.lock().unwrap_or_else(PoisonError::into_inner) =
            (pending.len(), (pending.len() <= READ_BYTES).then(|| pending.to_vec()));
        let messages = messages.into_iter().map(|bytes| Event::Message { channel: 0, body: bytes.into(), sse: None });
        outbox.put(messages.chain(problem.map(|problem| problem.on(0))).collect()).await;
        if is_lost {
            return;
        }
    }
}

async fn keep_tail(mut stderr: ChildStderr, seen: Arc<Seen>) {
    let mut buffer = vec![0; READ_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        seen.stderr().add(&buffer[..count]);
    }
}
