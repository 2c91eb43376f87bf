//! What a step costs in `pidesk-cli` and in the real Pi, against the same scripted model.
//! Usage: `steps NODE PI_SCRIPT`, as `scripts/bench` calls it.

mod agents;
mod commit;
mod run;

use std::{env, path::PathBuf, time::Duration};

use agents::{Agent, Project};
use pidesk_e2e::measure::median;
use run::{Run, Scenario, Tool};

const WAIT: Duration = Duration::from_millis(100);
/// The two agents take turns, so that a change in the machine's load meets both.
const ROUNDS: usize = 3;
const STARTS: usize = 9;
const LONG_STEPS: usize = 2_020;

fn main() {
    let pi: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let [node, script] = <[_; 2]>::try_from(pi).expect("the arguments NODE PI_SCRIPT");
    let agents = [Agent::Pidesk, Agent::Pi { node, script }];
    let (small, large) = (Project::of(100), Project::of(10_000));
    let compare = |name: &str, target: &str, rounds, scenario, figures: fn(Run) -> Vec<f64>| {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..rounds {
            for (agent, samples) in agents.iter().zip(&mut samples) {
                samples.extend(figures(run::measure(agent, scenario)));
            }
        }
        let [ours, theirs] = samples.map(median);
        println!("| {name} | {ours:.2} | {theirs:.2} | {:.2} | {target} |", ours / theirs);
    };
    let usual = Scenario { project: &small, tool: Tool::Read, steps: 30, calls: 1, wait: WAIT };
    let steps = |run: Run| run.steps_ms;

    println!("| Median | PiDesk | Pi | Ratio | Target |\n|---|--:|--:|--:|--:|");
    let only_start = Scenario { steps: 0, ..usual };
    compare("start to first request, ms", "0.10", STARTS, only_start, |run| vec![run.start_ms]);
    for (tool, target) in [(Tool::Read, "0.25"), (Tool::Bash, "0.35")] {
        let usual = Scenario { tool, ..usual };
        let at_once = Scenario { wait: Duration::ZERO, ..usual };
        compare(&format!("`{tool}` step, ms"), target, ROUNDS, usual, steps);
        for (variant, scenario) in [
            ("no wait", at_once),
            ("five calls in one reply", Scenario { calls: 5, ..usual }),
            ("10,000 files", Scenario { project: &large, ..usual }),
            ("10,000 files and no wait", Scenario { project: &large, ..at_once }),
        ] {
            compare(&format!("… {variant}"), "", ROUNDS, scenario, steps);
        }
    }
    let hundred = Scenario { tool: Tool::Both, steps: 100, ..usual };
    compare("peak memory over 100 steps, MiB", "0.15", 1, hundred, |run| vec![run.peak_mib]);

    println!();
    for tool in [Tool::Read, Tool::Bash] {
        long_session(Scenario {
            tool,
            steps: LONG_STEPS,
            wait: Duration::from_millis(10),
            ..usual
        });
    }
    commit::report();
}

/// Compares the 20 steps around step 2,000 with the 20 around step 20.
fn long_session(scenario: Scenario) {
    let run = run::measure(&Agent::Pidesk, scenario);
    let around = |times: &[f64], step: usize| median(times[step - 10..step + 10].to_vec());
    let describe = |times: &[f64]| {
        let (early, late) = (around(times, 20), around(times, 2_000));
        format!("{late:.2} ms against {early:.2} ms, {:.2}x", late / early)
    };
    println!(
        "`{}` step 2,000 against step 20: to the request's first bytes {} (target 1.5x); to its last {}",
        scenario.tool,
        describe(&run.until_headers_ms),
        describe(&run.steps_ms),
    );
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
