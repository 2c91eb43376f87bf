//! Doing a job in a process of its own: PiDesk's program, started again with the file as its input.

use std::{
    env,
    fs::File,
    io::{self, BufWriter, Read, Write},
    panic::{self, AssertUnwindSafe},
    process::{self, Command, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{
    error::{Error, Result},
    job::Job,
};

const FLAG: &str = "--read-document";
const MAX_TIME: Duration = Duration::from_secs(60);
const MAX_MEGABYTES: u64 = 1536;
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
const OUT_OF_TIME: i32 = 10;
const OUT_OF_MEMORY: i32 = 11;
/// The only variables that the reader gets, so that it has no key.
const VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "SYSTEMROOT"];

static CAN_START_READERS: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`. It does not return if this process was started as a reader.
///
/// A program that does not call it cannot be started again, and so reads documents itself, with
/// limits on their size alone.
pub fn take_over_if_asked() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_none_or(|flag| flag != FLAG) {
        return CAN_START_READERS.store(true, Relaxed);
    }
    thread::spawn(watch);
    let mut serve = || -> io::Result<()> {
        let job: Job =
            serde_json::from_slice(arguments.next().unwrap_or_default().as_encoded_bytes())?;
        let mut out = BufWriter::new(io::stdout().lock());
        job.run(&input()?, &mut out)?;
        out.flush()
    };
    process::exit(serve().is_err().into());
}

/// The job's answer.
pub(crate) fn run(job: Job, file: &File, is_cancelled: &dyn Fn() -> bool) -> Result<Vec<u8>> {
    let failed = || Error::damaged("its reader failed on it");
    if !CAN_START_READERS.load(Relaxed) {
        let mut answer = Vec::new();
        let ran = panic::catch_unwind(AssertUnwindSafe(|| job.run(file, &mut answer)));
        return ran.map_err(|_| failed())?.map(|()| answer).map_err(Error::new);
    }
    let mut reader = command(&job)?.stdin(file.try_clone()?).spawn()?;
    let (mut output, (sender, receiver)) = (reader.stdout.take(), mpsc::channel());
    thread::spawn(move || {
        let mut answer = Vec::new();
        let read = output.iter_mut().try_for_each(|it| it.read_to_end(&mut answer).map(drop));
        sender.send(read.map(|()| answer))
    });
    let answer = loop {
        match receiver.recv_timeout(WATCH_INTERVAL) {
            Ok(answer) => break answer,
            Err(RecvTimeoutError::Timeout) if !is_cancelled() => {}
            Err(_) => break reader.kill().and(Err(io::Error::other("the reading was stopped"))),
        }
    };
    match (reader.wait()?.code(), answer?) {
        (Some(0), answer) => Ok(answer),
        (Some(OUT_OF_TIME), _) => {
            Err(Error::new(format!("it takes over the limit of {} seconds", MAX_TIME.as_secs())))
        }
        (Some(OUT_OF_MEMORY), _) => {
            Err(Error::new(format!("it needs over the limit of {MAX_MEGABYTES} MB of memory")))
        }
        _ => Err(failed()),
    }
}

fn command(job: &Job) -> io::Result<Command> {
    // This name still works after an upgrade has replaced the file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let variables = VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let mut command = Command::new(program);
    command.arg(FLAG).arg(serde_json::to_string(job)?).env_clear().envs(variables);
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    Ok(command)
}

/// The reader holds itself to the limits, so that they also hold once its parent is gone.
fn watch() {
    let (start, pid) = (Instant::now(), Pid::from_u32(process::id()));
    let (mut system, memory) =
        (System::new(), ProcessRefreshKind::nothing().without_tasks().with_memory());
    while start.elapsed() < MAX_TIME {
        thread::sleep(WATCH_INTERVAL);
        let Ok(system) = &mut system else { continue };
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        if system.process(pid).is_some_and(|own| own.memory() > MAX_MEGABYTES << 20) {
            process::exit(OUT_OF_MEMORY);
        }
    }
    process::exit(OUT_OF_TIME);
}

#[cfg(unix)]
fn input() -> io::Result<File> {
    std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn input() -> io::Result<File> {
    std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned().map(File::from)
}
