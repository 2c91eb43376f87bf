//! Text from the model and from files is shown well, and stays text.

use std::{env, fs, io::ErrorKind, net::TcpListener, os::unix::fs::PermissionsExt};

use pidesk_e2e::{Home, assert_contains, wait_until, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

/// Tries each way out from inside the page, and reports those that were not refused.
const ESCAPES: &str = "
    const [address] = arguments;
    const ways = {
        fetch: () => fetch(address, { mode: 'no-cors' }),
        image: () => Object.assign(new Image(), { src: address }).decode(),
        plugin: () => __TAURI__.core.invoke('plugin:dialog|message', { message: 'hi' }),
        core: () => __TAURI__.core.invoke('plugin:app|version'),
        file: () => __TAURI__.core.invoke('open_link', { link: 'file:///' }),
    };
    const tried = Object.entries(ways).map(([name, way]) => way().then(() => [name], () => []));
    return Promise.all(tried).then(names => names.flat());";

#[test]
fn markup_is_inert_and_nothing_is_fetched() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = format!("http://{}/leak", listener.local_addr().unwrap());
    let markup = format!("<img src='{address}' onerror='ran=1'><script>ran=1</script>");
    let svg = format!("<svg xmlns='http://www.w3.org/2000/svg'><image href='{address}'/></svg>");
    let model = ScriptedModel::steps([
        Turn::tool("write", json!({"path": "page.html", "content": markup}))
            .and_tool("write", json!({"path": "drawing.svg", "content": svg})),
        Turn::text(format!(
            "{markup}\n\n![remote]({address}) ![local](drawing.svg) [the docs]({address})"
        )),
    ]);
    let home = Home::new().with_env(model.env());
    let browser = home.write("bin/xdg-open", "#!/bin/sh\nprintf %s \"$1\" >\"$0.link\"\n");
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", home.path("bin").display(), env::var("PATH").unwrap());
    let home = home.with_env([("PATH", path)]);
    let window = Window::open(&home);

    window.ask(&markup);
    window.wait_for(".turn-end");
    assert_eq!(window.text(".prompt"), markup);
    assert_contains(&window.text(".answer"), &markup);
    for (file, content) in [("page.html", &markup), ("drawing.svg", &svg)] {
        window.press_in(".produced", file);
        window.wait_for_text(".preview pre", content);
        window.press("← Conversation");
    }

    window.press("the docs");
    assert_eq!(window.wait_for("dialog pre"), address);
    window.inspect("link");
    window.press("Open in browser");
    let opened = || fs::read_to_string(browser.with_extension("link")).unwrap_or_default();
    wait_until("the browser", || opened() == address);

    assert_eq!(window.script(ESCAPES, &[address.into()]), json!([]));
    assert_eq!(window.script("return typeof ran", &[]), "undefined");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn code_colours_long_output_and_hidden_characters_are_readable() {
    let code = "def total(rows):\n    return sum(row[\"amount\"] for row in rows)  # exact";
    let model = ScriptedModel::steps([
        Turn::bash("echo 'safe \u{202e}txt.exe'"),
        Turn::text(format!(
            "## Result\n\nUse `total`:\n\n```python\n{code}\n```\n\n1. Read\n2. Add\n   - once\n\n> Quoted."
        )),
    ]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);

    window.ask(r"!printf '\033[31mFAIL\033[0m one\n'; seq 40");
    assert_eq!(window.wait_for(".terminal .fg1"), "FAIL");
    assert!(!window.text(".step-body").contains("\n39\n"));
    window.press("Show all 41 lines");
    window.wait_for_text(".step-body", "\n39\n");

    window.ask("Show me");
    window.wait_for(".turn-end");
    assert_contains(&window.text(".step-line"), "safe <U+202E>txt.exe");
    assert_contains(&window.text(".checks"), "safe <U+202E>txt.exe");
    assert_eq!(window.texts(".answer .keyword")[0], "def");
    window.inspect("markdown");
    window.press("Copy");
    window.wait_for_text(".toast", "Copied");
    window.click("#prompt");
    window.shortcut("ctrl+v");
    assert_eq!(window.wait_for_text("#prompt", "exact"), code);
}
