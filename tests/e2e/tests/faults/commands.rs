//! What the model is told of a command that misbehaves, and that the next one works.

use pidesk_e2e::{Home, assert_contains, docker, measure::peak_mib, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::process::Signal;
use serde_json::json;

use crate::{ask_until_begun, results};

const NEXT: &str = "echo next-$((1 + 1))";

#[test]
fn each_fault_is_named_and_the_next_command_works() {
    let escaping = "setsid sleep 601 & (sleep 602 &); echo so far; sleep 600";
    let cases = [
        (json!({"command": escaping, "timeout": 3}), "so far\nThe command timed out after 3 s"),
        (json!({"command": "grep -las 'slee[p]' /proc/*/cmdline | wc -l"}), ")\n0\n"),
        (json!({"command": "cat; read line; echo read gave $?"}), "read gave 1"),
        (json!({"command": "head -c 3 /dev/zero"}), "binary output, 3 bytes"),
        (json!({"command": "python3 -c 'b\"x\" * 300_000_000'"}), "ran out of memory"),
        (json!({"command": "for n in $(seq 99); do sleep 600 & done"}), "limit of 48 processes"),
        (json!({"command": "head -c 50M /dev/zero >big"}), "reached its limit of 8 MB"),
    ];
    let steps = cases.iter().map(|(arguments, _)| {
        Turn::tool("bash", arguments.clone()).and_tool("bash", json!({"command": NEXT}))
    });
    let model = ScriptedModel::steps(steps.chain([Turn::text("Done.")]).collect::<Vec<_>>());
    let home = Home::new().with_env(model.env());
    home.set_settings("[sandbox]\nmemory_mb = 96\npids = 48\nworkspace_limit_mb = 8\n");

    let entries = home.cli(&["ask", "--json", "Go"]).succeeded().lines();

    let results = results(&entries);
    assert_eq!(results.len(), cases.len() * 2);
    for (told, (_, cause)) in results.chunks(2).zip(cases) {
        assert_contains(told[0], cause);
        assert_contains(told[1], "next-2");
    }
}

#[test]
fn a_background_server_is_there_for_the_next_command() {
    let fetch = "until python3 -c 'import http.client as h; c = h.HTTPConnection(\"127.0.0.1\", 8000); \
                 c.request(\"GET\", \"/\"); print(\"status\", c.getresponse().status)'; do sleep 0.1; done";
    let model = ScriptedModel::steps([
        Turn::bash("python3 -m http.server --bind 127.0.0.1 8000 &"),
        Turn::bash(fetch),
        Turn::text("Done."),
    ]);
    let home = Home::new().with_env(model.env());

    let entries =
        home.cli(&["ask", "--json", "--command-timeout", "120", "Go"]).succeeded().lines();

    assert_contains(results(&entries)[1], "status 200");
}

#[test]
fn stop_returns_the_output_so_far_and_leaves_nothing_running() {
    let model =
        ScriptedModel::steps([Turn::bash("echo so far; setsid sleep 600 & touch begun; wait")]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let asking = ask_until_begun(&home, &id);

    asking.signal(Signal::INT);

    assert_contains(
        results(&asking.finish().exited(1).lines())[0],
        "so far\nThe command was stopped",
    );
    assert!(home.containers(&id).is_empty());
}

#[test]
fn a_lost_container_is_named_and_replaced() {
    let model = ScriptedModel::steps([
        Turn::bash("echo once >>runs; touch begun; sleep 600"),
        Turn::bash("cat runs"),
        Turn::text("Done."),
    ]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let asking = ask_until_begun(&home, &id);

    docker(&["rm", "--force", &home.containers(&id)[0]]);

    let entries = asking.finish().succeeded().lines();
    assert_contains(results(&entries)[0], "container ended while the command ran");
    assert_contains(results(&entries)[1], ")\nonce\n[The sandbox had restarted");
}

#[test]
fn with_the_engine_stopped_a_command_says_so_and_the_file_tools_still_work() {
    let write = json!({"path": "note", "content": "kept"});
    let model =
        ScriptedModel::steps([Turn::bash("true").and_tool("write", write), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    let socket = format!("unix://{}", home.path("stopped.sock").display());
    let home = home.with_env([("DOCKER_HOST", &socket)]);

    let entries = home.cli(&["ask", "--json", "Go"]).succeeded().lines();

    assert_contains(results(&entries)[0], "The command was not run: Docker is not running");
    assert_contains(results(&entries)[1], "Wrote 4 bytes");
    home.cli(&["doctor"]).failed_with(&socket);
}

#[test]
fn endless_output_is_ended_without_being_held_in_memory() {
    let peak_mb_after = |command: &str| {
        let model = ScriptedModel::steps([Turn::bash(command), Turn::text("Never sent.").stall()]);
        let home = Home::new().with_env(model.env());
        let asking = home.start_cli(&["ask", "--command-timeout", "170", "Go"]);
        wait_until("the result", || model.request_count() == 2);
        let peak = peak_mib(asking.pid()).unwrap();
        asking.signal(Signal::TERM);
        asking.finish();
        let told = model.requests()[1].last_tool_result().unwrap().to_owned();
        (peak as u64, told)
    };

    let ((quiet, _), (endless, told)) = (peak_mb_after("true"), peak_mb_after("yes"));

    assert_contains(&told, "killed after printing more than 256 MB");
    assert!(told.len() < 7_000, "{} bytes went to the model", told.len());
    println!("peak memory: {quiet} MB after `true`, {endless} MB after `yes`");
    assert!(endless < quiet + 64, "{quiet} MB grew to {endless} MB");
}
