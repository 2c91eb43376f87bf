use pidesk_workspace::ToolError;

use crate::fixture::Scene;

#[test]
fn a_large_file_that_keeps_its_size_and_time_through_a_rewrite_is_stale() {
    const LARGE: &str = "dd if=/dev/null bs=1048576 seek=65";
    let in_place = "printf two | dd of=a conv=notrunc; touch -t 200101010000 a";
    let by_rename = format!("echo two > b; {LARGE} of=b; touch -r a b; mv b a");
    for rewrite in [in_place, &by_rename] {
        let mut scene = Scene::new(&format!("echo one > a; {LARGE} of=a; touch -t 200101010000 a"));
        scene.read("a");
        scene.shell(rewrite);
        assert!(matches!(scene.write("a", ""), Err(ToolError::Stale { .. })), "{rewrite}");
        scene.read("a");
        scene.write("a", "").unwrap();
    }
}
