//! The window's figures: start and memory against an empty Tauri window, a long session against a
//! short one, a large review against a small one, the time from commit to paint, and idle CPU. Linux only. Build these first:
//! `cargo build --release -p pidesk -p pidesk-cli --bins --example empty_window`.

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("The window is measured through WebKitGTK's WebDriver, on Linux.");
}

#[cfg(target_os = "linux")]
fn main() {
    figures::report();
}

#[cfg(target_os = "linux")]
mod figures {
    use std::{
        fs::File,
        io::{BufWriter, Write},
        thread,
        time::Duration,
    };

    use pidesk_e2e::{
        Home,
        measure::median,
        of_kind, program,
        window::{Desktop, Window, processes},
    };
    use pidesk_record::entry::Body;
    use pidesk_scripted::{ScriptedModel, Turn};
    use pidesk_store::Store;
    use serde_json::{Value, json};

    const ROUNDS: usize = 9;
    const PAINTED_STEPS: usize = 40;
    const SETTLING: Duration = Duration::from_secs(3);
    const IDLE_TIME: Duration = Duration::from_secs(30);

    /// Clicks the last match of a selector, and times the way to the first frame that has some text.
    const TIME_CLICK: &str = "
        const [selector, place, text] = arguments;
        const start = performance.now();
        [...document.querySelectorAll(selector)].pop().click();
        return new Promise(done => {
            const look = () => document.querySelector(place)?.textContent.includes(text)
                ? setTimeout(() => done(performance.now() - start))
                : requestAnimationFrame(look);
            requestAnimationFrame(look);
        });";

    /// Notes when the frame that first holds each row has been drawn.
    const NOTE_PAINTS: &str = "
        window.painted = {};
        const note = row => requestAnimationFrame(() => setTimeout(() => painted[row.id] ??= Date.now()));
        new MutationObserver(changes => changes.forEach(change => change.addedNodes.forEach(note)))
            .observe(document.querySelector('[role=log]'), { childList: true });";

    pub fn report() {
        let model = ScriptedModel::start(|request| match request.results_since_user() {
            // An answer that came at once would fold the last step before it was painted.
            PAINTED_STEPS => Turn::text("Done.").delay(Duration::from_millis(250)),
            step => Turn::tool("ls", json!({"limit": step + 1})).delay(Duration::from_millis(250)),
        });
        let home = Home::new().with_env(model.env());
        let short = session_of(&home, "short", 50);
        println!("| Median | PiDesk | Against | Ratio | Target |\n|---|--:|--:|--:|--:|");
        let desktop = compare_with_empty_window(&home);

        let desktop = compare_reviews(desktop);
        session_of(&home, "long", 50_000);
        let window = Window::open_on(desktop, &home);
        compare_long_with_short(&window);
        println!();
        window.press("short");
        window.wait_for_text("#chip-id", &short);
        commit_to_paint(&window, &home, &short);
        idle(&window);
        preview_large_table(&window, &home);
    }

    fn list_files() -> Turn {
        Turn::tool("ls", json!({}))
    }

    /// A real turn, with its entries repeated until there are `entries`.
    fn session_of(home: &Home, title: &str, entries: u64) -> String {
        let answer =
            format!("## Findings\n\nThe **{title}** one:\n\n| a | b |\n|---|--:|\n| x | 1 |");
        let model = ScriptedModel::steps([list_files(), Turn::text(answer)]);
        let id = home.new_session(&[]);
        let mut ask = home.cli_command(&["ask", "--session", &id, title]);
        pidesk_e2e::output_of(ask.envs(model.env()));

        let store = Store::open(&home.session_folder(&id)).expect("a store");
        let mut turn = store.entries().after(0, 100).expect("entries");
        turn.retain(|entry| !matches!(entry.body, Body::Session { .. } | Body::Setup(_)));
        let filled = store.commit(|commit| {
            while commit.head()?.seq < entries {
                for mut body in turn.iter().map(|entry| entry.body.clone()) {
                    if let Body::ToolResult(result) = &mut body {
                        result.call = commit.head()?.seq;
                    }
                    commit.append(body)?;
                }
            }
            Ok(())
        });
        filled.expect("a commit");
        id
    }

    fn compare_with_empty_window(home: &Home) -> Desktop {
        let programs = [("pidesk", "#prompt", ".answer"), ("examples/empty_window", "p", "p")];
        let mut desktop = Desktop::start();
        let [mut starts, mut wholes, mut memory] = [(); 3].map(|()| [vec![], vec![]]);
        for _ in 0..ROUNDS {
            for (index, (name, usable, whole)) in programs.into_iter().enumerate() {
                let window = Window::launch(desktop, home, &program(name));
                window.wait_for(usable);
                starts[index].push(processes::age(window.pid()).as_secs_f64() * 1e3);
                window.wait_for(whole);
                wholes[index].push(processes::age(window.pid()).as_secs_f64() * 1e3);
                thread::sleep(SETTLING);
                memory[index].push(processes::memory_mib(window.pid()));
                desktop = window.kill();
            }
        }
        row("launch to usable, against an empty Tauri window, ms", starts, "1.4");
        row("launch to the last answer, against the same, ms", wholes, "");
        row("memory with a session open, against the same, MiB PSS", memory, "1.3");
        desktop
    }

