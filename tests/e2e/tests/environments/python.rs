//! uv, Poetry and pip.

use pidesk_e2e::{Home, assert_contains, git, text_of};
use serde_json::json;

use pidesk_e2e::project::Project;

const TEST: (&str, &str) =
    ("tests/test_shop.py", "import shop\ndef test_price():\n    assert shop.PRICE == 1\n");
const SOURCE: (&str, &str) = ("src/shop/__init__.py", "PRICE = 1\n");
const EDIT: &str = "sed -i s/1/2/ src/shop/__init__.py";
const PYPROJECT: &str = "[project]\nname = 'shop'\nversion = '1.0'\nrequires-python = '>=3.9'\ndependencies = ['six']\n\
    [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";

#[test]
fn a_turn_adds_a_dependency_uses_it_and_is_applied_with_a_lockfile_that_uv_accepts() {
    let manifest =
        format!("{PYPROJECT}[dependency-groups]\ndev = ['pytest']\n[tool.uv]\npackage = true\n");
    let mut project = Project::prepared(&[("pyproject.toml", &manifest), SOURCE, TEST]);
    project.adopt("uv.lock");

    let results = project.turn(json!([
        ["install", {"manager": "pip", "packages": ["idna@3.10"]}],
        ["write", {"path": "tests/test_idna.py", "content": "import idna\ndef test_it():\n    assert idna.encode('a')\n"}],
        ["bash", {"command": "uv run pytest -q && tail -n +2 /proc/net/route"}],
    ]));

    assert_contains(text_of(&results[0], "text"), "idna 3.10");
    assert!(
        text_of(&results[2], "text").trim_end().lines().last().unwrap().starts_with("2 passed"),
        "{}",
        results[2]
    );
    project.assert_changes(&["pyproject.toml", "tests/test_idna.py", "uv.lock"]);
    project.home.cli(&["apply", &project.id]).succeeded();
    project.open_next_session();
    project.prepare();
    assert_contains(&project.run("uv lock --check && pytest -q"), "2 passed");
    assert_contains(&project.read("uv.lock"), "name = \"idna\"\nversion = \"3.10\"");
}

#[test]
fn a_plain_pyproject_gets_its_pinned_python_and_its_test_extra() {
    let manifest =
        format!("{PYPROJECT}[project.optional-dependencies]\ntest = ['pytest', 'idna']\n");
    let project = Project::prepared(&[
        ("pyproject.toml", &manifest),
        (".python-version", "3.12\r\n"),
        SOURCE,
        TEST,
    ]);

    assert_contains(
        &project.run("python -c 'import idna, six, tkinter' && python -V"),
        "Python 3.12.",
    );
    assert_contains(&project.run("pytest"), "1 passed");
    project.assert_changes(&[]);

    project.install("pip", &["iniparse@0.5"]);
    assert_contains(&project.read("pyproject.toml"), "iniparse==0.5");
    project.run("python -c 'import iniparse'");
}

#[test]
fn poetry_runs_and_updates_its_own_lockfile() {
    let manifest = "[tool.poetry]\nname = 'shop'\nversion = '1.0'\ndescription = ''\nauthors = []\n\
        [tool.poetry.dependencies]\npython = '^3.10'\n[tool.poetry.group.dev.dependencies]\npytest = '^8'\n\
        [build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n";
    let mut project = Project::prepared(&[("pyproject.toml", manifest), SOURCE, TEST]);
    project.adopt("poetry.lock");

    project.install("pip", &["idna"]);

    assert_contains(
        &project.run("poetry check --lock && poetry run pytest && python -c 'import idna'"),
        "1 passed",
    );
    project.assert_changes(&["poetry.lock", "pyproject.toml"]);
}

#[test]
fn tests_import_the_workspaces_code_however_it_is_listed() {
    let setup = ("setup.py", "from setuptools import setup\nsetup(name='shop')\n");
    for files in
        [&[("requirements.txt", "pytest\n")][..], &[("requirements.txt", ".\npytest\n"), setup]]
    {
        let project = Project::prepared(&[files, &[SOURCE, TEST]].concat());
        assert_contains(&project.run("pytest"), "1 passed");
        assert_contains(&project.fails(&format!("{EDIT}; pytest")), "assert 2 == 1");
    }
}

