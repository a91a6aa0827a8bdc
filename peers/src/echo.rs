//! The UDP program that sees a link's delay, whichever tool makes the link.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, UdpSocket};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::json;

use crate::Result;
use crate::figures::median;

/// The link's delay, each way.
pub(crate) const DELAY: Duration = Duration::from_millis(5);
pub(crate) const TRIPS: u32 = 500;
/// The median error, and the 99th percentile.
pub(crate) const METRICS: [&str; 2] = ["echo.delay_error", "echo.delay_error_p99"];

const PORT: u16 = 7007;
const PAYLOAD: usize = 64;
/// The most tries to reach an echo that is still starting, and the time between two.
const GREETINGS: u32 = 50;
const RETRY: Duration = Duration::from_millis(100);
/// The link loses nothing, so a trip that takes longer than this is an error.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn serve() -> Result<()> {
    let (socket, mut datagram) = (UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT))?, [0; PAYLOAD]);
    loop {
        let (length, sender) = socket.recv_from(&mut datagram)?;
        socket.send_to(&datagram[..length], sender)?;
    }
}

pub(crate) fn probe(host: &str) -> Result<()> {
    let metrics = env::var_os("EMUD_METRICS").ok_or("EMUD_METRICS names no file")?;
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    socket.connect((host, PORT))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    greet(&socket).map_err(|error| format!("{host} does not answer: {error}"))?;

    let mut trips = Vec::new();
    for number in 1..=TRIPS {
        thread::sleep(pause(number));
        let trip = round_trip(&socket, number);
        trips.push(trip.map_err(|error| format!("datagram {number} did not return: {error}"))?);
    }
    let mut file = File::options().create(true).append(true).open(metrics)?;
    for (name, value) in METRICS.into_iter().zip(errors(&trips)) {
        let reading = json!({"name": name, "value": value, "unit": "s", "better": "lower"});
        file.write_all(format!("{reading}\n").as_bytes())?;
    }
    Ok(())
}

/// Waits for the echo, and leaves any address resolution out of the timed trips.
fn greet(socket: &UdpSocket) -> io::Result<()> {
    for _ in 1..GREETINGS {
        match round_trip(socket, 0) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => thread::sleep(RETRY),
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            outcome => return outcome.map(drop),
        }
    }
    round_trip(socket, 0).map(drop)
}

/// Spreads the trips evenly over the millisecond, so that none keeps step with a tool's timer.
fn pause(number: u32) -> Duration {
    Duration::from_micros(1000 + u64::from(number) * 617 % 1000)
}

fn round_trip(socket: &UdpSocket, number: u32) -> io::Result<Duration> {
    let (mut sent, mut received) = ([0; PAYLOAD], [0; PAYLOAD]);
    sent[..4].copy_from_slice(&number.to_be_bytes());
    let began = Instant::now();
    socket.send(&sent)?;
    while socket.recv(&mut received)? != PAYLOAD || received != sent {}
    Ok(began.elapsed())
}

/// The one-way error's median and 99th percentile, in seconds. An early trip is as wrong as a late one.
fn errors(trips: &[Duration]) -> [f64; 2] {
    let mut errors =
        Vec::from_iter(trips.iter().map(|it| it.abs_diff(2 * DELAY).as_secs_f64() / 2.0));
    errors.sort_by(f64::total_cmp);
    [median(&errors), errors[(errors.len() * 99).div_ceil(100) - 1]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn early_and_late_trips_do_not_cancel() {
        let trips = [9_000, 10_000, 11_000].map(Duration::from_micros);
        assert_eq!(errors(&trips)[0], 500e-6);
    }

    #[test]
    fn one_trip_in_a_hundred_is_beyond_the_99th_percentile() {
        let trips =
            Vec::from_iter((1..=500).rev().map(|late| 2 * DELAY + Duration::from_secs(2 * late)));
        assert_eq!(errors(&trips), [250.5, 495.0]);
    }

    #[test]
    fn a_trip_is_not_ended_by_the_answer_to_an_earlier_one() {
        let [near, far] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
        near.connect(far.local_addr().unwrap()).unwrap();
        near.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        far.send_to(&[0; PAYLOAD], near.local_addr().unwrap()).unwrap();
        assert_eq!(round_trip(&near, 1).unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}
