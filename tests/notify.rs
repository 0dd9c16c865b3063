//! A flag reaches the maintainers, through a webhook on loopback or a command.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use softid::fixture::Forgery;

use crate::common::server::Server;
use crate::common::wait_until;

struct Webhook {
    url: String,
    /// How many more calls to answer with an error.
    failures: Arc<AtomicUsize>,
    accepted: mpsc::Receiver<Value>,
}

impl Webhook {
    fn failing(times: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hooks/s3cret", listener.local_addr().unwrap());
        let (failures, (sender, accepted)) = (Arc::new(AtomicUsize::new(times)), mpsc::channel());
        let left = failures.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let lines = stream.by_ref().lines().map(|line| line.unwrap().to_lowercase());
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                assert!(head[0].starts_with("post /hooks/s3cret"));
                assert!(head.iter().any(|line| line == "content-type: application/json"));
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let body = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
                let fails = left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok();
                if !fails && sender.send(body).is_err() {
                    return;
                }
                let status = if fails { "503 Unavailable" } else { "200 OK" };
                write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").unwrap();
            }
        });
        Self { url, failures, accepted }
    }

    fn next_text(&self) -> String {
        self.accepted.recv_timeout(Duration::from_secs(120)).unwrap()["text"].as_str().unwrap().to_owned()
    }
}

#[test]
fn refused_accepted_and_late_findings_all_reach_the_webhook_once() {
    let (server, webhook) = (Server::blocking(), Webhook::failing(2));
    server.set("softid.webhook", &webhook.url);
    server.work.genuine(0);
    server.push(&["main"]).exits(0);
    let forged = server.work.forge(Forgery::Careless);
    server.push_as("stolen", &["main"]).exits(1);
    let text = webhook.next_text();
    for part in [&forged[..12], "stolen", "refused", "refs/heads/main", "server"] {
        assert!(text.contains(part), "no {part} in {text}");
    }

    server.set("softid.mode", "report");
    server.push(&["main"]).exits(0);
    assert!(webhook.next_text().contains("accepted"));

    server.set("softid.deadline", "0.001");
    let late = server.work.forge(Forgery::Careless);
    server.work.grow(20);
    server.push(&["main"]).exits(0);
    assert!(webhook.next_text().contains(&late[..12]));
    server.settle();
    assert!(webhook.accepted.try_recv().is_err());
}

#[test]
fn a_failed_delivery_is_kept_shown_without_its_secret_and_sent_later() {
    let (server, webhook) = (Server::reporting(), Webhook::failing(usize::MAX));
    server.set("softid.webhook", &webhook.url);
    server.push(&["main:refs/tags/v1"]).exits(0);
    server.push(&["--force", "main~1:refs/tags/v1"]).exits(0);
    server.bare.softid(&["hook", "catch-up"]).exits(2).says("503").never_says("s3cret");
    server.bare.softid(&["status"]).says("1 notice").says("503").never_says("s3cret");

    webhook.failures.store(0, Ordering::SeqCst);
    server.push(&["main:refs/heads/other"]).exits(0);
    assert!(webhook.next_text().contains("refs/tags/v1 moved"));
}

#[test]
fn a_receiver_that_hangs_is_given_up_on_and_holds_up_no_other() {
    let server = Server::reporting();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let inbox = server.work.beside("inbox");
    server.set("softid.webhook", &format!("http://{}/", silent.local_addr().unwrap()));
    server.set("softid.notifyCommand", "sleep 600");
    server.set("softid.notifyTimeout", "0.1");
    let forged = server.work.forge(Forgery::Careless);
    server.push(&["HEAD:refs/heads/topic"]).exits(0);
    server.bare.softid(&["hook", "catch-up"]).exits(2).says("stopped after");

    server.set("softid.notifyCommand", &format!("cat >'{}'", inbox.display()));
    server.bare.softid(&["hook", "catch-up"]).exits(2).says("timeout");
    wait_until(|| fs::read(&inbox).is_ok_and(|json| json.ends_with(b"\n")));
    let notice: Value = serde_json::from_slice(&fs::read(&inbox).unwrap()).unwrap();
    assert_eq!(notice["entries"][0]["finding"]["commit"], forged);
}
