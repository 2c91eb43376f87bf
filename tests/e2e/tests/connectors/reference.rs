//! The protocol's own servers, from their packages.

use pidesk_e2e::{
    Home, assert_contains,
    project::Project,
    servers::{Program, Web},
    text_of,
};
use serde_json::json;

use crate::assert_ended;

#[test]
fn the_node_server_gives_text_data_images_and_files_over_both_transports() {
    let web = Web::everything();
    for reach in [Program::everything().toml(), web.toml()] {
        let project = Project::open(Home::new(), &[]);
        let allow = [
            "get-sum",
            "get-tiny-image",
            "get-structured-content",
            "get-resource-reference",
            "get-resource-links",
        ];
        project
            .home
            .set_settings(&format!("[model]\nimages = true\n[mcp.all]\n{reach}allow = {allow:?}"));

        let results = project.turn(json!([
            ["all__get-sum", {"a": 40, "b": 2}],
            ["all__get-sum", {"a": "forty"}],
            ["all__get-tiny-image", {}],
            ["all__get-structured-content", {"location": "Chicago"}],
            ["all__get-resource-reference", {"resourceType": "Blob", "resourceId": 2}],
            ["all__get-resource-links", {"count": 1}],
            ["all__echo", {"message": "not allowed"}],
        ]));

        assert_ended(&results[0], "ok", "42");
        assert_ended(&results[1], "error", "number");
        assert_ended(&results[2], "ok", "[An image, ");
        assert_eq!(text_of(&results[3], "text").matches("temperature").count(), 1);
        assert_ended(&results[4], "ok", "[An attachment, ");
        assert_ended(&results[5], "ok", "A link, which was not opened");
        assert_ended(&results[6], "held", "Nothing was sent");
        let last = project.model.requests().pop().unwrap();
        assert_eq!(last.messages().iter().map(|message| message.images).sum::<usize>(), 1);
        assert_contains(&project.run("cat /mnt/pidesk/output-*.txt"), "Resource 2");
    }
}

#[test]
fn the_python_server_answers_over_both_transports() {
    let web = Web::time();
    for reach in [Program::time().toml(), web.toml()] {
        let project = Project::open(Home::new(), &[]);
        project.home.set_settings(&format!("[mcp.clock]\n{reach}allow = ['convert_time']"));
        let convert = |zone| json!(["clock__convert_time", {"source_timezone": "UTC", "time": "12:00", "target_timezone": zone}]);

        let results = project.turn(json!([convert("Asia/Tokyo"), convert("Nowhere/Land")]));

        assert_ended(&results[0], "ok", "T21:00:00+09:00");
        assert_ended(&results[1], "error", "Nowhere/Land");
        assert!(
            project.model.requests()[0]
                .tools()
                .ends_with(&["clock__convert_time", "clock__get_current_time"])
        );
    }
}
