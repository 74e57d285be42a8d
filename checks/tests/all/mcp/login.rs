//! The chain after the challenge, and the login of a run.

use inspect_checks::Status;
use inspect_checks::intent::{AuthStep, Intent};
use inspect_example_provider::mcp::oauth::{CLIENT, refuse};
use inspect_example_provider::mcp::oauth_faults::{is_at, rewrite_header};

use super::*;
use crate::outcome::Outcome;

fn login(edit: Edit) -> Run {
    server("http login", edit)
}

fn as_client(run: Run, secret: &str) -> Run {
    run.with(|run| {
        let login = run.link.login.as_mut().unwrap();
        (login.client_id, login.client_secret) = (Some(CLIENT.0.into()), Some(secret.into()));
    })
}

fn whole(run: Run) -> Outcome {
    run.judge_among("mcp-auth-token", &[])
}

fn count(outcome: &Outcome, step: AuthStep) -> usize {
    outcome.exchanges.iter().filter(|exchange| matches!(exchange.intent, Intent::Auth(own, _) if own == step)).count()
}

#[track_caller]
fn assert_conformant(outcome: &Outcome) {
    assert!(outcome.report.is_conformant() && outcome.report.findings().next().is_none(), "{:#?}", outcome.report);
}

#[track_caller]
fn assert_no_verdict(outcome: &Outcome, words: &str) {
    let report = &outcome.report;
    let is_clean = report.exit_code() == 3 && report.findings().next().is_none();
    assert!(is_clean && report.reason.as_ref().unwrap().contains(words), "{report:#?}");
}

fn shows_a_page(out: &mut Outgoing) {
    if is_at(out, "authorize") && header(out, "person").is_none() {
        bare_status(out, 200);
        out.headers.remove("location");
    }
}

#[test]
fn a_stranger_registers_nothing_and_is_told_of_login() {
    let outcome = whole(server("http login stranger", HONEST));
    assert_no_verdict(&outcome, "--login goes further");
    assert_eq!(outcome.report.check("mcp-auth-server").unwrap().status, Status::Pass);
    assert_eq!(count(&outcome, AuthStep::Register) + count(&outcome, AuthStep::Code), 0);
    assert_no_verdict(&whole(server("http login lists stranger", HONEST)), "`tools/list` (HTTP 401): --login");
}

#[test]
fn a_broken_link_fails_without_credentials_and_blocks_what_follows() {
    let no_issuer = Sent(|out| remove(&mut out.reply, "/issuer"));
    for needs in ["http login stranger", "http login", "http login lists stranger", "http login calls stranger"] {
        let outcome = server(needs, no_issuer).judge_among("mcp-auth-server", &[]);
        assert_eq!(outcome.breaks("M-auth-issuer", "`issuer` is not").report.exit_code(), 1, "{needs}");
        assert!(outcome.report.check("mcp-auth-client").unwrap().evidence.starts_with("blocked"));
        assert_eq!(count(&outcome, AuthStep::Register), 0);
    }
    assert_no_verdict(&login(no_issuer).judge("mcp-tools"), "`issuer` is not");
}

#[test]
fn a_server_that_needs_no_login_gets_no_further_request() {
    let with_flag = whole(server("http", HONEST).with(|run| run.link.login = Some(Default::default())));
    assert_eq!(with_flag.exchanges.len(), whole(server("http", HONEST)).exchanges.len());
    assert!(with_flag.exchanges.iter().all(|exchange| !exchange.check.starts_with("mcp-auth")));
}

#[test]
fn a_fixed_key_is_no_error_whatever_answers_at_the_well_known_urls() {
    let answers_all = Sent(|out| {
        out.headers.remove("www-authenticate");
        if out.status == 404 && header(out, "authorization").is_none() || is_at(out, "resource") {
            (out.status, out.reply) = (200, json!({"status": "ok"}));
        }
    });
    let report = whole(server("http token", answers_all)).report;
    assert!(report.is_conformant() && report.findings().all(|(_, found)| found.rule == "M-auth-discovery"));
}

