//! The server files of Claude, Cursor and VS Code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::ast::Object;
use serde::Deserialize;
use serde_json::Value;

use crate::files::{problem_at, read_text};
use crate::{Endpoint, Error, Http, Stdio, Target};

pub struct Server {
    pub name: String,
    pub setup: Setup,
}

pub enum Setup {
    /// With the values of the variables that went into it.
    Ready {
        target: Box<Target>,
        secrets: Vec<String>,
    },
    Disabled,
    /// Well formed, but it lacks something on this machine.
    Unusable(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    command: Option<String>,
    #[serde(default)]
    args: Vec<Value>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
    env_file: Option<String>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, Value>,
}

pub fn read(path: &Path) -> Result<Vec<Server>, Error> {
    let text = read_text(path)?;
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..Default::default()
    };
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &options)
        .map_err(|error| problem_at(path, error.line_display(), error.kind()))?;
    let lists = parsed.value.as_ref().and_then(|root| root.as_object()).map(server_lists).unwrap_or_default();
    let mut servers: Vec<Server> = Vec::new();
    for property in lists.into_iter().flat_map(|list| &list.properties) {
        let (name, value) = (property.name.as_str(), Value::from(property.value.clone()));
        let malformed = |cause: &str| {
            problem_at(path, text[..property.range.start].split('\n').count(), format!("the server {name:?} {cause}"))
        };
        if servers.iter().any(|known| known.name == name) {
            return Err(malformed("is listed twice"));
        }
        let setup = if value["disabled"] == true || value["enabled"] == false {
            Setup::Disabled
        } else {
            // The cause names no value, since a value may be a secret.
            let entry: Entry = serde_json::from_value(value).map_err(|_| {
                malformed("needs text for `command` and `url`, a list for `args`, and objects for `env` and `headers`")
            })?;
            if entry.command.is_none() && entry.url.is_none() {
                return Err(malformed("has neither a `command` nor a `url`"));
            }
            let mut variables = Variables { workspace: workspace_of(path), used: Vec::new() };
            match variables.target(entry) {
                Ok(target) => Setup::Ready { target: target.into(), secrets: variables.used },
                Err(reason) => Setup::Unusable(reason),
            }
        };
        servers.push(Server { name: name.into(), setup });
    }
    if servers.is_empty() {
        return Err(problem_at(path, 1, "no server is listed under `mcpServers` or `servers`"));
    }
    Ok(servers)
}

fn server_lists<'o, 'a>(root: &'o Object<'a>) -> Vec<&'o Object<'a>> {
    let in_settings = root.get_object("mcp").and_then(|mcp| mcp.get_object("servers"));
    [root.get_object("mcpServers"), root.get_object("servers"), in_settings].into_iter().flatten().collect()
}

/// The folder that holds the file, or the one above `.vscode` and `.cursor`.
fn workspace_of(config: &Path) -> PathBuf {
    let config = std::path::absolute(config).unwrap_or_default();
    config
        .ancestors()
        .skip(1)
        .find(|folder| !folder.ends_with(".vscode") && !folder.ends_with(".cursor"))
        .unwrap_or(&config)
        .into()
}

struct Variables {
    workspace: PathBuf,
    used: Vec<String>,
}

impl Variables {
    fn target(&mut self, entry: Entry) -> Result<Target, String> {
        let Some(command) = entry.command else {
            let (url, headers) = (self.expand(&entry.url.unwrap_or_default())?, self.pairs(entry.headers)?);
            return Ok(Endpoint::Http(Http { url, headers, ..Http::default() }).into());
        };
        let command =
            [command.into()].iter().chain(&entry.args).map(|word| self.text_of(word)).collect::<Result<_, _>>()?;
        let mut env = entry.env_file.map(|file| self.env_file(&file)).transpose()?.unwrap_or_default();
        env.extend(self.pairs(entry.env)?);
        let cwd = entry.cwd.map(|cwd| self.expand(&cwd)).transpose()?.map(|cwd| self.workspace.join(cwd));
        let settings = env.iter().flat_map(|(name, value)| ["--env".into(), format!("{name}={value}")]);
        let flags = settings.chain(cwd.iter().flat_map(|cwd| ["--cwd".into(), cwd.display().to_string()])).collect();
        Ok(Target { flags, ..Endpoint::Stdio(Stdio { command, env, cwd, ..Stdio::default() }).into() })
    }

    fn env_file(&mut self, name: &str) -> Result<Vec<(String, String)>, String> {
        let name = self.expand(name)?;
        let text = read_text(&self.workspace.join(name)).map_err(|error| error.0)?;
        let settings = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.trim_start_matches("export ").split_once('='));
        Ok(settings.map(|(name, value)| (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())).collect())
    }

    fn pairs(&mut self, members: BTreeMap<String, Value>) -> Result<Vec<(String, String)>, String> {
        members
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| Ok((name, self.text_of(&value)?)))
            .collect()
    }

    fn text_of(&mut self, value: &Value) -> Result<String, String> {
        value.as_str().map_or(Ok(value.to_string()), |text| self.expand(text))
    }

    fn expand(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((name, after)) = rest.split_once('}')
        {
            expanded.extend([before, &self.lookup(name)?]);
            text = after;
        }
        Ok(expanded + text)
    }

    fn lookup(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
        let known = match name {
            "workspaceFolder" => Some(self.workspace.display().to_string()),
            "userHome" => std::env::home_dir().map(|home| home.display().to_string()),
            "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR.into()),
            _ if name.starts_with("input:") => {
                return Err(format!("${{{name}}} is asked for by the editor; use a variable"));
            }
            _ => {
                let value = std::env::var(name.trim_start_matches("env:"))
                    .ok()
                    .filter(|value| !value.is_empty() || default.is_none());
                self.used.extend(value.clone().filter(|value| crate::secrets::may_be_secret(name, value)));
                value
            }
        };
        known
            .or(default.map(str::to_owned))
            .ok_or(format!("the variable {} is not set", name.trim_start_matches("env:")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_references_is_expanded() {
        let mut variables = Variables { workspace: "w".into(), used: Vec::new() };
        let text = "a${workspaceFolder}".repeat(100_000) + "${open";
        assert!(variables.expand(&text) == Ok("aw".repeat(100_000) + "${open"));
    }
}
