//! What synced files cost beside shared ones, and what sessions take on disk.
//!
//! A step is timed at the scripted model, from one request to the next. The model answers at once,
//! so each step also waits for the checkpoint of the one before.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use pidesk_e2e::{
    Home, allow_for_minutes, docker, engine_proxy::EngineProxy, measure::median, of_kind, output_of,
};
use pidesk_scripted::{ScriptedModel, Turn};

const STEPS: usize = 30;
const ROUNDS: usize = 3;
const ROUND_TRIP: Duration = Duration::from_millis(50);

fn main() {
    allow_for_minutes();
    let scratch = Home::new();
    let [small, large] = [10_000, 100_000].map(|files| {
        let project = make_project(&scratch.path(&files.to_string()), files);
        let [shared, synced] =
            ["shared", "synced"].map(|mode| step_ms(in_mode(mode), &project, || {}));
        println!(
            "a step at {files} files: shared {shared:.1} ms, synced {synced:.1} ms, ratio {:.2}",
            synced / shared
        );
        (shared, synced)
    });
    println!(
        "from one to the other: shared {:.1}x, synced {:.1}x",
        large.0 / small.0,
        large.1 / small.1
    );

    let project = scratch.path("10000");
    let [near, far] = [Duration::ZERO, ROUND_TRIP].map(|round_trip| {
        let (home, proxy) = EngineProxy::before(in_mode("synced"));
        step_ms(home, &project, || proxy.set_round_trip(round_trip))
    });
    let more = (far - near) / milliseconds(ROUND_TRIP);
    println!(
        "with a round trip of {ROUND_TRIP:?}: {far:.1} ms against {near:.1} ms, {more:.2} round trips more"
    );

    let crates = cached_crates(&scratch.path("crates"));
    for (name, project) in [("small files", &project), ("crates", &crates)] {
        compare_first_copies(name, project);
        measure_sessions(name, project);
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn timed(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    milliseconds(started.elapsed())
}

fn in_mode(files: &str) -> Home {
    Home::new().with_env([("PIDESK_FILES", files)])
}

fn make_project(folder: &Path, files: usize) -> PathBuf {
    for number in 0..files {
        let inner = folder.join(format!("part-{}/module-{}", number / 1_000, number / 25));
        let text = String::from_iter(
            (0..100).map(|line| format!("file {number}, line {line}: some words\n")),
        );
        fs::create_dir_all(&inner)
            .and(fs::write(inner.join(format!("{number}.txt")), text))
            .expect("a project");
    }
    folder.to_owned()
}

/// About 10,000 files that other people wrote.
fn cached_crates(folder: &Path) -> PathBuf {
    let cargo = env::var_os("CARGO_HOME")
        .map_or(env::home_dir().expect("a home").join(".cargo"), PathBuf::from);
    let copy = r#"mkdir "$0"; for crate in "$1"/registry/src/*/[c-z]*; do
        cp -r "$crate" "$0"; [ "$(find "$0" -type f | wc -l)" -lt 10000 ] || break; done; find "$0" -name .gitignore -delete"#;
    output_of(Command::new("sh").args(["-c", copy]).arg(folder).arg(cargo));
    folder.to_owned()
}

fn session_of(home: &Home, project: &Path) -> String {
    home.new_session(&["--project", &project.to_string_lossy()])
}

/// Of a command that changes one file.
fn step_ms(home: Home, project: &Path, once_copied: impl FnOnce()) -> f64 {
    let steps = (0..STEPS).map(|step| Turn::bash(&format!("echo {step} >>part-0/module-0/0.txt")));
    let model = ScriptedModel::steps(Vec::from_iter(
        steps.chain([Turn::text("Done.")]).map(Turn::in_one_piece),
    ));
    let home = home.with_env(model.env());
    let id = session_of(&home, project);
    home.cli(&["shell", &id, "true"]).succeeded();
    output_of(&mut Command::new("sync"));
    once_copied();
    let entries = home.cli(&["ask", "--session", &id, "--json", "Go"]).succeeded().lines();
    assert_eq!(of_kind(&entries, "checkpoint").len(), STEPS);
    let requests = model.requests();
    median(
        requests.windows(2).map(|pair| milliseconds(pair[1].arrived - pair[0].arrived)).collect(),
    )
}

/// The copy is what a session's first command takes more with synced files than with shared ones,
/// less the same for a session with no files.
fn compare_first_copies(name: &str, project: &Path) {
    let first_command = |mode, project: Option<&Path>| {
        let home = in_mode(mode);
        let id =
            project.map_or_else(|| home.new_session(&[]), |project| session_of(&home, project));
        output_of(&mut Command::new("sync"));
        timed(|| drop(home.cli(&["shell", &id, "true"]).succeeded()))
    };
    let image = docker(&["images", "--quiet", "pidesk-sandbox"]);
    let with_tar = || {
        let image = image.lines().next().expect("the default image");
        let id = docker(&[
            "run",
            "--detach",
            "--network",
            "none",
            "--volume",
            "/workspace",
            image,
            "sleep",
            "600",
        ]);
        let copy = r#"tar -cf - -C "$0" . | docker exec -i "$1" tar -xf - -C /workspace"#;
        output_of(&mut Command::new("sync"));
        let took = timed(|| {
            drop(output_of(Command::new("sh").args(["-c", copy]).arg(project).arg(id.trim())))
        });
        docker(&["rm", "--force", "--volumes", id.trim()]);
        took
    };
    let more = |project| first_command("synced", project) - first_command("shared", project);
    let rounds: Vec<_> =
        (0..ROUNDS).map(|_| [more(Some(project)), more(None), with_tar()]).collect();
    let [full, empty, tar] =
        [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
    let copy = full - empty;
    println!(
        "first copy of {name}: {copy:.0} ms, tar {tar:.0} ms, ratio {:.2}; and {empty:.0} ms more to start",
        copy / tar
    );
}

fn measure_sessions(name: &str, project: &Path) {
    let home = in_mode("synced");
    for _ in 0..5 {
        home.cli(&["shell", &session_of(&home, project), "echo changed >changed"]).succeeded();
    }
    let [blocks, bytes] = [&["-sk"][..], &["-sk", "--apparent-size"]].map(|flags| {
        let size = |folder: &Path| {
            let printed = output_of(Command::new("du").args(flags).arg(folder));
            printed.split('\t').next().and_then(|it| it.parse::<f64>().ok()).expect("a size")
        };
        size(&home.data()) / 5.0 / size(project)
    });
    println!(
        "five sessions of {name}: each {blocks:.2}x the project on disk, {bytes:.2}x by its bytes"
    );
}
