//! Going back to a step.

use pidesk_e2e::{Running, assert_contains, of_kind, text_of, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{Work, edit, read, tree, write};

const STEPS: usize = 14;

fn random_step(random: &mut fastrand::Rng) -> Turn {
    let names = ["a", "b", "sub", "sub/a", "sub/deep/b", "two words", "é"];
    let [one, other] = [(); 2].map(|()| names[random.usize(..names.len())]);
    let number = random.u32(..);
    Turn::bash(&match random.u8(..9) {
        0 => return write(one, &format!("{number}\n")),
        1 => format!(r"printf '\0\377{number}' >> '{one}'"),
        2 => format!("mkdir -p '{one}/empty-{number}'"),
        3 => format!("mv '{one}' '{other}'"),
        4 => format!("mv '{one}' /tmp/gone-{number}"),
        5 => format!("ln -s '{other}' 'link-{number}'"),
        6 => format!("chmod {} '{one}'", ["700", "755", "750"][random.usize(..3)]),
        7 => format!("cp -a '{one}' '{other}'"),
        _ => format!("echo {number} > '{one}'"),
    })
}

#[test]
fn every_step_of_random_commands_comes_back_exactly_in_any_order() {
    let work = Work::on("mkdir -p sub/deep; echo one > a; echo two > sub/a; seq 99 > sub/deep/b");
    let mut random = fastrand::Rng::with_seed(3);
    let steps: Vec<_> = (0..STEPS).map(|_| random_step(&mut random)).collect();
    // The model is asked between two steps, which is when the files are at rest.
    let (seen, trees) = std::sync::mpsc::channel();
    let workspace = work.workspace();
    let model = ScriptedModel::start(move |request| {
        seen.send(tree(&workspace)).expect("a test that waits");
        steps.get(request.step()).cloned().unwrap_or(Turn::text("Done."))
    });
    let mut ask = work.home.cli_command(&["ask", "--session", &work.id, "--json", "Go"]);
    let entries = Running::start(ask.envs(model.env())).finish().succeeded().lines();

    // An entry of any kind stands for its step.
    let kinds = ["assistant", "tool_call", "tool_result"].map(|kind| of_kind(&entries, kind));
    let marks = (0..STEPS).map(|step| kinds[step % 3][step]);
    let marks = of_kind(&entries, "user").into_iter().chain(marks);
    let mut wanted: Vec<_> = marks.zip(trees.try_iter()).collect();
    assert_eq!(wanted.len(), STEPS + 1);
    assert!(wanted.windows(2).filter(|pair| pair[0].1 != pair[1].1).count() > STEPS / 2);
    random.shuffle(&mut wanted);
    for (entry, files) in wanted {
        work.rewind(&entry["seq"]);
        assert_eq!(tree(&work.workspace()), files, "{entry}");
    }
}

#[test]
fn files_conversation_and_fingerprints_go_back_together_and_come_forward_again() {
    let work = Work::on("echo one > a");
    let first = work.ask("Early wish", [read("a"), edit("a", "one", "two")]);
    let second = work.ask("Late wish", [edit("a", "two", "three"), write("b", "made\n")]);
    let changed = of_kind(&second.entries, "checkpoint");
    assert_eq!(changed[1]["step"], second.results()[1]["call"]);
    assert_eq!(
        changed[1]["summary"]["changed"]["items"],
        json!([{"path": "b", "status": "added"}])
    );
    let (target, newest) =
        (&of_kind(&first.entries, "turn_end")[0]["seq"], tree(&work.workspace()));

    let preview = work.run("rewind", &[&target.to_string(), "--preview"]).succeeded();
    assert_eq!(preview.stdout, "modified  a\ndeleted   b\n");
    assert_eq!(tree(&work.workspace()), newest);
    let rewound = work.rewind(target);
    assert_eq!(rewound.stdout, preview.stdout);

    let again = work.ask("Other wish", [edit("a", "two", "four")]);
    assert_eq!(again.statuses(), ["ok"]);
    let sent = again.requests[0].body_text();
    assert!(sent.contains("Early wish") && !sent.contains("Late wish"), "{sent}");

    work.undo(&rewound);
    assert_eq!(tree(&work.workspace()), newest);
    let sent = work.ask("And now?", []).requests[0].body_text();
    assert!(sent.contains("Late wish") && !sent.contains("Other wish"), "{sent}");
    work.run("rewind", &["9999"]).failed_with("no entry 9999");
}

#[test]
fn a_step_keeps_its_list_of_files_when_it_is_rewound_to() {
    let work = Work::on("echo one > a");
    work.shell("echo two > a");
    let entries = work.home.entries(&work.id);

    work.rewind(&of_kind(&entries, "gate")[0]["seq"]);

    let after = work.home.entries(&work.id);
    assert_eq!(of_kind(&after, "rewind")[0]["parent"], of_kind(&entries, "checkpoint")[0]["seq"]);
}

#[test]
fn what_a_background_process_wrote_is_a_step_of_its_own() {
    let work = Work::on("echo one > a");
    let (workspace, database) = (work.workspace(), work.home.session_folder(&work.id));
    let model = ScriptedModel::start(move |request| {
        if request.step() == 0 {
            return Turn::bash("touch b; (until [ -e go ]; do sleep 0.05; done; mv go late) &");
        }
        let record = rusqlite::Connection::open(database.join("session.db")).expect("the record");
        let saved = "SELECT 1 FROM checkpoints WHERE seq > 0";
        wait_until("the step's checkpoint", || record.query_row(saved, [], |_| Ok(())).is_ok());
        std::fs::write(workspace.join("go"), "").expect("the signal");
        wait_until("the late write", || workspace.join("late").exists());
        Turn::text("Done.")
    });
    let mut ask = work.home.cli_command(&["ask", "--session", &work.id, "--json", "Go"]);
    let entries = Running::start(ask.envs(model.env())).finish().succeeded().lines();

    let saved = of_kind(&entries, "checkpoint");
    let path = |entry: &Value| text_of(&entry["summary"]["changed"]["items"][0], "path").to_owned();
    assert_eq!(saved.iter().copied().map(path).collect::<Vec<_>>(), ["b", "late"]);
    assert_eq!(work.rewind(&saved[0]["seq"]).stdout, "deleted   late\n");
    assert_eq!(work.rewind(&saved[1]["seq"]).stdout, "added     late\n");
}

#[test]
fn a_raised_file_limit_covers_the_file_at_the_next_step() {
    let home = crate::home_with("");
    home.set_settings("[history]\nmax_file_bytes = 10\n");
    let work = Work::start(home, &[]);
    let settings = work.home.data().join("settings.toml");
    let model = ScriptedModel::start(move |request| match request.messages().len() {
        1 => write("large", "more than ten bytes\n"),
        3 => Turn::bash("true"),
        5 => {
            std::fs::write(&settings, "[history]\nmax_file_bytes = 100\n").expect("the settings");
            write("small", "")
        }
        _ => Turn::text("Done."),
    });
    let mut ask = work.home.cli_command(&["ask", "--session", &work.id, "Go"]);
    let asked = Running::start(ask.envs(model.env())).finish().succeeded();

    assert_contains(&asked.stderr, "large (larger than the checkpoint file limit)");
    work.run("apply", &[]).succeeded();
    assert_eq!(work.original("large"), "more than ten bytes\n");
}
