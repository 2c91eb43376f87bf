use pidesk_protocol::workspace::FileKind;

use crate::fixture::{Scene, assert_holds, files_in};

#[test]
fn a_folder_is_listed_in_pages_with_folders_first_and_link_targets() {
    let scene =
        Scene::new("mkdir z; printf 123 > a; ln -s ../outside b; cd z; seq 501 | xargs touch");
    let list = |path, offset| scene.workspace.list_folder(path, offset).unwrap();
    let top = list("/workspace", 0).nodes;
    let shown =
        top.iter().map(|it| (it.path.as_str(), it.kind, it.bytes, it.link_target.as_deref()));
    assert_eq!(
        Vec::from_iter(shown),
        [
            ("/workspace/z", FileKind::Folder, 0, None),
            ("/workspace/a", FileKind::File, 3, None),
            ("/workspace/b", FileKind::Link, 0, Some("../outside")),
        ]
    );
    let (first, second) = (list("z", 0), list("z", 500));
    assert_eq!(
        (first.total, first.next, second.nodes.len(), second.next),
        (501, Some(500), 1, None)
    );
    assert_eq!(list("/mnt", 0).nodes[0].path, "/mnt/data");
}

#[test]
fn completion_puts_the_best_match_first() {
    let scene = Scene::new("mkdir src; touch src/Sales.py resales s_a_l_e other ../data/sales.csv");
    let expected = ["src/Sales.py", "/mnt/data/sales.csv", "resales", "s_a_l_e"];
    assert_eq!(scene.workspace.complete_path("sale"), expected);
}

#[test]
fn save_as_takes_no_git_and_no_link_that_leads_out() {
    let scene = Scene::new(
        "mkdir -p out/.Git out/inner; echo rows > out/a; touch out/.Git/config; mkfifo out/pipe
         ln -s ../a out/inner/fine; ln -s ../../a out/inner/escape; echo old > ../outside/file",
    );
    let save = |path, to: &str| {
        scene.workspace.save_as(
            path,
            &scene.path("../outside").join(to),
            &scene.path("../outside/draft"),
        )
    };
    assert_eq!(save("out", "saved").unwrap().left_out_total, 2);
    save("out/a", "file").unwrap();
    assert_eq!(files_in(&scene.path("../outside")), "file saved/a saved/inner/fine");
    assert_eq!(scene.text("../outside/file"), "rows\n");
    assert_holds(save("out", "saved").unwrap_err(), "is not empty");
}
