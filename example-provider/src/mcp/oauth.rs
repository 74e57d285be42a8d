//! A small authorization server on the origin of the MCP server. It approves every request without a page.
//!
//! A mode sees a request as `{"endpoint": …, "params": …}`, and may add `"skips"` to have one test left out.

use std::collections::HashMap;

use axum::http::Uri;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::http::unguessable;
use crate::rpc::{Headers, Outgoing};

pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
/// The client that is registered beforehand, for client credentials, and its secret.
pub const CLIENT: (&str, &str) = ("example-client", "example-client-secret");

#[derive(Default)]
pub struct Authority {
    clients: HashMap<String, Value>,
    /// The parameters of the request that each code answers.
    codes: HashMap<String, Value>,
    /// The client and the resource of each.
    refresh_tokens: HashMap<String, (String, Value)>,
    /// The resource of each, and how often it was used.
    tokens: HashMap<String, (Value, usize)>,
}

/// The path of the issuer, and where its metadata and that of the resource are. The mode's needs choose.
fn places(needs: &str) -> (&'static str, &'static str, &'static str) {
    let has = |word| needs.split(' ').any(|need| need == word);
    let (issuer, metadata) = match (has("tenant"), has("openid"), has("appended")) {
        (false, false, _) => ("", "/.well-known/oauth-authorization-server"),
        (false, true, _) => ("", "/.well-known/openid-configuration"),
        (true, false, _) => ("/tenant", "/.well-known/oauth-authorization-server/tenant"),
        (true, true, false) => ("/tenant", "/.well-known/openid-configuration/tenant"),
        (true, true, true) => ("/tenant", "/tenant/.well-known/openid-configuration"),
    };
    (issuer, metadata, if has("inserted") { "/.well-known/oauth-protected-resource/mcp" } else { RESOURCE_METADATA })
}

/// The request as a mode sees it, if it is for one of these endpoints.
pub fn request(needs: &str, uri: &Uri, body: &[u8]) -> Option<Value> {
    let form = |bytes| url::form_urlencoded::parse(bytes).map(|(name, value)| (name, Value::from(value))).collect();
    let (_, metadata, resource) = places(needs);
    let (endpoint, params): (_, Value) = match uri.path() {
        path if path == resource => ("resource", Value::Null),
        path if path == metadata => ("metadata", Value::Null),
        "/oauth/register" => ("register", serde_json::from_slice(body).unwrap_or_default()),
        "/oauth/authorize" => ("authorize", form(uri.query().unwrap_or_default().as_bytes())),
        "/oauth/token" => ("token", form(body)),
        _ => return None,
    };
    Some(json!({"endpoint": endpoint, "params": params}))
}

