//! The server files of Claude, Cursor and VS Code.

use jsonc_parser::ParseOptions;
use jsonc_parser::ast::Object;

use super::entry::{Listed, Malformed};

pub fn servers(text: &str) -> Result<Vec<Listed>, Malformed> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..Default::default()
    };
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &options)
        .map_err(|error| (error.range().start, error.kind().to_string()))?;
    let Some(root) = parsed.value.as_ref().and_then(|root| root.as_object()) else { return Ok(Vec::new()) };
    let mut servers = listed_in(root);
    for project in root.get_object("projects").into_iter().flat_map(|projects| &projects.properties) {
        let Some(settings) = project.value.as_object() else { continue };
        let disabled = settings.get_array("disabledMcpServers").map_or(&[][..], |names| &names.elements);
        for mut server in listed_in(settings) {
            server.project = Some(project.name.as_str().into());
            server.is_disabled |=
                disabled.iter().filter_map(|name| name.as_string_lit()).any(|name| name.value == server.name);
            servers.push(server);
        }
    }
    Ok(servers)
}

fn listed_in(scope: &Object) -> Vec<Listed> {
    let in_settings = scope.get_object("mcp").and_then(|mcp| mcp.get_object("servers"));
    let lists = [scope.get_object("mcpServers"), scope.get_object("servers"), in_settings].into_iter().flatten();
    let servers = lists.flat_map(|list| &list.properties);
    servers.map(|server| Listed::new(server.name.as_str(), server.range.start, server.value.clone().into())).collect()
}
