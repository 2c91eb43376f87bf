//! A connection that is lost in the middle of a command or a transfer.

use pidesk_e2e::{
    assert_contains,
    engine_proxy::{EngineProxy, Outage},
    project::Project,
    text_of,
};
use serde_json::json;

use crate::{in_bash, synced, ungated};

/// The word `CUTHERE` is only ever in its output or its file, never in its text.
const WRITES: &str = "echo run >>runs; echo new >a; { head -c 3000000 /dev/zero; printf 'CUT%s' HERE; head -c 3000000 /dev/zero; } >large";

fn project() -> (Project, EngineProxy) {
    let (home, proxy) = EngineProxy::before(ungated(synced(), ""));
    let project = Project::open(home, &[("a", "old\n")]);
    project.run("echo finished >earlier");
    (project, proxy)
}

#[test]
fn a_transfer_that_is_cut_is_made_again_and_the_command_is_not() {
    let (project, proxy) = project();
    proxy.cut_at("CUTHERE", Outage::None);

    project.run(&in_bash(WRITES));

    assert_eq!((project.read("runs"), project.read("large").len()), ("run\n".into(), 6_000_007));
}

#[test]
fn while_the_engine_is_away_no_file_is_torn_and_afterwards_none_is_lost() {
    let (project, proxy) = project();
    proxy.cut_at("CUTHERE", Outage::UntilMended);

    let results = project.turn(json!([["bash", {"command": in_bash(WRITES)}], ["write", {"path": "meanwhile", "content": "mine\n"}]]));

    assert_eq!(results[0]["status"], "error");
    assert_contains(
        text_of(&results[0], "text"),
        "ran to its end, but its changes have not come back",
    );
    assert_contains(text_of(&results[0], "text"), "the connection to the engine was lost");
    assert_contains(text_of(&results[1], "text"), "may lack what was last written in the sandbox");
    project.assert_changes(&["earlier", "meanwhile"]);
    proxy.mend();
    assert_eq!(project.run("cat runs a meanwhile earlier"), "run\nnew\nmine\nfinished\n");
    project.assert_changes(&["a", "earlier", "large", "meanwhile", "runs"]);
}

#[test]
fn a_command_that_is_cut_off_says_so_and_keeps_what_it_wrote() {
    let (project, proxy) = project();
    proxy.cut_at("CUTHERE", Outage::None);

    let cut = project.home.cli(&[
        "shell",
        &project.id,
        "echo run >>runs; printf 'CUT%s' HERE; sleep 600",
    ]);

    cut.failed_with("the connection to it was lost");
    assert_eq!(project.read("runs"), "run\n");
    assert_eq!(project.run("cat runs"), "run\n");
}

#[test]
fn a_rewind_takes_back_also_what_never_came_back() {
    let (project, proxy) = project();
    let before = project.home.entries(&project.id).last().unwrap()["seq"].to_string();
    proxy.cut_at("CUTHERE", Outage::UntilMended);
    project.fails(&in_bash(WRITES));

    project.home.cli(&["rewind", &project.id, &before]).succeeded();
    proxy.mend();

    assert_eq!(project.run("ls; cat a"), "a\nearlier\nold\n");
}

#[test]
fn a_first_copy_that_is_cut_runs_nothing_and_is_finished_later() {
    let (home, proxy) = EngineProxy::before(synced());
    let large = format!("{0}CUTHERE{0}", "x".repeat(3_000_000));
    let project = Project::open(home, &[("large", &large)]);
    proxy.cut_at("CUTHERE", Outage::None);

    project.home.cli(&["shell", &project.id, "touch ran"]).failed_with("The command was not run");

    assert_eq!(project.run("wc -c <large; ls"), "6000007\nlarge\n");
    project.assert_changes(&[]);
}
