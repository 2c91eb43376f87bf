use pidesk_settings::WorkspaceSettings;

use crate::fixture::{Scene, assert_holds};

#[test]
fn the_mount_prompt_names_each_mount_and_no_host_path() {
    let prompt = |settings| Scene::with_settings("", &settings).workspace.mount_prompt();
    let plain = prompt(WorkspaceSettings::default());
    assert_holds(&plain, "- /mnt/data (read-only): a folder of the user's\n");
    let appended =
        WorkspaceSettings { mount_prompt_append: Some("More.".into()), ..Default::default() };
    assert_eq!(prompt(appended.clone()), format!("{plain}\n\nMore."));
    let replaced = WorkspaceSettings { mount_prompt_replace: Some("Own.".into()), ..appended };
    assert_eq!(prompt(replaced), "Own.\n\nMore.");
}

#[test]
fn one_context_file_is_read_in_each_folder_down_to_the_working_directory() {
    let setup = "mkdir -p app/below; echo above > ../AGENTS.md; echo top > AGENTS.md; echo second > CLAUDE.md
                 echo app > app/CLAUDE.md; echo below > app/below/AGENTS.md";
    let in_app = WorkspaceSettings { working_directory: "app".into(), ..Default::default() };
    assert_eq!(
        Scene::with_settings(setup, &in_app).workspace.context_prompt().unwrap(),
        "<project_context>\n## /workspace/AGENTS.md\n\ntop\n\n## /workspace/app/CLAUDE.md\n\napp\n</project_context>"
    );
    let off = WorkspaceSettings { context_files: false, ..in_app };
    assert_eq!(Scene::with_settings(setup, &off).workspace.context_prompt(), None);
    let long = Scene::new("seq 100000 > AGENTS.md").workspace.context_prompt().unwrap();
    assert_holds(long, "[Cut here. Read /workspace/AGENTS.md for the rest.]");
}

#[test]
fn a_template_is_filled_with_its_arguments() {
    let scene = Scene::new(
        r"mkdir -p .pi/prompts
          printf -- '---\r\ndescription: Review\r\nargument-hint: [file]\r\n---\r\n$1|${2:-all}|${@:2}|$@' > .pi/prompts/review.md",
    );
    let listed = scene.workspace.slash_commands().remove(0);
    assert_eq!(
        (listed.description.as_str(), listed.argument_hint.as_deref()),
        ("Review", Some("[file]"))
    );
    let expand = |typed| scene.workspace.expand_slash_command(typed);
    assert_eq!(expand("/review 'a b'").unwrap(), "a b|all||a b");
    assert_eq!(expand("/review $2 don't x").unwrap(), "$2|don't|don't x|$2 don't x");
    assert_eq!(expand("/usr/bin is missing"), None);
}

#[test]
fn skills_are_listed_for_the_model_and_inlined_on_request() {
    let scene = Scene::new(
        r"mkdir -p .pi/skills/office/pdf .agents/skills/deploy .pi/skills/bare; ln -s . .pi/skills/loop
          printf -- '---\ndescription: Fill <forms>\n---\nUse fill.py' > .pi/skills/office/pdf/SKILL.md
          printf -- '---\ndescription: Ship\ndisable-model-invocation: true\n---\n' > .agents/skills/deploy/SKILL.md
          echo 'No description' > .pi/skills/bare/SKILL.md",
    );
    let names: Vec<_> = scene.workspace.slash_commands().into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["skill:deploy", "skill:pdf"]);
    let prompt = scene.workspace.skills_prompt().unwrap();
    assert_holds(
        &prompt,
        "location=\"/workspace/.pi/skills/office/pdf/SKILL.md\">Fill &lt;forms&gt;<",
    );
    assert!(!prompt.contains("deploy") && !prompt.contains("fill.py"));
    let inlined = scene.workspace.expand_slash_command("/skill:pdf tax.pdf").unwrap();
    assert!(inlined.ends_with("Use fill.py\n</skill>\n\ntax.pdf"));
}
