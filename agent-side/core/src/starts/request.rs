//! The checks on text that ends up on an agent's command line. Each fails with the reason, for the device.

use wicket_pairing::prompt::MAX_FEEDBACK;
use wicket_pairing::start::is_model_name;

pub(crate) fn check_task(task: &str) -> Result<(), &'static str> {
    if task.trim().is_empty() {
        return Err("The task is empty. Say what the agent should do.");
    }
    if task.len() > MAX_FEEDBACK {
        return Err("The task is too long. Shorten it, and send the rest as a message.");
    }
    if task.contains(|character: char| character.is_control() && !matches!(character, '\n' | '\r' | '\t')) {
        return Err("The task holds a control character. Remove it.");
    }
    Ok(())
}

pub(crate) fn check_model(model: Option<&str>) -> Result<(), &'static str> {
    if model.is_none_or(is_model_name) {
        return Ok(());
    }
    Err("That is not a model's name. It starts with a letter or a digit, and has no spaces.")
}

/// A confined agent chooses its own id, which must not pass for an option or a path.
pub(crate) fn is_session_id(id: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_');
    id.starts_with(|first: char| first.is_ascii_alphanumeric()) && id.chars().all(is_allowed)
}
