//! Getting a model and choosing between models.

pub mod built_in;
pub mod first;
pub mod picker;
pub mod sign_in;

use pidesk_protocol::api::UseModel;
use pidesk_record::model::ModelChoice;

use super::bridge::{Reply, call};
use super::state::State;

/// Makes `choice` the model in the settings.
async fn make_default(state: State, choice: ModelChoice) -> Reply<()> {
    state.settings_changed(call(UseModel { choice }).await?);
    Ok(())
}
