//! What the `WWW-Authenticate` headers of a refusal say.

use crate::engine::transcript::Headers;

#[derive(Debug, Default, PartialEq)]
pub struct Challenge {
    pub takes_bearer: bool,
    pub metadata: Option<String>,
    pub scope: Option<String>,
    pub error: Option<String>,
}

impl Challenge {
    /// The bearer challenge, or else another that points to metadata.
    pub fn of(headers: &Headers) -> Self {
        let values = headers.0.iter().filter(|(name, _)| name == "www-authenticate");
        let all = values.flat_map(|(_, value)| parsed(value).unwrap_or_else(|| vec![scanned(value)]));
        all.min_by_key(|each| (each.metadata.is_none(), !each.takes_bearer)).unwrap_or_default()
    }

    /// The scopes that it wants of a token which has too few.
    pub fn lacking_scope(self) -> Option<String> {
        self.scope.filter(|_| self.error.as_deref() == Some("insufficient_scope"))
    }
}

fn parsed(header: &str) -> Option<Vec<Challenge>> {
    let read = |challenge: &http_auth::ChallengeRef| {
        let named = |wanted: &str| challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let [metadata, scope, error] =
            ["resource_metadata", "scope", "error"].map(|name| Some(named(name)?.1.to_unescaped()));
        Challenge { takes_bearer: challenge.scheme.eq_ignore_ascii_case("bearer"), metadata, scope, error }
    };
    Some(http_auth::parse_challenges(header).ok()?.iter().map(read).collect())
}

/// Clients also take a URL without its quotes, which the grammar does not.
fn scanned(header: &str) -> Challenge {
    let lower = header.to_ascii_lowercase();
    let [metadata, scope, error] = ["resource_metadata=", "scope=", "error="].map(|name| {
        let value = &header[lower.find(name)? + name.len()..];
        let value = value.strip_prefix('"').map_or(value.split([',', ' ']).next(), |quoted| quoted.split('"').next());
        value.map(str::to_owned)
    });
    Challenge { takes_bearer: lower.split([',', ' ']).any(|word| word == "bearer"), metadata, scope, error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_found_among_others_in_any_spelling() {
        let expected = Challenge {
            takes_bearer: true,
            metadata: Some("https://a/m".into()),
            scope: Some("x".into()),
            error: None,
        };
        for values in [
            &[r#"Basic realm="scope=no", bearer Scope=x, RESOURCE_METADATA = "https://a/\m""#][..],
            &["Negotiate abc==", r#"DPoP scope="y""#, r#"Bearer resource_metadata="https://a/m", scope="x""#],
            &["Bearer resource_metadata=https://a/m, scope=x"],
        ] {
            let headers = Headers(values.iter().map(|value| ("www-authenticate".into(), (*value).into())).collect());
            assert_eq!(Challenge::of(&headers), expected, "{values:?}");
        }
        let without_metadata =
            Headers(vec![("www-authenticate".into(), r#"Basic realm="a", Bearer scope="x""#.into())]);
        assert_eq!(Challenge::of(&without_metadata), Challenge { metadata: None, ..expected });
    }
}
