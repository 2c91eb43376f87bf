//! What the sandbox can leave behind. A test that blocks on a pipe never ends.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    thread,
};

use pidesk_protocol::preview::PreviewCursor;
use serde_json::json;

use crate::fixture::{Scene, assert_holds, files_in};

/// The error of each tool and of the preview, which must all fail.
fn refusals(scene: &mut Scene, path: &str) -> Vec<String> {
    let arguments =
        json!({"path": path, "content": "x", "oldText": "s", "newText": "x", "pattern": "s"});
    let tools = ["read", "write", "edit", "grep", "find", "ls"];
    let mut errors = tools.map(|tool| scene.error(tool, arguments.clone())).to_vec();
    errors.push(scene.workspace.preview(path, PreviewCursor::default()).unwrap_err().to_string());
    errors
}

#[test]
fn a_path_outside_the_tree_is_refused() {
    let mut scene = Scene::new("echo secret > ../outside/a; mkdir inner");
    let on_host = fs::canonicalize(scene.path("../outside/a")).unwrap();
    for (path, cause) in [
        (on_host.to_str().unwrap(), "is outside /workspace"),
        ("/", "is outside /workspace"),
        ("~/a", "is outside /workspace"),
        ("/workspace2/a", "is outside /workspace"),
        ("/mnt/outside/a", "is outside /workspace"),
        ("../outside/a", "may not contain '..'"),
        ("inner/../a", "may not contain '..'"),
        ("a\0b", "no NUL"),
    ] {
        refusals(&mut scene, path).iter().for_each(|error| assert_holds(error, cause));
    }
}

#[test]
fn a_link_that_leads_outside_is_refused_and_its_target_is_shown() {
    let mut scene = Scene::new(
        r#"echo secret > ../outside/a; ln -s ../outside/a file; ln -s ../outside folder
           ln -s "$PWD/../outside/a" absolute; ln -s ../outside/new dangling; ln -s loop loop
           ln -s ../outside/a AGENTS.md; ln -s ../outside/a ../data/escape"#,
    );
    for path in ["file", "folder/a", "folder/new", "absolute", "dangling", "/mnt/data/escape"] {
        for error in refusals(&mut scene, path) {
            assert_holds(&error, "follows a link to");
            assert_holds(&error, "../outside");
        }
    }
    refusals(&mut scene, "loop").iter().for_each(|error| assert_holds(error, "too many links"));
    let unfollowed = "No matches found\n\n[Links were not followed: AGENTS.md, absolute,";
    assert_holds(scene.ok("grep", json!({"pattern": "secret"})), unfollowed);
    assert_eq!(scene.ok("find", json!({"pattern": "a"})), "No files found");
    assert_eq!(scene.workspace.context_prompt(), None);
    assert_eq!(files_in(&scene.path("../outside")), "a");
    assert_eq!(scene.text("../outside/a"), "secret\n");
}

#[test]
fn links_that_stay_inside_work_as_in_the_shell() {
    let mut scene = Scene::new(
        "mkdir -p a/b; echo inside > a/file; echo mounted > ../data/file; ln -s ../file a/b/up
         ln -s /workspace/a/b absolute; ln -s ../workspace/a/file round; ln -s a/new dangling
         ln -s /mnt/data mount; ln -s ../mnt/data/file across",
    );
    for path in ["a/b/up", "absolute/up", "round"] {
        assert_eq!(scene.read(path), "inside\n");
    }
    assert_eq!([scene.read("mount/file"), scene.read("across")], ["mounted\n"; 2]);
    scene.write("absolute/up", "changed").unwrap();
    scene.write("dangling", "made").unwrap();
    assert_eq!([scene.text("a/file"), scene.text("a/new")], ["changed", "made"]);
    assert!(scene.path("a/b/up").is_symlink());
    assert_holds(scene.write("across", "").unwrap_err(), "/mnt/data/file is on a read-only mount");
}

