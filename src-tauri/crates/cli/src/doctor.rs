//! `doctor`.

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::settings::Health;
use serde_json::json;

use crate::{
    connectors::{print_log, print_state},
    output::{self, Exit},
};

#[derive(Args)]
pub struct Doctor {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let diagnosis = desk.diagnose_with_trial(&crate::models::progress_on_stderr()).await?;
        if self.json {
            output::line(json!(diagnosis))?;
        } else {
            output::line(format!("Data folder: {}", desk.config().home().display()))?;
            output::line(format!("Log folder:  {}", diagnosis.log_folder))?;
            for check in &diagnosis.checks {
                let part = format!("{:?}", check.part);
                let health = format!("{:?}", check.health).to_lowercase();
                output::line(format!("{part:8} {health:9} {}", check.detail))?;
                if let Some(next_step) = &check.next_step {
                    output::line(format!("{:19}{next_step}", ""))?;
                }
            }
            for connector in &diagnosis.connectors {
                output::text("\nConnector ")?;
                print_state(connector)?;
                print_log(connector)?;
            }
        }
        let faulty = diagnosis.connectors.iter().filter(|it| it.is_on && it.state.is_faulty());
        let exit = faulty.fold(Exit::Done, |_, connector| {
            output::remark(format!("pidesk-cli: the connector {} is not ready", connector.name));
            Exit::Failed
        });
        let missing = diagnosis.checks.iter().filter(|check| check.health == Health::Missing);
        Ok(missing.fold(exit, |_, check| {
            output::remark(format!("pidesk-cli: {:?} is not ready: {}", check.part, check.detail));
            Exit::Failed
        }))
    }
}
