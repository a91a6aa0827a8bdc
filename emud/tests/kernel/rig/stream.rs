//! One TCP connection, as fast as it goes.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::datagrams::now;

const PORT: u16 = 4000;

/// The stream begins with the time at which it does. The receiver may wake too late to know that.
pub(crate) fn pour(host: &str, bytes: u64) -> io::Result<()> {
    let mut stream = TcpStream::connect((host, PORT))?;
    let mut content = vec![7; bytes as usize];
    content[..8].copy_from_slice(&now().to_be_bytes());
    stream.write_all(&content)
}

pub(crate) fn drain() -> io::Result<()> {
    let listener = TcpListener::bind(("0.0.0.0", PORT))?;
    crate::say_ready()?;
    let (mut stream, _) = listener.accept()?;
    let mut began = [0; 8];
    stream.read_exact(&mut began)?;
    let bytes = began.len() as u64 + io::copy(&mut stream, &mut io::sink())?;
    println!("{bytes} {} done", now() - f64::from_be_bytes(began));
    Ok(())
}