#[test]
fn the_resource_is_the_server_or_a_parent_of_it() {
    thread_local!(static RESOURCE: std::cell::RefCell<Value> = Default::default());
    let judged = |resource: Value| {
        RESOURCE.set(resource);
        let edit = Sent(|out| set(&mut out.reply, "/resource", RESOURCE.with_borrow(Value::clone)));
        server("http token 2025-11-25", edit).judge("mcp-auth-resource")
    };
    for legal in ["http://localhost", "http://localhost/", "HTTP://LocalHost:80/mcp", "http://127.0.0.1/mcp"] {
        judged(legal.into()).holds("M-auth-resource");
    }
    for (wrong, words) in [
        (json!("https://localhost/mcp"), "scheme"),
        (json!("http://localhost:8000/mcp"), "port"),
        (json!("http://localhost/mc"), "path"),
        (json!("http://localhost/mcp/v1"), "path"),
        (json!("http://localhost/mcp#a"), "fragment"),
        (json!("/mcp"), "not a URL"),
        (json!(["http://localhost/mcp"]), "not a URL"),
    ] {
        judged(wrong).breaks("M-auth-resource", words);
    }
}

#[test]
fn an_authorization_server_out_of_reach_is_not_accused() {
    let away = Sent(|out| set(&mut out.reply, "/authorization_servers/0", "https://login.invalid"));
    assert_conformant(&whole(server("http token", away)));
    assert_no_verdict(&whole(login(away)), "there is no such host");
    let busy = Sent(|out| out.status = if is_at(out, "token") { 429 } else { out.status });
    assert_no_verdict(&whole(login(busy)), "HTTP 429");
    let plain = Sent(|out| set(&mut out.reply, "/authorization_servers/0", "http://login.invalid"));
    let outcome = login(plain).judge("mcp-auth-server");
    assert_eq!(count(outcome.breaks("M-auth-https", "does not use HTTPS"), AuthStep::Server), 0);
}

#[test]
fn the_origin_is_the_issuer_where_there_is_no_resource_metadata() {
    let old = Sent(|out| {
        rewrite_header(out, "www-authenticate", "resource_metadata", "realm");
        if is_at(out, "resource") {
            refuse(out, 404, "not_found");
        }
    });
    assert!(whole(login(old)).holds("M-auth-token-accepted").report.is_conformant());
}

#[test]
fn closed_registration_and_a_declining_person_are_no_faults() {
    let closed = Sent(|out| out.status = if is_at(out, "register") { 401 } else { out.status });
    assert_no_verdict(&whole(login(closed)), "pass --client-id");
    assert_no_verdict(&whole(login(Sent(|out| remove(&mut out.reply, "/registration_endpoint")))), "pass --client-id");
    let declines = Sent(|out| rewrite_header(out, "location", "?code=", "?error=access_denied&ticket="));
    assert_no_verdict(&whole(login(declines)), "access_denied");
}

#[test]
fn a_person_approves_once_and_nothing_more_is_asked_of_them() {
    let outcome = whole(login(Sent(shows_a_page)));
    assert_conformant(&outcome);
    assert_eq!(outcome.exchanges.iter().filter(|exchange| exchange.probe.contains("in the browser")).count(), 1);
    assert!(outcome.report.check("mcp-auth-refusals").unwrap().evidence.contains("a person"));
    let unattended = login(Sent(shows_a_page)).with(|run| run.link.login.as_mut().unwrap().patience = None);
    assert_no_verdict(&whole(unattended), "a person would have to");
}

#[test]
fn client_credentials_need_no_registration_and_a_wrong_secret_accuses_nobody() {
    let outcome = whole(as_client(login(HONEST), CLIENT.1));
    assert_conformant(&outcome);
    assert_eq!(count(&outcome, AuthStep::Register) + count(&outcome, AuthStep::Code), 0);
    assert_no_verdict(&whole(as_client(login(HONEST), "mistyped")), "invalid_client");
}

#[test]
fn a_token_is_renewed_when_it_is_refused_and_before_it_runs_out() {
    let usual = count(&whole(login(HONEST)), AuthStep::Aside);
    let refused = whole(server("http login expiring", HONEST));
    let brief = login(Sent(|out| set(&mut out.reply, "/expires_in", 5)));
    let aged = whole(brief.with(|run| run.link.pace = |_| Duration::from_millis(50)));
    for outcome in [refused, aged] {
        assert_conformant(&outcome);
        assert!(count(&outcome, AuthStep::Aside) > usual + 1);
    }
}

