//! The real window, driven through WebKit's WebDriver. Every method waits for what it needs.
//!
//! ```
//! let window = Window::open(&home);
//! window.ask("!echo hi");
//! window.wait_for_text(".step-body", "hi");
//! window.press("Full log");
//! ```

mod desktop;
mod inspect;
pub mod processes;

use std::{
    env,
    net::TcpListener,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

pub use desktop::Desktop;
use fantoccini::{Client, ClientBuilder, elements::Element};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{Home, Running, output_of, patience, program, wait_for, wait_until};

const TITLE: &str = "^PiDesk";
const BUILD_TIME: Duration = Duration::from_secs(20 * 60);

/// WebDriver's codes, for [`Window::type_keys`].
pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";
pub const UP: &str = "\u{e013}";

/// The last enabled element that matches a selector and, if given, has a name. While a dialog is
/// open, nothing outside it can be reached.
const FIND: &str = "
    const [selector, name] = arguments;
    const names = e => [e.getAttribute('aria-label'), e.innerText, e.querySelector('span, code, strong')?.innerText,
        e.querySelector('code')?.innerText,
        e.labels?.[0]?.innerText.trim().split('\\n')[0]];
    const found = [...(document.querySelector('dialog') ?? document).querySelectorAll(selector)]
        .findLast(e => !e.disabled && (!name || names(e).some(text => text?.trim() === name)));
    found?.scrollIntoView({ block: 'nearest' });
    return found ?? null;";

/// The driver clicks where an element was, and the page may have moved since. This swallows a press
/// that lands elsewhere, until [`LANDED`] says whether there was one.
const AIM: &str = "
    const target = arguments[0].closest('select') ?? arguments[0];
    const aim = window.aim = Object.assign(new AbortController(), { missed: false });
    for (const kind of ['mousedown', 'click']) addEventListener(kind, event => {
        const isAstray = !target.contains(event.target) && (kind == 'mousedown' || target.isConnected);
        aim.missed ||= event.isTrusted && isAstray;
        if (aim.missed) { event.preventDefault(); event.stopImmediatePropagation(); }
    }, { capture: true, signal: aim.signal });";
const LANDED: &str = "aim.abort(); return !aim.missed";

pub struct Window {
    client: Client,
    runtime: Runtime,
    app: App,
    desktop: Desktop,
}

/// The app's process and the driver that started it. Both are killed when this is dropped.
struct App {
    pid: u32,
    _driver: Running,
}

impl Drop for App {
    fn drop(&mut self) {
        processes::kill(self.pid);
    }
}

impl Window {
    /// Opens the app on a new desktop with no keyring, and waits until a session is on show.
    pub fn open(home: &Home) -> Self {
        Self::open_on(Desktop::start(), home)
    }

    pub fn open_on(desktop: Desktop, home: &Home) -> Self {
        let window = Self::launch(desktop, home, &program("pidesk"));
        window.wait_for("#prompt");
        window.desktop.xdotool(&["windowfocus", "--sync", &window.id()]);
        window
    }

    /// Starts any Tauri program.
    pub fn launch(desktop: Desktop, home: &Home, binary: &Path) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let address = free.expect("a free port");
        let mut driver = home.command(Path::new("WebKitWebDriver"));
        driver.args(["--host=127.0.0.1".to_owned(), format!("--port={}", address.port())]);
        let driver =
            Running::start(desktop.enter(&mut driver).env("TAURI_WEBVIEW_AUTOMATION", "true"));

        let runtime = Runtime::new().expect("a runtime");
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let options = ("webkitgtk:browserOptions".to_owned(), json!({"binary": binary}));
        builder.capabilities([options].into_iter().collect());
        let url = format!("http://{address}");
        let client = wait_for("the window", || runtime.block_on(builder.connect(&url)).ok());

        let pid = processes::children_of(driver.pid()).pop().expect("the app's pid");
        let app = App { pid, _driver: driver };
        Self { client, runtime, app, desktop }
    }

    pub fn desktop(&self) -> &Desktop {
        &self.desktop
    }

    pub fn pid(&self) -> u32 {
        self.app.pid
    }

    /// `kill -9`. The desktop is handed back, to open the app on again.
    pub fn kill(self) -> Desktop {
        drop(self.app);
        wait_until("the window to go", || self.desktop.window_named(TITLE).is_none());
        self.desktop
    }

    /// Quits as the person would.
    pub fn quit(self) -> Desktop {
        self.shortcut("ctrl+q");
        wait_until("the app to quit", || self.desktop.window_named(TITLE).is_none());
        self.kill()
    }

    /// Runs the body of a JavaScript function in the page. A promise that it returns is awaited.
    #[track_caller]
    pub fn script(&self, body: &str, arguments: &[Value]) -> Value {
        match self.runtime.block_on(self.client.execute(body, arguments.to_vec())) {
            Ok(value) => value,
            Err(error) => panic!("{error} in:\n{body}"),
        }
    }

    /// The text of each element that matches a CSS selector, as it is now.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let read = "return [...document.querySelectorAll(arguments[0])]
            .map(e => e.matches('textarea, input') ? e.value : e.innerText.trim())";
        serde_json::from_value(self.script(read, &[selector.into()])).expect("a list of texts")
    }

    pub fn text(&self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// Returns the text of what matched.
    #[track_caller]
    pub fn wait_for(&self, selector: &str) -> String {
        self.wait_for_text(selector, "")
    }

    /// Returns the whole text of the last element that holds `part`.
    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, part: &str) -> String {
        self.eventually(&format!("{part:?} in {selector}"), || {
            self.texts(selector).into_iter().rfind(|text| text.contains(part))
        })
    }

    /// Waits out an image build or Prepare, however long it takes, and then for its row.
    #[track_caller]
    pub fn wait_for_build(&self, selector: &str, part: &str) {
        self.eventually("a build to start", || {
            let started = !self.texts(".activity").is_empty();
            (started || self.text(selector).contains(part)).then_some(())
        });
        let start = Instant::now();
        while !self.texts(".activity").is_empty() && start.elapsed() < BUILD_TIME {
            thread::sleep(Duration::from_millis(250));
        }
        self.wait_for_text(selector, part);
    }

    #[track_caller]
    pub fn wait_for_count(&self, selector: &str, count: usize) -> Vec<String> {
        self.eventually(&format!("{count} of {selector}"), || {
            Some(self.texts(selector)).filter(|texts| texts.len() == count)
        })
    }

    /// Waits until a JavaScript expression is true in the page.
    #[track_caller]
    pub fn wait_until(&self, expression: &str) {
        let body = format!("return Boolean({expression})");
        self.eventually(expression, || (self.script(&body, &[]) == true).then_some(()));
    }

    /// The id of the session on show.
    pub fn session(&self) -> String {
        self.wait_for("#chip-id")
    }

    /// Clicks the last element that matches a CSS selector.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.click_named(selector, "");
    }

    /// Clicks the last control with this text or label.
    #[track_caller]
    pub fn press(&self, name: &str) {
        self.click_named("button, input[type=checkbox], a, summary, option", name);
    }

    /// Like [`Self::press`], for a button inside what matches a CSS selector.
    #[track_caller]
    pub fn press_in(&self, place: &str, name: &str) {
        self.click_named(&format!("{place} button"), name);
    }

    /// Replaces the text of the field with this label.
    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        let field = self.click_named("input, textarea", label);
        self.script("arguments[0].select()", &[json!(field)]);
        self.runtime.block_on(field.send_keys(text)).expect("a field that takes text");
    }

    /// Types into the composer, after what is there.
    #[track_caller]
    pub fn type_keys(&self, keys: &str) {
        let composer = self.eventually("the composer", || self.find("#prompt", ""));
        self.runtime.block_on(composer.send_keys(keys)).expect("a composer that takes text");
    }

    /// Sends a prompt or a `!` command, and waits until it has left the composer.
    #[track_caller]
    pub fn ask(&self, text: &str) {
        self.type_keys(&format!("{text}{ENTER}"));
        self.eventually("the composer to empty", || self.text("#prompt").is_empty().then_some(()));
    }

    /// Presses keys as the display would, so that the native menu sees them: `ctrl+n`.
    #[track_caller]
    pub fn shortcut(&self, keys: &str) {
        self.desktop.xdotool(&["windowfocus", "--sync", &self.id(), "key", keys]);
    }

    /// Pastes the content of `file` from the desktop's own clipboard, where the focus is.
    /// The clipboard holds it for as long as the returned process lives.
    #[must_use]
    pub fn paste(&self, kind: &str, file: &Path) -> Running {
        let mut xclip = Command::new("xclip");
        let owner = Running::start(
            self.desktop
                .enter(xclip.args(["-quiet", "-selection", "clipboard", "-t", kind]).arg(file)),
        );
        wait_until("the clipboard", || owner.stderr_so_far().contains("Waiting"));
        self.shortcut("ctrl+v");
        owner
    }

    /// As when the person turns to another program.
    pub fn lose_focus(&self) {
        self.desktop.xdotool(&["search", "--maxdepth", "0", "--name", "", "windowfocus", "--sync"]);
        self.wait_until("!document.hasFocus()");
    }

    /// Answers the system's file dialog with this title.
    #[track_caller]
    pub fn choose_path(&self, title: &str, path: &Path) {
        let (desktop, pattern) = (&self.desktop, format!("^{title}$"));
        let dialog = self.eventually(title, || desktop.window_named(&pattern));
        // While it shows recent files, as it does at first, GTK takes no typed folder.
        desktop.xdotool(&["windowfocus", "--sync", &dialog, "key", "alt+Home"]);
        let typed = path.to_string_lossy();
        // GTK ignores Enter until it has looked the path up, and meanwhile completes it.
        self.eventually("the file dialog to close", || {
            desktop.xdotool(&["key", "ctrl+l", "ctrl+a", "type", &typed]);
            desktop.xdotool(&["sleep", "0.3", "key", "Delete", "Return", "sleep", "1"]);
            desktop.window_named(&pattern).is_none().then_some(())
        });
        desktop.xdotool(&["windowfocus", &self.id()]);
    }

    #[track_caller]
    pub fn resize(&self, width: u32, height: u32) {
        let size = [width, height].map(|length| length.to_string());
        self.desktop.xdotool(&["windowsize", &self.id(), &size[0], &size[1]]);
        self.eventually("the new size", || {
            (self.script("return innerWidth", &[]) == width).then_some(())
        });
        self.script(
            "return new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))",
            &[],
        );
    }

    fn screenshot(&self, file: &Path) {
        let mut import = Command::new("import");
        output_of(self.desktop.enter(import.args(["-screen", "-window", &self.id()]).arg(file)));
    }

    fn id(&self) -> String {
        wait_for("the window to show", || self.desktop.window_named(TITLE))
    }

    fn find(&self, selector: &str, name: &str) -> Option<Element> {
        let found = self.script(FIND, &[selector.into(), name.into()]);
        let id = found.as_object()?.values().next()?.as_str()?.to_owned();
        Some(Element::from_element_id(self.client.clone(), id.into()))
    }

    #[track_caller]
    fn click_named(&self, selector: &str, name: &str) -> Element {
        self.eventually(&format!("{name:?} among {selector} to be clickable"), || {
            let element = self.find(selector, name)?;
            self.runtime.block_on(self.client.execute(AIM, vec![json!(element)])).ok()?;
            let clicked = self.runtime.block_on(element.click()).is_ok();
            // A click may also have closed the window.
            let landed = self.runtime.block_on(self.client.execute(LANDED, Vec::new()));
            (clicked && landed.ok() != Some(false.into())).then_some(element)
        })
    }

    /// Like [`wait_for`], and a failure says what the window showed instead.
    #[track_caller]
    fn eventually<T>(&self, what: &str, mut found: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        wait_for(what, || {
            found().or_else(|| {
                let gave_up =
                    start.elapsed() > patience() / 2 || !self.texts(".crashed").is_empty();
                if gave_up {
                    let picture = env::temp_dir().join(format!("pidesk-{}.png", self.pid()));
                    self.screenshot(&picture);
                    let (picture, text) = (picture.display(), self.text("body"));
                    panic!("gave up waiting for {what}; see {picture}:\n{text}");
                }
                None
            })
        })
    }
}
