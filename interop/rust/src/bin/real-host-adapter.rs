//! Translates between the adapter protocol and `contextgraph-host`. Every decision is the crate's.

use std::error::Error;

use contextgraph_host::{
    ConsentRecord, Credential, DigestVerification, FrameDisposition, Host, ProviderResult, verify_file_provenance,
};
use contextgraph_types::{ConsentReceipt, ContextFrame, ContextQuery, Grantor};
use serde_json::{Value, from_value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

async fn add(host: &mut Host, provider: &Value) -> Result<()> {
    let id = text(&provider["id"]);
    if let Some(url) = provider["url"].as_str() {
        return Ok(host.add_http(id, url, provider["bearer"].as_str().map(Credential::bearer)).await?);
    }
    let command: Vec<String> = from_value(provider["command"].clone())?;
    let (program, arguments) = command.split_first().ok_or("the command is empty")?;
    Ok(host.add_stdio(id, program, arguments).await?)
}

fn grant(host: &mut Host, request: &Value) -> Result<()> {
    for id in items(&request["consents"]).map(text) {
        if let Some(flow) = host.provider(id).map(|provider| provider.info().data_flow.clone()) {
            host.record_consent(ConsentRecord::new(id, flow, "queries"));
        }
    }
    for receipt in items(&request["receipts"]) {
        let (id, scope) = (text(&receipt["provider"]), from_value(receipt["scope"].clone())?);
        if let Some(info) = host.provider(id).map(|provider| provider.info().clone()) {
            let grantor = Grantor::Policy("inspect".into());
            host.record_receipt(ConsentReceipt::new(id, &info, scope, grantor, "2020-01-01T00:00:00Z"));
        }
    }
    Ok(())
}

fn refusal(result: &ProviderResult) -> Option<String> {
    match result {
        ProviderResult::Frames(_) => None,
        ProviderResult::ConsentScopeRequired { missing, .. } => Some(format!("no receipt for {}", json!(missing))),
        ProviderResult::Failed(error) => Some(error.to_string()),
        other => Some(format!("{other:?}")),
    }
}

fn verified(frame: &ContextFrame) -> Option<bool> {
    let links = verify_file_provenance(frame);
    (!links.is_empty()).then(|| links.iter().all(|(_, link)| matches!(link, DigestVerification::Verified)))
}

async fn compose(request: &Value) -> Result<Value> {
    let (mut host, mut admitted, mut dropped) = (Host::new(), Vec::new(), Vec::new());
    for provider in items(&request["providers"]) {
        if let Err(error) = add(&mut host, provider).await {
            dropped.push(json!({"provider": provider["id"], "reason": error.to_string()}));
        }
    }
    grant(&mut host, request)?;
    let query: ContextQuery = from_value(request["query"].clone())?;
    let fan_out = host.query_all(&query).await;
    for outcome in &fan_out.outcomes {
        dropped.extend(refusal(&outcome.result).map(|why| json!({"provider": outcome.provider_id, "reason": why})));
    }
    let composed = fan_out.compose_for_prompt(query.max_tokens);
    for entry in &composed.audit.entries {
        let (provider, id) = (&entry.frame.provider_id, &entry.frame.frame_id);
        if let FrameDisposition::Excluded { reason } = &entry.disposition {
            dropped.push(json!({"provider": provider, "frame": id, "reason": format!("{reason:?}")}));
        } else {
            let frame = fan_out.accepted_with_provider().find(|(by, frame)| by == provider && frame.id == *id);
            let verified = frame.and_then(|(_, frame)| verified(frame));
            admitted.push(json!({"provider": provider, "frame": id, "verified": verified}));
        }
    }
    host.shutdown().await;
    Ok(json!({"type": "composed", "admitted": admitted, "dropped": dropped, "prompt": composed.prompt}))
}

fn main() -> Result<()> {
    let request: Value = serde_json::from_str(&std::io::stdin().lines().next().ok_or("no request")??)?;
    if let Some(path) = items(&request["providers"]).find_map(|provider| provider["ca_file"].as_str()) {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("SSL_CERT_FILE", path) };
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    println!("{}", runtime.block_on(compose(&request))?);
    Ok(())
}
