// oidc-provider as the authorization server of any resource. With `pages` it shows its own login and consent pages.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, hasPages] = [Number(process.env.PORT), process.argv[2] === "pages"];
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "ci",
      client_secret: "the-secret-of-ci",
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
    },
  ],
  scopes: ["openid", "offline_access", "mcp"],
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  features: {
    devInteractions: { enabled: hasPages },
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ scope: "mcp", audience, accessTokenFormat: "jwt" }),
    },
  },
});

async function approve(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "tester", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId: "tester" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
const isAutomatic = (request) => !hasPages && request.url.startsWith("/interaction/");
createServer((request, response) => (isAutomatic(request) ? approve : serve)(request, response)).listen(port, "127.0.0.1");
