//! Folders that change while they are mounted. Every socket and pipe here is the test's own.

use std::{
    fs::{self, File},
    io::{Read, Write},
    os::unix::net::{UnixDatagram, UnixListener},
    path::PathBuf,
};

use pidesk_e2e::{Home, assert_contains, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::fs::{CWD, Mode, OFlags};

use crate::{ask_until_begun, engine_proxy::EngineProxy, environments::shell, results};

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