#[test]
fn a_folder_that_is_swapped_for_a_link_meanwhile_leads_nowhere_outside() {
    let mut scene = Scene::new("mkdir real; echo inside > real/a; echo secret > ../outside/a");
    let [real, link, name] = ["real", "link", "name"].map(|name| scene.path(name));
    symlink("../outside", &link).unwrap();
    thread::scope(|scope| {
        let tools = scope.spawn(|| {
            let mut reads = 0;
            while reads < 50 {
                if let Ok(output) = scene.call("read", json!({"path": "name/a"})) {
                    assert_eq!(output.text, "inside\n");
                    reads += 1;
                }
                let found = scene.ok("grep", json!({"pattern": "secret"}));
                assert!(found.starts_with("No matches"), "{found}");
                let _ = scene.edit("name/a", "secret", "overwritten");
            }
        });
        while !tools.is_finished() {
            for swapped in [&real, &link] {
                fs::rename(swapped, &name).unwrap();
                thread::yield_now();
                fs::rename(&name, swapped).unwrap();
            }
        }
    });
    assert_eq!(scene.text("../outside/a"), "secret\n");
}

#[test]
fn a_pipe_hangs_nothing_whatever_its_name() {
    let mut scene = Scene::new(
        "mkdir -p inner .pi/prompts; echo needle > inner/a
         mkfifo pipe .gitignore inner/.gitignore .git AGENTS.md .pi/prompts/review.md",
    );
    assert_holds(&refusals(&mut scene, "pipe")[0], "is not a regular file");
    assert_eq!(scene.ok("grep", json!({"pattern": "needle"})), "inner/a:1: needle");
    assert_eq!(scene.ok("find", json!({"pattern": "a", "path": "inner"})), "a");
    assert_holds(scene.ok("ls", json!({})), "pipe");
    assert_eq!(
        (scene.workspace.context_prompt(), scene.workspace.slash_commands()),
        (None, vec![])
    );
    assert_eq!(scene.workspace.complete_path("inner/a"), ["inner/a"]);
}

#[test]
fn a_huge_file_is_never_loaded() {
    let mut scene = Scene::new("seq 5000 | tee huge .gitignore > /dev/null; touch zeros");
    for name in ["huge", "zeros", ".gitignore"] {
        File::options().write(true).open(scene.path(name)).unwrap().set_len(1 << 40).unwrap();
    }
    assert_eq!(
        scene.ok("read", json!({"path": "huge", "offset": 3, "limit": 1})),
        "3\n\n[Showing lines 3-3. Use offset=4 to continue.]"
    );
    assert_holds(scene.read("zeros"), "is a binary file of 1024.0GB");
    assert_holds(scene.edit("huge", "1", "2").unwrap_err(), "over the limit of 64.0MB");
    assert_holds(scene.ok("grep", json!({"pattern": "needle"})), "(use bash): .gitignore, huge");
    assert!(scene.workspace.preview("huge", PreviewCursor::default()).unwrap().next.is_some());
    scene.write("huge", "small").unwrap();
}

#[test]
fn read_says_where_its_reach_ends() {
    let mut scene = Scene::new("seq 5000 > huge");
    let file = File::options().write(true).open(scene.path("huge")).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, b"\nlast\nbeyond\n", (4 << 30) - 6).unwrap();
    let page = scene.ok("read", json!({"path": "huge", "offset": 5002}));
    assert_holds(page, "last\n\n[The file goes on, but read stops at 4.0GB");
}

#[test]
fn folders_nested_without_end_are_reported() {
    let mut scene = Scene::new("echo needle > a");
    fs::create_dir_all(scene.path(&"d/".repeat(200))).unwrap();
    assert_holds(
        scene.ok("grep", json!({"pattern": "needle"})),
        "a:1: needle\n\n[Could not be searched: d/d/d/",
    );
}

#[test]
fn an_odd_name_stays_on_one_line_and_can_be_given_back() {
    let mut scene = Scene::new(r#"echo odd | tee "$(printf 'two\nlines')" ./-rf 'a\b' '*' > ' '"#);
    // Other systems refuse a name that is not UTF-8.
    let invalid = cfg!(target_os = "linux");
    if invalid {
        scene.shell(r#"echo odd > "$(printf 'x\351')""#);
    }
    let names = [" ", "*", "-rf", r"a\b", r"two\x0Alines", r"x\xE9"];
    let names = &names[..5 + usize::from(invalid)];
    assert_eq!(scene.ok("ls", json!({})), names.join("\n"));
    for name in names {
        assert_eq!(scene.read(name), "odd\n");
        scene.write(name, "new").unwrap();
    }
    assert_eq!(scene.ok("grep", json!({"pattern": "new"})).lines().count(), names.len());
    assert_eq!(scene.ok("grep", json!({"pattern": "odd"})), "No matches found");
}
