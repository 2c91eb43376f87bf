//! A socket of the test's own in front of the Docker engine, to make the engine slow or less able.

use std::{
    io::{Read, Write},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pidesk_e2e::{Home, docker};

#[derive(Default)]
struct Faults {
    stall_at: Option<(&'static str, Duration)>,
    stalled_until: Option<Instant>,
    replace: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Default)]
pub struct EngineProxy(Arc<Mutex<Faults>>);

impl EngineProxy {
    /// Makes `home` reach the engine through it.
    pub fn before(home: Home) -> (Home, Self) {
        let host = docker(&["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]);
        let engine = host.trim().strip_prefix("unix://").expect("a local engine").to_owned();
        let (socket, proxy) = (home.path("engine"), Self::default());
        let (listener, serving) = (UnixListener::bind(&socket).unwrap(), proxy.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let engine = UnixStream::connect(&engine).unwrap();
                serving.relay(client.try_clone().unwrap(), engine.try_clone().unwrap());
                serving.relay(engine, client);
            }
        });
        (home.with_env([("DOCKER_HOST", format!("unix://{}", socket.display()))]), proxy)
    }

    /// Nothing passes for `seconds` from the next time that `text` comes by.
    pub fn stall_at(&self, text: &'static str, seconds: u64) {
        self.0.lock().stall_at = Some((text, Duration::from_secs(seconds)));
    }

    pub fn is_stalled(&self) -> bool {
        self.0.lock().stalled_until.is_some_and(|end| Instant::now() < end)
    }

    pub fn has_stalled(&self) -> bool {
        self.0.lock().stalled_until.is_some()
    }

    pub fn wake(&self) {
        self.0.lock().stalled_until = None;
    }

    /// Both are of one length.
    pub fn replace(&self, old: &'static str, new: &'static str) {
        self.0.lock().replace = Some((old, new));
    }

    fn relay(&self, mut from: UnixStream, mut to: UnixStream) {
        let proxy = self.clone();
        thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                proxy.meddle(&mut buffer[..count]);
                while proxy.is_stalled() {
                    thread::sleep(Duration::from_millis(20));
                }
                if to.write_all(&buffer[..count]).is_err() {
                    break;
                }
            }
            // It fails if the other end has gone already.
            let _ = to.shutdown(Shutdown::Write);
        });
    }

    fn meddle(&self, chunk: &mut [u8]) {
        let find = |text: &str| chunk.windows(text.len()).position(|it| it == text.as_bytes());
        let mut faults = self.0.lock();
        if let Some((_, time)) = faults.stall_at.take_if(|(text, _)| find(text).is_some()) {
            faults.stalled_until = Some(Instant::now() + time);
        }
        if let Some((at, new)) = faults.replace.and_then(|(old, new)| Some((find(old)?, new))) {
            chunk[at..at + new.len()].copy_from_slice(new.as_bytes());
        }
    }
}
