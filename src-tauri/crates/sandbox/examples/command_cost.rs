//! Times `true` in a warm sandbox against `bash -c true` on the host, and prints medians.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use pidesk_gate::{Gate, NoWorkspace};
use pidesk_sandbox::{RunControl, Sandbox, SandboxSpec, apply_env_overrides};
use pidesk_settings::SandboxSettings;

const ROUNDS: usize = 300;
/// Commands come after a pause, while the model answers, or back to back from one reply.
const PAUSES: [Duration; 2] = [Duration::from_millis(20), Duration::ZERO];

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (workspace, data) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let mut settings = SandboxSettings::default();
    apply_env_overrides(&mut settings, |name| std::env::var(name).ok())?;
    let sandbox = Sandbox::new(SandboxSpec {
        session: "benchmark".to_owned(),
        data_folder: data.path().to_owned(),
        workspace: workspace.path().to_owned(),
        runtime_dir: data.path().to_owned(),
        waiting_room: data.path().join("arriving"),
        folders: Vec::new(),
        copy_limit_bytes: 0,
        working_dir: "/workspace".to_owned(),
        image: None,
        stack: Default::default(),
        is_ephemeral: false,
        registries: Default::default(),
        settings,
        build_log: None,
    });

    let started = Instant::now();
    sandbox.start().await?;
    println!("start: {:.0?}", started.elapsed());
    for pause in PAUSES {
        let (mut sandboxed, mut bare) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let judged =
                Gate::new(Default::default(), None).examine("true", &NoWorkspace).judge().await;
            let permit = judged.permit.ok_or("`true` was not let through")?;
            std::thread::sleep(pause);
            let started = Instant::now();
            let output = sandbox.run(permit, RunControl::new(Duration::from_secs(30))).await?;
            sandboxed.push(started.elapsed());
            assert!(output.end.is_success(), "{}", output.end);
        }
        for _ in 0..ROUNDS {
            std::thread::sleep(pause);
            let started = Instant::now();
            Command::new("bash").args(["-c", "true"]).output()?;
            bare.push(started.elapsed());
        }
        let (sandboxed, bare) = (median(sandboxed), median(bare));
        let ratio = sandboxed.div_duration_f64(bare);
        println!("{pause:?} apart: sandbox {sandboxed:.2?}, host {bare:.2?}, ratio {ratio:.1}");
    }
    Ok(sandbox.stop().await?)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