pub fn refuse(out: &mut Outgoing, status: u16, error: &str) {
    out.headers.remove("location");
    (out.status, out.reply) = (status, json!({"error": error}));
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Authority {
    /// Whether a token is for this resource, and has not been used `limit` times.
    pub fn admits(&mut self, token: &str, resource: Option<&str>, limit: usize) -> bool {
        self.tokens.get_mut(token).is_some_and(|(audience, uses)| {
            *uses += 1;
            *uses <= limit && resource.is_none_or(|resource| audience == resource)
        })
    }

    pub fn answer(&mut self, needs: &str, request: &Value, headers: &Headers, out: &mut Outgoing) {
        let origin = format!("http://{}", headers.get("host").map_or("", String::as_str));
        let issuer = format!("{origin}{}", places(needs).0);
        let outcome = match text(&request["endpoint"]) {
            "resource" => Ok(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer]})),
            "metadata" => Ok(json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{origin}/oauth/authorize"),
                "token_endpoint": format!("{origin}/oauth/token"),
                "registration_endpoint": format!("{origin}/oauth/register"),
                "response_types_supported": ["code"],
                "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
                "token_endpoint_auth_methods_supported": ["none", "client_secret_basic", "client_secret_post"],
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            })),
            "register" => self.register(&request["params"]).inspect(|_| out.status = 201),
            "authorize" => self.authorize(request, &issuer).map(|location| {
                out.status = 302;
                out.headers.insert("location".into(), location);
                Value::Null
            }),
            _ => self.token(request, headers, needs.contains("opaque")),
        };
        match outcome {
            Ok(reply) => out.reply = reply,
            Err(error) => refuse(out, if error == "invalid_client" { 401 } else { 400 }, error),
        }
    }

    fn register(&mut self, wish: &Value) -> Result<Value, &'static str> {
        let uris = wish["redirect_uris"].as_array().ok_or("invalid_redirect_uri")?;
        let (id, method) =
            (unguessable(), wish["token_endpoint_auth_method"].as_str().unwrap_or("client_secret_basic"));
        let mut client = json!({"client_id": id, "redirect_uris": uris, "token_endpoint_auth_method": method});
        if method != "none" {
            (client["client_secret"], client["client_secret_expires_at"]) = (unguessable().into(), 0.into());
        }
        self.clients.insert(id, client.clone());
        Ok(client)
    }

    fn authorize(&mut self, request: &Value, issuer: &str) -> Result<String, &'static str> {
        let params = &request["params"];
        let client = self.clients.get(text(&params["client_id"])).ok_or("invalid_request")?;
        let is_registered = client["redirect_uris"].as_array().is_some_and(|all| all.contains(&params["redirect_uri"]));
        let back = text(&params["redirect_uri"]).parse::<url::Url>().ok();
        let mut back = back.filter(|_| is_registered || request["skips"] == "redirect").ok_or("invalid_request")?;
        let outcome = if params["response_type"] == "code" && params["code_challenge_method"] == "S256" {
            let code = unguessable();
            self.codes.insert(code.clone(), params.clone());
            ("code", code)
        } else {
            ("error", "invalid_request".into())
        };
        let state = params["state"].as_str().map(|state| ("state", state.to_owned()));
        back.query_pairs_mut().extend_pairs([outcome, ("iss", issuer.into())].into_iter().chain(state));
        Ok(back.into())
    }

    /// The id of the client that has shown who it is, in the way that it registered.
    fn client(&self, params: &Value, headers: &Headers) -> Option<String> {
        let basic = headers.get("authorization").and_then(|value| value.strip_prefix("Basic "));
        let basic = basic.and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        let (method, (id, secret)) = match (&basic, text(&params["client_secret"])) {
            (Some(pair), _) => ("client_secret_basic", pair.split_once(':')?),
            (None, "") => ("none", (text(&params["client_id"]), "")),
            (None, secret) => ("client_secret_post", (text(&params["client_id"]), secret)),
        };
        let fits =
            |client: &Value| client["token_endpoint_auth_method"] == method && text(&client["client_secret"]) == secret;
        ((id, secret) == CLIENT || self.clients.get(id).is_some_and(fits)).then(|| id.into())
    }

    fn token(&mut self, request: &Value, headers: &Headers, is_opaque: bool) -> Result<Value, &'static str> {
        let (params, skips) = (&request["params"], text(&request["skips"]));
        let client = self.client(params, headers).ok_or("invalid_client")?;
        let resource = match text(&params["grant_type"]) {
            "authorization_code" => {
                let code = text(&params["code"]);
                let asked = if skips == "spending" { self.codes.get(code).cloned() } else { self.codes.remove(code) };
                let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text(&params["code_verifier"])));
                let fits = |asked: &Value| {
                    asked["client_id"] == client
                        && ["redirect_uri", "resource"].iter().all(|name| asked[name] == params[name])
                        && (asked["code_challenge"] == challenge || skips == "verifier")
                };
                asked.filter(fits).ok_or("invalid_grant")?["resource"].take()
            }
            "refresh_token" => {
                let known = self.refresh_tokens.remove(text(&params["refresh_token"]));
                known.filter(|(owner, _)| *owner == client).ok_or("invalid_grant")?.1
            }
            "client_credentials" if client == CLIENT.0 => params["resource"].clone(),
            _ => return Err("unsupported_grant_type"),
        };
        // It has the form of a JWT, and is looked up like any other.
        let parts = [json!({"typ": "at+jwt"}), json!({"aud": resource})];
        let [head, claims] = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let token = if is_opaque { unguessable() } else { format!("{head}.{claims}.{}", unguessable()) };
        self.tokens.insert(token.clone(), (resource.clone(), 0));
        let mut reply = json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600});
        if client != CLIENT.0 {
            let refresh = if skips == "rotation" { format!("refresh-{client}") } else { unguessable() };
            reply["refresh_token"] = refresh.as_str().into();
            self.refresh_tokens.insert(refresh, (client, resource));
        }
        Ok(reply)
    }
}
