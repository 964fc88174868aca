//! Stands between a client and the server, counts what passes, and drops connections on request.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use super::server::Server;

pub struct Relay {
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// Bytes to the server, and from it.
    passed: [AtomicUsize; 2],
    /// The count of bytes from the server at which the connections are dropped, once; or 0.
    limit: AtomicUsize,
    clients: Mutex<Vec<TcpStream>>,
}

impl Relay {
    pub fn before(server: &Server) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("grpc://{}", listener.local_addr().unwrap());
        let (state, port) = (Arc::new(State::default()), server.port);
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                let copy = |stream: &TcpStream| stream.try_clone().unwrap();
                shared.clients.lock().unwrap().push(copy(&client));
                for (way, ends) in [(0, [copy(&client), copy(&server)]), (1, [server, client])] {
                    let shared = shared.clone();
                    thread::spawn(move || shared.pass(way, ends));
                }
            }
        });
        Relay { url, state }
    }

    /// The bytes sent to the server and received from it, since this was last asked.
    pub fn traffic(&self) -> [usize; 2] {
        [0, 1].map(|way| self.state.passed[way].swap(0, SeqCst))
    }

    pub fn connections(&self) -> usize {
        self.state.clients.lock().unwrap().len()
    }

    pub fn drop_connections(&self) {
        self.state.drop_connections();
    }

    pub fn drop_after_receiving(&self, bytes: usize) {
        self.state.limit.store(bytes, SeqCst);
    }
}

impl State {
    fn pass(&self, way: usize, [mut from, mut to]: [TcpStream; 2]) {
        let mut buffer = [0; 1 << 16];
        _ = to.set_nodelay(true);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            self.passed[way].fetch_add(count, SeqCst);
            if to.write_all(&buffer[..count]).is_err() {
                break;
            }
            if (1..self.passed[1].load(SeqCst)).contains(&self.limit.load(SeqCst)) {
                self.limit.store(0, SeqCst);
                self.drop_connections();
            }
        }
        _ = to.shutdown(Shutdown::Both);
    }

    fn drop_connections(&self) {
        for client in &*self.clients.lock().unwrap() {
            _ = client.shutdown(Shutdown::Both);
        }
    }
}