    /// Each file has 50 lines replaced, in ten hunks. The side panel has listed the changes, unless
    /// it is on another tab.
    fn compare_reviews(desktop: Desktop) -> Desktop {
        let home = Home::new();
        for (title, files) in [("ten", 10), ("thousand", 1_000)] {
            for file in 0..files {
                let line = |line| {
                    format!("value_{line} = compute({file}, {line})  # part {}\n", line / 5 % 4)
                };
                home.write(
                    &format!("{title}/part{:02}/file{file:03}.py", file / 50),
                    (0..200).map(line).collect::<String>(),
                );
            }
            let id = home.new_session(&["--project", title]);
            home.cli(&["rename", &id, title]).succeeded();
            home.cli(&["shell", &id, "sed -i '/part 1$/s/compute/derive/' */*.py"]).succeeded();
        }
        let window = Window::open_on(desktop, &home);
        let [mut listed, mut unlisted, mut elements] = [(); 3].map(|()| [vec![], vec![]]);
        for _ in 0..ROUNDS {
            for (tab, times) in [("Changes", &mut listed), ("Files", &mut unlisted)] {
                window.press(tab);
                for (index, title) in ["thousand", "ten"].into_iter().enumerate() {
                    window.press(title);
                    window.wait_for_text("h1", title);
                    thread::sleep(Duration::from_secs(1));
                    let arguments = ["#open-review", ".lines", "derive"].map(Value::from);
                    times[index].push(number(&window.script(TIME_CLICK, &arguments)));
                    thread::sleep(Duration::from_secs(1));
                    elements[index].push(number(
                        &window.script("return document.querySelectorAll('*').length", &[]),
                    ));
                    window.press("← Conversation");
                }
            }
        }
        row(
            "opening a review of 1,000 files and 100,000 lines, against 10 files, ms",
            listed,
            "1.5",
        );
        row("the same, with the changes not yet listed, ms", unlisted, "");
        row("elements in the page, against the same", elements, "");
        window.kill()
    }

    fn compare_long_with_short(window: &Window) {
        window.wait_for_count(".session", 2);
        let (mut times, mut elements) = ([vec![], vec![]], [vec![], vec![]]);
        for _ in 0..ROUNDS {
            for (index, title) in ["long", "short"].into_iter().enumerate() {
                let item = format!(".sessions li:nth-child({}) .session", index + 1);
                let arguments = [item, "[role=log]".to_owned(), title.to_owned()].map(Value::from);
                times[index].push(number(&window.script(TIME_CLICK, &arguments)));
                thread::sleep(Duration::from_millis(500));
                let count = window.script("return document.querySelectorAll('*').length", &[]);
                elements[index].push(number(&count));
            }
        }
        row("opening 50,000 entries, against 50, ms", times, "1.5");
        row("elements in the page, against the same", elements, "");
    }

    fn commit_to_paint(window: &Window, home: &Home, id: &str) {
        window.script(NOTE_PAINTS, &[]);
        window.ask("List the files, slowly.");
        while !window.text(".answer").contains("Done.") {
            // Looking often would take the page's time.
            thread::sleep(SETTLING);
        }
        let entries = home.entries(id);
        let calls = of_kind(&entries, "tool_call");
        let delay = "return painted[`row-${arguments[0].seq}`] - Date.parse(arguments[0].time)";
        let delays = calls.into_iter().rev().take(PAINTED_STEPS);
        let delays: Vec<_> =
            delays.map(|call| number(&window.script(delay, std::slice::from_ref(call)))).collect();
        let slowest = delays.iter().copied().fold(0.0, f64::max);
        println!(
            "commit to paint: median {:.0} ms, slowest of {PAINTED_STEPS} {slowest:.0} ms (target 50 ms)",
            median(delays)
        );
    }

    fn idle(window: &Window) {
        thread::sleep(SETTLING);
        let before = processes::cpu_time(window.pid());
        thread::sleep(IDLE_TIME);
        let share = (processes::cpu_time(window.pid()) - before).div_duration_f64(IDLE_TIME);
        println!("idle: {:.2}% of one core over {IDLE_TIME:?} (target 1%)", share * 100.0);
    }

    fn preview_large_table(window: &Window, home: &Home) {
        let path = home.workspace(&window.session()).join("large.csv");
        let mut file = BufWriter::new(File::create(path).expect("a scratch file"));
        for row in 0..6_000_000 {
            writeln!(file, "{row:08},2026-07-03,North,Standing desk,12,479.40").expect("room");
        }
        drop(file);
        window.press("Files");
        window.wait_for_text(".tree", "large.csv");
        let arguments =
            [".branch button:not(.icon-only)", "dialog table", "North"].map(Value::from);
        let time = number(&window.script(TIME_CLICK, &arguments));
        println!("preview of a 300 MB CSV: {time:.0} ms");
    }

    fn row(name: &str, samples: [Vec<f64>; 2], target: &str) {
        let [ours, theirs] = samples.map(median);
        println!("| {name} | {ours:.0} | {theirs:.0} | {:.2} | {target} |", ours / theirs);
    }

    fn number(value: &Value) -> f64 {
        value.as_f64().expect("a number")
    }
}