#[test]
fn a_login_at_a_call_calls_no_tool_for_its_own_sake() {
    let outcome = whole(server("http login calls", HONEST));
    assert_conformant(outcome.holds("M-auth-token"));
    let of_login = outcome.exchanges.iter().filter(|exchange| exchange.check.starts_with("mcp-auth"));
    let calls = of_login.flat_map(|exchange| &exchange.sent).filter(|sent| sent.body.text().contains("tools/call"));
    let tokens: Vec<_> = calls.map(|sent| sent.http.as_ref().unwrap().headers.get("authorization")).collect();
    assert_eq!(tokens, [None]);
}

#[test]
fn a_token_in_a_form_or_under_another_name_stays_off_the_record() {
    let as_form = Sent(|out| out.encode = is_at(out, "token").then_some(|_| b"access_token=s3cr".to_vec()));
    let renamed = Sent(|out| {
        if is_at(out, "token") {
            out.reply = json!({"data": {"accessToken": "s3cr"}});
        }
    });
    for edit in [as_form, renamed] {
        let outcome = whole(login(edit));
        outcome.breaks("M-auth-token", "not JSON with an `access_token`");
        assert!(!serde_json::to_string(&(&outcome.exchanges, &outcome.report)).unwrap().contains("s3cr"));
    }
}

#[test]
fn a_fixed_key_may_be_refused_with_403_and_a_token_of_oauth_may_not() {
    fn forbids(out: &mut Outgoing) {
        out.headers.remove("www-authenticate");
        out.status = if out.status == 401 { 403 } else { out.status };
    }
    let keyed = Sent(|out| if is_at(out, "resource") { refuse(out, 404, "not_found") } else { forbids(out) });
    assert!(whole(server("http token", keyed)).report.is_conformant());
    server("http token", Sent(forbids)).judge("mcp-authorization").breaks("M-auth-401", "HTTP 403");
}

