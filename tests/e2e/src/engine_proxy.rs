//! A socket of the test's own in front of an engine, to make it slow, far away or less able.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener},
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{Home, docker};

#[derive(Default)]
struct Faults {
    stall_at: Option<(&'static str, Duration)>,
    stalled_until: Option<Instant>,
    replace: Option<(&'static str, &'static str)>,
    cut_at: Option<(&'static str, Outage)>,
    is_down: bool,
    one_way: Duration,
    bytes: u64,
    to_engine: Vec<UnixStream>,
}

/// What follows when all connections are cut.
#[derive(Clone, Copy, PartialEq)]
pub enum Outage {
    None,
    UntilMended,
}

type Ending<S> = fn(&S, Shutdown) -> std::io::Result<()>;

#[derive(Clone, Default)]
pub struct EngineProxy(Arc<Mutex<Faults>>);

/// The socket of this machine's engine.
pub fn engine_socket() -> PathBuf {
    let host = docker(&["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]);
    host.trim().strip_prefix("unix://").expect("a local engine").into()
}

impl EngineProxy {
    /// Makes `home` reach the engine through it.
    pub fn before(home: Home) -> (Home, Self) {
        let (engine, socket, proxy) = (engine_socket(), home.path("engine"), Self::default());
        let (listener, serving) = (UnixListener::bind(&socket).expect("a socket"), proxy.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                serving.serve(client, &engine, UnixStream::shutdown);
            }
        });
        (home.with_env([("DOCKER_HOST", format!("unix://{}", socket.display()))]), proxy)
    }

    /// Gives a port of the loopback that leads to `engine`.
    pub fn over_tcp(engine: PathBuf) -> u16 {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let port = listener.local_addr().expect("a port").port();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                client.set_nodelay(true).expect("a connection");
                Self::default().serve(client, &engine, std::net::TcpStream::shutdown);
            }
        });
        port
    }

    /// Every connection ends the next time that `text` comes by, which does not pass.
    pub fn cut_at(&self, text: &'static str, outage: Outage) {
        self.0.lock().cut_at = Some((text, outage));
    }

    pub fn mend(&self) {
        self.0.lock().is_down = false;
    }

    pub fn set_round_trip(&self, time: Duration) {
        self.0.lock().one_way = time / 2;
    }

    /// What has passed in both directions since the last call.
    pub fn take_bytes(&self) -> u64 {
        std::mem::take(&mut self.0.lock().bytes)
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

    fn serve<S: Send + Sync + 'static>(&self, client: S, engine: &PathBuf, end: Ending<S>)
    where
        for<'a> &'a S: Read + Write,
    {
        let engine = UnixStream::connect(engine).expect("the engine");
        let mut faults = self.0.lock();
        if faults.is_down {
            return;
        }
        faults.to_engine.push(engine.try_clone().expect("a connection"));
        let (client, engine) = (Arc::new(client), Arc::new(engine));
        self.relay::<S, UnixStream>(client.clone(), engine.clone(), UnixStream::shutdown);
        self.relay::<UnixStream, S>(engine, client, end);
    }

    fn relay<A: Send + Sync + 'static, B: Send + Sync + 'static>(
        &self,
        from: Arc<A>,
        to: Arc<B>,
        end: Ending<B>,
    ) where
        for<'a> &'a A: Read,
        for<'a> &'a B: Write,
    {
        let ((sender, underway), proxy) = (mpsc::sync_channel(256), self.clone());
        thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = (&*from).read(&mut buffer) {
                let Some(due) = proxy.meddle(&mut buffer[..count]) else { break };
                while proxy.is_stalled() {
                    thread::sleep(Duration::from_millis(20));
                }
                if sender.send((due, buffer[..count].to_vec())).is_err() {
                    break;
                }
            }
        });
        thread::spawn(move || {
            for (due, chunk) in underway {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                if (&*to).write_all(&chunk).is_err() {
                    break;
                }
            }
            // It fails if the other end has gone already.
            let _ = end(&to, Shutdown::Write);
        });
    }

    /// When the chunk is to arrive, if it is.
    fn meddle(&self, chunk: &mut [u8]) -> Option<Instant> {
        let find = |text: &str| chunk.windows(text.len()).position(|it| it == text.as_bytes());
        let mut faults = self.0.lock();
        if let Some((_, time)) = faults.stall_at.take_if(|(text, _)| find(text).is_some()) {
            faults.stalled_until = Some(Instant::now() + time);
        }
        if let Some((_, outage)) = faults.cut_at.take_if(|(text, _)| find(text).is_some()) {
            faults.is_down = outage == Outage::UntilMended;
            faults.to_engine.drain(..).for_each(|it| _ = it.shutdown(Shutdown::Both));
            return None;
        }
        faults.bytes += chunk.len() as u64;
        if let Some((at, new)) = faults.replace.and_then(|(old, new)| Some((find(old)?, new))) {
            chunk[at..at + new.len()].copy_from_slice(new.as_bytes());
        }
        Some(Instant::now() + faults.one_way)
    }
}
