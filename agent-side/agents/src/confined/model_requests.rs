//! Some logins open a whole account, and not only its models. The sandbox may use those for the models alone.

/// The requests that a key may be used for at this address, or None if it may be used for any.
///
/// Each is a path, which may follow a method. A path that ends in `/` stands for all below it.
pub(super) fn model_requests(url: &str) -> Option<&'static [&'static str]> {
    let url = url::Url::parse(url).ok()?;
    let host = url.host_str()?;
    let is_of_enterprise = |prefix: &str| host.starts_with(prefix) && host.ends_with(ENTERPRISE_DOMAIN);
    if host == "chatgpt.com" {
        Some(&CHATGPT)
    } else if host == "api.github.com" || is_of_enterprise("api.") {
        Some(&GITHUB)
    } else if host.ends_with(".githubcopilot.com") || is_of_enterprise("copilot-api.") {
        Some(&COPILOT)
    } else {
        None
    }
}

/// GitHub's enterprises with data residency have hosts of their own below it.
pub(crate) const ENTERPRISE_DOMAIN: &str = ".ghe.com";
/// Not the user's chats, and not cloud tasks, which reach the user's repositories.
const CHATGPT: [&str; 5] = [
    "/backend-api/codex/responses",
    "/backend-api/codex/responses/",
    "GET /backend-api/codex/models",
    "GET /backend-api/wham/usage",
    "GET /backend-api/wham/config/",
];
/// Who the user is, and which plan they have.
const GITHUB: [&str; 2] = ["GET /user", "GET /copilot_internal/"];
/// Not GitHub's MCP server or its cloud agents, which are on the same host and can write to repositories.
const COPILOT: [&str; 9] = [
    "/auto",
    "/chat/completions",
    "/embeddings",
    "/models",
    "/models/",
    "/responses",
    "/responses/",
    "/v1/messages",
    "/v1/messages/",
];