#[test]
fn a_403_that_names_a_scope_is_followed_by_a_wider_grant() {
    // The method that needs `write`, whether that is granted, and whether it has been.
    thread_local!(static STATE: std::cell::Cell<(&'static str, bool, bool)> = Default::default());
    let edit = Sent(|out| {
        let (method, grants, has_granted) = STATE.get();
        if is_at(out, "authorize") && out.request["params"]["scope"] == "mcp write" {
            STATE.set((method, grants, grants));
            if !grants {
                rewrite_header(out, "location", "?code=", "?error=invalid_scope&ticket=");
            }
        } else if out.asks(method) && out.status == 200 && !has_granted {
            bare_status(out, 403);
            out.headers.insert("www-authenticate".into(), r#"Bearer error="insufficient_scope", scope="write""#.into());
        }
    });
    let needing = |method, grants, scope: Option<&str>| {
        STATE.set((method, grants, false));
        whole(login(edit).with(|run| run.link.login.as_mut().unwrap().scope = scope.map(str::to_owned)))
    };
    for method in ["initialize", "tools/list", "tools/call"] {
        let outcome = needing(method, true, None);
        assert_conformant(&outcome);
        assert_eq!(outcome.report.check("mcp-tool-calls").unwrap().status, Status::Pass, "{method}");
    }
    assert_no_verdict(&needing("initialize", false, None), "pass --scope 'mcp write'");
    let grants = |scope| count(&needing("tools/list", true, scope), AuthStep::Aside);
    assert_eq!(grants(Some("mcp write")) + 2, grants(None));
}

#[test]
fn a_refusal_of_the_scope_that_the_user_chose_accuses_nobody() {
    let at_registration = Sent(|out| {
        if is_at(out, "register") {
            refuse(out, 400, "invalid_client_metadata");
            out.reply["error_description"] = "Requested scopes are not valid".into();
        }
    });
    let at_authorization = Sent(|out| rewrite_header(out, "location", "?code=", "?error=invalid_scope&ticket="));
    for edit in [at_registration, at_authorization] {
        let run = login(edit).with(|run| run.link.login.as_mut().unwrap().scope = Some("mistyped".into()));
        assert_no_verdict(&whole(run), "scope");
    }
}

#[test]
fn whatever_else_a_grant_or_a_registration_holds_stays_off_the_record() {
    let generous = Sent(|out| {
        if out.status < 400 && (is_at(out, "token") || is_at(out, "register")) {
            out.reply["key"] = "s3cr".into();
            out.reply["more"] =
                json!([{"message": "your key is s3cr", "pin": 73915528, "url": "https://a.invalid/s3cr"}]);
            out.headers.insert("x-session".into(), "s3cr".into());
        }
        rewrite_header(out, "location", "?code=", "?handle=s3cr&code=");
    });
    let outcome = whole(login(generous));
    assert_conformant(&outcome);
    let kept = serde_json::to_string(&(&outcome.exchanges, &outcome.report)).unwrap();
    assert!(!kept.contains("s3cr") && !kept.contains("73915528") && kept.contains("x-session"));
}

#[test]
fn registration_may_be_closed_with_other_statuses_unless_they_blame_the_request() {
    thread_local!(static ANSWER: std::cell::RefCell<(u16, Value)> = Default::default());
    let judged = |status: u16, reply: Value| {
        ANSWER.set((status, reply));
        whole(login(Sent(|out| {
            if is_at(out, "register") {
                (out.status, out.reply) = ANSWER.with_borrow(Clone::clone);
            }
        })))
    };
    for (status, reply) in [
        (400, json!({"error": "Bad Request", "message": "ask your administrator"})),
        (400, json!({"error": "invalid_client_metadata", "error_description": "Registration is not enabled"})),
        (404, json!({"detail": "client registration is disabled"})),
        (501, json!({})),
    ] {
        assert_no_verdict(&judged(status, reply), "pass --client-id");
    }
    for (status, error) in [(400, "invalid_redirect_uri"), (400, "invalid_client_metadata"), (500, "server_error")] {
        assert_eq!(judged(status, json!({"error": error})).report.exit_code(), 1, "{error}");
    }
}

#[test]
fn metadata_has_to_name_pkce_only_from_the_revision_that_says_so() {
    let silent = Sent(|out| remove(&mut out.reply, "/code_challenge_methods_supported"));
    for needs in ["http token 2025-06-18", "http login 2025-06-18"] {
        assert_conformant(&whole(server(needs, silent)));
    }
    assert_no_verdict(&whole(server("http login stranger 2025-06-18", silent)), "--login goes further");
    for needs in ["http token 2025-11-25", "http login 2025-11-25", "http login"] {
        server(needs, silent).judge_among("mcp-auth-server", &[]).breaks("M-auth-pkce", "S256");
    }
}

#[test]
fn the_first_revision_with_a_login_only_recommends_metadata() {
    let absent = Sent(|out| {
        if is_at(out, "metadata") {
            refuse(out, 404, "not_found");
        }
    });
    assert_conformant(&whole(server("http token 2025-03-26", absent)));
    server("http token 2025-06-18", absent).judge("mcp-auth-server").breaks("M-auth-server-metadata", "no well-known");
}

fn rules_of(outcome: &Outcome) -> Vec<&str> {
    outcome.report.findings().map(|(_, finding)| finding.rule.as_str()).collect()
}

fn notes_of(outcome: &Outcome) -> String {
    Vec::from_iter(outcome.report.notes.iter().map(|note| note.message.as_str())).join("\n")
}

#[test]
fn the_login_goes_on_after_a_fault_unless_a_credential_could_reach_the_wrong_party() {
    use inspect_example_provider::mode::rewrite;
    fn in_metadata(out: &mut Outgoing, member: &str, edit: fn(&str) -> String) {
        rewrite(&mut out.reply, member, edit);
        remove(&mut out.reply, "/authorization_response_iss_parameter_supported");
        rewrite_header(out, "location", "iss=", "from=");
    }
    let passable: [(&str, Edit); 7] = [
        ("M-auth-pkce", Sent(|out| remove(&mut out.reply, "/code_challenge_methods_supported"))),
        ("M-auth-issuer", Sent(|out| in_metadata(out, "/issuer", |url| format!("{url}/")))),
        ("M-auth-issuer", Sent(|out| in_metadata(out, "/issuer", |url| format!("{url}/{{tenantid}}")))),
        ("M-auth-server-metadata", Sent(|out| remove(&mut out.reply, "/response_types_supported"))),
        ("M-auth-iss", Sent(|out| remove(&mut out.reply, "/authorization_response_iss_parameter_supported"))),
        ("M-auth-state", Sent(|out| rewrite_header(out, "location", "state=", "other="))),
        ("M-auth-token", Sent(|out| remove(&mut out.reply, "/token_type"))),
    ];
    for (rule, edit) in passable {
        let outcome = whole(login(edit));
        assert!(rules_of(&outcome).contains(&rule), "{rule}: {:?}", rules_of(&outcome));
        assert_eq!(outcome.report.check("mcp-tools").unwrap().status, Status::Pass, "{rule}");
    }
    let barring: [(&str, Edit); 4] = [
        ("M-auth-issuer", Sent(|out| set(&mut out.reply, "/issuer", "https://other.invalid"))),
        ("M-auth-resource", Sent(|out| set(&mut out.reply, "/resource", "http://localhost/other"))),
        ("M-auth-iss", Sent(|out| rewrite_header(out, "location", "iss=http", "iss=https"))),
        ("M-auth-iss", Sent(|out| rewrite_header(out, "location", "iss=", "from="))),
    ];
    for (rule, edit) in barring {
        let outcome = whole(login(edit));
        assert_eq!((rules_of(&outcome), count(&outcome, AuthStep::Token)), (vec![rule], 0));
    }
}

#[test]
fn registration_tries_localhost_too_and_names_the_apps_that_are_kept_out() {
    let by_name = Sent(|out| {
        if is_at(out, "register") && out.request["params"]["redirect_uris"].to_string().contains("127.0.0.1") {
            refuse(out, 400, "invalid_redirect_uri")
        }
    });
    let outcome = whole(login(by_name));
    assert_conformant(&outcome);
    assert!(notes_of(&outcome).ends_with(": Codex, VS Code"), "{}", notes_of(&outcome));
    let closed = Sent(|out| remove(&mut out.reply, "/registration_endpoint"));
    assert!(notes_of(&whole(login(closed))).contains(": Claude, Claude Code, ChatGPT"));
    let with_documents = Sent(|out| {
        if is_at(out, "metadata") {
            remove(&mut out.reply, "/registration_endpoint");
            out.reply["client_id_metadata_document_supported"] = true.into();
        }
    });
    assert!(notes_of(&whole(login(with_documents))).ends_with(": Cursor, Gemini CLI"));
}

#[test]
fn an_error_with_status_200_is_a_refusal_in_the_providers_words() {
    let like_github = Sent(|out| {
        if is_at(out, "token") {
            out.reply = json!({"error": "incorrect_client_credentials"});
        }
    });
    assert_no_verdict(&whole(as_client(login(like_github), CLIENT.1)), "incorrect_client_credentials");
}

#[test]
fn a_refused_resource_is_left_out_only_with_a_scope_of_the_users() {
    let like_entra = Sent(|out| {
        if is_at(out, "authorize") && out.request["params"]["resource"].is_string() {
            rewrite_header(out, "location", "?code=", "?error=invalid_target&ticket=");
        }
    });
    assert_eq!(count(&whole(login(like_entra)), AuthStep::Token), 0);
    let outcome = whole(login(like_entra).with(|run| run.link.login.as_mut().unwrap().scope = Some("mcp".into())));
    assert!(rules_of(&outcome).contains(&"M-auth-code") && count(&outcome, AuthStep::Token) > 0);
}

#[test]
fn a_token_is_not_renewed_for_ever_for_a_request_that_is_always_refused() {
    let usual = count(&whole(login(HONEST)), AuthStep::Aside);
    let refuses = Sent(|out| {
        if out.asks("resources/read") || out.asks("prompts/get") {
            bare_status(out, 401);
        }
    });
    assert!(count(&whole(login(refuses)), AuthStep::Aside) <= usual + 3);
}

#[test]
fn metadata_that_lists_no_way_to_send_a_secret_offers_basic() {
    let outcome = whole(login(Sent(|out| remove(&mut out.reply, "/token_endpoint_auth_methods_supported"))));
    let registrations = outcome.exchanges.iter().filter(|it| matches!(it.intent, Intent::Auth(AuthStep::Register, _)));
    let asked: String = registrations.map(|exchange| exchange.sent[0].body.text()).collect();
    assert!(asked.contains("client_secret_basic") && !asked.contains("client_secret_post"), "{asked}");
}