#[test]
fn a_projects_own_extension_is_compiled() {
    let setup = "from setuptools import Extension, setup\nsetup(ext_modules=[Extension('shop.fast', ['fast.c'])])\n";
    let source = "#include <Python.h>\nstatic PyModuleDef fast = {PyModuleDef_HEAD_INIT, \"fast\", \"Compiled.\"};\n\
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&fast); }\n";
    let manifest = format!("{PYPROJECT}[tool.uv]\npackage = true\n");
    let project = Project::prepared(&[
        ("pyproject.toml", &manifest),
        ("setup.py", setup),
        ("fast.c", source),
        SOURCE,
    ]);

    assert_eq!(
        project.run("uv run python -c 'import shop.fast; print(shop.fast.__doc__)'"),
        "Compiled.\n"
    );
    project.assert_changes(&[]);
}

#[test]
fn an_extension_that_does_not_compile_is_said_to_and_can_be_repaired_offline() {
    let setup = "from setuptools import Extension, setup\nsetup(ext_modules=[Extension('shop.fast', ['fast.c'])])\n";
    let source = "#include <Python.h>\nstatic PyModuleDef fast = {PyModuleDef_HEAD_INIT, \"fast\", BROKEN};\n\
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&fast); }\n";
    let files = [("pyproject.toml", PYPROJECT), ("setup.py", setup), ("fast.c", source), SOURCE];
    let project = Project::open(Home::new(), &files);

    let prepared = project.home.cli(&["prepare", &project.id]).succeeded();

    assert_contains(&prepared.stderr, "failed at `uv pip install --editable .");
    project.run(
        "sed -i s/BROKEN/NULL/ fast.c && pip install -e . && python -c 'import six, shop.fast'",
    );
}

#[test]
fn a_version_file_that_the_build_makes_from_git_is_there_and_is_no_change() {
    let manifest = "[project]\nname = 'shop'\ndynamic = ['version']\n[tool.uv]\npackage = true\n\
        [tool.setuptools_scm]\nversion_file = 'src/shop/_version.py'\n\
        [build-system]\nrequires = ['setuptools', 'setuptools-scm']\nbuild-backend = 'setuptools.build_meta'\n";
    let source = ("src/shop/__init__.py", "from ._version import version\n");
    let mut project = Project::open(Home::new(), &[("pyproject.toml", manifest), source]);
    let later = "commit -qm Later --allow-empty";
    for command in ["init -q", "add -A", "commit -qm Start", "tag v1.4.0", later, later] {
        git(&project.home.path("project"), &Vec::from_iter(command.split(' ')));
    }
    project.open_next_session();
    project.prepare();
    project.open_next_session();

    assert_contains(&project.run("python -c 'import shop; print(shop.version)'"), "1.4.1.dev2+g");
    project.assert_changes(&[]);

    project.install("pip", &["six"]);
    project.run("python -c 'import shop, six'");
    assert_contains(&project.read("pyproject.toml"), "dynamic = ['version']\ndependencies = [");
    assert_contains(&project.read("uv.lock"), "name = \"shop\"\nsource");
    project.run("uv lock --check");
}

#[test]
fn a_list_that_was_edited_by_hand_is_pointed_out_and_then_fetched() {
    let project = Project::prepared(&[("requirements.txt", "six==1.16.0\r\n")]);

    let results = project.turn(json!([
        ["bash", {"command": "echo idna==3.10 >>requirements.txt"}],
        ["bash", {"command": "pip install idna"}],
    ]));

    assert_contains(text_of(&results[0], "text"), "call the tool install with empty packages");
    assert_contains(text_of(&results[1], "text"), "To add a package, call the tool install");
    assert_contains(&project.prepare(), "is not installed");
    assert_contains(&project.install("pip", &[]), "idna 3.10");
    project.run("python -c 'import idna, six'");
}

#[test]
fn a_package_that_comes_as_source_is_built() {
    let project = Project::prepared(&[("requirements.txt", "six\n")]);

    assert_contains(&project.install("pip", &["docopt@0.6.2"]), "docopt 0.6.2");

    project.run("python -c 'import docopt, six'");
    assert_eq!(project.read("requirements.txt"), "six\ndocopt==0.6.2\n");

    // This one's own dependencies are only known once it has been built.
    assert_contains(&project.install("pip", &["jsonpath-rw@1.4.0"]), "ply ");
    project.run("python -c 'import jsonpath_rw'");
}
