//! Folders that change while they are mounted. Every socket and pipe here is the test's own.

use std::{
    fs::{self, File},
    io::{Read, Write},
    os::unix::net::{UnixDatagram, UnixListener},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, OnceLock},
};

use pidesk_e2e::{Home, assert_contains, engine_proxy::EngineProxy, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::fs::{CWD, Mode, OFlags};
use serde_json::json;

use crate::{ask_until_begun, environments::shell, results};

/// Writes to the three as soon as they are there.
const CALLER: &str = "
import os, socket, time
os.chdir('/mnt/data')
open('/workspace/begun', 'w').close()
while 'new' not in os.listdir(): time.sleep(0.001)
for call in [
    lambda: socket.socket(socket.AF_UNIX).connect('new/stream'),
    lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', 'new/datagram'),
    lambda: os.write(os.open('new/pipe', os.O_WRONLY | os.O_NONBLOCK), b'x'),
]:
    try: call(); print('reached')
    except OSError as error: print(error.strerror)
";
const REFUSED: &str = "Connection refused\nConnection refused\nNo such device or address\n";

fn session(home: &Home) -> (String, PathBuf) {
    let data = home.write("data, 2026: é/rows", "old\n").with_file_name("");
    home.write("project/call.py", CALLER);
    (home.new_session(&["--project", "project", "--mount", "data=data, 2026: é"]), data)
}

fn wait_for_file(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.05; done")
}

#[test]
fn sockets_and_pipes_made_later_are_out_of_reach() {
    let in_background =
        format!("(python3 call.py >out; touch done) & {}; cat out", wait_for_file("done"));
    let own_sockets = "python3 -c 'import multiprocessing as m; print(m.Manager().list([42])[0])'";
    let commands = [&in_background, "python3 call.py", own_sockets];
    let model = ScriptedModel::steps(Vec::from_iter(
        commands.map(Turn::bash).into_iter().chain([Turn::text(".")]),
    ));
    let home = Home::new().with_env(model.env());
    let (id, data) = session(&home);
    let asking = ask_until_begun(&home, &id);

    fs::create_dir(home.path("new")).unwrap();
    let stream = UnixListener::bind(home.path("new/stream")).unwrap();
    let datagram = UnixDatagram::bind(home.path("new/datagram")).unwrap();
    rustix::fs::mkfifoat(CWD, home.path("new/pipe"), Mode::RWXU).unwrap();
    let flags = OFlags::RDONLY | OFlags::NONBLOCK;
    let mut pipe =
        File::from(rustix::fs::open(home.path("new/pipe"), flags, Mode::empty()).unwrap());
    fs::rename(home.path("new"), data.join("new")).unwrap();

    let entries = asking.finish().succeeded().lines();
    for (result, wanted) in results(&entries).into_iter().zip([REFUSED, REFUSED, "42\n"]) {
        assert_contains(result, wanted);
    }
    assert_eq!(shell(&home, &id, "python3 call.py"), REFUSED);
    stream.set_nonblocking(true).and(datagram.set_nonblocking(true)).unwrap();
    assert!(stream.accept().is_err() && datagram.recv(&mut [0]).is_err());
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
}

#[test]
fn each_command_sees_the_folder_as_it_is() {
    let look = |step: usize| {
        let pause = wait_for_file(&format!("go{step}"));
        Turn::bash(&format!(
            "cd /mnt/data; cat rows deep/er/new /tmp/mark 2>/dev/null; cd /workspace
             echo same container >/tmp/mark; touch at{step}; {pause}"
        ))
    };
    let model = ScriptedModel::steps(Vec::from_iter((0..6).map(look).chain([Turn::text(".")])));
    let home = Home::new().with_env(model.env());
    let (id, data) = session(&home);
    fs::create_dir_all(data.join("deep/er")).unwrap();
    let append = || File::options().append(true).open(data.join("rows"))?.write_all(b"more\n");
    let swap_folder = || {
        fs::rename(&data, home.path("away"))?;
        fs::create_dir(&data).and_then(|()| fs::write(data.join("rows"), "other\n"))
    };
    let changes: [&dyn Fn() -> std::io::Result<()>; 6] = [
        &append,
        &|| fs::rename(home.write("saved", "new\n"), data.join("rows")),
        &|| fs::write(data.join("deep/er/new"), "added\n"),
        &|| fs::remove_file(data.join("rows")),
        &swap_folder,
        &|| Ok(()),
    ];

    let asking = home.start_cli(&["ask", "--session", &id, "--json", "Go"]);
    for (step, change) in changes.into_iter().enumerate() {
        wait_until("a command", || home.workspace(&id).join(format!("at{step}")).exists());
        change().unwrap();
        fs::write(home.workspace(&id).join(format!("go{step}")), "").unwrap();
    }

    let entries = asking.finish().succeeded().lines();
    let printed = results(&entries).into_iter().map(|result| {
        result.lines().skip(1).filter(|line| !line.starts_with('[')).collect::<Vec<_>>().join(" ")
    });
    let wanted = ["old", "old more same container", "new", "new added", "added", "other"];
    assert_eq!(printed.collect::<Vec<_>>(), wanted);
}

/// Runs each command after making the change before it. Returns the results.
fn results_after(
    steps: Vec<(&'static str, Turn)>,
    during: impl Fn(&Home, &str, &Path),
) -> Vec<String> {
    let (folder, count) = (Arc::new(OnceLock::<PathBuf>::new()), steps.len());
    let mounted = folder.clone();
    let model = ScriptedModel::start(move |request| match steps.get(request.position()) {
        Some((change, command)) => {
            person(mounted.get().unwrap(), change);
            command.clone()
        }
        None => Turn::text("."),
    });
    let home = Home::new().with_env(model.env());
    let (id, data) = session(&home);
    folder.set(data.clone()).unwrap();
    person(&data, "mkdir deep; echo old >unseen; touch unwanted locked tool; chmod 0 locked");
    let asking = home.start_cli(&["ask", "--session", &id, "--json", "Go"]);
    during(&home, &id, &data);
    let entries = asking.finish().succeeded().lines();
    assert_eq!(results(&entries).len(), count);
    results(&entries).into_iter().map(str::to_owned).collect()
}

fn person(folder: &Path, script: &str) {
    assert!(
        Command::new("sh").args(["-ec", script]).current_dir(folder).status().unwrap().success()
    );
}

#[test]
fn a_command_is_told_that_the_folder_changed_while_it_ran() {
    const TOLD: &str = "/mnt/data changed while this command ran, so it may have seen old names";
    let poll = format!("test -e /mnt/data/done; touch at0; {}", wait_for_file("/mnt/data/done"));
    let reread = format!("cat /mnt/data/rows; touch at1; {}", wait_for_file("go1"));
    let steps = vec![
        (":", Turn::tool("bash", json!({"command": poll, "timeout": 4}))),
        (":", Turn::bash(&reread)),
        ("touch between", Turn::bash("cat /mnt/data/done /mnt/data/rows")),
    ];

    let results = results_after(steps, |home, id, data| {
        for (step, change) in
            ["echo yes >done", "echo new >saved; mv saved rows"].iter().enumerate()
        {
            wait_until("a command", || home.workspace(id).join(format!("at{step}")).exists());
            person(data, change);
            fs::write(home.workspace(id).join(format!("go{step}")), "").unwrap();
        }
    });

    assert_contains(&results[0], "timed out");
    assert_contains(&results[0], TOLD);
    assert_contains(&results[1], TOLD);
    assert_contains(&results[2], "\nyes\nnew\n");
    assert!(!results[2].contains(TOLD), "{}", results[2]);
}

#[test]
fn only_a_container_that_would_see_something_old_is_replaced() {
    // The change, the command, what it prints, and whether it needs a new container.
    let steps = [
        (":", "sleep 600 & echo $! >/tmp/server; ls; cat rows absent locked; ./tool", "old", false),
        (r#"echo 1 >"it's new.log"; echo 2 >deep/b.log"#, "cat *.log deep/*", "1\n2", false),
        ("touch rows; echo more >>rows; ln -s rows link", "cat link", "old\nmore", false),
        ("echo new >saved; mv saved unseen", "cat unseen", "new", false),
        ("rm unwanted", "test -e unwanted || echo gone", "gone", false),
        (":", "kill -0 $(cat /tmp/server) && echo serving", "serving", false),
        ("chmod 644 locked", "cat locked && echo opened; ./tool", "opened", true),
        ("chmod 755 tool", "./tool && echo ran; cat absent", "ran", true),
        ("echo here >absent", "cat absent", "here", true),
        ("rm absent", "test -e absent || echo gone", "gone", true),
    ];
    let turn = |command| Turn::bash(&format!("cd /mnt/data; {command}"));

    let results = results_after(steps.map(|it| (it.0, turn(it.1))).into(), |_, _, _| {});

    for (result, (change, _, printed, restarts)) in results.iter().zip(steps) {
        assert_contains(result, &format!("\n{printed}\n"));
        assert_eq!(result.contains("had restarted"), restarts, "{change}: {result}");
    }
}

#[test]
fn on_an_engine_without_overlays_a_socket_ends_the_container_and_no_command_runs() {
    let steps = [Turn::bash("touch begun; sleep 20"), Turn::bash("touch ran"), Turn::text(".")];
    let model = ScriptedModel::steps(steps);
    let (home, engine) = EngineProxy::before(Home::new().with_env(model.env()));
    engine.replace(r#""type":"overlay""#, r#""type":"unknown""#);
    let (id, data) = session(&home);
    let asking = ask_until_begun(&home, &id);

    fs::create_dir(data.join("new")).unwrap();
    let _socket = UnixListener::bind(data.join("new/stream")).unwrap();

    let entries = asking.finish().succeeded().lines();
    assert_contains(results(&entries)[0], "container ended");
    assert_contains(results(&entries)[1], "/mnt/data/new/stream is a socket or a named pipe");
    assert!(!home.workspace(&id).join("ran").exists());
    fs::remove_file(data.join("new/stream")).unwrap();
    rustix::fs::mkfifoat(CWD, data.join("pipe"), Mode::RWXU).unwrap();
    home.cli(&["shell", &id, "true"]).failed_with("/mnt/data/pipe is a socket or a named pipe");
    fs::remove_file(data.join("pipe")).unwrap();
    assert_eq!(shell(&home, &id, "cat /mnt/data/rows"), "old\n");
}
