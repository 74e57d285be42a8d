//! `call`: one call of a tool, for scripts.

use anyhow::{Result, anyhow, bail, ensure};
use inspect_checks::basics::clean::Cleaner;
use inspect_checks::basics::nearest::nearest;
use inspect_checks::engine::record::{Blocked, Step};
use inspect_checks::engine::session::Session;
use inspect_checks::intent::Intent;
use inspect_checks::jsonrpc::Caller;
use inspect_checks::mcp::{self, Prober};
use inspect_checks::options::SCRATCH;
use inspect_checks::run::detect::{self, Found};
use serde_json::{Value, json};

use super::judging::Job;
use super::print::{self, complain};
use super::project::NamedServer;
use super::project::keys::Flags;
use super::prompt::{arguments, open_mcp};
use crate::secrets::hide_those_in;
use crate::{Level, Verdict};

const FAILED: u8 = 1;
const OF_A_RUN: [&str; 7] = ["arg", "call", "call-all", "call-read-only", "disposable", "open-world", "user"];

#[derive(clap::Args)]
pub struct ToolCallArgs {
    /// The tool's name
    tool: String,
    /// One JSON object, or pairs whose types the tool's schema decides
    #[arg(value_name = "JSON | NAME=VALUE")]
    arguments: Vec<String>,
    /// The server's URL [default: the server of inspect.toml]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    #[command(flatten)]
    server: NamedServer,
    #[command(flatten)]
    flags: Flags<false>,
}

pub fn run(args: &ToolCallArgs) -> Result<u8> {
    if let Some(flag) = args.flags.0.iter().find(|flag| OF_A_RUN.contains(&&*flag.name)) {
        bail!("--{} is for a whole run, and means nothing to one call", flag.name);
    }
    let mut job = args.server.job("call", args.url.as_ref(), &args.flags.0, Vec::new())?;
    job.options = job.target.with_secrets(&job.options);
    // So that a `{scratch}` in them gets its folder.
    job.options.mcp.calls.arguments = args.arguments.iter().map(|word| (String::new(), word.clone())).collect();
    let outcome = match job.prepare()? {
        Ok(_prepared) => match job.start()? {
            Ok(_server) => connect_and_call(&job, args)?,
            Err(reason) => Err(Blocked(reason)),
        },
        Err(reason) => Err(Blocked(reason)),
    };
    Ok(outcome.unwrap_or_else(|Blocked(reason)| {
        complain(&job.options.cleaner.redact(&reason));
        Verdict::Inconclusive.exit_code()
    }))
}

fn connect_and_call(job: &Job, args: &ToolCallArgs) -> Result<Step<u8>> {
    let (mut link, mut state, mut observer) =
        (job.target.link(&job.options)?, mcp::RunState::new(&job.options.mcp), ());
    ensure!(!state.tools.forbids(&args.tool), "--no-call forbids {:?}", args.tool);
    let mut session = Session::new(link.as_mut(), &job.options, &mut observer);
    let mut detection = match detect::protocol(&mut session) {
        Ok(Found::Mcp(detection)) => detection,
        Ok(_) => bail!("only an MCP server has tools"),
        Err(blocked) => return Ok(Err(blocked)),
    };
    let mut prober = match open_mcp(&mut session, &mut detection, &mut state) {
        Ok(prober) => prober,
        Err(blocked) => return Ok(Err(blocked)),
    };
    let outcome = call(&mut prober, job, args);
    prober.part();
    outcome
}

fn call(prober: &mut Prober, job: &Job, args: &ToolCallArgs) -> Result<Step<u8>> {
    let (name, cleaner, names) = (&args.tool, &job.options.cleaner, prober.survey.tools().names());
    let Some(tool) = prober.survey.tools().find(name) else {
        let hint = nearest(name, names.iter().map(String::as_str)).map(|other| format!("; the nearest is {other:?}"));
        complain(&cleaner.redact(&format!("the server lists no tool {name:?}{}", hint.unwrap_or_default())));
        return Ok(Ok(FAILED));
    };
    let folder = job.options.mcp.calls.scratch.as_ref().map_or(SCRATCH, |scratch| &scratch.folder);
    let words: Vec<_> = args.arguments.iter().map(|word| word.replace(SCRATCH, folder)).collect();
    let given = arguments::of_words(&words, &tool["inputSchema"]).map_err(|Blocked(reason)| anyhow!(reason))?;
    let params = json!({"name": name, "arguments": given, "_meta": {"progressToken": "call"}});
    hide_those_in(json!({"params": params}).to_string().as_bytes(), cleaner);
    mcp::unknown_arguments(&tool, &given).iter().for_each(|remark| complain(&cleaner.redact(remark)));
    // What was wrong with the handshake or the lists is not this call's.
    prober.session.record.judge.start_over();
    let first = prober.call(Intent::Typed, &format!("calling {name:?}"), "tools/call", params.clone());
    let exchange = match first.and_then(|first| prober.repeat_as_task(first, &params)) {
        Ok(exchange) => exchange,
        Err(blocked) => return Ok(Err(blocked)),
    };
    let reply = mcp::final_reply(&exchange);
    let shown = reply.get("result").value().cloned().or(reply.get("error").value().map(|it| json!({"error": it})));
    if let Some(shown) = shown {
        print::out(&format!("{:#}\n", without_secrets(shown, &cleaner.of_known_secrets())));
    }
    let mut findings = prober.session.record.judge.findings().into_iter().map(|(_, finding)| finding);
    let refusal =
        findings.find(|it| it.level == Level::Error && it.in_use).map(|it| format!("{}: {}", it.rule, it.message));
    let Some(failure) = mcp::failure_of(&tool, &exchange).or(refusal) else { return Ok(Ok(0)) };
    complain(&format!("the call failed: {}", cleaner.line(&failure, 600)));
    if exchange.messages().any(|(_, body)| body.json().get("method").is("elicitation/create")) {
        complain("the tool asked a question, which only a case with `answer` can answer");
    }
    Ok(Ok(FAILED))
}

/// Text by text, so that it stays JSON. A token that the tool was asked for is its answer, and stays.
fn without_secrets(value: Value, cleaner: &Cleaner) -> Value {
    match value {
        Value::String(text) => cleaner.redact(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| without_secrets(item, cleaner)).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, it)| (cleaner.redact(&name), without_secrets(it, cleaner))).collect()
        }
        other => other,
    }
}
