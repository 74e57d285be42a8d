//! How the user wants to log in.

use std::time::Duration;

#[derive(Clone)]
#[non_exhaustive]
pub struct Login {
    /// A client that is already registered. Without it, clients are registered.
    pub client_id: Option<String>,
    /// With it, the client credentials grant is used where the authorization server has that.
    pub client_secret: Option<String>,
    /// The loopback URL that the browser comes back to. By default it has a free port.
    pub redirect_uri: Option<String>,
    /// The scopes to ask for, apart by spaces. By default, those that the server names.
    pub scope: Option<String>,
    /// How long a person has to approve. With none, no person is asked.
    pub patience: Option<Duration>,
}

impl Default for Login {
    fn default() -> Self {
        let patience = Some(Duration::from_secs(180));
        Self { client_id: None, client_secret: None, redirect_uri: None, scope: None, patience }
    }
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Login").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}
