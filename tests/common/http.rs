//! A running `inpic serve`, and a client that sends exactly the bytes that it is given.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use image::DynamicImage;
use serde_json::Value;

use crate::common::Scratch;

/// It is stopped when dropped.
pub struct Server {
    child: Child,
    pub host: String,
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

impl Server {
    pub fn start(scratch: &Scratch, paths: &[&str]) -> Self {
        let mut command = scratch.command(&["serve", "--port", "0"]);
        let mut child =
            command.args(paths).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let parts: Vec<_> = address.split('/').collect();
        Self { child, host: parts[2].into(), token: parts[3].into() }
    }

    /// The path of a route under the printed address.
    pub fn under(&self, route: &str) -> String {
        format!("/{}/{route}", self.token)
    }

    pub fn get(&self, route: &str) -> Reply {
        self.send("GET", &self.under(route), &[], &[])
    }

    pub fn post(&self, route: &str, body: &[u8]) -> Reply {
        self.send("POST", &self.under(route), &[], body)
    }

    /// `headers` replace the usual ones of the same names.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let length = body.len().to_string();
        let usual = [("Host", &*self.host), ("Content-Length", &length), ("Connection", "close")];
        let kept = usual.iter().filter(|usual| headers.iter().all(|given| given.0 != usual.0));
        let mut request = format!("{method} {path} HTTP/1.1\r\n");
        request.extend(kept.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(&[request.as_bytes(), b"\r\n", body].concat()).unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let body =
            bytes.split_off(bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    #[track_caller]
    pub fn id_of(&self, path: &str) -> String {
        let listed = self.get("api/files").json();
        let file = listed["files"].as_array().unwrap().iter().find(|file| file["path"] == path);
        file.unwrap()["id"].as_str().unwrap().into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Reply {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {name} in {}", self.head))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn picture(&self) -> DynamicImage {
        assert_eq!(self.status, 200, "{}", self.text());
        image::load_from_memory(&self.body).unwrap()
    }

    /// Asserts the status, and that the error holds some text.
    #[track_caller]
    pub fn fails(&self, status: u16, text: &str) {
        assert_eq!(self.status, status, "{}", self.text());
        let answer: Value = serde_json::from_slice(&self.body).unwrap();
        assert!(answer["error"].as_str().unwrap().contains(text), "no {text:?} in {answer}");
    }
}
