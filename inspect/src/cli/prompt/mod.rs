//! The interactive inspector: one live connection, with every reply audited as it comes.

mod cgp;
mod console;
mod input;
mod rpc;
mod screen;

use std::cell::RefCell;
use std::path::Path;

use anyhow::Result;
use inspect::checks::detect::{self, Found};
use inspect::checks::engine::skip::SkipKind;
use inspect::checks::session::{Blocked, PARTING, Session, Step};
use inspect::checks::{evidence, jsonrpc, mcp};
use inspect::files::Pending;
use inspect::output::terminal;
use inspect::recording::Recorder;
use inspect::{Level, Selection, Settings, Target, Verdict};

use super::print::{self, complain};
use super::uses::Uses;
use console::{Console, Offline};
use input::Input;
use screen::{Screen, Watcher};

const HELP: &str = "\
raw JSON        send one message as it is
check [NAME]    run the suite, or one check or rule, on a fresh connection
wire            show the last exchange
stderr          show the end of the provider's stderr
restart         start the provider again
save FILE       write this session as a recording
quit";
const COMMANDS: [&str; 8] = ["help", "raw", "check", "wire", "stderr", "restart", "save", "quit"];

enum Next {
    Restart,
    Check(String),
    Quit,
}

struct Prompt<'p> {
    input: Input,
    screen: &'p RefCell<Screen<'p>>,
    uses: &'p Uses,
    has_failed: bool,
}

/// Returns 1 if any error was found on the way.
pub fn run(target: &Target, settings: &Settings, uses: &Uses, recorder: &mut Recorder) -> Result<u8> {
    let options = &settings.options;
    let (input, printer) = Input::new()?;
    let screen = RefCell::new(Screen::new(options.cleaner.clone(), recorder, printer));
    let mut prompt = Prompt { input, screen: &screen, uses, has_failed: false };
    let (mut link, mut is_first) = (target.link(options)?, true);
    loop {
        let mut watcher = Watcher(&screen);
        let mut session = Session::new(link.as_mut(), options, &mut watcher);
        let next = match prompt.connect(&mut session) {
            Err(Blocked(reason)) if is_first => {
                complain(&format!("no verdict: {}", options.cleaner.redact(&reason)));
                return Ok(Verdict::Inconclusive.exit_code());
            }
            Err(Blocked(reason)) => {
                screen.borrow_mut().say(&reason);
                prompt.converse(&mut Offline(&mut session))
            }
            Ok(next) => next,
        };
        // A provider with an exclusive lock must be gone before another starts.
        session.disconnect(PARTING);
        is_first = false;
        match next {
            Next::Quit => return Ok(prompt.has_failed.into()),
            Next::Restart => {}
            Next::Check(names) => prompt.check(target, settings, &names)?,
        }
    }
}

impl Prompt<'_> {
    fn connect(&mut self, session: &mut Session) -> Step<Next> {
        Ok(match detect::protocol(session)? {
            Found::Cgp(opened) => self.converse(&mut cgp::Cgp::open(session, opened)?),
            Found::Jsonrpc => self.converse(&mut jsonrpc::PlainCaller::new(session)),
            Found::Mcp(mut eras) => {
                let asked = match session.options.revisions {
                    mcp::Revisions::One(revision) => revision,
                    _ if eras.modern => mcp::R5,
                    _ => mcp::R4,
                };
                let mut prober = mcp::Prober::new(session, &mut eras, asked);
                prober
                    .open(&[])
                    .ok_or(Blocked("the server agrees to no revision, or asks for credentials".into()))??;
                prober.take_inventory()?;
                self.converse(&mut prober)
            }
        })
    }

    fn converse(&mut self, console: &mut dyn Console) -> Next {
        let mut text = Vec::new();
        console.session().judge.declared().iter().for_each(|declared| drop(terminal::declared(&mut text, declared)));
        self.screen.borrow_mut().show(&text);
        let next = loop {
            self.show_findings(console.session());
            if print::failure().is_some() {
                break Next::Quit;
            }
            let mut completions = console.completions();
            let checks = inspect::checks::catalog::suites()
                .into_iter()
                .flat_map(|suite| suite.checks)
                .map(|check| check.name.into());
            completions.extend(COMMANDS.map(|command| (command, Vec::new())));
            completions.push(("check", checks.collect()));
            self.input.ask(completions);
            let line = loop {
                if let Some(line) = self.input.poll() {
                    break line;
                }
                self.screen.borrow_mut().is_prompting = true;
                console.idle();
                self.show_findings(console.session());
            };
            self.screen.borrow_mut().is_prompting = false;
            console.session().renew_patience();
            match line.map_or(Some(Next::Quit), |line| self.obey(console, line.trim_start_matches('\u{feff}').trim())) {
                Some(next) => break next,
                None => continue,
            }
        };
        console.part();
        next
    }

    fn obey(&mut self, console: &mut dyn Console, line: &str) -> Option<Next> {
        let (command, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(command, rest)| (command, rest.trim()));
        let message = match command {
            "" => return None,
            _ if command.starts_with('#') => return None,
            "quit" | "exit" => return Some(Next::Quit),
            "restart" => return Some(Next::Restart),
            "check" => return Some(Next::Check(rest.into())),
            "help" | "?" => format!("{}{HELP}", console.help()),
            "wire" => self.screen.borrow().last_exchange.clone(),
            "stderr" => {
                let session = console.session();
                evidence::stderr_tail(&session.link.stderr(), &session.options.cleaner).unwrap_or("(nothing)".into())
            }
            "save" if rest.is_empty() => "usage: save FILE".into(),
            "save" => self.save(Path::new(rest)).map_or_else(|error| error.to_string(), |()| format!("saved {rest}")),
            _ => match console.run(command, rest, self.screen) {
                Some(outcome) => outcome.err()?.0,
                None => format!("unknown command {command:?}; try help"),
            },
        };
        self.screen.borrow_mut().say(&message);
        None
    }

    fn save(&self, path: &Path) -> Result<()> {
        self.uses.clone().writing("save", [path]).check()?;
        Ok(self.screen.borrow_mut().recorder.save(&Pending::new(path)?)?)
    }

    fn show_findings(&mut self, session: &mut Session) {
        let mut text = Vec::new();
        for (check, finding) in session.judge.findings() {
            if session.options.selection.has_rule(check, &finding.rule) {
                self.has_failed |= finding.level == Level::Error || session.options.deny_warnings;
                let _ = terminal::finding(&mut text, check, finding);
            }
        }
        session.judge.start_over();
        self.screen.borrow_mut().show(&text);
    }

    fn check(&mut self, target: &Target, settings: &Settings, names: &str) -> Result<()> {
        let names: Vec<_> = names.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let selection = match Selection::new(&names, &[]) {
            Ok(selection) => selection.within(settings.options.selection.clone()),
            Err(unknown) => {
                self.screen.borrow_mut().say(&unknown.to_string());
                return Ok(());
            }
        };
        let screen = &mut *self.screen.borrow_mut();
        let mut settings = settings.clone();
        settings.options.selection = selection;
        let mut report = target.assess(&settings, screen.recorder)?;
        report.checks.retain(|check| check.skipped != Some(SkipKind::Deselected));
        self.has_failed |= report.verdict == Verdict::NotConformant;
        let mut text = Vec::new();
        terminal::show(&mut text, &report, !names.is_empty())?;
        screen.show(&text);
        Ok(())
    }
}
