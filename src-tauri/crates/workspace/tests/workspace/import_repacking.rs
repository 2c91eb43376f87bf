//! An import while git tidies the project's objects.

use pidesk_workspace::{Cancel, import};

use crate::{
    import::planned,
    import_git::{REPOSITORY, git_says},
};

#[test]
fn objects_that_are_repacked_during_the_import_all_arrive() {
    for before in ["", "git gc -q"] {
        let setup = format!("{REPOSITORY}\n{before}\necho 2 > a; git commit -qam second");
        let (scene, plan) = planned(&setup, "main", &[]);
        scene.shell("git -C ../outside/main gc -q");

        let report = import::copy(&plan, &scene.path(""), &|_| {}, &Cancel::new()).unwrap();

        assert_eq!(git_says(&scene, "git log --format=%s; git status -s"), "second\nfirst\n");
        assert_eq!(report.left_out, plan.summary().left_out);
    }
}
