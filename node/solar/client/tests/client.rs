//! The client against a stand-in for a node.

use std::io::{Read, Write};
use std::net::TcpListener;

use emud_solar_client::{Client, Error};
use serde_json::json;

/// What the client makes of this response, and what it had sent.
fn publish(key: &str, response: &str) -> (Result<(), Error>, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::new(listener.local_addr().unwrap()).with_key(key);
    assert!(!format!("{client:?}").contains("Basic"));
    let call = std::thread::spawn(move || client.publish("/a", &json!({})));
    let (mut stream, _) = listener.accept().unwrap();
    let mut request = Vec::new();
    while !request.ends_with(b"{}") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        request.extend(byte);
    }
    stream.write_all(response.as_bytes()).unwrap();
    drop(stream);
    (call.join().unwrap(), String::from_utf8(request).unwrap())
}

#[test]
fn the_key_goes_as_a_basic_password_and_a_wrong_one_is_a_refusal() {
    let (result, request) = publish("sesame", "HTTP/1.0 401 Unauthorized\r\n\r\n");
    assert!(request.contains("\r\nAuthorization: Basic OnNlc2FtZQ==\r\n"), "{request}");
    assert!(matches!(result, Err(Error::Refused(cause)) if cause.contains("key")));
}

#[test]
fn an_event_that_is_only_accepted_is_no_success() {
    let (result, _) =
        publish("", "HTTP/1.0 202 Accepted\r\n\r\n{\"rows\": [], \"warning\": \"why\"}");
    assert!(matches!(result, Err(Error::Unconfirmed(cause)) if cause == "why"));
}
