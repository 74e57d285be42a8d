//! Ways through a tool's input schema.

use crate::json::Node;

pub const ANNOTATION: &str = "x-mcp-header";

/// The properties that are reached through `properties` alone, each with its path.
pub fn reachable(schema: Node<'_>) -> Vec<(Node<'_>, Vec<&str>)> {
    let below = schema.get("properties").members().flat_map(|property| {
        let deeper =
            reachable(property).into_iter().map(move |(node, path)| (node, [vec![property.key()], path].concat()));
        [(property, vec![property.key()])].into_iter().chain(deeper)
    });
    below.collect()
}

pub fn is_token(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

/// The header names that a tool's arguments are mirrored in, with the paths of those arguments.
pub fn header_parameters(schema: Node<'_>) -> Vec<(&str, Vec<&str>)> {
    let named =
        reachable(schema).into_iter().filter_map(|(property, path)| Some((property.get(ANNOTATION).str()?, path)));
    named.filter(|(name, _)| is_token(name)).collect()
}
