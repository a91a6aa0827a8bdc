//! One TCP connection, as fast as it goes.

use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::time::Instant;

const PORT: u16 = 4000;

pub(crate) fn pour(host: &str, bytes: u64) -> io::Result<()> {
    io::copy(&mut io::repeat(7).take(bytes), &mut TcpStream::connect((host, PORT))?).map(drop)
}

pub(crate) fn drain() -> io::Result<()> {
    let listener = TcpListener::bind(("0.0.0.0", PORT))?;
    crate::say_ready()?;
    let (mut stream, _) = listener.accept()?;
    let began = Instant::now();
    let bytes = io::copy(&mut stream, &mut io::sink())?;
    println!("{bytes} {} done", began.elapsed().as_secs_f64());
    Ok(())
}
